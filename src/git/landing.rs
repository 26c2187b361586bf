//! When each commit reached its branch.
//!
//! The archive orders history by date, and a branch point or a tag is a date in that order. A
//! committer's clock may be wrong, and a rebase gives many commits the same second. So a commit's
//! date is its committer's only where that is later than its parent's, and is else a second later.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::command::Git;
use super::item::Role;

/// How many older commits are looked at, so that a commit gets the same date in every reading.
const LOOK_BACK: usize = 256;
/// A commit that is dated after this many of those that follow it had a fast clock.
const WITNESSES: usize = 3;

pub(super) struct Landing {
    pub sha: String,
    pub role: Role,
    pub date: Timestamp,
}

/// A line of `git rev-list --timestamp --parents`.
struct Listed {
    second: i64,
    sha: String,
    first_parent: Option<String>,
}

impl Git {
    /// The commits that `head` has and `excluded` lack, newest first, and the parent of the oldest.
    pub fn landings(
        &self,
        head: &str,
        excluded: &[&str],
        since: Option<Timestamp>,
    ) -> Result<(Vec<Landing>, Option<String>)> {
        let mut args = vec!["--topo-order".to_owned(), head.to_owned()];
        args.extend(excluded.iter().map(|sha| format!("^{sha}")));
        args.extend(since.map(|since| format!("--max-age={}", since.as_second().max(0))));
        let listed = self.list(&args)?;
        let (mut roles, mut parent) = (Vec::new(), Some(head.to_owned()));
        for commit in &listed {
            let is_mainline = parent.as_ref() == Some(&commit.sha);
            roles.push(if is_mainline { Role::Mainline } else { Role::Merged });
            if is_mainline {
                parent.clone_from(&commit.first_parent);
            }
        }
        let older = match parent.clone().filter(|_| !listed.is_empty()) {
            Some(sha) => self.list(&["--first-parent".into(), format!("-{LOOK_BACK}"), sha])?,
            None => Vec::new(),
        };
        let claimed = listed.iter().zip(&roles).map(|(it, &role)| (it.second, role));
        let seconds = in_order(claimed.chain(older.iter().map(|it| (it.second, Role::Mainline))));
        let landing = |((Listed { sha, .. }, role), second)| Landing {
            sha,
            role,
            date: Timestamp::from_second(second).unwrap_or(Timestamp::MAX),
        };
        Ok((listed.into_iter().zip(roles).zip(seconds).map(landing).collect(), parent))
    }

    fn list(&self, selection: &[String]) -> Result<Vec<Listed>> {
        let mut args = vec!["rev-list", "--timestamp", "--parents"];
        args.extend(selection.iter().map(String::as_str).chain(["--"]));
        let read = |line: &str| {
            let mut words = line.split(' ');
            let (second, sha) = (words.next()?.parse().ok()?, words.next()?.to_owned());
            Some(Listed { second, sha, first_parent: words.next().map(str::to_owned) })
        };
        let listed = self.text(&args)?.lines().map(read).collect::<Option<_>>();
        listed.context("git lists commits in a form that is not known")
    }
}

/// Strictly falling seconds for commits that come newest first, each with its committer's second.
/// What a merge brought lands with that merge.
fn in_order(commits: impl Iterator<Item = (i64, Role)>) -> Vec<i64> {
    let (mut mainline, mut seconds) = (Vec::new(), Vec::new());
    for (own, role) in commits {
        if role == Role::Merged {
            seconds.push(seconds.last().copied().unwrap_or(own));
            continue;
        }
        let witnesses = mainline.last_chunk::<WITNESSES>();
        let is_ahead = witnesses.is_some_and(|later: &[i64; _]| later.iter().all(|&it| it < own));
        seconds.push(if is_ahead { 0 } else { own });
        mainline.push(own);
    }
    let mut parent = 0;
    for second in seconds.iter_mut().rev() {
        *second = (*second).max(parent + 1);
        parent = *second;
    }
    seconds
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dated(oldest_first: &[i64]) -> Vec<i64> {
        let commits = oldest_first.iter().rev().map(|&second| (second, Role::Mainline));
        in_order(commits).into_iter().rev().collect()
    }

    #[test]
    fn a_wrong_clock_moves_only_its_own_commit() {
        assert_eq!(dated(&[10, 20, 30]), [10, 20, 30]);
        assert_eq!(dated(&[10, 10, 10, 20]), [10, 11, 12, 20]);
        assert_eq!(dated(&[10, 20, 5, 30, 40]), [10, 20, 21, 30, 40]);
        assert_eq!(dated(&[10, 900, 20, 30, 40]), [10, 11, 20, 30, 40]);
    }

    #[test]
    fn merged_commits_land_with_their_merge() {
        let commits = [(50, Role::Mainline), (3, Role::Merged), (10, Role::Mainline)];
        assert_eq!(in_order(commits.into_iter()), [51, 50, 10]);
    }
}
