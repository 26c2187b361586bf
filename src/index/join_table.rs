//! Sorted tables of (key, document) pairs. A search uses them to join changes, records and diffs.

use std::ops::Range;

use strum::{EnumCount, EnumIter};
use tantivy::DocId;

use super::column::Column;
use super::numbers::DenseId;
use super::row::{DocKind, Entry, Row};

#[derive(Clone, Copy, EnumCount, EnumIter)]
pub enum JoinTable {
    /// Records, by the number of their change.
    Records,
    /// Dated records, by [`day_of`].
    RecordsByDay,
    /// Records, by the number of each diff that they have.
    RecordsByDiff,
    /// Changes, diffs and facet values, each by its own number.
    Changes,
    Diffs,
    Values,
}

pub fn day_of(date: u64) -> u32 {
    (date / (24 * 60 * 60)) as u32
}

impl JoinTable {
    /// Builds this table for a segment whose documents have `entries`.
    pub(super) fn pairs_of<'a>(
        self,
        entries: impl Iterator<Item = Entry<'a>>,
    ) -> impl Iterator<Item = [u8; 8]> {
        let mut pairs = Vec::new();
        for (doc, Entry { kind, info, row }) in (0..).zip(entries) {
            let mut add = |key: u32| pairs.push(u64::from(key) << 32 | doc);
            match (self, kind) {
                (Self::Records, DocKind::Record)
                | (Self::Changes, DocKind::Change)
                | (Self::Diffs, DocKind::Diff)
                | (Self::Values, DocKind::Value) => add(info.number),
                (Self::RecordsByDay, DocKind::Record) if info.date != 0 => add(day_of(info.date)),
                (Self::RecordsByDiff, DocKind::Record) => {
                    Row(row).diffs().for_each(|it| add(it.get()))
                }
                _ => {}
            }
        }
        pairs.sort_unstable();
        pairs.into_iter().map(u64::to_le_bytes)
    }
}

/// A slice of a join table, sorted by key. It includes deleted documents.
#[derive(Clone, Copy)]
pub struct Pairs<'a>(pub(super) Column<'a, 8>);

impl<'a> Pairs<'a> {
    #[inline]
    fn decode(pair: [u8; 8]) -> (u32, DocId) {
        let pair = u64::from_le_bytes(pair);
        ((pair >> 32) as u32, pair as u32)
    }

    #[inline]
    fn key(self, nth: usize) -> u32 {
        Self::decode(self.0.get(nth)).0
    }

    pub fn len(self) -> usize {
        self.0.len
    }

    #[inline]
    pub fn first(self) -> Option<(u32, DocId)> {
        (self.len() > 0).then(|| Self::decode(self.0.get(0)))
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = (u32, DocId)> + use<'a> {
        self.0.iter().map(Self::decode)
    }

    #[inline]
    pub fn skip(self, count: usize) -> Self {
        Self(self.0.part(count..self.len()))
    }

    /// Skips the pairs whose key is below `least`. It gallops, since a join mostly seeks a nearby
    /// key.
    #[inline]
    pub fn from(self, least: u32) -> Self {
        let mut reach = 1;
        while reach <= self.len() && self.key(reach - 1) < least {
            reach *= 2;
        }
        let last_step = Self(self.0.part(reach / 2..self.len().min(reach - 1)));
        self.skip(reach / 2 + last_step.count_below(least))
    }

    pub fn within(self, keys: Range<u32>) -> Self {
        let rest = self.skip(self.count_below(keys.start));
        Self(rest.0.part(0..rest.len() - rest.from(keys.end).len()))
    }

    /// The ends are tried first: keys grow with time, so most segments lie wholly to one side.
    #[inline]
    fn count_below(self, key: u32) -> usize {
        match self.len() {
            length if length == 0 || self.key(length - 1) < key => length,
            _ if self.key(0) >= key => 0,
            _ => self.0.partition_point(|pair| Self::decode(pair).0 < key),
        }
    }
}
