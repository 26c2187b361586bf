//! Collects keys with their scores. Few keys are kept in a list. Many are kept in an array with a
//! cell for every possible key, which needs no sorting.

use std::array;
use std::hint::select_unpredictable;
use std::ops::Range;

use super::set::Scored;
use crate::index::{GROUP_SIZE, Pairs};

/// The list becomes an array once it has one in this many of all possible keys.
const ARRAY_THRESHOLD: usize = 128;

/// The cells of eight consecutive keys. A cell has a score plus one, or 0 if its key is absent.
type Run = [u8; GROUP_SIZE];

/// For each bit mask, a run with all bits set in those cells.
const RUN_MASKS: [Run; 256] = {
    let (mut masks, mut nth) = ([[0; GROUP_SIZE]; 256], 0);
    while nth < 256 * GROUP_SIZE {
        let (mask, bit) = (nth / GROUP_SIZE, nth % GROUP_SIZE);
        masks[mask][bit] = if mask & 1 << bit != 0 { u8::MAX } else { 0 };
        nth += 1;
    }
    masks
};

/// Takes keys in any order and any number of times, and keeps the best score of each.
pub(super) struct Collector {
    keys: Range<u32>,
    /// Each key with its cell.
    list: Vec<(u32, u8)>,
    array: Vec<Run>,
}

impl Collector {
    pub fn new(keys: Range<u32>) -> Self {
        Self { keys, list: Vec::new(), array: Vec::new() }
    }

    /// About how many keys it has.
    pub fn size(&self) -> usize {
        self.list.len() + self.array.len()
    }

    #[inline]
    pub fn add(&mut self, keys: impl Iterator<Item = u32>, score: u8) {
        let (cells, cell) = (self.array.as_flattened_mut(), score.saturating_add(1));
        if cells.is_empty() {
            self.list.extend(keys.map(|key| (key, cell)));
            if self.list.len() > self.keys.len() / ARRAY_THRESHOLD {
                self.grow();
            }
            return;
        }
        let first = self.keys.start;
        for key in keys {
            let known = &mut cells[(key - first) as usize];
            *known = select_unpredictable(cell > *known, cell, *known);
        }
    }

    /// Adds those keys of one run that are in `mask`.
    #[inline]
    pub fn add_run(&mut self, nth: usize, mask: u8, score: u8) {
        let Some(run) = self.array.get_mut(nth) else {
            let (start, bits) = (self.keys.start + (nth * GROUP_SIZE) as u32, 0..GROUP_SIZE as u32);
            return self.add(bits.filter(|bit| mask & 1 << bit != 0).map(|bit| start + bit), score);
        };
        let (cell, mask) = (score.saturating_add(1), RUN_MASKS[usize::from(mask)]);
        *run = array::from_fn(|bit| run[bit].max(mask[bit] & cell));
    }

    /// Like [`Self::add_run`], but `bonus` is added to each key's best score, so it must come last.
    #[inline]
    pub fn raise_run(&mut self, nth: usize, mask: u8, bonus: u8) {
        if self.array.is_empty() {
            self.grow();
        }
        let (run, mask) = (&mut self.array[nth], RUN_MASKS[usize::from(mask)]);
        *run = array::from_fn(|bit| run[bit].max(mask[bit] & 1).saturating_add(mask[bit] & bonus));
    }

    #[cold]
    fn grow(&mut self) {
        self.array = vec![Run::default(); self.keys.len().div_ceil(GROUP_SIZE)];
        for (key, cell) in std::mem::take(&mut self.list) {
            let known = &mut self.array.as_flattened_mut()[(key - self.keys.start) as usize];
            *known = cell.max(*known);
        }
    }

    /// Ends the collecting.
    pub fn sorted(mut self) -> Collected {
        self.list.sort_unstable_by_key(|&(key, cell)| u64::from(key) << 8 | u64::from(!cell));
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
        let Collector { keys, list, array } = &self.0;
        let offset = |key| (key - keys.start) as usize;
        for cells in list.chunk_by(|a, b| offset(a.0) / GROUP_SIZE == offset(b.0) / GROUP_SIZE) {
            let mut run = Run::default();
            cells.iter().for_each(|&(key, cell)| run[offset(key) % GROUP_SIZE] = cell);
            visit(offset(cells[0].0) / GROUP_SIZE, run);
        }
        for (runs, first) in array.chunks(64).zip((0..).step_by(64)) {
            // A bit mask avoids a badly predicted branch for each run.
            let is_used = |run: &Run| u64::from(*run != Run::default());
            let mut used = runs.iter().rev().fold(0, |mask, run| mask << 1 | is_used(run));
            while used != 0 {
                let nth = used.trailing_zeros() as usize;
                visit(first + nth, runs[nth]);
                used &= used - 1;
            }
        }
    }

    /// Its keys in order, each passed through `convert`.
    pub fn to_vec<K>(&self, convert: impl Fn(u32) -> K) -> Vec<Scored<K>> {
        let mut all = Vec::new();
        self.each_run(|nth, run| {
            let cells = (self.0.keys.start + (nth * GROUP_SIZE) as u32..).zip(run);
            let scored =
                |(key, cell): (u32, u8)| Scored { key: convert(key), score: (cell - 1).into() };
            all.extend(cells.filter(|&(_, cell)| cell != 0).map(scored));
        });
        all
    }

    /// Calls `visit` with the value of each of `pairs` whose key it has, and with that key's score.
    #[inline]
    pub fn join(&self, pairs: Pairs<'_>, mut visit: impl FnMut(u32, u8)) {
        let Collector { keys, list, array } = &self.0;
        if array.is_empty() {
            return pairs.join(list, |&(key, _)| key, |nth, value| visit(value, list[nth].1 - 1));
        }
        let (cells, first) = (array.as_flattened(), keys.start);
        let cell_of = |key| cells[(key - first) as usize];
        pairs.scan(keys.clone(), cell_of, |value, cell| visit(value, cell - 1));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    const KEYS: Range<u32> = 13..2000;

    /// Few enough for a list, or many.
    fn scores() -> impl Strategy<Value = Vec<(u32, u8)>> {
        let some = |most| prop::collection::vec((KEYS, 0..4_u8), 0..most);
        prop_oneof![some(KEYS.len() / ARRAY_THRESHOLD), some(500)]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn each_key_keeps_its_best_score(singly in scores(), by_run in scores()) {
            let mut collector = Collector::new(KEYS);
            singly.iter().for_each(|&(key, score)| collector.add([key].into_iter(), score));
            for &(key, score) in &by_run {
                let offset = (key - KEYS.start) as usize;
                collector.add_run(offset / GROUP_SIZE, 1 << (offset % GROUP_SIZE), score);
            }
            let best = BTreeMap::from_iter(crate::sorted::in_order([singly, by_run].concat()));
            let found = collector.sorted().to_vec(|key| key).into_iter().map(|it| (it.key, it.score as u8));
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(best));
        }
    }
}
