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
        /// What was asked for, as a query to try instead.
        query: String,
    },
    Busy,
    Refused(Refusal),
    Rebuilding,
    Damaged(anyhow::Error),
    Internal(anyhow::Error),
}

impl Error {
    pub fn no_page() -> Self {
        Self::NotFound {
            message: "There is no page at this address.".to_owned(),
            query: String::new(),
        }
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::Query(_) | Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::NotFound { .. } => StatusCode::NOT_FOUND,
            Self::Busy | Self::Refused(_) | Self::Rebuilding => StatusCode::SERVICE_UNAVAILABLE,
            Self::Damaged(_) | Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// The cause of an internal error goes to the log, not to the client.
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
    pieces: Option<[&'a str; 3]>,
    /// Words, a query, and its URL.
    instead: Option<(&'static str, String, String)>,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (title, pieces, instead) = match &self {
            Self::Query(error) => (
                "This query cannot be read",
                Some(error.pieces()),
                error.corrected().map(|query| ("Did you mean", query)),
            ),
            Self::BadRequest(_) | Self::Refused(_) => {
                ("This request cannot be answered", None, None)
            }
            Self::NotFound { query, .. } => (
                "Not found",
                None,
                (!query.is_empty()).then(|| ("Look for mentions of", query.clone())),
            ),
            Self::Busy | Self::Rebuilding => ("Busy", None, None),
            Self::Damaged(_) | Self::Internal(_) => ("Server error", None, None),
        };
        let page = Page {
            frame: Frame {
                query: pieces.map(|pieces| pieces.concat()).unwrap_or_default(),
                ..Frame::bare(title)
            },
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
            Self::NotFound { message, query: String::new() }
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
