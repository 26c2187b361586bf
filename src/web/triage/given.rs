//! What a request to the triage routes gives, and how its faults are answered.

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
use crate::triage::audit::listing;
use crate::triage::audit::{self, Audit, UnknownRelease, listing::Unreadable};
use crate::triage::diagnose::{self, Diagnosis, Input, Request, Unanswerable};
use crate::triage::queue::{self, Queue};
use crate::web::{Error, Result};

pub(super) struct Given {
    pairs: Vec<(String, String)>,
    pub posted: String,
}

fn faulty(fault: impl ToString) -> Error {
    Error::BadRequest(fault.to_string())
}

pub(super) fn too_large() -> Error {
    faulty(format_args!(
        "What was sent is cut short, or over the limit of {} MiB. The command line takes more.",
        limits::POSTED_TEXT_BYTES / MIB
    ))
}

impl Given {
    pub fn new(
        pairs: Vec<(String, String)>,
        posted: Result<Bytes, BytesRejection>,
    ) -> Result<Self> {
        Ok(Self::of_text(pairs, UTF_8.decode(&posted.map_err(|_| too_large())?).0.into_owned()))
    }

    pub fn of_text(pairs: Vec<(String, String)>, posted: String) -> Self {
        Self { pairs, posted }
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.pairs.iter().filter(move |(given, _)| given == name);
        values.map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn one(&self, name: &str) -> Option<&str> {
        self.all(name).last()
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.one(name).ok_or_else(|| faulty(format_args!("{name} is required.")))
    }

    pub fn limit(&self, default: usize) -> Result<usize> {
        let limit = self.one("limit").map_or(Some(default), |limit| limit.parse().ok());
        let limit = limit.filter(|limit| (1..=limits::PAGE_SIZE).contains(limit));
        limit.ok_or_else(|| {
            faulty(format_args!("limit takes a number from 1 to {}.", limits::PAGE_SIZE))
        })
    }

    pub fn moment(&self, name: &str) -> Result<Option<Timestamp>> {
        self.one(name).map(query::parse_moment).transpose().map_err(faulty)
    }

    pub fn diagnosis(&self, view: &View<'_>) -> Result<Diagnosis> {
        let change = self.one("ref").map(|name| change(view, name)).transpose()?;
        let input = match (&change, self.posted.trim()) {
            (Some(change), "") => Input::Bots(change, self.one("failure")),
            (None, pasted) => Input::Text(pasted),
            _ => return Err(faulty("Give one thing to ask about.")),
        };
        let lists = self.all("suspect").map(listing::parse).collect::<Result<Vec<_>, _>>();
        let suspects =
            Vec::from_iter(lists.map_err(faulty)?.into_iter().flatten().map(|it| it.name));
        let request = Request { input, suspects: &suspects, as_of: self.moment("as_of")? };
        diagnose::diagnose(view, request).map_err(|error| match error.is::<Unanswerable>() {
            true => faulty(format_args!("This cannot be answered: {error}.")),
            false => error.into(),
        })
    }

    pub fn subject(&self, view: &View<'_>) -> Result<ChangeOrPatch> {
        let paths = Vec::from_iter(self.all("path").map(str::to_owned));
        match (self.one("ref"), &paths[..], self.posted.trim()) {
            (Some(name), [], "") => Ok(ChangeOrPatch::of_change(view, &change(view, name)?)?),
            (None, [_, ..], "") => Ok(ChangeOrPatch::of_paths(&paths)),
            (None, [], "") | (Some(_), ..) | (_, [_, ..], _) => {
                Err(faulty("Give one thing to ask about."))
            }
            (None, [], _) => {
                Ok(ChangeOrPatch::of_patch(LocalPatch::parse(&self.posted).map_err(faulty)?))
            }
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
        _ if error.is::<Unreadable>() => faulty(error),
        _ if error.is::<UnknownRelease>() => not_found(error, ""),
        _ => error.into(),
    })
}

pub(super) fn queue(view: &View<'_>, person: &str, most: usize) -> Result<Queue> {
    if person.eq_ignore_ascii_case("@me") {
        return Err(faulty("The site does not know who you are. Give your login."));
    }
    // The site gives no addresses away, and so does not say whose one is.
    let is_an_address = person.trim_start_matches('@').contains('@');
    let queue = if is_an_address { None } else { queue::of(view, person, most, None)? };
    queue.ok_or_else(|| not_found("Nobody in this archive goes by that name.", person))
}
