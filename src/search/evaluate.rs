//! Runs a query: which records match, and how well.
//!
//! A term gives a set of records or a set of changes. They are combined as bit sets, and cross from
//! one kind to the other through each record's change number.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::attribute::Attribute;
use super::docs;
use super::index::Snapshot;
use super::query::{Filter, NamePattern, Node, Query, Role, Scope};
use super::words::Pattern;
use crate::record::Kind;

/// Whether results are changes or single records. It decides what a negation excludes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grouping {
    #[default]
    Changes,
    Records,
}

pub struct Matches<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) grouping: Grouping,
    /// By address.
    pub(super) records: FixedBitSet,
    pub(super) scores: Scores,
}

/// A record's relevance is its own score plus its change's. Empty until a word is met.
#[derive(Default)]
pub(super) struct Scores {
    of_record: Vec<u16>,
    of_change: Vec<u16>,
}

impl Scores {
    pub fn get(&self, address: usize, change: usize) -> u16 {
        self.of_record
            .get(address)
            .unwrap_or(&0)
            .saturating_add(*self.of_change.get(change).unwrap_or(&0))
    }
}

/// What a change gains by being the very one that a number or sha names.
const NAMED_WEIGHT: u16 = 1000;

impl Snapshot {
    pub fn find(&self, query: &Query, grouping: Grouping) -> Result<Matches<'_>> {
        let evaluator = Evaluator { snapshot: self, grouping, scores: Mutex::default() };
        let (records, phrase) = rayon::join(
            || evaluator.records(evaluator.node(&query.root, true)?),
            || query.as_phrase().map(|phrase| evaluator.words(Scope::Title, &phrase, true)),
        );
        phrase.transpose()?;
        let scores = std::mem::take(&mut *evaluator.scores());
        Ok(Matches { snapshot: self, grouping, records: records?, scores })
    }
}

impl Matches<'_> {
    pub fn count(&self) -> usize {
        match self.grouping {
            Grouping::Records => self.records.count_ones(..),
            Grouping::Changes => changes_of(self.snapshot, &self.records).count_ones(..),
        }
    }
}

fn changes_of(snapshot: &Snapshot, docs: &FixedBitSet) -> FixedBitSet {
    let mut changes = FixedBitSet::with_capacity(snapshot.progress.change_numbers as usize);
    snapshot.each_number(docs, |_, number| changes.insert(number));
    changes
}

fn inverse(mut set: FixedBitSet) -> FixedBitSet {
    set.toggle_range(..);
    set
}

enum Set {
    /// By address.
    Records(FixedBitSet),
    /// By dense number. It stands for all their records.
    Changes(FixedBitSet),
}

struct Evaluator<'a> {
    snapshot: &'a Snapshot,
    grouping: Grouping,
    /// Terms are evaluated on all cores.
    scores: Mutex<Scores>,
}

impl Evaluator<'_> {
    fn scores(&self) -> MutexGuard<'_, Scores> {
        self.scores.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn no_changes(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.snapshot.progress.change_numbers as usize)
    }

    fn records(&self, set: Set) -> Result<FixedBitSet> {
        Ok(match set {
            Set::Records(records) => records,
            Set::Changes(changes) => self.snapshot.within(self.snapshot.all_records()?, &changes),
        })
    }

    fn changes(&self, set: Set) -> FixedBitSet {
        match set {
            Set::Records(records) => changes_of(self.snapshot, &records),
            Set::Changes(changes) => changes,
        }
    }

    fn both(&self, a: Set, b: Set) -> Set {
        match (a, b) {
            (Set::Records(a), Set::Records(b)) => Set::Records(&a & &b),
            (Set::Changes(a), Set::Changes(b)) => Set::Changes(&a & &b),
            (Set::Records(records), Set::Changes(changes))
            | (Set::Changes(changes), Set::Records(records)) => {
                Set::Records(self.snapshot.within(&records, &changes))
            }
        }
    }

    fn either(&self, a: Set, b: Set) -> Result<Set> {
        Ok(match (a, b) {
            (Set::Changes(a), Set::Changes(b)) => Set::Changes(&a | &b),
            (a, b) => Set::Records(&self.records(a)? | &self.records(b)?),
        })
    }

    /// `counts` is false under a negation, where matching earns nothing.
    fn node(&self, node: &Node, counts: bool) -> Result<Set> {
        let evaluate = |node| self.node(node, counts);
        match node {
            Node::All(nodes) => {
                let all =
                    nodes.par_iter().map(evaluate).try_reduce_with(|a, b| Ok(self.both(a, b)));
                all.unwrap_or_else(|| Ok(Set::Changes(inverse(self.no_changes()))))
            }
            Node::Any(nodes) => {
                let any = nodes.par_iter().map(evaluate).try_reduce_with(|a, b| self.either(a, b));
                any.unwrap_or_else(|| Ok(Set::Changes(self.no_changes())))
            }
            Node::Not(inner) => Ok(match self.node(inner, false)? {
                Set::Records(records)
                    if self.grouping == Grouping::Records || inner.is_about_the_record() =>
                {
                    Set::Records(self.snapshot.all_records()? ^ &records)
                }
                set => Set::Changes(inverse(self.changes(set))),
            }),
            Node::Words(scope, pattern) => self.words(*scope, pattern, counts),
            Node::Filter(filter) => self.filter(filter),
            Node::Named(filter) => {
                let found = self.filter(filter)?;
                let changes = self.changes(found);
                let of_change = &mut self.scores().of_change;
                of_change.resize(changes.len(), 0);
                for number in changes.ones().filter(|_| counts) {
                    of_change[number] = of_change[number].saturating_add(NAMED_WEIGHT);
                }
                Ok(Set::Changes(changes))
            }
        }
    }

    fn words(&self, scope: Scope, pattern: &Pattern, counts: bool) -> Result<Set> {
        let snapshot = self.snapshot;
        let found = snapshot.weigh(pattern, scope.texts())?;
        let (records, titles) =
            (&found.docs & snapshot.all_records()?, &found.docs & snapshot.all_changes()?);
        if counts {
            let Scores { of_record, of_change } = &mut *self.scores();
            let add = |score: &mut u16, weight| *score = score.saturating_add(weight);
            of_record.resize(snapshot.docs, 0);
            docs::each_in(records.as_slice(), |at| {
                add(&mut of_record[at], found.record_weight(at))
            });
            of_change.resize(snapshot.progress.change_numbers as usize, 0);
            snapshot.each_number(&titles, |at, number| {
                add(&mut of_change[number], found.title_weight(at))
            });
        }
        let changes = Set::Changes(changes_of(snapshot, &titles));
        if scope == Scope::Title {
            Ok(changes)
        } else {
            self.either(Set::Records(records), changes)
        }
    }

    fn set_of(&self, attribute: Attribute, docs: FixedBitSet) -> Set {
        if attribute.is_of_change() {
            Set::Changes(changes_of(self.snapshot, &docs))
        } else {
            Set::Records(docs)
        }
    }

    fn filter(&self, filter: &Filter) -> Result<Set> {
        let snapshot = self.snapshot;
        Ok(match filter {
            Filter::Value(attribute, NamePattern::Exact(value)) => {
                self.set_of(*attribute, snapshot.exactly(*attribute, value)?)
            }
            Filter::Value(attribute, pattern) => self.set_of(
                *attribute,
                snapshot.with_value(*attribute, |value| pattern.matches(value))?,
            ),
            Filter::Person(role, typed) => self.person(*role, typed)?,
            Filter::Path(pattern) => {
                self.own_or_inherited(self.with_path(pattern)?, snapshot.pathless_records()?)
            }
            Filter::Commit(commit) => {
                let id = commit.to_string();
                let prefix = if commit.sha().is_some() {
                    Attribute::Commit.starting(&id)
                } else {
                    Attribute::Commit.exact(&id)
                };
                let others = snapshot.all_records()?
                    ^ &snapshot.exactly(Attribute::Kind, Kind::Commit.name())?;
                self.own_or_inherited(snapshot.with_term(&prefix, |_| true)?, &others)
            }
            Filter::Release(_, branches) => {
                self.set_of(Attribute::InRelease, snapshot.in_release(branches)?)
            }
            Filter::Date(range) => {
                let range = range.start.as_second().max(1).unsigned_abs()
                    ..range.end.as_second().max(1).unsigned_abs();
                let shares = snapshot.segments.iter().map(|segment| segment.dated(&range));
                let dated = docs::joined(shares.collect());
                Set::Records(&dated & snapshot.all_records()?)
            }
            Filter::NewsAfter(cursor) => {
                let mut fresh = FixedBitSet::with_capacity(snapshot.docs);
                for segment in
                    snapshot.segments.iter().filter(|segment| segment.news().max_value() > *cursor)
                {
                    let mut docs = Vec::new();
                    segment.news().get_row_ids_for_value_range(
                        cursor + 1..=u64::MAX,
                        0..segment.len() as u32,
                        &mut docs,
                    );
                    fresh.extend(docs.into_iter().filter_map(|doc| segment.address(doc)));
                }
                Set::Records(fresh)
            }
        })
    }

    /// `own`, and those of `heirs` that share a change with one of them.
    fn own_or_inherited(&self, own: FixedBitSet, heirs: &FixedBitSet) -> Set {
        Set::Records(&self.snapshot.within(heirs, &changes_of(self.snapshot, &own)) | &own)
    }

    fn person(&self, role: Role, typed: &str) -> Result<Set> {
        let (handle, address) = role.attributes();
        let mut docs = FixedBitSet::with_capacity(self.snapshot.docs);
        for known in self.snapshot.people()?.handles(typed) {
            docs.union_with(&self.snapshot.exactly(handle, known)?);
        }
        if let Some(address) = address {
            docs.union_with(&self.snapshot.exactly(address, typed)?);
        }
        Ok(self.set_of(handle, docs))
    }

    fn with_path(&self, pattern: &NamePattern) -> Result<FixedBitSet> {
        let NamePattern::Exact(path) = pattern else {
            return self
                .snapshot
                .with_term(&Attribute::File.starting(""), |file| pattern.matches_path(file));
        };
        let find = |attribute: Attribute, is_wanted: &dyn Fn(&str) -> bool| {
            self.snapshot.with_term(&attribute.exact(path), is_wanted)
        };
        let is_it = |found: &str| found.eq_ignore_ascii_case(path);
        let rooted = &find(Attribute::File, &|file| !path.contains('/') || is_it(file))?
            | &find(Attribute::Directory, &is_it)?;
        if !rooted.is_clear() {
            return Ok(rooted);
        }
        let tail = format!("/{}", path.to_lowercase());
        let ends_so = |found: &str| found.to_lowercase().ends_with(&tail);
        Ok(&find(Attribute::File, &ends_so)? | &find(Attribute::Directory, &ends_so)?)
    }
}
