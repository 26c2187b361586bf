//! Works out when each commit reached its branch.
//!
//! The archive orders history by date, so dates must rise from parent to child. But a committer's
//! clock may be wrong, and a rebase gives many commits the same second. So a commit gets its
//! committer date only if that is after its parent's date, and otherwise one second after the
//! parent's.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::command::Git;
use super::item::Role;

/// This many older commits are read too, so that a commit's date does not depend on where a run
/// starts.
const OLDER_COMMITS: usize = 256;
/// A commit that is dated after this many of its successors had a fast clock.
const SUCCESSORS_COMPARED: usize = 3;

pub(super) struct Landing {
    pub sha: String,
    pub role: Role,
    pub date: Timestamp,
}

/// A line of `git rev-list --timestamp --parents`.
struct RevListLine {
    second: i64,
    sha: String,
    first_parent: Option<String>,
}

impl Git {
    /// Returns the commits that `head` has and `excluded` lack, newest first, and the oldest one's
    /// parent.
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
            Some(sha) => self.list(&["--first-parent".into(), format!("-{OLDER_COMMITS}"), sha])?,
            None => Vec::new(),
        };
        let claimed = listed.iter().zip(&roles).map(|(it, &role)| (it.second, role));
        let seconds =
            corrected_seconds(claimed.chain(older.iter().map(|it| (it.second, Role::Mainline))));
        let landing = |((RevListLine { sha, .. }, role), second)| {
            let date = Timestamp::from_second(second).unwrap_or(Timestamp::MAX);
            Landing { sha, role, date }
        };
        Ok((listed.into_iter().zip(roles).zip(seconds).map(landing).collect(), parent))
    }

    fn list(&self, selection: &[String]) -> Result<Vec<RevListLine>> {
        let mut args = vec!["rev-list", "--timestamp", "--parents"];
        args.extend(selection.iter().map(String::as_str).chain(["--"]));
        let read = |line: &str| {
            let mut words = line.split(' ');
            let (second, sha) = (words.next()?.parse().ok()?, words.next()?.to_owned());
            Some(RevListLine { second, sha, first_parent: words.next().map(str::to_owned) })
        };
        let listed = self.text(&args)?.lines().map(read).collect::<Option<_>>();
        listed.context("git lists commits in a form that is not known")
    }
}

/// Corrects committer dates, given newest first, so that they strictly fall. Merged commits are
/// dated with their merge.
fn corrected_seconds(commits: impl Iterator<Item = (i64, Role)>) -> Vec<i64> {
    let (mut mainline, mut seconds) = (Vec::new(), Vec::new());
    for (own, role) in commits {
        if role == Role::Merged {
            seconds.push(seconds.last().copied().unwrap_or(own));
            continue;
        }
        let successors = mainline.last_chunk::<SUCCESSORS_COMPARED>();
        let is_ahead = successors.is_some_and(|later: &[i64; _]| later.iter().all(|&it| it < own));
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
        corrected_seconds(commits).into_iter().rev().collect()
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
        assert_eq!(corrected_seconds(commits.into_iter()), [51, 50, 10]);
    }
}
