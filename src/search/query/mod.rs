//! The query language. `docs/queries.md` is its manual.

mod dates;
mod error;
mod explain;
mod lasting;
mod lexer;
mod name;
mod parser;
mod terms;

use std::ops::Range;

use jiff::{Timestamp, ZonedDateTime};

pub use self::dates::{parse_day, parse_period};
pub use self::error::{QueryError, nearest};
pub use self::lexer::{term, top_level_terms};
pub use self::name::NamePattern;
pub use self::terms::{QUALIFIERS, fixed_values};
use super::Sort;
use super::attribute::Attribute;
use super::words::{Pattern, Text};
use crate::change::failure::Trace;
use crate::record::CommitId;

#[derive(Clone, Debug)]
pub struct Query {
    pub(super) root: Node,
    /// Remarks on terms that may not mean what the user hopes.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    Words(Scope, Pattern),
    Filter(Filter),
    /// A pasted number or sha. What it names goes first.
    Named(Filter),
}

#[derive(Clone, Debug)]
pub enum Filter {
    Value(Attribute, NamePattern),
    Person(Role, String),
    Path(NamePattern),
    Commit(CommitId),
    /// Its name as typed, and the branches that can mean.
    Release(String, Vec<String>),
    Date(Range<Timestamp>),
    /// The record, or a landing of it, arrived after this arrival number.
    NewsAfter(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Author,
    By,
    Reviewer,
}

/// Where words are looked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scope {
    Anywhere,
    Title,
    Added,
    Removed,
    Function,
    Log,
}

impl Scope {
    pub fn texts(self) -> &'static [Text] {
        use Text::*;
        match self {
            Self::Anywhere => {
                &[Title, Prose, Quoted, Log, Hunk, Added, Removed, Context, Function, File]
            }
            Self::Title => &[Title],
            Self::Added => &[Added],
            Self::Removed => &[Removed],
            Self::Function => &[Function],
            Self::Log => &[Log],
        }
    }
}

impl Role {
    pub fn qualifier(self) -> &'static str {
        match self {
            Self::Author => "author",
            Self::By => "by",
            Self::Reviewer => "reviewer",
        }
    }

    /// Where handles are indexed, and where addresses are.
    pub(super) fn attributes(self) -> (Attribute, Option<Attribute>) {
        match self {
            Self::Author => (Attribute::Author, Some(Attribute::AuthorAddress)),
            Self::By => (Attribute::By, Some(Attribute::ByAddress)),
            Self::Reviewer => (Attribute::Reviewer, None),
        }
    }
}

impl Filter {
    pub(super) fn exact(attribute: Attribute, value: &str) -> Self {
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

    pub fn unrecognised() -> Self {
        Self::exact(Attribute::Nature, "unrecognised")
    }
}

impl Node {
    /// Whether negating it drops single records, and not every change that has such a record.
    pub fn is_about_the_record(&self) -> bool {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().all(Self::is_about_the_record),
            Self::Not(node) => node.is_about_the_record(),
            Self::Filter(Filter::Value(attribute, _)) => {
                matches!(
                    attribute,
                    Attribute::Kind | Attribute::List | Attribute::Nature | Attribute::By
                ) || attribute.is_of_change()
            }
            Self::Filter(
                Filter::Person(..) | Filter::Release(..) | Filter::Date(_) | Filter::NewsAfter(_),
            ) => true,
            Self::Words(..) | Self::Filter(_) | Self::Named(_) => false,
        }
    }

    /// The leaves that are not under a negation.
    fn wanted(&self) -> Vec<&Self> {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().flat_map(Self::wanted).collect(),
            Self::Not(_) => Vec::new(),
            leaf => vec![leaf],
        }
    }

    fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().flat_map(Self::leaves).collect(),
            Self::Not(inner) => inner.leaves(),
            leaf => vec![leaf],
        }
    }

    /// The nodes that every match satisfies.
    fn required(&self) -> Vec<&Self> {
        match self {
            Self::All(nodes) => nodes.iter().flat_map(Self::required).collect(),
            other => vec![other],
        }
    }
}

impl Query {
    /// `now` gives `yesterday` its meaning, and days their time zone.
    pub fn parse(text: &str, now: &ZonedDateTime) -> Result<Self, QueryError> {
        parser::parse(text, now)
    }

    pub fn everything() -> Self {
        Self { root: Node::All(Vec::new()), notes: Vec::new() }
    }

    pub fn of(filter: Filter) -> Self {
        Self::everything().and(filter)
    }

    pub fn and(&self, filter: Filter) -> Self {
        Self { root: Node::All(vec![Node::Filter(filter), self.root.clone()]), notes: Vec::new() }
    }

    /// The changes that revert or repair another.
    pub fn sequels() -> Self {
        let is = |what| Node::Filter(Filter::exact(Attribute::Is, what));
        Self { root: Node::Any(vec![is("revert"), is("follow-up")]), notes: Vec::new() }
    }

    /// Whether it asks for a release, a release branch or backports.
    pub fn asks_for_a_release(&self) -> bool {
        self.root.wanted().into_iter().any(|node| match node {
            Node::Filter(Filter::Release(..)) => true,
            Node::Filter(Filter::Value(Attribute::Is, what)) => what.matches("backport"),
            Node::Filter(Filter::Value(Attribute::Branch, branch)) => {
                branch.to_string().contains("release")
            }
            _ => false,
        })
    }

    /// Each release that it names, wanted or not, with its branches.
    pub(super) fn releases(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.root.leaves().into_iter().filter_map(|node| match node {
            Node::Filter(Filter::Release(name, branches)) => Some((&**name, &branches[..])),
            _ => None,
        })
    }

    pub fn has_words(&self) -> bool {
        !self.patterns().is_empty()
    }

    pub fn natural_sort(&self) -> Sort {
        if self.has_words() { Sort::Relevance } else { Sort::Newest }
    }

    /// The directory whose children the directory facet shows: the deepest that is required.
    pub fn directory(&self) -> &str {
        let paths = self.required_filters().filter_map(|filter| match filter {
            Filter::Path(NamePattern::Exact(path)) if !super::words::is_file_name(path) => {
                Some(path.as_str())
            }
            _ => None,
        });
        paths.max_by_key(|path| path.len()).unwrap_or_default()
    }

    pub fn asks_for_a_test(&self) -> bool {
        self.required_filters().any(|filter| matches!(filter, Filter::Value(Attribute::Test, _)))
    }

    /// Whether a failure passes every `test:` or `failure:` that the query requires.
    pub fn admits_failure(&self, trace: Trace<'_>) -> bool {
        self.required_filters().all(|filter| match (filter, trace) {
            (Filter::Value(Attribute::Test, pattern), Trace::Test(key))
            | (Filter::Value(Attribute::Failure, pattern), Trace::Cause(key)) => {
                pattern.matches(key)
            }
            _ => true,
        })
    }

    pub(super) fn negates_words(&self) -> bool {
        self.root.required().iter().any(|node| matches!(node, Node::Not(inner) if matches!(**inner, Node::Words(Scope::Anywhere, _))))
    }

    pub(super) fn required_filters(&self) -> impl Iterator<Item = &Filter> {
        self.root
            .required()
            .into_iter()
            .filter_map(|node| if let Node::Filter(filter) = node { Some(filter) } else { None })
    }

    pub(super) fn patterns(&self) -> Vec<(Scope, &Pattern)> {
        self.root
            .wanted()
            .into_iter()
            .filter_map(|node| {
                if let Node::Words(scope, pattern) = node { Some((*scope, pattern)) } else { None }
            })
            .collect()
    }

    /// Its bare words as one phrase, if there are several. A title that has them so ranks higher.
    pub(super) fn as_phrase(&self) -> Option<Pattern> {
        let bare = |node| {
            if let &Node::Words(Scope::Anywhere, ref pattern) = node { Some(pattern) } else { None }
        };
        let words: Vec<&Pattern> = self.root.required().into_iter().filter_map(bare).collect();
        (words.len() > 1).then(|| Pattern::joined(&words))
    }
}
