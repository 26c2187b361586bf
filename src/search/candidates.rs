//! The matches of a query's rarer terms, which the commoner terms are then checked against.

use std::sync::OnceLock;

use anyhow::Result;

use super::collector::Collector;
use super::masks::Masks;
use super::searcher::Searcher;
use super::set::{Changes, Records, Set};
use crate::index::{DenseId, DiffNumber, DocAddress, JoinTable};
use crate::once::get_or_try;
use crate::sorted;

/// A set of matches. Its records, changes and documents are each worked out once, when needed.
pub(super) struct Candidates<'a> {
    pub searcher: Searcher<'a>,
    pub set: Set,
    records: OnceLock<Records>,
    changes: OnceLock<Changes>,
    record_docs: OnceLock<Vec<DocAddress>>,
    change_docs: OnceLock<Vec<DocAddress>>,
    text_docs: OnceLock<Vec<DocAddress>>,
    masks: OnceLock<Masks>,
}

/// Which documents of the candidates a term can be in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Docs {
    Records,
    Changes,
    /// Records, changes and the records' diffs.
    Texts,
}

impl<'a> Candidates<'a> {
    pub fn new(searcher: Searcher<'a>, set: Set) -> Self {
        let (records, changes, record_docs, change_docs, text_docs, masks) = Default::default();
        Self { searcher, set, records, changes, record_docs, change_docs, text_docs, masks }
    }

    pub fn records(&self) -> Result<&Records> {
        match &self.set {
            Set::Records(records) => Ok(records),
            set => get_or_try(&self.records, || Ok(self.searcher.records_of(set)?.into_owned())),
        }
    }

    pub fn changes(&self) -> &Changes {
        match &self.set {
            Set::Changes(changes) => changes,
            set => self.changes.get_or_init(|| self.searcher.changes_of(set).into_owned()),
        }
    }

    pub fn masks(&self) -> Result<&Masks> {
        get_or_try(&self.masks, || Ok(Masks::of(self.records()?, self.searcher.index)))
    }

    /// The candidates together with all other records of their changes.
    pub fn widened(&self) -> Self {
        Self::new(self.searcher, Set::Changes(self.changes().clone()))
    }

    /// The candidates' documents of one kind, sorted.
    pub fn addresses(&self, docs: Docs) -> Result<&[DocAddress]> {
        let keys = |scored: &Records| Ok(scored.iter().map(|it| it.key).collect());
        Ok(match docs {
            Docs::Records => get_or_try(&self.record_docs, || keys(self.records()?))?,
            Docs::Changes => get_or_try(&self.change_docs, || {
                keys(&self.searcher.look_up(JoinTable::Changes, self.changes())?)
            })?,
            Docs::Texts => get_or_try(&self.text_docs, || {
                let (records, changes) =
                    (self.addresses(Docs::Records)?, self.addresses(Docs::Changes)?);
                Ok(sorted::in_order([records, changes, &keys(&self.diffs()?)?].concat()))
            })?,
        })
    }

    fn diffs(&self) -> Result<Records> {
        let index = self.searcher.index;
        let mut diffs = Collector::new(index.progress.diff_numbers);
        for record in self.records()? {
            index.row(record.key).diffs().for_each(|diff| diffs.add(diff.get(), 0));
        }
        self.searcher.look_up(JoinTable::Diffs, &diffs.finish(DiffNumber::new))
    }
}
