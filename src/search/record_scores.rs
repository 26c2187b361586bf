//! Collects the scores of one segment's records, a row at a time. Few are kept in a list. Many are kept
//! in an array with a place for every row, which needs no sorting.

use super::collector::{CHUNK, each_bit};
use super::scores::Scores;
use super::weight;
use crate::index::Slots;

/// The list becomes an array once it is longer than one in this many rows.
const ARRAY_THRESHOLD: usize = 16;

/// A record's score is the best of its own and its diffs', plus that of its change's title.
pub(super) struct RecordScores {
    rows: usize,
    list: Vec<(Slots, u8)>,
    array: Vec<Scores>,
}

impl RecordScores {
    pub fn new(rows: usize) -> Self {
        Self { rows, list: Vec::new(), array: Vec::new() }
    }

    /// At most how many rows have a score.
    pub fn size(&self) -> usize {
        self.list.len() + self.array.len()
    }

    /// The scores of titles must come after all others.
    #[inline(always)]
    pub fn add(&mut self, slots: Slots, score: u8) {
        match self.array.get_mut(slots.row()) {
            Some(scores) => *scores = with(*scores, slots, score),
            None => self.push(slots, score),
        }
    }

    fn push(&mut self, slots: Slots, score: u8) {
        self.list.extend((slots.records() != 0).then_some((slots, score)));
        if self.list.len() > self.rows / ARRAY_THRESHOLD {
            self.array = vec![Scores::default(); self.rows.next_multiple_of(CHUNK)];
            std::mem::take(&mut self.list).into_iter().for_each(|(it, score)| self.add(it, score));
        }
    }

    /// The scores of every row, if so many have one that they are kept in an array.
    pub fn array(&self) -> Option<&[Scores]> {
        Some(&self.array[..]).filter(|array| !array.is_empty())
    }

    /// Calls `visit` with the index and the scores of each row that has any, in order.
    #[inline]
    pub fn each(self, mut visit: impl FnMut(usize, Scores)) {
        let Self { mut list, array, .. } = self;
        list.sort_by_key(|(slots, _)| slots.row());
        for own in list.chunk_by(|a, b| a.0.row() == b.0.row()) {
            let add = |scores, &(slots, score)| with(scores, slots, score);
            visit(own[0].0.row(), own.iter().fold(Scores::default(), add));
        }
        for (rows, first) in array.as_chunks::<CHUNK>().0.iter().zip((0..).step_by(CHUNK)) {
            let mask = rows.iter().rfold(0, |mask, row| mask << 1 | u32::from(!row.is_empty()));
            each_bit(mask, |nth| visit(first + nth, rows[nth]));
        }
    }
}

#[inline(always)]
fn with(scores: Scores, slots: Slots, score: u8) -> Scores {
    let new = Scores::of(slots.records(), score.into());
    if weight::is_of_title(score) { scores.plus(new) } else { scores.max(new) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;
    use crate::index::GROUP_SIZE;

    const ROWS: usize = 200;
    const TITLE: u8 = 160;

    /// Few enough for a list, or many.
    fn scores() -> impl Strategy<Value = Vec<(usize, u8, u8)>> {
        let some = |most| prop::collection::vec((0..ROWS / 8, any::<u8>(), 0..4_u8), 0..most);
        prop_oneof![some(ROWS / ARRAY_THRESHOLD), some(100)]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn a_title_adds_to_each_records_best_score(texts in scores(), titled in 0..ROWS / 8) {
            let (mut scores, mut expected) = (RecordScores::new(ROWS), BTreeMap::new());
            for (row, mask, score) in texts.into_iter().chain([(titled, 0b111, TITLE)]) {
                scores.add(Slots::new(row, mask), score);
                for bit in (0..GROUP_SIZE).filter(|bit| mask & 1 << bit != 0) {
                    let best = expected.entry((row, bit)).or_insert(0);
                    *best = if score == TITLE { *best + score } else { score.max(*best) };
                }
            }
            let mut found = Vec::new();
            scores.each(|row, scores| {
                let score = |bit| Some(((row, bit), scores.get(bit)? as u8));
                found.extend((0..GROUP_SIZE).filter_map(score));
            });
            prop_assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
