//! Gets the diffs of many commits from one git process. A partial or shallow clone lacks some
//! objects, so for some commits there are only the paths, or nothing.

use std::io::{BufRead, Read};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::command::Git;
use super::item::DiffKept;
use super::object::Commit;
use crate::limits;

const DIFF_TREE: [&str; 9] = [
    "diff-tree",
    "--stdin",
    "--always",
    "--root",
    "-r",
    "--raw",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
];
const WITH_PATCH: [&str; 5] = ["--patch", "--full-index", "-U3", "--find-renames", "-l5000"];

/// The ways in which a clone is incomplete.
#[derive(Default)]
pub(super) struct CloneLimits {
    pub is_partial: bool,
    /// The commits of a shallow clone whose parents are cut off.
    pub shallow: HashSet<String>,
}

impl Git {
    pub fn clone_limits(&self) -> Result<CloneLimits> {
        let promisors = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        let list = self.folder.join(self.text(&["rev-parse", "--git-path", "shallow"])?);
        let shallow = if list.exists() { std::fs::read_to_string(list)? } else { String::new() };
        Ok(CloneLimits {
            is_partial: self.try_text(&["config", "--get-regexp", promisors])?.is_some(),
            shallow: shallow.lines().map(str::to_owned).collect(),
        })
    }

    /// Calls `on_diff` with the sha and the diff of each of `commits`. A merge has an empty diff.
    pub fn each_diff(
        &self,
        commits: &[&Commit],
        clone_limits: &CloneLimits,
        mut on_diff: impl FnMut(&str, DiffKept, &[u8]) -> Result<()>,
    ) -> Result<()> {
        // git would show a commit whose parent is cut off as adding the whole tree.
        let (cut_off, mut complete): (Vec<&Commit>, Vec<&Commit>) =
            commits.iter().partition(|commit| clone_limits.shallow.contains(&commit.sha));
        cut_off.iter().try_for_each(|commit| on_diff(&commit.sha, DiffKept::Nothing, b""))?;
        if clone_limits.is_partial {
            let mut paths = self.paths_of(&complete)?;
            let lacking = self.lacking_blobs(paths.values())?;
            for commit in std::mem::take(&mut complete) {
                match paths.remove(&commit.sha) {
                    None => on_diff(&commit.sha, DiffKept::Nothing, b"")?,
                    Some(raw) if blobs_in(&raw).any(|blob| lacking.contains(&blob)) => {
                        on_diff(&commit.sha, DiffKept::Paths, &raw)?;
                    }
                    Some(_) => complete.push(commit),
                }
            }
        }
        self.diff_tree(&WITH_PATCH, &complete, on_diff)
    }

    /// The output of `git diff --raw` for each commit whose trees the clone has.
    fn paths_of(&self, commits: &[&Commit]) -> Result<HashMap<String, Vec<u8>>> {
        let trees = commits.iter().flat_map(|commit| {
            [&commit.sha, commit.parents.first().unwrap_or(&commit.sha)]
                .map(|sha| format!("{sha}^{{tree}}"))
        });
        let found = self.has_objects(&Vec::from_iter(trees))?;
        let complete = commits.iter().zip(found.chunks(2)).filter(|(_, it)| *it == [true, true]);
        let with_root_trees = Vec::from_iter(complete.map(|(&commit, _)| commit));
        let mut paths = HashMap::default();
        // git stops at a commit that lacks a subtree, so it is started again after that commit.
        let mut rest = &with_root_trees[..];
        while !rest.is_empty() {
            let before = paths.len();
            _ = self.diff_tree(&["--no-renames"], rest, |sha, _, raw| {
                paths.insert(sha.to_owned(), raw.to_vec());
                Ok(())
            });
            rest = rest.get(paths.len() - before + 1..).unwrap_or_default();
        }
        Ok(paths)
    }

    fn lacking_blobs<'a>(&self, raw: impl Iterator<Item = &'a Vec<u8>>) -> Result<HashSet<String>> {
        let blobs = Vec::from_iter(raw.flat_map(|raw| blobs_in(raw)));
        let found = self.has_objects(&blobs)?;
        Ok(blobs.into_iter().zip(found).filter(|(_, found)| !found).map(|(it, _)| it).collect())
    }

    fn diff_tree(
        &self,
        options: &[&str],
        commits: &[&Commit],
        mut on_diff: impl FnMut(&str, DiffKept, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if commits.is_empty() {
            return Ok(());
        }
        let shas = Vec::from_iter(commits.iter().map(|commit| commit.sha.clone()));
        let mut git = self.start(&[&DIFF_TREE[..], options].concat(), &shas)?;
        let (mut upcoming, mut current) = (shas.iter().peekable(), None::<&String>);
        let (mut diff, mut raw_length, mut kept) = (Vec::new(), 0, DiffKept::Whole);
        loop {
            let start = diff.len();
            let limit = limits::GIT_DIFF_BYTES as u64;
            if (&mut git.output).take(limit).read_until(b'\n', &mut diff)? == 0 {
                break;
            }
            let line = &diff[start..];
            if line.last() != Some(&b'\n') {
                git.output.skip_until(b'\n')?;
            }
            // Every line of a hunk starts with a sign, so a bare sha can only be the next heading.
            if let Some(next) = upcoming.next_if(|sha| sha.as_bytes() == line.trim_ascii_end()) {
                current.replace(next).map_or(Ok(()), |sha| on_diff(sha, kept, &diff[..start]))?;
                diff.clear();
                (raw_length, kept) = (0, DiffKept::Whole);
            } else if start == raw_length && line.starts_with(b":") {
                raw_length = diff.len();
            } else if kept == DiffKept::TooLarge || diff.len() >= limits::GIT_DIFF_BYTES {
                diff.truncate(raw_length);
                kept = DiffKept::TooLarge;
            }
        }
        self.finish(git)?;
        current.map_or(Ok(()), |sha| on_diff(sha, kept, &diff))
    }
}

/// The blobs that the lines of `git diff --raw` name, without the commits of submodules.
fn blobs_in(raw: &[u8]) -> impl Iterator<Item = String> {
    raw.split(|&byte| byte == b'\n').flat_map(|line| {
        let line = String::from_utf8_lossy(line.get(1..).unwrap_or_default());
        let fields = Vec::from_iter(line.splitn(5, ' '));
        let sides = fields.iter().take(2).zip(fields.iter().skip(2));
        let blobs = sides.filter(|(mode, _)| !matches!(**mode, "000000" | "160000"));
        Vec::from_iter(blobs.map(|(_, blob)| (*blob).to_owned()))
    })
}
