//! Works out which listed commits a fork has undone with reverts of its own, which upstream's lists
//! never saw. If the fork reverts A with B and then reverts B with C, B is undone and A is not.

use std::collections::BTreeMap;

use super::listing::ListedCommit;

pub(super) struct ForkReverts<'a> {
    /// What each listed commit reverts: the index of a listed commit, or else a sha.
    targets: Vec<Vec<Result<usize, &'a str>>>,
    is_undone: Vec<bool>,
}

impl<'a> ForkReverts<'a> {
    /// `is_fork_only` says whether the commit at an index is neither upstream's nor picked from
    /// there. Upstream's reverts are left out, because the archive's links cover them.
    pub fn new(listed: &'a [ListedCommit], is_fork_only: impl Fn(usize) -> bool) -> Self {
        let indexes = BTreeMap::from_iter(listed.iter().map(|it| &*it.name).zip(0..));
        // Either the list or the revert may abbreviate a sha.
        let index_of = |sha: &'a String| {
            let longer = indexes.range(&**sha..).next().filter(|(name, _)| name.starts_with(sha));
            let before = indexes.range(..&**sha).next_back();
            let shorter = before.filter(|(name, _)| name.len() >= 7 && sha.starts_with(**name));
            longer.or(shorter).map(|(_, &index)| index).ok_or(&**sha)
        };
        let targets_of = |(index, commit): (usize, &'a ListedCommit)| {
            let is_own = is_fork_only(index) && commit.origins.is_empty();
            commit.reverts.iter().filter(|_| is_own).map(index_of).collect()
        };
        let targets: Vec<Vec<_>> = listed.iter().enumerate().map(targets_of).collect();

        // A revert may be undone itself, so a commit is settled only after all its reverts are.
        let mut revert_counts = vec![0_usize; listed.len()];
        targets.iter().flatten().flatten().for_each(|&target| revert_counts[target] += 1);
        let mut settled =
            Vec::from_iter((0..listed.len()).filter(|&index| revert_counts[index] == 0));
        let mut is_undone = vec![false; listed.len()];
        while let Some(index) = settled.pop() {
            for &target in targets[index].iter().flatten() {
                is_undone[target] |= !is_undone[index];
                revert_counts[target] -= 1;
                settled.extend((revert_counts[target] == 0).then_some(target));
            }
        }
        Self { targets, is_undone }
    }

    pub fn reverts_listed_commits(&self, index: usize) -> bool {
        !self.targets[index].is_empty() && self.targets[index].iter().all(Result::is_ok)
    }

    pub fn is_undone(&self, index: usize) -> bool {
        self.is_undone[index]
    }

    /// The shas outside the list that the fork has reverted and not restored.
    pub fn unlisted_targets(&self) -> impl Iterator<Item = &'a str> {
        let in_effect =
            self.targets.iter().zip(&self.is_undone).filter(|(_, is_undone)| !**is_undone);
        in_effect.flat_map(|(targets, _)| targets).filter_map(|target| target.err())
    }
}
