//! Collects the scores of one segment's records, a row at a time. Few are kept in a list. Many are kept
//! in an array with a place for every row, which needs no sorting.

use wide::u8x16;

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
    array: Vec<RowScores>,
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
            Some(scores) => *scores = scores.with(slots, score),
            None => self.push(slots, score),
        }
    }

    fn push(&mut self, slots: Slots, score: u8) {
        self.list.extend((slots.records() != 0).then_some((slots, score)));
        if self.list.len() > self.rows / ARRAY_THRESHOLD {
            self.array = vec![RowScores::default(); self.rows.next_multiple_of(CHUNK)];
            std::mem::take(&mut self.list).into_iter().for_each(|(it, score)| self.add(it, score));
        }
    }

    /// A function that gives the scores of a row, if so many have one that they are kept in an array.
    pub fn by_row(&self) -> Option<impl Fn(usize) -> Scores> {
        (!self.array.is_empty()).then_some(|row: usize| self.array[row].widened())
    }

    /// Calls `visit` with the index and the scores of each row that has any, in order.
    #[inline]
    pub fn each(self, mut visit: impl FnMut(usize, Scores)) {
        let Self { mut list, array, .. } = self;
        list.sort_by_key(|(slots, _)| slots.row());
        for own in list.chunk_by(|a, b| a.0.row() == b.0.row()) {
            let add = |scores: RowScores, &(slots, score)| scores.with(slots, score);
            visit(own[0].0.row(), own.iter().fold(RowScores::default(), add).widened());
        }
        for (rows, first) in array.as_chunks::<CHUNK>().0.iter().zip((0..).step_by(CHUNK)) {
            let mask = rows.iter().rfold(0, |mask, row| mask << 1 | u32::from(row.0 != 0));
            each_bit(mask, |nth| visit(first + nth, rows[nth].widened()));
        }
    }
}

/// Like [`Scores`], with a byte for each record. That is enough for one word, and halves the array.
#[derive(Clone, Copy, Default)]
struct RowScores(u64);

/// For each mask, 1 in the bytes of its records.
const ONES: [u64; 256] = {
    let (mut ones, mut mask) = ([0; 256], 1);
    while mask < 256 {
        ones[mask] = ones[mask / 2] << 8 | mask as u64 & 1;
        mask += 1;
    }
    ones
};

impl RowScores {
    #[inline(always)]
    fn with(self, slots: Slots, score: u8) -> Self {
        let (ones, is_of_title) = (ONES[usize::from(slots.records())], weight::is_of_title(score));
        let (least, bonus) = if is_of_title { (1, score) } else { (score + 1, 0) };
        let bytes = |bytes: u64| u8x16::from_array(u128::from(bytes).to_le_bytes());
        let best = bytes(self.0).max(bytes(ones * u64::from(least)));
        Self(u128::from_le_bytes(best.to_array()) as u64 + ones * u64::from(bonus))
    }

    #[inline]
    fn widened(self) -> Scores {
        Scores::of_bytes(self.0.to_le_bytes())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;
    use crate::index::GROUP_SIZE;
    use crate::words::TextField;

    const ROWS: usize = 200;
    const TITLE: u8 = 160;

    /// Few enough for a list, or many.
    fn scores() -> impl Strategy<Value = Vec<(usize, u8, u8)>> {
        let some = |most| prop::collection::vec((0..ROWS / 8, any::<u8>(), 0..4_u8), 0..most);
        prop_oneof![some(ROWS / ARRAY_THRESHOLD), some(100)]
    }

    #[test]
    fn the_best_title_and_the_best_text_fit_a_byte_together() {
        use weight::Fit::Whole;
        let best = [TextField::Title, TextField::Prose].map(|it| u16::from(weight::of(it, Whole)));
        assert!(best[0] + best[1] < u8::MAX.into());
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
