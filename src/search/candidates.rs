//! The matches of a query's rarer terms, which the commoner terms are then checked against.

use std::iter;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;

use super::searcher::Searcher;
use super::set::{self, Changes, Member, Scored, Set};
use crate::index::{DocAddress, DocKind, GROUP_SIZE, JoinTable};
use crate::once::get_or_try;
use crate::sorted;

/// A set of matches. Its changes, dates and documents are each worked out once, when needed.
pub(super) struct Candidates<'a> {
    pub searcher: Searcher<'a>,
    pub set: Set,
    changes: OnceLock<Changes>,
    dates: OnceLock<Vec<[u32; GROUP_SIZE]>>,
    record_docs: OnceLock<Vec<DocAddress>>,
    change_docs: OnceLock<Vec<DocAddress>>,
    text_docs: OnceLock<Vec<DocAddress>>,
}

/// None stands for all records.
pub(super) type Among<'c> = Option<&'c Candidates<'c>>;

impl<'a> Candidates<'a> {
    pub fn new(searcher: Searcher<'a>, set: Set) -> Self {
        let (changes, dates, record_docs, change_docs, text_docs) = Default::default();
        Self { searcher, set, changes, dates, record_docs, change_docs, text_docs }
    }

    /// Each has a score of 0.
    pub fn changes(&self) -> &Changes {
        self.changes.get_or_init(|| self.set.changes(0))
    }

    /// The candidates together with all other records of their changes.
    pub fn widened(&self) -> Result<Self> {
        Ok(Self::new(self.searcher, self.searcher.records_of(self.changes(), None)?))
    }

    /// For each member of the set, the dates of its group's records, as `Groups::dates` gives them.
    pub fn dates(&self) -> Result<&[[u32; GROUP_SIZE]]> {
        let (Searcher { index, budget, .. }, all) = (self.searcher, &self.set.0);
        let fill = |(members, dates): (&[Member], &mut [[u32; GROUP_SIZE]])| {
            for groups in index.segments.iter().map(|segment| segment.groups()) {
                let add = |nth: usize, row| {
                    iter::zip(&mut dates[nth], groups.dates(row))
                        .for_each(|(all, own)| *all |= own);
                };
                groups.join(members, |member| member.group, add);
            }
            budget.check()
        };
        Ok(get_or_try(&self.dates, || {
            let (mut dates, part) = (vec![[0; GROUP_SIZE]; all.len()], budget.parallel_threshold());
            all.par_chunks(part).zip(dates.par_chunks_mut(part)).try_for_each(fill)?;
            Ok(dates)
        })?)
    }

    /// The document and the score of each record, sorted.
    pub fn records(&self) -> Result<Vec<Scored<DocAddress>>> {
        let found = self.searcher.each_segment(self.set.size(), |_, segment| {
            let (groups, members, mut found) = (segment.groups(), &self.set.0, Vec::new());
            let add = |nth: usize, row| {
                for (bit, doc) in groups.docs(row) {
                    let key = segment.address(doc);
                    found.extend(members[nth].scores.get(bit).map(|score| Scored { key, score }));
                }
            };
            groups.join(members, |member| member.group, add);
            found.sort_unstable();
            Ok(found)
        })?;
        Ok(found.concat())
    }

    /// The candidates' records or changes, sorted.
    pub fn addresses(&self, kind: DocKind) -> Result<&[DocAddress]> {
        let changes = || self.searcher.look_up(JoinTable::Changes, self.changes());
        let records = || Ok(self.records()?.iter().map(Scored::key).collect());
        Ok(match kind {
            DocKind::Change => get_or_try(&self.change_docs, changes)?,
            _ => get_or_try(&self.record_docs, records)?,
        })
    }

    /// All documents that have text of the candidates: their records, changes and diffs, sorted.
    pub fn texts(&self) -> Result<&[DocAddress]> {
        Ok(get_or_try(&self.text_docs, || {
            let records = self.addresses(DocKind::Record)?;
            let diffs = records.iter().flat_map(|&at| self.searcher.index.row(at).diffs());
            let diffs = self.searcher.look_up(JoinTable::Diffs, &set::unscored(diffs))?;
            Ok(sorted::in_order([records, self.addresses(DocKind::Change)?, &diffs].concat()))
        })?)
    }
}
