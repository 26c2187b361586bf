//! A set of records, each with a score.
//!
//! It is a sorted list of groups (see `index/groups.rs`), so the records of a change are together,
//! and an operation handles eight records at a time.

use std::cmp::Reverse;
use std::hint::select_unpredictable;

use super::scores::Scores;
use crate::index::{ChangeNumber, DenseId, Group};
use crate::sorted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scored<K> {
    pub key: K,
    pub score: u16,
}

impl<K: Copy> Scored<K> {
    pub fn key(&self) -> K {
        self.key
    }
}

/// Sorted by number.
pub(super) type Changes = Vec<Scored<ChangeNumber>>;

/// Typical numbers, used only for estimates.
pub(super) const RECORDS_PER_CHANGE: usize = 6;
const RECORDS_PER_MEMBER: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub group: Group,
    pub scores: Scores,
}

/// No member is empty.
#[derive(Clone, Default)]
pub(super) struct Set(pub Vec<Member>);

impl Set {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// About how many records it has.
    pub fn size(&self) -> usize {
        self.0.len() * RECORDS_PER_MEMBER
    }

    /// Groups must be added in order.
    #[inline]
    pub fn push(&mut self, group: Group, scores: Scores) {
        if !scores.is_empty() {
            self.0.push(Member { group, scores });
        }
    }

    /// Its changes, each with `score`.
    pub fn changes(&self, score: u16) -> Changes {
        let mut all =
            Vec::from_iter(self.0.iter().map(|it| Scored { key: it.group.change(), score }));
        all.dedup();
        all
    }

    pub fn change_count(&self) -> usize {
        let is_boundary = |[a, b]: &&[Member; 2]| a.group.change() != b.group.change();
        self.0.array_windows().filter(is_boundary).count() + usize::from(!self.is_empty())
    }

    /// Cuts it into parts of about `length` members, and never within a change.
    pub fn parts(&self, length: usize) -> Vec<&[Member]> {
        let mut rest = &self.0[..];
        Vec::from_iter(std::iter::from_fn(|| {
            let end = length.min(rest.len().checked_sub(1)?);
            let is_own = |it: &&Member| it.group.change() == rest[end].group.change();
            rest.split_off(..end + rest[end..].iter().take_while(is_own).count())
        }))
    }

    #[inline]
    fn map(mut self, mut scores: impl FnMut(Member) -> Scores) -> Self {
        // Every member is written, and only some are kept, since a branch would be mispredicted.
        let mut kept = 0;
        for nth in 0..self.0.len() {
            let member = Member { scores: scores(self.0[nth]), ..self.0[nth] };
            self.0[kept] = member;
            kept += usize::from(!member.scores.is_empty());
        }
        self.0.truncate(kept);
        self
    }

    pub fn scoring(self, score: u16) -> Self {
        self.map(|it| Scores::of(it.scores.records(), score))
    }

    /// The groups of which a record has at least `score`.
    pub fn scoring_at_least(&self, score: u16) -> Self {
        Self(self.0.iter().filter(|it| it.scores.best() >= Some(score)).copied().collect())
    }

    /// Its records of the changes in which some record scores above 0, each with a score of 0.
    pub fn of_scoring_changes(self) -> Self {
        // A bit for each change needs no branch, where going change by change would be mispredicted.
        let place = |it: &Member| (it.group.change().get() / 64, it.group.change().get() % 64);
        let mut is_scoring = vec![0; self.0.last().map_or(0, |it| place(it).0 as usize + 1)];
        for it in &self.0 {
            let (word, bit) = place(it);
            is_scoring[word as usize] |= u64::from(it.scores.best() > Some(0)) << bit;
        }
        self.map(|it| {
            let (word, bit) = place(&it);
            let is_kept = is_scoring[word as usize] >> bit & 1 == 1;
            Scores::of(select_unpredictable(is_kept, it.scores.records(), 0), 0)
        })
    }

    /// Gives each group the result of `each` on its scores here and in `other`.
    #[inline]
    fn zip(self, other: &Self, each: impl Fn(Scores, Scores) -> Scores) -> Self {
        let mut others = &other.0[..];
        self.map(|Member { group, scores }| {
            others = sorted::skip_while(others, |it| it.group < group);
            let other = others.first().filter(|it| it.group == group);
            each(scores, other.map(|it| it.scores).unwrap_or_default())
        })
    }

    /// The records that are in both, each with the sum of its scores.
    pub fn and(self, other: &Self) -> Self {
        self.zip(other, |a, b| a.within(b).plus(b.within(a)))
    }

    /// The records that are in both, with their scores here.
    pub fn within(self, other: &Self) -> Self {
        self.zip(other, Scores::within)
    }

    /// The records that are not in `other`, each with a score of 0.
    pub fn without(self, other: &Self) -> Self {
        self.zip(other, |a, b| Scores::of(a.records() & !b.records(), 0))
    }

    /// The same records, with their scores in `other` added.
    pub fn with_bonus(&self, other: &Self) -> Self {
        let mut all = self.0.clone();
        for bonus in &other.0 {
            if let Ok(nth) = all.binary_search_by_key(&bonus.group, |it| it.group) {
                let own = &mut all[nth].scores;
                *own = own.plus(bonus.scores.within(*own));
            }
        }
        Self(all)
    }

    /// Those of its records that belong to `changes`, each with the score of its change.
    pub fn of_changes(&self, mut changes: &[Scored<ChangeNumber>]) -> Self {
        let scored = self.0.iter().filter_map(|&Member { group, scores }| {
            changes = sorted::skip_while(changes, |it| it.key < group.change());
            let change = changes.first().filter(|it| it.key == group.change())?;
            Some(Member { group, scores: Scores::of(scores.records(), change.score) })
        });
        Self(scored.collect())
    }

    /// The records that are in either, each with the sum of its scores.
    pub fn or(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let (mut left, mut right) = (&self.0[..], &other.0[..]);
        let mut all = Vec::with_capacity(left.len() + right.len());
        while let ([a, ..], [b, ..]) = (left, right) {
            let group = a.group.min(b.group);
            let take = |it: &Member, rest: &mut &[Member]| {
                *rest = &rest[usize::from(it.group == group)..];
                it.scores.only(select_unpredictable(it.group == group, u8::MAX, 0))
            };
            all.push(Member { group, scores: take(a, &mut left).plus(take(b, &mut right)) });
        }
        all.extend([left, right].concat());
        Self(all)
    }

    /// Like [`Self::or`], for the sets of different segments. Those mostly have different periods, so
    /// whole runs are copied.
    pub fn union(mut sets: Vec<Self>) -> Self {
        sets.retain(|set| !set.is_empty());
        if sets.len() < 2 {
            return sets.pop().unwrap_or_default();
        }
        let mut all = Vec::<Member>::with_capacity(sets.iter().map(|set| set.0.len()).sum());
        let mut rests = Vec::from_iter(sets.iter().map(|set| &set.0[..]));
        rests.sort_by_key(|rest| Reverse(rest[0].group));
        while let Some(earliest) = rests.pop() {
            let next = rests.last().map(|rest| rest[0].group);
            let rest = sorted::skip_while(earliest, |it| next.is_none_or(|next| it.group <= next));
            let mut run = &earliest[..earliest.len() - rest.len()];
            if let Some(last) = all.last_mut().filter(|last| last.group == run[0].group) {
                last.scores = last.scores.plus(run[0].scores);
                run = &run[1..];
            }
            all.extend_from_slice(run);
            if let Some(first) = rest.first() {
                rests.insert(rests.iter().take_while(|it| it[0].group > first.group).count(), rest);
            }
        }
        Self(all)
    }
}

/// Sorts `keys`, and gives each a score of 0.
pub(super) fn unscored<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<Scored<K>> {
    sorted::in_order(keys.map(|key| Scored { key, score: 0 }).collect())
}
