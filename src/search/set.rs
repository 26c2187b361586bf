//! Sets of records or of changes, as lists in order, each member with its score.

use fixedbitset::FixedBitSet;

use crate::index::{Address, ChangeNumber, Dense};
use crate::sorted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scored<K> {
    pub key: K,
    pub score: u16,
}

pub(super) type Records = Vec<Scored<Address>>;
pub(super) type Changes = Vec<Scored<ChangeNumber>>;

#[derive(Clone)]
pub(super) enum Set {
    Records(Records),
    /// It stands for all their records.
    Changes(Changes),
}

impl Set {
    pub const EMPTY: Self = Self::Changes(Vec::new());

    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    /// About how many records it has.
    pub fn size(&self) -> usize {
        match self {
            Self::Records(records) => records.len(),
            Self::Changes(changes) => changes.len() * RECORDS_PER_CHANGE,
        }
    }

    pub fn scoring(mut self, score: u16) -> Self {
        match &mut self {
            Self::Records(records) => records.iter_mut().for_each(|it| it.score = score),
            Self::Changes(changes) => changes.iter_mut().for_each(|it| it.score = score),
        }
        self
    }
}

/// For estimates only.
pub(super) const RECORDS_PER_CHANGE: usize = 6;
/// A list is worth an array with a place for every key once it has this share of them.
const DENSE: usize = 64;

/// Takes keys in any order and any number of times, and keeps the best score of each.
pub(super) struct Gatherer {
    bound: usize,
    few: Vec<Scored<u32>>,
    /// Each key's score, and which keys there are.
    many: Option<(Vec<u16>, FixedBitSet)>,
}

impl Gatherer {
    /// For keys below `bound`.
    pub fn new(bound: u32) -> Self {
        Self { bound: bound as usize, few: Vec::new(), many: None }
    }

    #[inline]
    pub fn add(&mut self, key: u32, score: u16) {
        match &mut self.many {
            Some((scores, keys)) => {
                scores[key as usize] = scores[key as usize].max(score);
                keys.insert(key as usize);
            }
            None => {
                self.few.push(Scored { key, score });
                if self.few.len() > self.bound / DENSE {
                    self.grow();
                }
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.many = Some((vec![0; self.bound], FixedBitSet::with_capacity(self.bound)));
        std::mem::take(&mut self.few).into_iter().for_each(|it| self.add(it.key, it.score));
    }

    /// In order, with each key put through `convert`, which must keep that order.
    pub fn finish<K>(mut self, convert: impl Fn(u32) -> K) -> Vec<Scored<K>> {
        let Some((scores, keys)) = self.many else {
            self.few.sort_unstable_by_key(|it| u64::from(it.key) << 16 | u64::from(!it.score));
            self.few.dedup_by_key(|it| it.key);
            let converted = |Scored { key, score }| Scored { key: convert(key), score };
            return self.few.into_iter().map(converted).collect();
        };
        let mut all = Vec::with_capacity(keys.count_ones(..));
        all.extend(keys.ones().map(|key| Scored { key: convert(key as u32), score: scores[key] }));
        all
    }
}

/// Tells the score that a key has in a list.
pub(super) enum Lookup<'a, K> {
    Few(&'a [Scored<K>]),
    Many(Vec<Option<u16>>),
}

impl<'a, K: Dense> Lookup<'a, K> {
    /// For about so many `questions`.
    pub fn new(list: &'a [Scored<K>], questions: usize) -> Self {
        let bound = list.last().map_or(0, |last| last.key.index() + 1);
        if questions <= (bound / DENSE).max(list.len() / 16) {
            return Self::Few(list);
        }
        let mut scores = vec![None; bound];
        list.iter().for_each(|it| scores[it.key.index()] = Some(it.score));
        Self::Many(scores)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<u16> {
        match self {
            Self::Few(list) => {
                list.binary_search_by_key(&key, |it| it.key).ok().map(|at| list[at].score)
            }
            Self::Many(scores) => *scores.get(key.index())?,
        }
    }
}

/// Calls `visit` with each of `own`, and with the score that `other` gives it, if any.
fn compare<K: Dense>(
    own: &[Scored<K>],
    mut other: &[Scored<K>],
    mut visit: impl FnMut(Scored<K>, Option<u16>),
) {
    for &member in own {
        other = sorted::skip_while(other, |it| it.key < member.key);
        visit(member, other.first().filter(|it| it.key == member.key).map(|it| it.score));
    }
}

impl<K> Scored<K> {
    pub fn plus(self, more: u16) -> Self {
        Self { score: self.score.saturating_add(more), ..self }
    }
}

/// Scores add up.
pub(super) fn intersection<K: Dense>(a: &[Scored<K>], b: &[Scored<K>]) -> Vec<Scored<K>> {
    let (fewer, more) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut both = Vec::with_capacity(fewer.len());
    compare(fewer, more, |member, score| both.extend(score.map(|score| member.plus(score))));
    both
}

/// With no scores.
pub(super) fn difference<K: Dense>(all: &[Scored<K>], less: &[Scored<K>]) -> Vec<Scored<K>> {
    let mut rest = Vec::with_capacity(all.len());
    compare(all, less, |Scored { key, .. }, score| {
        rest.extend(score.is_none().then_some(Scored { key, score: 0 }));
    });
    rest
}

/// Scores add up.
pub(super) fn union<K: Dense>(a: Vec<Scored<K>>, b: Vec<Scored<K>>) -> Vec<Scored<K>> {
    let (fewer, more) = if a.len() < b.len() { (a, b) } else { (b, a) };
    if fewer.is_empty() {
        return more;
    }
    let (mut either, mut more) = (Vec::with_capacity(fewer.len() + more.len()), &more[..]);
    for member in fewer {
        while let [first, rest @ ..] = more
            && first.key < member.key
        {
            either.push(*first);
            more = rest;
        }
        let same =
            more.split_off(..usize::from(more.first().is_some_and(|it| it.key == member.key)));
        either.push(member.plus(same.and_then(<[_]>::first).map_or(0, |it| it.score)));
    }
    either.extend(more);
    either
}
