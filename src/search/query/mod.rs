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

    /// The records that report the failure with this key.
    pub fn failure(key: &str) -> Self {
        Self::exact(Attribute::Test, key)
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
            Self::Filter(Filter::Person(..) | Filter::Date(_) | Filter::NewsAfter(_)) => true,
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

    /// Whether a failure's key passes every `test:` that the query requires.
    pub fn admits_failure(&self, key: &str) -> bool {
        self.required_filters().all(|filter| !matches!(filter, Filter::Value(Attribute::Test, pattern) if !pattern.matches(key)))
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
