//! The matches of a query's rarer terms, which the commoner terms are then checked against.

use std::sync::OnceLock;

use anyhow::Result;

use super::searcher::Searcher;
use super::set::{self, Changes, Set};
use crate::index::{DocAddress, DocKind, JoinTable};
use crate::once::get_or_try;
use crate::sorted;

/// A set of matches. Its changes and documents are each worked out once, when needed.
pub(super) struct Candidates<'a> {
    pub searcher: Searcher<'a>,
    pub set: Set,
    changes: OnceLock<Changes>,
    record_docs: OnceLock<Vec<DocAddress>>,
    change_docs: OnceLock<Vec<DocAddress>>,
    text_docs: OnceLock<Vec<DocAddress>>,
}

/// None stands for all records.
pub(super) type Among<'c> = Option<&'c Candidates<'c>>;

impl<'a> Candidates<'a> {
    pub fn new(searcher: Searcher<'a>, set: Set) -> Self {
        let (changes, record_docs, change_docs, text_docs) = Default::default();
        Self { searcher, set, changes, record_docs, change_docs, text_docs }
    }

    /// Each has a score of 0.
    pub fn changes(&self) -> &Changes {
        self.changes.get_or_init(|| self.set.changes(0))
    }

    /// The candidates together with all other records of their changes.
    pub fn widened(&self) -> Result<Self> {
        Ok(Self::new(self.searcher, self.searcher.records_of(self.changes(), None)?))
    }

    /// The documents of the candidates' records or changes, sorted.
    pub fn addresses(&self, kind: DocKind) -> Result<&[DocAddress]> {
        let changes = || self.searcher.look_up(JoinTable::Changes, self.changes());
        Ok(match kind {
            DocKind::Change => get_or_try(&self.change_docs, changes)?,
            _ => get_or_try(&self.record_docs, || self.records())?,
        })
    }

    fn records(&self) -> Result<Vec<DocAddress>> {
        let found = self.searcher.each_segment(self.set.size(), |_, segment| {
            let (groups, members, mut found) = (segment.groups(), &self.set.0, Vec::new());
            let add = |nth: usize, row| {
                let docs = groups.docs(row, members[nth].scores.records());
                found.extend(docs.map(|doc| segment.address(doc)));
            };
            groups.join(members, |member| member.group, add);
            found.sort_unstable();
            Ok(found)
        })?;
        Ok(found.concat())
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
