//! The one type that decides the status and wording of a request that fails.

use askama::Template;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

use super::frame::Frame;
use super::link;
use crate::archive::{self, Damaged, Rebuilding};
use crate::query::QueryError;
use crate::search::Refusal;
use crate::triage::patch::Unavailable;

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub(super) enum Error {
    Query(QueryError),
    BadRequest(String),
    NotFound {
        message: String,
        /// A query to offer on the error page, or empty.
        query: String,
    },
    Busy,
    Refused(Refusal),
    Rebuilding,
    Damaged(anyhow::Error),
    Internal(anyhow::Error),
}

impl Error {
    pub fn bad_request(message: impl ToString) -> Self {
        Self::BadRequest(message.to_string())
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::NotFound { message: message.to_string(), query: String::new() }
    }

    /// The error page offers to search for `name`.
    pub fn unknown_name(message: impl ToString, name: &str) -> Self {
        Self::NotFound { message: message.to_string(), query: name.to_owned() }
    }

    pub fn no_page() -> Self {
        Self::not_found("There is no page at this address.")
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::Query(_) | Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::NotFound { .. } => StatusCode::NOT_FOUND,
            Self::Busy | Self::Refused(_) | Self::Rebuilding => StatusCode::SERVICE_UNAVAILABLE,
            Self::Damaged(_) | Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// The message for the client. The cause of an internal error goes only to the log.
    pub fn message(&self) -> String {
        String::from(match self {
            Self::Refused(refusal) => return refusal.to_string(),
            Self::Query(error) => &error.message,
            Self::BadRequest(message) | Self::NotFound { message, .. } => message,
            Self::Busy => "The server has too many requests in hand. Try again in a moment.",
            Self::Rebuilding => "The index is being rebuilt. Try again later.",
            Self::Damaged(_) => {
                "The stored mail is damaged. The operator should run `listlens check`."
            }
            Self::Internal(_) => "Something went wrong on the server. Its log says what.",
        })
    }

    /// The query with its fault corrected, if the error is in a query and has an obvious fix.
    pub fn corrected_query(&self) -> Option<String> {
        if let Self::Query(fault) = self { fault.corrected() } else { None }
    }

    /// Makes a response with this error's status and the given body, and logs an internal error.
    pub fn with_body(self, body: impl IntoResponse) -> Response {
        let mut response = (self.status(), body).into_response();
        if self.status() == StatusCode::SERVICE_UNAVAILABLE {
            let seconds = if matches!(self, Self::Refused(_)) { "10" } else { "2" };
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static(seconds));
        }
        if let Self::Damaged(cause) | Self::Internal(cause) = self {
            tracing::error!("error: {cause:#}");
        }
        response
    }
}

#[derive(Template)]
#[template(path = "web/error.html")]
struct Page<'a> {
    frame: Frame,
    message: &'a str,
    /// A faulty query in three pieces: before the fault, the fault, and after it.
    pieces: Option<[&'a str; 3]>,
    /// A query to try instead: the words that introduce it, the query, and its URL.
    instead: Option<(&'static str, String, String)>,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let title = match &self {
            Self::Query(_) => "This query cannot be read",
            Self::BadRequest(_) | Self::Refused(_) => "This request cannot be answered",
            Self::NotFound { .. } => "Not found",
            Self::Busy | Self::Rebuilding => "Busy",
            Self::Damaged(_) | Self::Internal(_) => "Server error",
        };
        let instead = match &self {
            Self::NotFound { query, .. } if !query.is_empty() => {
                Some(("Look for mentions of", query.clone()))
            }
            _ => self.corrected_query().map(|query| ("Did you mean", query)),
        };
        let pieces = if let Self::Query(error) = &self { Some(error.pieces()) } else { None };
        let query = pieces.map(|pieces| pieces.concat()).unwrap_or_default();
        let page = Page {
            frame: Frame { query, ..Frame::bare(title) },
            message: &self.message(),
            pieces: pieces.filter(|pieces| !pieces[1].is_empty()),
            instead: instead.map(|(words, query)| (words, query.clone(), link::search(&query))),
        };
        let html = Html(page.render().unwrap_or_else(|_| title.to_owned()));
        self.with_body(html)
    }
}

impl From<QueryError> for Error {
    fn from(error: QueryError) -> Self {
        Self::Query(error)
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        if let Some(&refusal) = error.downcast_ref() {
            Self::Refused(refusal)
        } else if error.is::<Unavailable>() {
            let mut message = format!("{error}.");
            message.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            Self::not_found(message)
        } else if error.is::<Rebuilding>() {
            Self::Rebuilding
        } else if error.is::<Damaged>() {
            Self::Damaged(error)
        } else {
            Self::Internal(archive::explain(error))
        }
    }
}

impl From<askama::Error> for Error {
    fn from(error: askama::Error) -> Self {
        Self::Internal(error.into())
    }
}
