//! The tree that a query is read into.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::{Attribute, NamePattern};
use crate::change::Flag;
use crate::change::failure::Trace;
use crate::record::{CommitId, Reference};
use crate::words::{Needle, Pattern, TextField};

#[derive(Clone, Debug)]
pub enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    Text(TextSearch),
    Filter(Filter),
    /// A pasted number or sha. What it names goes first.
    Named(Filter),
}

/// Words or a regex, and where to look for them.
#[derive(Clone, Debug)]
pub struct TextSearch {
    pub scope: Scope,
    pub needle: Needle,
    /// The word as typed, if it stood alone and so may be a login or a part of a name.
    pub bare: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Filter {
    Value(Attribute, NamePattern),
    Person(Role, String),
    Path(NamePattern),
    /// A path, under its earlier and later names too.
    Follow(String),
    Commit(CommitId),
    /// Its name as typed, and the branches that can mean.
    Release(String, Vec<String>),
    /// A pull request for a release that has one of these branches.
    Base(Vec<String>),
    Date(Range<Timestamp>),
    /// At `as_of`, no person had acted on the change for `length`, and none has since.
    Idle {
        length: SignedDuration,
        as_of: Timestamp,
    },
    /// A revert, reland or repair of the change landed at that time or later.
    AmendedSince(Timestamp),
    /// The record, or a landing of it, arrived after this arrival number.
    NewsAfter(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Author,
    By,
    Reviewer,
    Waiting,
    Mentioned,
}

/// Where words are looked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Anywhere,
    Only(TextField),
}

/// A change is idle if no person has acted on it after this time.
pub fn idle_cutoff(length: SignedDuration, as_of: Timestamp) -> Timestamp {
    as_of.checked_sub(length).unwrap_or(Timestamp::MIN)
}

impl Scope {
    pub const TITLE: Self = Self::Only(TextField::Title);

    pub fn has(self, text_field: TextField) -> bool {
        self == Self::Anywhere || self == Self::Only(text_field)
    }
}

impl Role {
    /// Where handles are indexed, and where addresses are.
    pub fn attributes(self) -> (Attribute, Option<Attribute>) {
        match self {
            Self::Author => (Attribute::Author, Some(Attribute::AuthorAddress)),
            Self::By => (Attribute::By, Some(Attribute::ByAddress)),
            Self::Reviewer => (Attribute::Reviewer, None),
            Self::Mentioned => (Attribute::Mentioned, None),
            Self::Waiting => (Attribute::Waiting, None),
        }
    }
}

impl Filter {
    pub fn exact(attribute: Attribute, value: &str) -> Self {
        Self::Value(attribute, NamePattern::Exact(value.to_owned()))
    }

    /// The records that report a failure.
    pub fn failure(trace: Trace<'_>) -> Self {
        match trace {
            Trace::Test(key) => Self::exact(Attribute::Test, key),
            Trace::Cause(key) => Self::exact(Attribute::Failure, key),
        }
    }

    pub fn number(pull_request: u32) -> Self {
        Self::exact(Attribute::Number, &pull_request.to_string())
    }

    pub fn list(name: &str) -> Self {
        Self::exact(Attribute::List, name)
    }

    pub fn lacks_diff() -> Self {
        Self::exact(Attribute::Lacks, "diff")
    }

    pub fn unrecognised() -> Self {
        Self::exact(Attribute::RecordFlag, "unrecognised")
    }

    pub fn is(what: Flag) -> Self {
        Self::exact(Attribute::Is, what.into())
    }

    /// Whether it asks about a whole change, and so later mail can alter its answer.
    pub fn is_of_change(&self) -> bool {
        match self {
            Self::Value(attribute, _) => attribute.is_of_change(),
            Self::Person(role, _) => role.attributes().0.is_of_change(),
            Self::Release(..) | Self::Base(_) | Self::Idle { .. } | Self::AmendedSince(_) => true,
            Self::Path(_) | Self::Follow(_) | Self::Commit(_) => false,
            Self::Date(_) | Self::NewsAfter(_) => false,
        }
    }
}

impl Node {
    pub fn words(scope: Scope, pattern: Pattern) -> Self {
        Self::Text(TextSearch { scope, needle: Needle::Words(pattern), bare: None })
    }

    /// None if there are no `nodes`.
    pub(super) fn joined(mut nodes: Vec<Self>, join: fn(Vec<Self>) -> Self) -> Option<Self> {
        if nodes.len() > 1 { Some(join(nodes)) } else { nodes.pop() }
    }

    pub(super) fn any_commit(commits: Vec<CommitId>) -> Self {
        Self::Any(commits.into_iter().map(|commit| Self::Filter(Filter::Commit(commit))).collect())
    }

    /// What a reference names. `leaf` says whether that is a filter or a pasted word.
    pub(super) fn naming(reference: Reference, leaf: fn(Filter) -> Self) -> Self {
        match reference {
            Reference::Pr { repo: None, number } => leaf(Filter::number(number)),
            Reference::Pr { repo: Some(repo), number } => Self::All(vec![
                Self::Filter(Filter::exact(Attribute::Repo, &repo)),
                leaf(Filter::number(number)),
            ]),
            Reference::Differential(number) => {
                leaf(Filter::exact(Attribute::Number, &format!("D{number}")))
            }
            Reference::Commit(commit) => leaf(Filter::Commit(commit)),
        }
    }

    /// Whether negating it drops single records, and not every change that has such a record.
    pub fn is_about_the_record(&self) -> bool {
        use Attribute::{By, Kind, List, RecordFlag};
        self.leaves().into_iter().all(|leaf| match leaf {
            Self::Filter(Filter::Value(Kind | List | RecordFlag | By, _))
            | Self::Filter(Filter::Person(..) | Filter::Date(_) | Filter::NewsAfter(_)) => true,
            Self::Filter(filter) => filter.is_of_change(),
            _ => false,
        })
    }

    /// The leaves that are not under a negation.
    pub fn wanted(&self) -> Vec<&Self> {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().flat_map(Self::wanted).collect(),
            Self::Not(_) => Vec::new(),
            leaf => vec![leaf],
        }
    }

    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().flat_map(Self::leaves).collect(),
            Self::Not(inner) => inner.leaves(),
            leaf => vec![leaf],
        }
    }

    pub(super) fn count_idle_up_to(&mut self, time: Timestamp) {
        match self {
            Self::All(nodes) | Self::Any(nodes) => {
                nodes.iter_mut().for_each(|node| node.count_idle_up_to(time));
            }
            Self::Not(inner) => inner.count_idle_up_to(time),
            Self::Filter(Filter::Idle { as_of, .. }) => *as_of = time,
            Self::Filter(_) | Self::Named(_) | Self::Text(_) => {}
        }
    }

    /// The nodes that every match satisfies.
    pub fn required(&self) -> Vec<&Self> {
        match self {
            Self::All(nodes) => nodes.iter().flat_map(Self::required).collect(),
            other => vec![other],
        }
    }

    pub fn filter(&self) -> Option<&Filter> {
        if let Self::Filter(filter) = self { Some(filter) } else { None }
    }

    pub fn sought(&self) -> Option<&TextSearch> {
        if let Self::Text(sought) = self { Some(sought) } else { None }
    }
}
