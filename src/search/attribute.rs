//! The exact values that records and changes are filtered and counted by.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use strum::EnumCount;

use super::{people, release};
use crate::change::Change;
use crate::mail::Person;
use crate::record::bot::Failure;
use crate::record::{Body, Record, title, tree};

/// The first byte of a term. Those from `Change` on belong to change documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumCount)]
#[repr(u8)]
pub enum Attribute {
    /// Every diff has it, with no value, and no other.
    Diff,
    /// Every record has it, with no value.
    Record,
    /// The record has no paths of its own.
    Pathless,
    Kind,
    List,
    By,
    ByAddress,
    /// `human`, `generated` or `unrecognised`.
    Nature,
    Commit,
    File,
    Directory,
    Month,
    Day,
    Bot,
    Result,
    Platform,
    Builder,
    Test,
    /// The crash, or else the test or target, of each failure.
    Failure,

    /// Every change has it, with no value.
    Change,
    ChangeDirectory,
    Is,
    Status,
    Author,
    AuthorAddress,
    Reviewer,
    Repo,
    Project,
    Tag,
    Branch,
    /// A release branch that has it through a commit there, and one that it was reverted on.
    InRelease,
    OutOfRelease,
    /// A time that it spent on main.
    Stay,
    /// It created a release branch.
    Fork,
    /// A pull request's number, or `D` and a revision's.
    Number,
    /// Two identifiers of one person.
    Alias,
}

/// Stands between a term's key and its value.
const SEPARATOR: char = '\0';

impl Attribute {
    pub fn is_of_change(self) -> bool {
        self >= Self::Change
    }

    /// What is looked up: the value in lower case, or for a path its last part.
    fn key(self, value: &str) -> String {
        match self {
            Self::File | Self::Directory | Self::ChangeDirectory => {
                value.rsplit('/').next().unwrap_or(value).to_lowercase()
            }
            // These are only ever listed.
            Self::Alias => value.to_owned(),
            _ => value.to_lowercase(),
        }
    }

    fn term(self, value: &str) -> String {
        let key = self.key(value);
        let mut term = String::with_capacity(2 + key.len() + value.len());
        term.push(char::from(self as u8));
        term.push_str(&key);
        term.push(SEPARATOR);
        if key != value {
            term.push_str(value);
        }
        term
    }

    /// The start of the terms of `value` in any letter case.
    pub fn exact(self, value: &str) -> String {
        format!("{}{SEPARATOR}", self.starting(&self.key(value)))
    }

    /// The start of the terms whose key begins with `start`.
    pub fn starting(self, start: &str) -> String {
        format!("{}{}", char::from(self as u8), start.to_lowercase())
    }

    /// The value in a term, as it was written.
    pub fn value(term: &[u8]) -> &str {
        let term = str::from_utf8(term.get(1..).unwrap_or_default()).unwrap_or_default();
        let (key, value) = term.split_once(SEPARATOR).unwrap_or((term, ""));
        if value.is_empty() { key } else { value }
    }
}

#[derive(Default)]
pub struct Terms(pub Vec<String>);

impl Terms {
    fn add(&mut self, attribute: Attribute, values: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0.extend(values.into_iter().map(|value| attribute.term(value.as_ref())));
    }

    /// An address is a term only for someone with no login, whose name may be another's too.
    fn add_person(&mut self, handle: Attribute, address: Attribute, person: &Person) {
        self.add(handle, person.handle());
        self.add(address, person.address.as_ref().filter(|_| person.login.is_none()));
    }

    pub fn of_record(record: &Record, body: &Body) -> Self {
        use Attribute as A;
        let mut terms = Self::default();
        terms.add(A::Record, [""]);
        terms.add(A::Pathless, record.paths.is_empty().then_some(""));
        terms.add(A::Kind, [record.kind.name()]);
        terms.add(A::List, &record.lists);
        terms.add_person(A::By, A::ByAddress, &record.actor);
        terms.add(A::Nature, [if record.is_generated() { "generated" } else { "human" }]);
        terms.add(A::Nature, record.is_unrecognised.then_some("unrecognised"));
        terms.add(A::Commit, record.commit.as_ref().map(ToString::to_string));
        terms.add(
            A::Commit,
            body.patches.iter().filter_map(|patch| Some(patch.sha.as_ref()?.as_str())),
        );
        terms.add(A::File, record.touched());
        terms.add(A::Directory, directories(record.touched()));
        if let Some(date) = record.date {
            let day = TimeZone::UTC.to_datetime(date).date().to_string();
            terms.add(A::Month, day.rsplit_once('-').map(|(month, _)| month));
            terms.add(A::Day, [day]);
        }
        if let Some(bot) = &record.bot {
            terms.add(A::Bot, [bot.tool.name()]);
            terms.add(A::Result, bot.outcome.map(|outcome| outcome.name()));
            terms.add(A::Platform, &bot.platform);
            terms.add(A::Builder, bot.build.as_ref().map(|build| &build.builder));
            terms.add(A::Test, bot.failures.iter().map(|failure| &failure.key));
            terms.add(A::Failure, bot.failures.iter().map(Failure::group));
        }
        terms
    }

    pub fn of_change(change: &Change) -> Self {
        use Attribute as A;
        let mut terms = Self::default();
        terms.add(A::Change, [""]);
        terms.add(A::ChangeDirectory, directories(change.paths.iter().map(String::as_str)));
        terms.add(A::Is, change.traits().map(<&str>::from));
        terms.add(A::Status, change.status.map(|status| status.name()));
        terms.add_person(A::Author, A::AuthorAddress, &change.author);
        terms.add(A::Reviewer, change.reviewers());
        terms.add(A::Repo, change.repo());
        terms.add(A::Project, change.projects());
        terms.add(A::Tag, title::tags(&change.title));
        terms.add(A::Branch, change.branches());
        for there in change.presence.iter().filter(|there| tree::is_release(&there.branch)) {
            terms.add(if there.is_in() { A::InRelease } else { A::OutOfRelease }, [&there.branch]);
        }
        terms.add(A::Stay, release::stay_terms(change));
        for record in &change.records {
            let fork = record.fork.as_deref();
            terms.add(A::Fork, fork.map(|fork| release::fork_term(record.repository(), fork)));
        }
        terms.add(A::Number, change.id.pr().map(|number| number.to_string()));
        let revisions = change.records.iter().filter_map(|record| record.differential);
        terms.add(A::Number, revisions.map(|number| format!("D{number}")).collect::<BTreeSet<_>>());
        terms.add(
            A::Alias,
            change.identities().iter().flat_map(people::aliases).collect::<BTreeSet<_>>(),
        );
        terms
    }
}

/// Every directory above any of `paths`.
fn directories<'a>(paths: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut directories = BTreeSet::new();
    for path in paths {
        let upwards = path.rmatch_indices('/').map(|(at, _)| &path[..at]);
        for directory in upwards {
            if directory.is_empty() || !directories.insert(directory) {
                break;
            }
        }
    }
    directories
}
