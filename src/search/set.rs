//! Sets of records or of changes, kept as sorted lists in which each member has a score.

use crate::index::{ChangeNumber, DenseId, DocAddress};
use crate::sorted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scored<K> {
    pub key: K,
    pub score: u16,
}

pub(super) type Records = Vec<Scored<DocAddress>>;
pub(super) type Changes = Vec<Scored<ChangeNumber>>;

#[derive(Clone)]
pub(super) enum Set {
    Records(Records),
    /// A change stands for all of its records.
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

/// Sorts `keys`, and gives each a score of 0.
pub(super) fn unscored<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<Scored<K>> {
    sorted::in_order(keys.map(|key| Scored { key, score: 0 }).collect())
}

/// A typical number, used only for estimates.
pub(super) const RECORDS_PER_CHANGE: usize = 6;

/// Calls `visit` with each of `own`, and with the score that `other` gives it, if any.
fn compare<K: DenseId>(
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

/// Each member gets the sum of its two scores.
pub(super) fn intersection<K: DenseId>(a: &[Scored<K>], b: &[Scored<K>]) -> Vec<Scored<K>> {
    let (fewer, more) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut both = Vec::with_capacity(fewer.len());
    compare(fewer, more, |member, score| both.extend(score.map(|score| member.plus(score))));
    both
}

/// The members of `all` that are not in `less`, each with a score of 0.
pub(super) fn difference<K: DenseId>(all: &[Scored<K>], less: &[Scored<K>]) -> Vec<Scored<K>> {
    let mut rest = Vec::with_capacity(all.len());
    compare(all, less, |Scored { key, .. }, score| {
        rest.extend(score.is_none().then_some(Scored { key, score: 0 }));
    });
    rest
}

/// A member of both gets the sum of its two scores.
pub(super) fn union<K: Copy + Ord>(a: Vec<Scored<K>>, b: Vec<Scored<K>>) -> Vec<Scored<K>> {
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
