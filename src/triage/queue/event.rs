//! The events that put a change in a queue, and how each is worded and quoted.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::archive::View;
use crate::change::{ChangeId, Link, Wait, Why};
use crate::present::{quotation, wording};
use crate::record::{CommentKind, Kind, Record, remark};
use crate::text;

const QUOTE_CHARS: usize = 200;

#[derive(Serialize, ToSchema)]
#[schema(as = QueueEvent)]
pub struct Event {
    /// One of asked, mentioned, pushed, answered, reviewed, changes_requested, objected, approved,
    /// unreviewed, said and failed, or else the relation of a link.
    pub why: &'static str,
    pub words: String,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub date: Option<Timestamp>,
    pub quote: Option<String>,
    /// The id of the record that shows it.
    pub record: Option<String>,
    /// The other change, for a link.
    #[serde(skip)]
    pub other: Option<ChangeId>,
}

/// What puts a change in a section, before any mail is read for it.
#[derive(Clone, Copy)]
pub(super) enum Cause<'c> {
    Wait(Wait<'c>),
    Record(&'static str, &'c Record),
    Link(&'c Link),
}

impl Cause<'_> {
    pub fn date(&self) -> Option<Timestamp> {
        match self {
            Self::Wait(Wait { since: record, .. }) | Self::Record(_, record) => record.date,
            Self::Link(link) => link.date,
        }
    }
}

pub(super) fn event(view: &View<'_>, cause: Cause<'_>) -> Result<Event> {
    let (why, record, words) = match cause {
        Cause::Link(link) => return Ok(linked(link)),
        Cause::Wait(wait) => (wait.why.into(), wait.since, waiting_words(wait)),
        Cause::Record("unreviewed", record) => {
            ("unreviewed", record, "nobody has reviewed it, or was asked by name".to_owned())
        }
        Cause::Record(why, bot) if bot.is_generated() => (why, bot, wording::action(bot)),
        Cause::Record(why, record) => (why, record, action(record)),
    };
    let quote = match cause {
        Cause::Wait(Wait { why: Why::Asked | Why::Mentioned, person, .. }) => {
            let text = view.body(record)?.text;
            let request = remark::addressed_to(&text, person);
            let has_words = |line: &String| line.split_whitespace().any(|it| !it.starts_with('@'));
            let request = request.filter(has_words).map(|it| quotation::line(&it, QUOTE_CHARS));
            request.or_else(|| quotation::opening(&text))
        }
        Cause::Record("unreviewed", _) => None,
        _ if record.is_discussion() => quotation::opening(&view.body(record)?.text),
        _ => None,
    };
    let words = text::masked(&words).into_owned();
    Ok(Event { why, words, date: record.date, quote, record: Some(record.id.clone()), other: None })
}

/// A handle without its domain, so that no address is shown.
pub(super) fn label(handle: &str) -> &str {
    handle.split('@').next().unwrap_or_default()
}

fn action(record: &Record) -> String {
    // The path of an inline comment would push the quote off the line.
    let action =
        if record.kind == Kind::Inline { "commented".to_owned() } else { wording::action(record) };
    format!("{} {action}", record.actor.label())
}

fn waiting_words(Wait { person, why, since }: Wait<'_>) -> String {
    let (actor, person) = (since.actor.label(), label(person));
    match why {
        Why::Asked => format!("{actor} asked {person}"),
        Why::Mentioned => format!("{actor} mentioned {person}"),
        Why::Objected => format!("{actor} objected after the approval"),
        Why::Pushed => format!("{actor} pushed since {person}'s review"),
        Why::Answered if since.remark.comment_kind == CommentKind::Referral => {
            format!("{actor} pinged since {person}'s review")
        }
        Why::Answered => format!("{actor} answered since {person}'s review"),
        Why::Reviewed | Why::ChangesRequested | Why::Approved => action(since),
    }
}

fn linked(link: &Link) -> Event {
    let by = link.author.as_ref().map(|author| format!(" ({})", author.label()));
    Event {
        why: link.relation.name(),
        words: format!("{} {}{}", link.phrase(), link.label(), by.unwrap_or_default()),
        date: link.date,
        quote: link.title.as_ref().map(|title| quotation::line(title, QUOTE_CHARS)),
        record: None,
        other: link.change.clone(),
    }
}
