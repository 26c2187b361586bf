//! Passes a request to `crate::triage`, and turns the errors that are the client's fault into 400
//! and 404 responses.

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, FormRejection};
use encoding_rs::UTF_8;
use jiff::Timestamp;

use crate::archive::{Unresolved, View};
use crate::change::Change;
use crate::limits::{self, MIB};
use crate::record::LocalPatch;
use crate::triage::ChangeOrPatch;
use crate::triage::audit::listing::{self, ListError};
use crate::triage::audit::{self, Audit, UnknownRelease};
use crate::triage::diagnose::{self, Diagnosis, Input, Request, Unanswerable};
use crate::triage::queue::{self, Queue};
use crate::web::params::Pairs;
use crate::web::{Error, Result};

/// The extractor for a form that may be over the size limit.
pub type Posted = Result<axum::Form<Pairs>, FormRejection>;

pub fn too_large() -> Error {
    Error::bad_request(format!(
        "What was sent is cut short, or over the limit of {} MiB. The command line takes more.",
        limits::POSTED_TEXT_BYTES / MIB
    ))
}

pub fn text(body: Result<Bytes, BytesRejection>) -> Result<String> {
    Ok(UTF_8.decode(&body.map_err(|_| too_large())?).0.into_owned())
}

/// Diagnoses the text `pasted`, or else the change that the parameter `ref` names.
pub fn diagnosis(view: &View<'_>, params: &Pairs, pasted: &str) -> Result<Diagnosis> {
    let change = params.get("ref").map(|name| change(view, name)).transpose()?;
    let input = match (&change, pasted.trim()) {
        (Some(change), "") => Input::Bots(change, params.get("failure")),
        (None, pasted) => Input::Text(pasted),
        _ => return Err(Error::bad_request("Give one thing to ask about.")),
    };
    // The API repeats `suspect`, and the form has one field for them all.
    let mut suspects = Vec::new();
    for list in params.all("suspect").chain(params.all("suspects")) {
        let listed = listing::parse(list).map_err(Error::bad_request)?;
        suspects.extend(listed.into_iter().map(|commit| commit.name));
    }
    let request = Request { input, suspects: &suspects, as_of: params.as_of()? };
    diagnose::diagnose(view, request).map_err(|error| match error.is::<Unanswerable>() {
        true => Error::bad_request(format!("This cannot be answered: {error}.")),
        false => error.into(),
    })
}

pub fn change_or_patch(view: &View<'_>, params: &Pairs, body: &str) -> Result<ChangeOrPatch> {
    let paths = Vec::from_iter(params.all("path").map(str::to_owned));
    match (params.get("ref"), &paths[..], body.trim().is_empty()) {
        (Some(name), [], true) => Ok(ChangeOrPatch::of_change(view, &change(view, name)?)?),
        (None, [_, ..], true) => Ok(ChangeOrPatch::of_paths(&paths)),
        (None, [], false) => {
            LocalPatch::parse(body).map(ChangeOrPatch::of_patch).map_err(Error::bad_request)
        }
        _ => Err(Error::bad_request("Give one thing to ask about.")),
    }
}

fn change(view: &View<'_>, name: &str) -> Result<Change> {
    view.resolve_one(name).map_err(|error| match error.is::<Unresolved>() {
        true => Error::unknown_name(error, name),
        false => error.into(),
    })
}

pub fn audit(
    view: &View<'_>,
    list: &str,
    release: Option<&str>,
    as_of: Option<Timestamp>,
) -> Result<Audit> {
    audit::of_text(view, list, release, as_of).map_err(|error| match error {
        _ if error.is::<ListError>() => Error::bad_request(error),
        _ if error.is::<UnknownRelease>() => Error::not_found(error),
        _ => error.into(),
    })
}

pub fn queue(view: &View<'_>, person: &str, limit: usize) -> Result<Queue> {
    if person.eq_ignore_ascii_case("@me") {
        return Err(Error::bad_request("The site does not know who you are. Give your login."));
    }
    // The site never shows e-mail addresses, so it must not reveal whose an address is.
    let is_an_address = person.trim_start_matches('@').contains('@');
    let queue = if is_an_address { None } else { queue::of(view, person, limit, None)? };
    queue.ok_or_else(|| Error::unknown_name("Nobody in this archive goes by that name.", person))
}
