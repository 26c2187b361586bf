//! Collects keys with their scores. Few keys are kept in a list. Many are kept in an array with a
//! cell for every possible key, which needs no sorting.

use std::hint::select_unpredictable;

use crate::index::{GROUP_SIZE, Pairs, Slots};

/// The list becomes an array once it has one in this many of all possible keys.
const ARRAY_THRESHOLD: usize = 128;
/// The length of the array is a multiple of this.
const CHUNK: usize = u32::BITS as usize;

/// The cells of eight consecutive keys. A cell has a score plus one, or 0 if its key is absent.
type Run = [u8; GROUP_SIZE];

/// A run as one number, so that its cells are worked on all at once. Each must be below 128.
#[derive(Clone, Copy)]
struct Cells(u64);

impl Cells {
    const ONES: u64 = u64::from_le_bytes([1; GROUP_SIZE]);
    const HIGH_BITS: u64 = Self::ONES << 7;

    /// Has `cell` where `mask` has a bit, and 0 elsewhere.
    #[inline]
    fn of(mask: u8, cell: u8) -> Self {
        let own_bits = (u64::from(mask) * Self::ONES) & 0x8040_2010_0804_0201;
        let is_set = (own_bits + !Self::HIGH_BITS) & Self::HIGH_BITS;
        Self((is_set >> 7) * u64::from(cell))
    }

    #[inline]
    fn max(self, run: Run) -> u64 {
        let other = u64::from_le_bytes(run);
        let is_greater = ((self.0 | Self::HIGH_BITS) - other) & Self::HIGH_BITS;
        let own_cells = is_greater - (is_greater >> 7);
        self.0 & own_cells | other & !own_cells
    }
}

/// Takes keys in any order and any number of times, and keeps the best score of each.
pub(super) struct Collector {
    bound: usize,
    /// Each key with its score.
    list: Vec<(u32, u8)>,
    array: Vec<Run>,
}

impl Collector {
    /// For keys below `bound`.
    pub fn new(bound: u32) -> Self {
        Self { bound: bound as usize, list: Vec::new(), array: Vec::new() }
    }

    /// About how many keys it has.
    pub fn size(&self) -> usize {
        self.list.len() + self.array.len()
    }

    #[inline(always)]
    pub fn add(&mut self, key: u32, score: u8) {
        match self.array.as_flattened_mut().get_mut(key as usize) {
            Some(cell) => *cell = select_unpredictable(score >= *cell, score + 1, *cell),
            None => self.push(key, score),
        }
    }

    #[inline]
    pub fn add_all(&mut self, keys: &[u32], score: u8) {
        if self.array.is_empty() {
            return keys.iter().for_each(|&key| self.add(key, score));
        }
        let cells = self.array.as_flattened_mut();
        for &key in keys {
            let cell = &mut cells[key as usize];
            *cell = select_unpredictable(score >= *cell, score + 1, *cell);
        }
    }

    fn push(&mut self, key: u32, score: u8) {
        self.list.push((key, score));
        if self.list.len() > self.bound / ARRAY_THRESHOLD {
            self.grow();
        }
    }

    /// Adds some keys of one run. `score` must be below 127.
    #[inline(always)]
    pub fn add_slots(&mut self, slots: Slots, score: u8) {
        match self.array.get_mut(slots.row()) {
            Some(run) => *run = Cells::of(slots.records(), score + 1).max(*run).to_le_bytes(),
            None => {
                let bits = (0..GROUP_SIZE).filter(|bit| slots.records() & 1 << bit != 0);
                bits.for_each(|bit| self.add((slots.row() * GROUP_SIZE + bit) as u32, score));
            }
        }
    }

    /// Like [`Self::add_slots`], but `bonus` is added to each key's best score, so it must come last.
    #[inline]
    pub fn raise(&mut self, nth: usize, mask: u8, bonus: u8) {
        if self.array.is_empty() {
            self.grow();
        }
        let raised = Cells::of(mask, 1).max(self.array[nth]) + Cells::of(mask, bonus).0;
        self.array[nth] = raised.to_le_bytes();
    }

    #[cold]
    fn grow(&mut self) {
        self.array = vec![Run::default(); self.bound.div_ceil(GROUP_SIZE).next_multiple_of(CHUNK)];
        std::mem::take(&mut self.list).into_iter().for_each(|(key, score)| self.add(key, score));
    }

    /// Ends the collecting.
    pub fn sorted(mut self) -> Collected {
        self.list.sort_unstable_by_key(|&(key, score)| u64::from(key) << 8 | u64::from(!score));
        self.list.dedup_by_key(|&mut (key, _)| key);
        Collected(self)
    }
}

pub(super) struct Collected(Collector);

impl Collected {
    /// All its runs, if it has so many keys that it keeps them in an array.
    pub fn array(&self) -> Option<&[Run]> {
        Some(&self.0.array[..]).filter(|array| !array.is_empty())
    }

    /// Calls `visit` with the number and the cells of each run that has a key, in order.
    #[inline]
    pub fn each_run(&self, mut visit: impl FnMut(usize, Run)) {
        let Collector { list, array, .. } = &self.0;
        let run_of = |&(key, _): &(u32, u8)| key as usize / GROUP_SIZE;
        for cells in list.chunk_by(|a, b| run_of(a) == run_of(b)) {
            let mut run = Run::default();
            cells.iter().for_each(|&(key, score)| run[key as usize % GROUP_SIZE] = score + 1);
            visit(run_of(&cells[0]), run);
        }
        each_set(array, |run| *run != Run::default(), |nth| visit(nth, array[nth]));
    }

    /// Calls `visit` with its keys and their scores, in order, and a few near ones at a time.
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(&[(u32, u8)])) {
        const NEAR: usize = 1024;
        let (Collector { list, array, .. }, mut some) = (&self.0, [(0, 0); NEAR]);
        list.chunk_by(|a, b| a.0 as usize / NEAR == b.0 as usize / NEAR).for_each(&mut visit);
        for (cells, first) in array.as_flattened().chunks(NEAR).zip((0..).step_by(NEAR)) {
            let mut count = 0;
            let add = |nth| {
                some[count % NEAR] = (first + nth as u32, cells[nth] - 1);
                count += 1;
            };
            each_set(cells, |&cell| cell != 0, add);
            if count > 0 {
                visit(&some[..count]);
            }
        }
    }

    /// Calls `visit` with the value of each of `pairs` whose key it has, and with that key's score.
    #[inline]
    pub fn join(&self, pairs: Pairs<'_>, mut visit: impl FnMut(u32, u8)) {
        let Collector { list, array, .. } = &self.0;
        if array.is_empty() {
            return pairs.join(list, |&(key, _)| key, |nth, value| visit(value, list[nth].1));
        }
        pairs.within(0..u32::MAX).for_each(|(key, value)| {
            if let Some(score) = array.as_flattened()[key as usize].checked_sub(1) {
                visit(value, score);
            }
        });
    }
}

/// Calls `visit` with the index of each item that `is_set`.
#[inline(always)]
fn each_set<T>(items: &[T], is_set: impl Fn(&T) -> bool, mut visit: impl FnMut(usize)) {
    for (chunk, first) in items.as_chunks::<CHUNK>().0.iter().zip((0..).step_by(CHUNK)) {
        // A bit mask avoids a badly predicted branch for each item.
        let mut mask = (0..CHUNK).fold(0, |mask, nth| mask | u32::from(is_set(&chunk[nth])) << nth);
        while mask != 0 {
            visit(first + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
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
        fn each_key_keeps_its_best_score(singly in scores(), by_run in scores()) {
            let mut collector = Collector::new(BOUND);
            singly.iter().for_each(|&(key, score)| collector.add_all(&[key], score));
            for &(key, score) in &by_run {
                collector.add_slots(Slots((key / 8) << 8 | 1 << (key % 8)), score);
            }
            let best = BTreeMap::from_iter(crate::sorted::in_order([singly, by_run].concat()));
            let mut found = Vec::new();
            collector.sorted().each(|some| found.extend_from_slice(some));
            prop_assert_eq!(found, Vec::from_iter(best));
        }
    }
}
