//! The schema of the TOML files in `stories/`.
//!
//! People are named by login and times are UTC, as in `Tue 14:05`. A change is named by its pull
//! request's number or by its `name`, and in any text `$sha(NAME)` stands for the commit that
//! landed it. Patches are in the form that [`patch`](super::patch) reads.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::{Time, date};
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::templates::{self, Platform, TestFailure};

const FILES: [&str; 9] = [
    include_str!("stories/people_and_tests.toml"),
    include_str!("stories/optimizer.toml"),
    include_str!("stories/backends.toml"),
    include_str!("stories/tools.toml"),
    include_str!("stories/reverts.toml"),
    include_str!("stories/release.toml"),
    include_str!("stories/maintenance.toml"),
    include_str!("stories/rename.toml"),
    include_str!("stories/help_examples.toml"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stories {
    /// Names by login.
    pub people: BTreeMap<String, String>,
    /// The tests that fail in some story, by nickname.
    pub failure: BTreeMap<String, TestFailure>,
    pub change: Vec<Change>,
    pub push: Vec<Push>,
    pub thread: Vec<Thread>,
}

impl Stories {
    pub fn bundled() -> Result<Self> {
        Ok(toml::from_str(&FILES.join("\n"))?)
    }
}

/// A pull request or, without `pr`, a commit pushed straight to its base.
#[derive(Deserialize)]
pub struct Change {
    pub pr: Option<u32>,
    pub name: Option<String>,
    pub at: WeekTime,
    pub by: String,
    /// The branch, if it is not main.
    pub base: Option<String>,
    pub title: String,
    #[serde(default)]
    pub text: String,
    #[serde(flatten)]
    pub content: Content,
    #[serde(default)]
    pub events: Vec<Event>,
}

/// Where a change gets its diff.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Patch(String),
    /// The inverse of the named change.
    Reverts(String),
    /// The named change again, with these edits.
    Relands(String, Edits),
    /// A cherry-pick of the named change.
    CherryPicks(String),
}

/// Replacements in the text of a patch, each as the old text and the new.
pub type Edits = Vec<(String, String)>;

#[derive(Deserialize)]
pub struct Event {
    pub at: WeekTime,
    /// The change's author, unless given.
    pub by: Option<String>,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Comment(String),
    Approve(String),
    RequestChanges(String),
    Review(String),
    /// Part of a changed line, and a comment on it. Naming the same part again makes a reply.
    Inline(String, String),
    /// A forced push. With no edits it is a rebase.
    Update(Edits),
    /// A one-line event, such as `closed`.
    Action(String),
    /// A new base.
    Retarget(String),
    /// The merge into this branch.
    Merge(String),
    /// A plain mail that answers the commit's mail, or the last such answer.
    Reply(String),
    /// Graphite's note, with the top of the stack first.
    Stack(Vec<u32>),
    /// The greeting for a first pull request.
    Greet {},
    /// The patch that clang-format asks for.
    Misformatted(String),
    Passed(Vec<Platform>),
    /// A platform, and the nicknames of the tests that failed on it.
    Failed(Platform, Vec<String>),
    BuildFailed {
        on: Platform,
        target: String,
        log: String,
    },
    /// A builder, and the nickname of the test that failed on it.
    Buildbot(String, String),
}

/// A push that lands nothing: new commits on a personal branch, or a tag.
#[derive(Deserialize)]
pub struct Push {
    pub at: WeekTime,
    pub by: String,
    pub reference: String,
    /// The change whose commit the push builds on, or tags.
    pub onto: String,
    /// Each commit's title and patch.
    #[serde(default)]
    pub commits: Vec<(String, String)>,
}

/// A conversation in plain mail, in which each mail answers the one before.
#[derive(Deserialize)]
pub struct Thread {
    pub subject: String,
    pub mails: Vec<ThreadMail>,
}

#[derive(Deserialize)]
pub struct ThreadMail {
    pub at: WeekTime,
    pub by: String,
    pub text: String,
}

/// A time in the week of Monday 2 March 2026.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct WeekTime(pub Timestamp);

impl TryFrom<String> for WeekTime {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let (weekday, time) = text.split_once(' ').context("expected a day and a time")?;
        let mut week = ["Mon", "Tue", "Wed", "Thu", "Fri"].into_iter().zip(2..);
        let (_, day) = week.find(|&(name, _)| name == weekday).context("expected Mon to Fri")?;
        let time: Time = time.parse()?;
        let minute = TimeZone::UTC.to_timestamp(date(2026, 3, day).to_datetime(time))?;
        // The seconds are made up from a hash, so that times look real and stay the same.
        let second = blake3::hash(text.as_bytes()).as_bytes()[0] % 50;
        Ok(Self(templates::after(minute, second.into())))
    }
}
