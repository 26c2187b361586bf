//! The diffs of many commits, as far as a clone has what they need.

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

/// What a clone may lack.
#[derive(Default)]
pub(super) struct Holes {
    pub is_partial: bool,
    /// The commits of a shallow clone whose parents are cut off.
    pub shallow: HashSet<String>,
}

impl Git {
    pub fn holes(&self) -> Result<Holes> {
        let promisors = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        let list = self.folder.join(self.text(&["rev-parse", "--git-path", "shallow"])?);
        let shallow = if list.exists() { std::fs::read_to_string(list)? } else { String::new() };
        Ok(Holes {
            is_partial: self.ask(&["config", "--get-regexp", promisors])?.is_some(),
            shallow: shallow.lines().map(str::to_owned).collect(),
        })
    }

    /// Gives `take` the sha and the diff of each of `commits`. A merge has an empty diff.
    pub fn each_diff(
        &self,
        commits: &[&Commit],
        holes: &Holes,
        mut take: impl FnMut(&str, DiffKept, &[u8]) -> Result<()>,
    ) -> Result<()> {
        // git would show a commit whose parent is cut off as adding the whole tree.
        let (cut_off, mut whole): (Vec<&Commit>, Vec<&Commit>) =
            commits.iter().partition(|commit| holes.shallow.contains(&commit.sha));
        cut_off.iter().try_for_each(|commit| take(&commit.sha, DiffKept::Nothing, b""))?;
        if holes.is_partial {
            let mut paths = self.paths_of(&whole)?;
            let lacking = self.lacking_blobs(paths.values())?;
            for commit in std::mem::take(&mut whole) {
                match paths.remove(&commit.sha) {
                    None => take(&commit.sha, DiffKept::Nothing, b"")?,
                    Some(raw) if blobs_in(&raw).any(|blob| lacking.contains(&blob)) => {
                        take(&commit.sha, DiffKept::Paths, &raw)?;
                    }
                    Some(_) => whole.push(commit),
                }
            }
        }
        self.diff_tree(&WITH_PATCH, &whole, take)
    }

    /// The raw lines of those `commits` whose trees the clone has.
    fn paths_of(&self, commits: &[&Commit]) -> Result<HashMap<String, Vec<u8>>> {
        let trees = commits.iter().flat_map(|commit| {
            [&commit.sha, commit.parents.first().unwrap_or(&commit.sha)]
                .map(|sha| format!("{sha}^{{tree}}"))
        });
        let found = self.has_each(&Vec::from_iter(trees))?;
        let rooted = commits.iter().zip(found.chunks(2)).filter(|(_, it)| *it == [true, true]);
        let (rooted, mut paths) = (Vec::from_iter(rooted.map(|(&it, _)| it)), HashMap::default());
        // git stops at a commit that has its root trees but lacks one below, so go on after it.
        let mut rest = &rooted[..];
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
        let found = self.has_each(&blobs)?;
        Ok(blobs.into_iter().zip(found).filter(|(_, found)| !found).map(|(it, _)| it).collect())
    }

    fn diff_tree(
        &self,
        options: &[&str],
        commits: &[&Commit],
        mut take: impl FnMut(&str, DiffKept, &[u8]) -> Result<()>,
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
            let most = limits::GIT_DIFF_BYTES as u64;
            if (&mut git.output).take(most).read_until(b'\n', &mut diff)? == 0 {
                break;
            }
            let line = &diff[start..];
            if line.last() != Some(&b'\n') {
                git.output.skip_until(b'\n')?;
            }
            // Every line of a hunk starts with a sign, so a bare sha can only be the next heading.
            if let Some(next) = upcoming.next_if(|sha| sha.as_bytes() == line.trim_ascii_end()) {
                current.replace(next).map_or(Ok(()), |sha| take(sha, kept, &diff[..start]))?;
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
        current.map_or(Ok(()), |sha| take(sha, kept, &diff))
    }
}

/// The contents that the lines of `git diff --raw` name. A submodule's commit is none.
fn blobs_in(raw: &[u8]) -> impl Iterator<Item = String> {
    raw.split(|&byte| byte == b'\n').flat_map(|line| {
        let line = String::from_utf8_lossy(line.get(1..).unwrap_or_default());
        let fields = Vec::from_iter(line.splitn(5, ' '));
        let sides = fields.iter().take(2).zip(fields.iter().skip(2));
        let blobs = sides.filter(|(mode, _)| !matches!(**mode, "000000" | "160000"));
        Vec::from_iter(blobs.map(|(_, blob)| (*blob).to_owned()))
    })
}
