//! Reads the parameters and the body of a request to a triage route, and turns the errors that are
//! the client's fault into 400 and 404 responses.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use encoding_rs::UTF_8;
use jiff::Timestamp;

use crate::archive::{Unresolved, View};
use crate::change::Change;
use crate::limits::{self, MIB};
use crate::query;
use crate::record::LocalPatch;
use crate::triage::ChangeOrPatch;
use crate::triage::audit::listing::{self, ListError};
use crate::triage::audit::{self, Audit, UnknownRelease};
use crate::triage::diagnose::{self, Diagnosis, Input, Request, Unanswerable};
use crate::triage::queue::{self, Queue};
use crate::web::{Error, Result};

pub(super) struct Given {
    /// The query parameters, in which a name may be repeated.
    pairs: Vec<(String, String)>,
    pub body: String,
}

fn bad_request(message: impl ToString) -> Error {
    Error::BadRequest(message.to_string())
}

pub(super) fn too_large() -> Error {
    bad_request(format_args!(
        "What was sent is cut short, or over the limit of {} MiB. The command line takes more.",
        limits::POSTED_TEXT_BYTES / MIB
    ))
}

impl Given {
    pub fn new(pairs: Vec<(String, String)>, body: Result<Bytes, BytesRejection>) -> Result<Self> {
        Ok(Self::of_text(pairs, UTF_8.decode(&body.map_err(|_| too_large())?).0.into_owned()))
    }

    pub fn of_text(pairs: Vec<(String, String)>, body: String) -> Self {
        Self { pairs, body }
    }

    /// The values of a parameter that are not blank.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.pairs.iter().filter(move |(key, _)| key == name);
        values.map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn one(&self, name: &str) -> Option<&str> {
        self.all(name).last()
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.one(name).ok_or_else(|| bad_request(format_args!("{name} is required.")))
    }

    pub fn limit(&self, default: usize) -> Result<usize> {
        let limit = self.one("limit").map_or(Some(default), |limit| limit.parse().ok());
        let limit = limit.filter(|limit| (1..=limits::PAGE_SIZE).contains(limit));
        limit.ok_or_else(|| {
            bad_request(format_args!("limit takes a number from 1 to {}.", limits::PAGE_SIZE))
        })
    }

    pub fn moment(&self, name: &str) -> Result<Option<Timestamp>> {
        self.one(name).map(query::parse_moment).transpose().map_err(bad_request)
    }

    pub fn diagnosis(&self, view: &View<'_>) -> Result<Diagnosis> {
        let change = self.one("ref").map(|name| change(view, name)).transpose()?;
        let input = match (&change, self.body.trim()) {
            (Some(change), "") => Input::Bots(change, self.one("failure")),
            (None, pasted) => Input::Text(pasted),
            _ => return Err(bad_request("Give one thing to ask about.")),
        };
        let lists = self.all("suspect").map(listing::parse).collect::<Result<Vec<_>, _>>();
        let suspects =
            Vec::from_iter(lists.map_err(bad_request)?.into_iter().flatten().map(|it| it.name));
        let request = Request { input, suspects: &suspects, as_of: self.moment("as_of")? };
        diagnose::diagnose(view, request).map_err(|error| match error.is::<Unanswerable>() {
            true => bad_request(format_args!("This cannot be answered: {error}.")),
            false => error.into(),
        })
    }

    pub fn change_or_patch(&self, view: &View<'_>) -> Result<ChangeOrPatch> {
        let paths = Vec::from_iter(self.all("path").map(str::to_owned));
        match (self.one("ref"), &paths[..], self.body.trim()) {
            (Some(name), [], "") => Ok(ChangeOrPatch::of_change(view, &change(view, name)?)?),
            (None, [_, ..], "") => Ok(ChangeOrPatch::of_paths(&paths)),
            (None, [], body) if !body.is_empty() => {
                Ok(ChangeOrPatch::of_patch(LocalPatch::parse(&self.body).map_err(bad_request)?))
            }
            _ => Err(bad_request("Give one thing to ask about.")),
        }
    }
}

fn change(view: &View<'_>, name: &str) -> Result<Change> {
    let change = view.resolve_one(name);
    change.map_err(
        |error| if error.is::<Unresolved>() { not_found(error, name) } else { error.into() },
    )
}

fn not_found(message: impl ToString, query: &str) -> Error {
    Error::NotFound { message: message.to_string(), query: query.to_owned() }
}

pub(super) fn audit(
    view: &View<'_>,
    list: &str,
    release: Option<&str>,
    as_of: Option<Timestamp>,
) -> Result<Audit> {
    audit::of_text(view, list, release, as_of).map_err(|error| match error {
        _ if error.is::<ListError>() => bad_request(error),
        _ if error.is::<UnknownRelease>() => not_found(error, ""),
        _ => error.into(),
    })
}

pub(super) fn queue(view: &View<'_>, person: &str, limit: usize) -> Result<Queue> {
    if person.eq_ignore_ascii_case("@me") {
        return Err(bad_request("The site does not know who you are. Give your login."));
    }
    // The site never shows e-mail addresses, so it must not reveal whose an address is.
    let is_an_address = person.trim_start_matches('@').contains('@');
    let queue = if is_an_address { None } else { queue::of(view, person, limit, None)? };
    queue.ok_or_else(|| not_found("Nobody in this archive goes by that name.", person))
}
