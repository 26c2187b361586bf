//! The reverts that a fork has made itself, and which of the listed commits they take out.

use std::collections::BTreeMap;

use super::listing::Listed;

pub(super) struct Reverts<'a> {
    /// For each listed commit, what it reverts: the place of a listed one, or else the sha.
    targets: Vec<Vec<Result<usize, &'a str>>>,
    is_undone: Vec<bool>,
}

impl<'a> Reverts<'a> {
    /// `is_forks` tells the commits that are not upstream's, nor picked from there. What upstream's
    /// own reverts do is in the archive's links.
    pub fn new(listed: &'a [Listed], is_forks: impl Fn(usize) -> bool) -> Self {
        let places = BTreeMap::from_iter(listed.iter().map(|it| &*it.name).zip(0..));
        let place = |sha: &'a String| {
            let longer = places.range(&**sha..).next().filter(|(name, _)| name.starts_with(sha));
            let shorter = || {
                places
                    .range(..&**sha)
                    .next_back()
                    .filter(|(name, _)| name.len() >= 7 && sha.starts_with(**name))
            };
            longer.or_else(shorter).map(|(_, &at)| at).ok_or(&**sha)
        };
        let of = |(at, commit): (usize, &'a Listed)| {
            commit
                .reverts
                .iter()
                .filter(|_| is_forks(at) && commit.origins.is_empty())
                .map(place)
                .collect()
        };
        let targets: Vec<Vec<_>> = listed.iter().enumerate().map(of).collect();

        // A revert counts unless it is reverted in turn, so those that nothing reverts go first.
        let mut reverters = vec![0_usize; listed.len()];
        targets.iter().flatten().flatten().for_each(|&target| reverters[target] += 1);
        let mut settled = Vec::from_iter((0..listed.len()).filter(|&at| reverters[at] == 0));
        let mut is_undone = vec![false; listed.len()];
        while let Some(at) = settled.pop() {
            for &target in targets[at].iter().flatten() {
                is_undone[target] |= !is_undone[at];
                reverters[target] -= 1;
                settled.extend((reverters[target] == 0).then_some(target));
            }
        }
        Self { targets, is_undone }
    }

    /// Whether the commit at a place is the fork's revert of listed commits.
    pub fn explains(&self, at: usize) -> bool {
        !self.targets[at].is_empty() && self.targets[at].iter().all(Result::is_ok)
    }

    pub fn is_undone(&self, at: usize) -> bool {
        self.is_undone[at]
    }

    /// The shas from before the list that stay reverted.
    pub fn unlisted(&self) -> impl Iterator<Item = &'a str> {
        let standing =
            self.targets.iter().zip(&self.is_undone).filter(|(_, is_undone)| !**is_undone);
        standing.flat_map(|(targets, _)| targets).filter_map(|target| target.err())
    }
}
