//! A parsed query, and the questions that other modules ask about its terms.

use std::ops::Range;

use jiff::Timestamp;

use super::{Attribute, Filter, NamePattern, Node, Note, Scope, Sort, TextSearch};
use crate::change::failure::Trace;
use crate::words::{self, Needle, Pattern};

#[derive(Clone, Debug)]
pub struct Query {
    pub root: Node,
    pub notes: Vec<Note>,
    /// As typed, if it was.
    pub text: String,
    /// Its top-level terms, each with its span in `text`.
    pub terms: Vec<(Range<usize>, Node)>,
}

impl From<Node> for Query {
    fn from(root: Node) -> Self {
        Self { root, notes: Vec::new(), text: String::new(), terms: Vec::new() }
    }
}

impl Query {
    pub fn everything() -> Self {
        Node::All(Vec::new()).into()
    }

    pub fn of(filter: Filter) -> Self {
        Node::Filter(filter).into()
    }

    pub fn and(&self, filter: Filter) -> Self {
        Node::All(vec![Node::Filter(filter), self.root.clone()]).into()
    }

    pub fn all_of(filters: impl IntoIterator<Item = Filter>) -> Self {
        Node::All(filters.into_iter().map(Node::Filter).collect()).into()
    }

    /// With each `idle:` counted up to `time`, and not to when it was read.
    pub fn idle_as_of(&self, time: Timestamp) -> Self {
        let mut query = self.clone();
        query.root.count_idle_up_to(time);
        query
    }

    /// The changes that revert or repair another.
    pub fn later_changes() -> Self {
        let is = |what| Node::Filter(Filter::exact(Attribute::Is, what));
        Node::Any(vec![is("revert"), is("follow-up")]).into()
    }

    /// Whether it asks for a release, a release branch or backports.
    pub fn asks_for_a_release(&self) -> bool {
        self.root.wanted().into_iter().filter_map(Node::filter).any(|filter| match filter {
            Filter::Release(..) | Filter::Base(_) => true,
            Filter::Value(Attribute::Is, what) => what.matches("backport"),
            Filter::Value(Attribute::Branch, branch) => branch.to_string().contains("release"),
            _ => false,
        })
    }

    /// Its filters, wanted or not.
    pub fn filters(&self) -> impl Iterator<Item = &Filter> {
        self.root.leaves().into_iter().filter_map(Node::filter)
    }

    pub fn has_words(&self) -> bool {
        !self.sought().is_empty()
    }

    /// Whether it may take long, as far as can be told without the index.
    pub fn looks_costly(&self) -> bool {
        const MANY_TERMS: usize = 24;
        let leaves = self.root.leaves();
        let is_regex = |sought: &TextSearch| matches!(sought.needle, Needle::Regex(_));
        leaves.len() > MANY_TERMS || leaves.into_iter().filter_map(Node::sought).any(is_regex)
    }

    pub fn natural_sort(&self) -> Sort {
        if self.has_words() { Sort::Relevance } else { Sort::Newest }
    }

    /// The directory whose children the directory facet shows: the deepest that is required.
    pub fn directory(&self) -> &str {
        let paths = self.required_filters().filter_map(|filter| match filter {
            Filter::Path(NamePattern::Exact(path)) | Filter::Follow(path) => Some(&**path),
            _ => None,
        });
        let paths = paths.filter(|path| !words::is_file_name(path));
        paths.max_by_key(|path| path.len()).unwrap_or_default()
    }

    pub fn asks_for_inline_comments(&self) -> bool {
        let mut filters = self.root.wanted().into_iter().filter_map(Node::filter);
        filters
            .any(|it| matches!(it, Filter::Value(Attribute::Kind, kind) if kind.matches("inline")))
    }

    /// Whether it asks for landed changes by records that may not be their commits, as
    /// `kind:pr is:landed` does.
    pub fn asks_for_landings_by_other_records(&self) -> bool {
        let is_landed = |it: &Filter| matches!(it, Filter::Value(Attribute::Is | Attribute::Status, is) if is.matches("landed"));
        let is_other_kind = |it: &Filter| matches!(it, Filter::Value(Attribute::Kind, kind) if !kind.matches("commit"));
        self.required_filters().any(is_landed) && self.filters().any(is_other_kind)
    }

    pub fn asks_for_a_test(&self) -> bool {
        self.required_filters().any(|filter| matches!(filter, Filter::Value(Attribute::Test, _)))
    }

    /// Whether a failure passes every `test:` or `failure:` that the query requires.
    pub fn admits_failure(&self, trace: Trace<'_>) -> bool {
        self.required_filters().all(|filter| match (filter, trace) {
            (Filter::Value(Attribute::Test, name), Trace::Test(key))
            | (Filter::Value(Attribute::Failure, name), Trace::Cause(key)) => name.matches(key),
            _ => true,
        })
    }

    pub fn negates_words(&self) -> bool {
        self.root.required().into_iter().any(|node| match node {
            Node::Not(inner) => inner.sought().is_some_and(|it| it.scope == Scope::Anywhere),
            _ => false,
        })
    }

    /// The dates that every match lies within.
    pub fn period(&self) -> Range<Timestamp> {
        let mut period = Timestamp::MIN..Timestamp::MAX;
        for filter in self.required_filters() {
            if let Filter::Date(dates) = filter {
                period = period.start.max(dates.start)..period.end.min(dates.end);
            }
        }
        period
    }

    pub fn required_filters(&self) -> impl Iterator<Item = &Filter> {
        self.root.required().into_iter().filter_map(Node::filter)
    }

    /// The text that it looks for, less what it leaves out.
    pub fn sought(&self) -> Vec<&TextSearch> {
        self.root.wanted().into_iter().filter_map(Node::sought).collect()
    }

    /// Whether its text finds the same until there is new mail, whatever the time and the settings.
    pub fn is_fixed(&self) -> bool {
        let is_fixed =
            |it: &Filter| matches!(it, Filter::Value(..) | Filter::Person(..) | Filter::Path(_));
        self.filters().all(is_fixed)
    }

    /// Its bare words as one phrase, if there are several. A title that has them so ranks higher.
    pub fn as_phrase(&self) -> Option<Pattern> {
        let bare = self.root.required().into_iter().filter_map(Node::sought);
        let words = Vec::from_iter(bare.filter_map(|sought| match &sought.needle {
            Needle::Words(pattern) if sought.scope == Scope::Anywhere => Some(pattern),
            _ => None,
        }));
        (words.len() > 1).then(|| Pattern::joined(&words))
    }
}
