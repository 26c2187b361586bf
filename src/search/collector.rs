//! Collects one segment's documents with their scores. Few are kept in a list. Many are kept in an
//! array with a cell for every document, which needs no sorting.

use tantivy::DocId;
use wide::u8x32;

use crate::index::Pairs;

/// The list becomes an array once it has one in this many of all documents.
const ARRAY_THRESHOLD: usize = 128;
/// The length of an array is a multiple of this.
pub(super) const CHUNK: usize = u32::BITS as usize;

/// Takes documents in any order and any number of times, and keeps the best score of each.
pub(super) struct Collector {
    bound: usize,
    list: Vec<(DocId, u8)>,
    /// Each document's score plus one, or 0 if it is absent.
    array: Vec<u8>,
}

impl Collector {
    /// For documents below `bound`.
    pub fn new(bound: DocId) -> Self {
        Self { bound: bound as usize, list: Vec::new(), array: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, doc: DocId, score: u8) {
        match self.array.get_mut(doc as usize) {
            Some(cell) => *cell = (score + 1).max(*cell),
            None => self.add_best(&[doc], score),
        }
    }

    /// Like [`Self::add`], but quicker, since `score` must be at least as good as any before it.
    #[inline]
    pub fn add_best(&mut self, docs: &[DocId], score: u8) {
        if self.array.is_empty() {
            self.list.extend(docs.iter().map(|&doc| (doc, score)));
            return self.grow_beyond(self.bound / ARRAY_THRESHOLD);
        }
        let cells = &mut self.array[..];
        docs.iter().for_each(|&doc| cells[doc as usize] = score + 1);
    }

    /// Makes the list an array if it is longer than `most`.
    pub fn grow_beyond(&mut self, most: usize) {
        if self.list.len() > most {
            self.array = vec![0; self.bound.next_multiple_of(CHUNK)];
            for (doc, score) in std::mem::take(&mut self.list) {
                self.add(doc, score);
            }
        }
    }

    /// Ends the collecting.
    pub fn sorted(mut self) -> Collected {
        if !self.array.is_empty() {
            return Collected::Many(self.array);
        }
        self.list.sort_by_key(|&(doc, score)| u64::from(doc) << 8 | u64::from(!score));
        self.list.dedup_by_key(|&mut (doc, _)| doc);
        Collected::Few(self.list)
    }
}

pub(super) enum Collected {
    /// Each document with its score, in order.
    Few(Vec<(DocId, u8)>),
    /// Each document's score plus one, or 0 if it is absent.
    Many(Vec<u8>),
}

impl Collected {
    /// Calls `visit` with each document and its score, in order.
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(DocId, u8)) {
        match self {
            Self::Few(list) => list.iter().for_each(|&(doc, score)| visit(doc, score)),
            Self::Many(cells) => {
                for (first, cells, mask) in chunks(cells) {
                    each_bit(mask, |nth| visit(first + nth as u32, cells[nth] - 1));
                }
            }
        }
    }

    /// Calls `visit` with the value of each of `pairs` whose key it has, and with that key's score.
    #[inline]
    pub fn join(&self, pairs: Pairs<'_>, mut visit: impl FnMut(u32, u8)) {
        match self {
            Self::Few(list) => {
                pairs.join(list, |&(doc, _)| doc, |nth, value| visit(value, list[nth].1));
            }
            Self::Many(cells) => pairs.within(0..u32::MAX).for_each(|(doc, value)| {
                if let Some(score) = cells[doc as usize].checked_sub(1) {
                    visit(value, score);
                }
            }),
        }
    }
}

/// The chunks of `cells` that have a document: the first one's number, the cells, and which are set.
#[inline]
pub(super) fn chunks(cells: &[u8]) -> impl Iterator<Item = (DocId, &[u8; CHUNK], u32)> {
    let chunks = (0..).step_by(CHUNK).zip(cells.as_chunks().0);
    let mask = |cells| !u8x32::from_array(cells).simd_eq(u8x32::ZERO).to_bitmask();
    chunks.map(move |(first, cells)| (first, cells, mask(*cells))).filter(|&(.., mask)| mask != 0)
}

/// Calls `visit` with the index of each bit that is set. A mask avoids a badly predicted branch for each
/// item.
#[inline(always)]
pub(super) fn each_bit(mut mask: u32, mut visit: impl FnMut(usize)) {
    while mask != 0 {
        visit(mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    const BOUND: u32 = 2000;

    /// Few enough for a list, or many.
    fn scores() -> impl Strategy<Value = Vec<(u32, u8)>> {
        let some = |most| prop::collection::vec((0..BOUND, 0..4_u8), 0..most);
        prop_oneof![some(BOUND as usize / ARRAY_THRESHOLD), some(500)]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn each_document_keeps_its_best_score(mut rising in scores(), others in scores()) {
            let mut collector = Collector::new(BOUND);
            rising.sort_by_key(|&(_, score)| score);
            rising.iter().for_each(|&(doc, score)| collector.add_best(&[doc], score));
            others.iter().for_each(|&(doc, score)| collector.add(doc, score));
            let best = BTreeMap::from_iter(crate::sorted::in_order([rising, others].concat()));
            let mut found = Vec::new();
            collector.sorted().each(|doc, score| found.push((doc, score)));
            prop_assert_eq!(found, Vec::from_iter(best));
        }
    }
}
