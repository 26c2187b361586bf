//! Plans a query: looks up each of its terms in the index, and orders them with the rarest first.

use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use jiff::Timestamp;

use super::regex::RegexSearch;
use super::searcher::Searcher;
use super::set::RECORDS_PER_CHANGE;
use super::step::{Inheritors, Operation, Step};
use super::weight;
use super::words::WordTerms;
use crate::change::Base;
use crate::index::{DocKind, JoinTable, RangeField, TermSet, TimeOnBranch, day_of};
use crate::query::{
    Attribute, Filter, Grouping, NamePattern, Node, Role, Scope, TextSearch, idle_cutoff,
};
use crate::record::{CommitId, Kind};
use crate::words::{Needle, TextField, fold};

/// The most words that are tried as one person's name.
const LONGEST_NAME: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    searcher: Searcher<'a>,
    grouping: Grouping,
    is_negated: bool,
}

impl<'a> Planner<'a> {
    pub fn new(searcher: Searcher<'a>, grouping: Grouping) -> Self {
        Self { searcher, grouping, is_negated: false }
    }

    pub fn plan<'q>(self, node: &'q Node) -> Result<Step<'q>> {
        self.searcher.budget.check()?;
        Ok(match node {
            Node::All(nodes) => self.all(self.with_names(nodes)?),
            Node::Any(nodes) => any(nodes.iter().map(|it| self.plan(it)).collect::<Result<_>>()?),
            Node::Not(inner) => {
                let step = Self { is_negated: true, ..self }.plan(inner)?;
                let is_of_record =
                    self.grouping == Grouping::Records || inner.is_about_the_record();
                let not = if is_of_record { Operation::NotRecord } else { Operation::NotChange };
                self.unknown(not(step.into()))
            }
            Node::Text(_) => self.all(self.with_names(std::slice::from_ref(node))?),
            Node::Filter(filter) => self.filter(filter)?,
            Node::Named(filter) => boosted(self.filter(filter)?, weight::NAMED),
        })
    }

    /// A step with no estimate, which therefore runs last.
    fn unknown<'q>(self, operation: Operation<'q>) -> Step<'q> {
        Step { operation, estimate: usize::MAX }
    }

    fn all<'q>(self, steps: Vec<Step<'q>>) -> Step<'q> {
        let flat = steps.into_iter().flat_map(|step| match step.operation {
            Operation::All(inner) => inner,
            _ => vec![step],
        });
        let mut steps = Vec::from_iter(flat);
        steps.sort_by_key(|step| (!step.regexes().is_empty(), step.estimate));
        if steps.len() == 1 {
            return steps.remove(0);
        }
        let estimate = steps.iter().map(|step| step.estimate).min().unwrap_or(usize::MAX);
        Step { operation: Operation::All(steps), estimate }
    }

    /// Plans each of `nodes`. Bare words that spell someone's name also match that person's changes.
    fn with_names<'q>(self, nodes: &'q [Node]) -> Result<Vec<Step<'q>>> {
        let bare = |node: &'q Node| node.sought()?.bare.as_deref().filter(|_| !self.is_negated);
        let mut choices = Vec::new();
        for node in nodes {
            choices.push(vec![node.sought().map_or_else(|| self.plan(node), |it| self.text(it))?]);
        }
        for start in 0..nodes.len() {
            let words = Vec::from_iter(nodes[start..].iter().map_while(bare).take(LONGEST_NAME));
            for length in 1..=words.len() {
                let terms = self.person(Role::Author, &words[..length].join(" "))?;
                for choice in
                    choices[start..][..length].iter_mut().filter(|_| terms.frequency() > 0)
                {
                    choice.push(boosted(having(Attribute::Author, terms.clone()), weight::AUTHOR));
                }
            }
        }
        Ok(choices.into_iter().map(any).collect())
    }

    pub fn text<'q>(self, TextSearch { scope, needle, .. }: &'q TextSearch) -> Result<Step<'q>> {
        let step = match needle {
            Needle::Words(pattern) => {
                let terms = WordTerms::look_up(self.searcher, pattern, *scope)?;
                Step { estimate: terms.frequency(), operation: Operation::Words(terms) }
            }
            Needle::Regex(regex) => self.unknown(Operation::Regex(RegexSearch::new(*scope, regex))),
        };
        if *scope != Scope::Only(TextField::Function) {
            return Ok(step);
        }
        let replaced = self.exactly(Attribute::RecordFlag, "replaced")?;
        Ok(self.all(vec![step, self.unknown(Operation::NotRecord(replaced.into()))]))
    }

    pub fn filter<'q>(self, filter: &Filter) -> Result<Step<'q>> {
        let index = self.searcher.index;
        Ok(match filter {
            Filter::Value(attribute, NamePattern::Exact(value)) => {
                self.exactly(*attribute, value)?
            }
            Filter::Value(attribute, pattern) => {
                having(*attribute, index.matching(*attribute, |value| pattern.matches(value))?)
            }
            Filter::Person(role, typed) => having(role.attributes().0, self.person(*role, typed)?),
            Filter::Path(pattern) => inherited(self.path(pattern)?, Inheritors::Pathless),
            Filter::Follow(path) => self.follow(path)?,
            Filter::Idle { length, as_of } => {
                self.of_changes(RangeField::Acted, 0..=seconds(idle_cutoff(*length, *as_of)))
            }
            Filter::AmendedSince(time) => {
                self.of_changes(RangeField::Amended, seconds(*time)..=u64::MAX)
            }
            Filter::Commit(commit) => self.commit(commit)?,
            Filter::Release(_, branches) => self.release(branches)?,
            Filter::Base(branches) => self.base(branches)?,
            Filter::Date(range) => self.dates(range),
            Filter::NewsAfter(cursor) => Step {
                operation: Operation::Range(
                    DocKind::Record,
                    RangeField::News,
                    cursor + 1..=u64::MAX,
                ),
                estimate: index.progress.cursor.saturating_sub(*cursor) as usize,
            },
        })
    }

    fn exactly<'q>(self, attribute: Attribute, value: &str) -> Result<Step<'q>> {
        Ok(having(attribute, self.searcher.index.exactly(attribute, value)?))
    }

    fn person(self, role: Role, typed: &str) -> Result<TermSet> {
        let (index, (handle, address)) = (self.searcher.index, role.attributes());
        let mut terms = TermSet::default();
        for known in index.handles(typed)? {
            terms = terms.or(index.exactly(handle, &known)?);
        }
        match address.filter(|_| typed.contains('@')) {
            Some(address) => Ok(terms.or(index.exactly(address, typed)?)),
            None => Ok(terms),
        }
    }

    fn path(self, pattern: &NamePattern) -> Result<TermSet> {
        let index = self.searcher.index;
        let NamePattern::Exact(path) = pattern else {
            return index.matching(Attribute::File, |file| pattern.matches_path(file));
        };
        let find = |is_file: &dyn Fn(&str) -> bool, is_directory: &dyn Fn(&str) -> bool| {
            let files = index.keyed_like(Attribute::File, path, is_file)?;
            anyhow::Ok(files.or(index.keyed_like(Attribute::Directory, path, is_directory)?))
        };
        let (folded, is_a_name) = (fold(path), !path.contains('/'));
        let is_it = |found: &str| fold(found) == folded;
        let rooted = find(&|file| is_a_name || is_it(file), &is_it)?;
        if index.has_any(&rooted)? {
            return Ok(rooted);
        }
        let tail = format!("/{folded}");
        let ends_so = |found: &str| fold(found).ends_with(&tail);
        find(&ends_so, &ends_so)
    }

    /// The records that themselves touch what lies at `path` from the root.
    pub fn at_path<'q>(self, path: &str) -> Result<Step<'q>> {
        Ok(having(Attribute::File, self.searcher.index.at_path(path)?))
    }

    pub fn touching<'q>(self, paths: &[&str]) -> Result<Step<'q>> {
        let mut ways = Vec::new();
        for &path in paths {
            ways.push(having(Attribute::File, self.path(&NamePattern::Exact(path.to_owned()))?));
            for name in self.searcher.other_names(path)? {
                let then = name.only_within.map(|period| self.dates(&period));
                ways.push(self.all(then.into_iter().chain([self.at_path(&name.path)?]).collect()));
            }
        }
        Ok(any(ways))
    }

    fn follow<'q>(self, path: &str) -> Result<Step<'q>> {
        let own = self.path(&NamePattern::Exact(path.to_owned()))?;
        let mut ways = vec![inherited(own, Inheritors::Pathless)];
        for name in self.searcher.other_names(path)? {
            let touching =
                inherited(self.searcher.index.at_path(&name.path)?, Inheritors::Pathless);
            ways.push(match name.only_within {
                None => touching,
                Some(period) => {
                    let then = self.all(vec![self.at_path(&name.path)?, self.dates(&period)]);
                    self.all(vec![touching, boosted(then, 0)])
                }
            });
        }
        Ok(any(ways))
    }

    fn commit<'q>(self, commit: &CommitId) -> Result<Step<'q>> {
        let (index, id) = (self.searcher.index, commit.to_string());
        let terms = match commit.sha() {
            Some(_) => index.starting(Attribute::Commit, &id)?,
            None => index.exactly(Attribute::Commit, &id)?,
        };
        let commits = index.exactly(Attribute::Kind, Kind::Commit.name())?;
        Ok(inherited(terms, Inheritors::Lacking(commits)))
    }

    fn release<'q>(self, branches: &[String]) -> Result<Step<'q>> {
        let Searcher { index, releases, .. } = self.searcher;
        let on_branch = |attribute| {
            let each = branches.iter().map(|branch| self.exactly(attribute, branch));
            each.collect::<Result<_>>().map(any)
        };
        let mut ways = vec![on_branch(Attribute::InRelease)?];
        if let Some((repo, cut)) = releases.cut(index, branches)? {
            let spans = |value: &str| TimeOnBranch::parse(value).is_some_and(|it| it.spans(cut));
            let on_main = any(vec![
                self.of_changes(RangeField::Landed, 0..=seconds(cut)),
                having(Attribute::TimeOnBranch, index.matching(Attribute::TimeOnBranch, spans)?),
            ]);
            let kept =
                self.unknown(Operation::NotChange(on_branch(Attribute::OutOfRelease)?.into()));
            ways.push(self.all(vec![on_main, self.exactly(Attribute::Repo, repo)?, kept]));
        }
        Ok(any(ways))
    }

    fn base<'q>(self, branches: &[String]) -> Result<Step<'q>> {
        let Searcher { index, releases, .. } = self.searcher;
        let named = branches.iter().map(|branch| self.exactly(Attribute::Base, branch));
        let mut ways = named.collect::<Result<Vec<_>>>()?;
        if let Some(period) = releases.while_latest(index, branches)? {
            let unnamed = self.exactly(Attribute::Base, Base::UNNAMED)?;
            let acted = seconds(period.start)..=seconds(period.end) - 1;
            ways.push(self.all(vec![unnamed, self.of_changes(RangeField::Acted, acted)]));
        }
        Ok(any(ways))
    }

    fn of_changes<'q>(self, field: RangeField, range: RangeInclusive<u64>) -> Step<'q> {
        self.unknown(Operation::Range(DocKind::Change, field, range))
    }

    pub fn dates<'q>(self, range: &Range<Timestamp>) -> Step<'q> {
        let range = seconds(range.start)..seconds(range.end);
        let days = day_of(range.start)..day_of(range.end - 1) + 1;
        let segments = self.searcher.index.segments.iter();
        let estimate =
            segments.map(|it| it.pairs(JoinTable::RecordsByDay).places(days.clone()).len());
        Step { estimate: estimate.sum(), operation: Operation::Dates(range) }
    }
}

/// At least 1, since 0 stands for no date and must be in no range.
fn seconds(time: Timestamp) -> u64 {
    time.as_second().max(1).unsigned_abs()
}

fn any(mut steps: Vec<Step<'_>>) -> Step<'_> {
    if steps.len() == 1 {
        return steps.remove(0);
    }
    let estimate = steps.iter().map(|step| step.estimate).fold(0, usize::saturating_add);
    Step { operation: Operation::Any(steps), estimate }
}

fn boosted(step: Step<'_>, score: u16) -> Step<'_> {
    Step { estimate: step.estimate, operation: Operation::Boosted(step.into(), score) }
}

fn having<'q>(attribute: Attribute, terms: TermSet) -> Step<'q> {
    let (kind, each) = match attribute.is_of_change() {
        true => (DocKind::Change, RECORDS_PER_CHANGE),
        false => (DocKind::Record, 1),
    };
    Step { estimate: terms.frequency() * each, operation: Operation::Terms(kind, terms) }
}

fn inherited<'q>(terms: TermSet, by: Inheritors) -> Step<'q> {
    Step { estimate: terms.frequency() * 2, operation: Operation::Inherited(terms, by) }
}
