//! The one-line summary of a change that every triage answer uses.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::change::{Change, ChangeId};
use crate::present::wording;
use crate::record::{Record, title};
use crate::text;

#[derive(Clone, Serialize, ToSchema)]
pub struct ChangeLine {
    #[serde(rename = "change", serialize_with = "public_id")]
    #[schema(value_type = String)]
    pub id: ChangeId,
    pub title: String,
    pub author: String,
    /// open, closed, landed, reverted or relanded; else pushed, thread or ref.
    pub status: &'static str,
    /// When the change landed, or else when a person last acted on it.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub date: Option<Timestamp>,
    pub url: Option<String>,
}

pub(super) fn public_id<S: Serializer>(id: &ChangeId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}

impl ChangeLine {
    pub fn of(change: &Change) -> Self {
        let landed = change.landings().first().and_then(|(.., record)| record.date);
        Self {
            id: change.id.clone(),
            title: text::masked(&change.title).into_owned(),
            author: change.author.label().to_owned(),
            status: wording::state(change),
            date: landed.or_else(|| change.idle_since()),
            url: change.id.upstream_url(),
        }
    }

    /// Uses the title, author and date of `commit`, if there is one, because a commit message may
    /// cite a review that is about something else.
    pub fn of_commit(change: &Change, commit: Option<&Record>) -> Self {
        let change_line = Self::of(change);
        let Some(commit) = commit else { return change_line };
        let merged =
            title::split_number(&commit.title).filter(|&(_, it)| Some(it) == change.id.pr());
        let (title, author) = match merged {
            // A merged commit is by the pull request's author, whose login is the better name.
            Some((title, _)) => (title, change_line.author.clone()),
            None => (&*commit.title, commit.actor.label().to_owned()),
        };
        let title = text::masked(title).into_owned();
        Self { title, author, date: commit.date.or(change_line.date), ..change_line }
    }
}
