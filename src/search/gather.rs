//! Collects scored keys, in a list while they are few and in an array once they are many.

use std::borrow::Cow;

use super::set::{self, Scored};
use crate::index::Dense;

/// A list is worth an array with a place for every key once it has this share of them.
const DENSE: usize = 64;

/// A score, or that there is none, in a form of which the better is taken without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mark(u16);

impl Mark {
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
pub(super) struct Gatherer {
    bound: usize,
    few: Vec<Scored<u32>>,
    /// One for each key, once there are many.
    marks: Vec<Mark>,
}

impl Gatherer {
    /// How many marks are looked at in one step.
    const RUN: usize = 16;

    /// For keys below `bound`.
    pub fn new(bound: u32) -> Self {
        Self { bound: bound as usize, few: Vec::new(), marks: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, key: u32, score: u16) {
        self.mark(key, Mark::of(score));
    }

    #[inline]
    pub fn mark(&mut self, key: u32, mark: Mark) {
        if let Some(known) = self.marks.get_mut(key as usize) {
            *known = mark.max(*known);
        } else if let Some(score) = mark.score() {
            self.few.push(Scored { key, score });
            if self.few.len() > self.bound / DENSE {
                self.grow();
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.marks.resize(self.bound.next_multiple_of(Self::RUN), Mark::ABSENT);
        for Scored { key, score } in std::mem::take(&mut self.few) {
            self.marks[key as usize] = self.marks[key as usize].max(Mark::of(score));
        }
    }

    fn tidy(&mut self) {
        self.few.sort_unstable_by_key(|it| u64::from(it.key) << 16 | u64::from(!it.score));
        self.few.dedup_by_key(|it| it.key);
    }

    /// The keys of either, whose scores add up.
    pub fn plus(self, other: Self) -> Self {
        let (mut more, mut fewer) =
            if self.marks.is_empty() { (other, self) } else { (self, other) };
        more.tidy();
        fewer.tidy();
        if more.marks.is_empty() {
            return Self { few: set::union(more.few, fewer.few), ..more };
        }
        more.marks.iter_mut().zip(fewer.marks).for_each(|(mark, other)| *mark = mark.plus(other));
        for Scored { key, score } in fewer.few {
            more.marks[key as usize] = more.marks[key as usize].plus(Mark::of(score));
        }
        more
    }

    /// Calls `visit` with each key and its score, in order.
    #[inline]
    pub fn each(&mut self, mut visit: impl FnMut(u32, u16)) {
        self.tidy();
        self.few.iter().for_each(|it| visit(it.key, it.score));
        let runs = self.marks.as_chunks::<{ Self::RUN }>().0.iter();
        for (run, start) in runs.zip((0..).step_by(Self::RUN)) {
            // Bits, since a branch for each mark would be guessed wrong too often.
            let bit = |(nth, &mark)| u16::from(mark != Mark::ABSENT) << nth;
            let mut present = run.iter().enumerate().map(bit).fold(0, |all, bit| all | bit);
            while present != 0 {
                let nth = present.trailing_zeros();
                visit(start + nth, run[nth as usize].0 - 1);
                present &= present - 1;
            }
        }
    }

    /// In order, with each key put through `convert`, which must keep that order.
    pub fn finish<K>(self, convert: impl Fn(u32) -> K) -> Vec<Scored<K>> {
        self.finish_some(|key| Some(convert(key)))
    }

    /// Likewise, but `convert` may leave a key out.
    pub fn finish_some<K>(mut self, convert: impl Fn(u32) -> Option<K>) -> Vec<Scored<K>> {
        let mut all = Vec::with_capacity(self.few.len() + self.marks.len() / 8);
        self.each(|key, score| {
            if let Some(key) = convert(key) {
                all.push(Scored { key, score });
            }
        });
        all
    }

    pub fn into_lookup<K: Dense>(self) -> Lookup<'static, K> {
        match self.marks.is_empty() {
            true => Lookup::Few(self.finish(K::new).into()),
            false => Lookup::Many(self.marks),
        }
    }
}

/// Tells the score that a key has.
pub(super) enum Lookup<'a, K: Clone> {
    Few(Cow<'a, [Scored<K>]>),
    Many(Vec<Mark>),
}

impl<'a, K: Dense> Lookup<'a, K> {
    /// For about so many `questions`.
    pub fn new(list: &'a [Scored<K>], questions: usize) -> Self {
        let bound = list.last().map_or(0, |last| last.key.index() + 1);
        if questions <= (bound / DENSE).max(list.len() / 16) {
            return Self::Few(list.into());
        }
        let mut marks = vec![Mark::ABSENT; bound];
        list.iter().for_each(|it| marks[it.key.index()] = Mark::of(it.score));
        Self::Many(marks)
    }

    /// How many places it has.
    pub fn len(&self) -> usize {
        match self {
            Self::Few(list) => list.len(),
            Self::Many(marks) => marks.len(),
        }
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<u16> {
        match self {
            Self::Few(list) => {
                list.binary_search_by_key(&key, |it| it.key).ok().map(|at| list[at].score)
            }
            Self::Many(marks) => marks.get(key.index())?.score(),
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
        prop_oneof![some(BOUND as usize / DENSE), some(500)]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn each_keeps_the_best_score_and_two_add_up(lists in [scores(), scores()]) {
            let mut sums = BTreeMap::<u32, u16>::new();
            let [a, b] = lists.map(|list| {
                let mut gatherer = Gatherer::new(BOUND);
                list.iter().for_each(|&(key, score)| gatherer.add(key, score));
                let best = BTreeMap::from_iter(crate::sorted::in_order(list));
                best.into_iter().for_each(|(key, score)| *sums.entry(key).or_default() += score);
                gatherer
            });
            let found = a.plus(b).finish(|key| key).into_iter().map(|it| (it.key, it.score));
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(sums));
        }
    }
}
