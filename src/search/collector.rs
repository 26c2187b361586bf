//! Collects keys with their scores. Few keys are kept in a list. Many are kept in an array with a
//! slot for every possible key, which needs no sorting.

use std::borrow::Cow;

use super::set::{self, Scored};
use crate::index::DenseId;

/// The list becomes an array once it has one in this many of all possible keys.
const ARRAY_THRESHOLD: usize = 64;

/// An optional score, stored as the score plus one, so that `max` needs no branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot(u16);

impl Slot {
    const ABSENT: Self = Self(0);

    fn of(score: u16) -> Self {
        Self(score.saturating_add(1))
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0) - self.0.min(other.0).min(1))
    }

    fn score(self) -> Option<u16> {
        self.0.checked_sub(1)
    }
}

/// Takes keys in any order and any number of times, and keeps the best score of each.
pub(super) struct Collector {
    bound: usize,
    few: Vec<Scored<u32>>,
    /// One for each key, once there are many.
    slots: Vec<Slot>,
}

impl Collector {
    /// How many slots are looked at in one step.
    const RUN: usize = 16;

    /// For keys below `bound`.
    pub fn new(bound: u32) -> Self {
        Self { bound: bound as usize, few: Vec::new(), slots: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, key: u32, score: u16) {
        self.add_slot(key, Slot::of(score));
    }

    #[inline]
    pub fn add_slot(&mut self, key: u32, slot: Slot) {
        if let Some(known) = self.slots.get_mut(key as usize) {
            *known = slot.max(*known);
        } else if let Some(score) = slot.score() {
            self.few.push(Scored { key, score });
            if self.few.len() > self.bound / ARRAY_THRESHOLD {
                self.grow();
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.slots.resize(self.bound.next_multiple_of(Self::RUN), Slot::ABSENT);
        for Scored { key, score } in std::mem::take(&mut self.few) {
            self.slots[key as usize] = self.slots[key as usize].max(Slot::of(score));
        }
    }

    fn sort_and_dedup(&mut self) {
        self.few.sort_unstable_by_key(|it| u64::from(it.key) << 16 | u64::from(!it.score));
        self.few.dedup_by_key(|it| it.key);
    }

    /// The union of both. A key in both gets the sum of its scores.
    pub fn plus(self, other: Self) -> Self {
        let (mut more, mut fewer) =
            if self.slots.is_empty() { (other, self) } else { (self, other) };
        more.sort_and_dedup();
        fewer.sort_and_dedup();
        if more.slots.is_empty() {
            return Self { few: set::union(more.few, fewer.few), ..more };
        }
        more.slots.iter_mut().zip(fewer.slots).for_each(|(slot, other)| *slot = slot.plus(other));
        for Scored { key, score } in fewer.few {
            more.slots[key as usize] = more.slots[key as usize].plus(Slot::of(score));
        }
        more
    }

    /// Calls `visit` with each key and its score, in order.
    #[inline]
    pub fn each(&mut self, mut visit: impl FnMut(u32, u16)) {
        self.sort_and_dedup();
        self.few.iter().for_each(|it| visit(it.key, it.score));
        let runs = self.slots.as_chunks::<{ Self::RUN }>().0.iter();
        for (run, start) in runs.zip((0..).step_by(Self::RUN)) {
            // A bit mask avoids a badly predicted branch for each slot.
            let bit = |(nth, &slot)| u16::from(slot != Slot::ABSENT) << nth;
            let mut present = run.iter().enumerate().map(bit).fold(0, |all, bit| all | bit);
            while present != 0 {
                let nth = present.trailing_zeros();
                visit(start + nth, run[nth as usize].0 - 1);
                present &= present - 1;
            }
        }
    }

    /// The sorted keys, each passed through `convert`, which must keep their order.
    pub fn finish<K>(self, convert: impl Fn(u32) -> K) -> Vec<Scored<K>> {
        self.finish_some(|key| Some(convert(key)))
    }

    /// Like [`Self::finish`], but `convert` may drop a key.
    pub fn finish_some<K>(mut self, convert: impl Fn(u32) -> Option<K>) -> Vec<Scored<K>> {
        let mut all = Vec::with_capacity(self.few.len() + self.slots.len() / 8);
        self.each(|key, score| {
            if let Some(key) = convert(key) {
                all.push(Scored { key, score });
            }
        });
        all
    }

    pub fn into_score_map<K: DenseId>(self) -> ScoreMap<'static, K> {
        match self.slots.is_empty() {
            true => ScoreMap::Few(self.finish(K::new).into()),
            false => ScoreMap::Many(self.slots),
        }
    }
}

/// Looks up a key's score, in a sorted list or in an array.
pub(super) enum ScoreMap<'a, K: Clone> {
    Few(Cow<'a, [Scored<K>]>),
    Many(Vec<Slot>),
}

impl<'a, K: DenseId> ScoreMap<'a, K> {
    /// Builds an array only if the expected number of `lookups` makes that worthwhile.
    pub fn new(list: &'a [Scored<K>], lookups: usize) -> Self {
        let bound = list.last().map_or(0, |last| last.key.index() + 1);
        if lookups <= (bound / ARRAY_THRESHOLD).max(list.len() / 16) {
            return Self::Few(list.into());
        }
        let mut slots = vec![Slot::ABSENT; bound];
        list.iter().for_each(|it| slots[it.key.index()] = Slot::of(it.score));
        Self::Many(slots)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Few(list) => list.len(),
            Self::Many(slots) => slots.len(),
        }
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<u16> {
        match self {
            Self::Few(list) => {
                list.binary_search_by_key(&key, |it| it.key).ok().map(|at| list[at].score)
            }
            Self::Many(slots) => slots.get(key.index())?.score(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    const BOUND: u32 = 1000;

    /// Few enough for a list, or many.
    fn scores() -> impl Strategy<Value = Vec<(u32, u16)>> {
        let some = |most| prop::collection::vec((0..BOUND, 0..4_u16), 0..most);
        prop_oneof![some(BOUND as usize / ARRAY_THRESHOLD), some(500)]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn each_keeps_the_best_score_and_two_add_up(lists in [scores(), scores()]) {
            let mut sums = BTreeMap::<u32, u16>::new();
            let [a, b] = lists.map(|list| {
                let mut collector = Collector::new(BOUND);
                list.iter().for_each(|&(key, score)| collector.add(key, score));
                let best = BTreeMap::from_iter(crate::sorted::in_order(list));
                best.into_iter().for_each(|(key, score)| *sums.entry(key).or_default() += score);
                collector
            });
            let found = a.plus(b).finish(|key| key).into_iter().map(|it| (it.key, it.score));
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(sums));
        }
    }
}
