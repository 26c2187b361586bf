//! Answers questions about the user's own repository: its commits, branches, paths and files.

use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::command::Git;
use super::item::DiffKept;
use super::object::Commit;
use crate::once::get_or_try;
use crate::{limits, project, text};

/// How far back from `HEAD` to look for a commit of upstream's.
const RECENT_COMMITS: usize = 300;

pub struct Checkout {
    pub(super) git: Git,
    /// The root of the work tree, or `None` for a bare repository.
    root: Option<PathBuf>,
    recent: OnceLock<Vec<Commit>>,
}

impl Checkout {
    /// Opens the repository that `folder` is in.
    pub fn open(folder: &Path) -> Result<Self> {
        let git = Git::at(folder);
        let root = git.try_text(&["rev-parse", "--show-toplevel"])?.map(PathBuf::from);
        if root.is_none() {
            let found = git.text(&["rev-parse", "--git-dir"]);
            found.with_context(|| format!("{} is no git checkout", folder.display()))?;
        }
        Ok(Self { git: root.as_deref().map_or(git, Git::at), root, recent: OnceLock::new() })
    }

    /// The repositories that the remotes point to, as `owner/name`.
    pub fn remote_repos(&self) -> Result<Vec<String>> {
        Ok(self.git.remotes()?.into_iter().map(|remote| remote.repo).collect())
    }

    /// `HEAD` and the commits just before it.
    pub fn recent_commits(&self) -> Result<&[Commit]> {
        let list = || {
            let most = format!("-{RECENT_COMMITS}");
            let shas = self.git.try_text(&["rev-list", "--first-parent", &most, "HEAD", "--"])?;
            let shas = Vec::from_iter(shas.iter().flat_map(|it| it.lines()).map(str::to_owned));
            Ok(self.commits(&shas)?.into_iter().flatten().collect())
        };
        Ok(get_or_try(&self.recent, list)?)
    }

    /// The prefix that turns the checkout's paths into the archive's: `clang/` in a mirror of
    /// clang.
    pub fn prefix(&self) -> Result<String> {
        let project = self.recent_commits()?.iter().find_map(Commit::svn).and_then(|it| it.project);
        Ok(project.map(|project| project + "/").unwrap_or_default())
    }

    /// Makes a path from the working directory relative to the repository's root. The file need not
    /// exist. Returns `None` if it lies outside the repository.
    pub fn path_of(&self, file: &Path) -> Option<String> {
        let mut absolute = PathBuf::new();
        for part in std::path::absolute(file).ok()?.components() {
            match part {
                Component::ParentDir => _ = absolute.pop(),
                part => absolute.push(part),
            }
        }
        // A symbolic link may lead to the root, but one inside the repository is not followed.
        let root = self.root.as_ref()?.canonicalize().ok()?;
        let is_root = |folder: &&Path| folder.canonicalize().is_ok_and(|it| it == root);
        let inside = absolute.strip_prefix(absolute.ancestors().filter(is_root).last()?).ok()?;
        Some(inside.iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>()?.join("/"))
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.root.as_ref().is_some_and(|root| root.join(path).exists())
    }

    pub fn blob(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let output = self.git.output(&["cat-file", "blob", name])?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// The commit that git takes `name` to mean.
    pub fn commit(&self, name: &str) -> Result<Option<Commit>> {
        Ok(self.commits(&[name.to_owned()])?.pop().flatten())
    }

    pub fn commits(&self, names: &[String]) -> Result<Vec<Option<Commit>>> {
        // git reads one name from each line, and dies of some that it cannot resolve.
        let safe =
            |name: &String| if name.contains(char::is_control) { "?" } else { name }.to_owned();
        let names = Vec::from_iter(names.iter().map(|name| safe(name) + "^{commit}"));
        let objects = self.git.objects(&names)?.into_iter();
        Ok(objects.map(|found| found.map(|(sha, object)| Commit::parse(&sha, &object))).collect())
    }

    /// The shas of `A..B`, newest first, or `None` if `name` is no range that git knows.
    pub fn range(&self, name: &str) -> Result<Option<Vec<String>>> {
        if !name.contains("..") || name.starts_with('-') {
            return Ok(None);
        }
        let most = format!("-{}", limits::AUDITED_COMMITS + 1);
        let Some(listed) = self.git.try_text(&["rev-list", &most, name, "--"])? else {
            return Ok(None);
        };
        let shas = Vec::from_iter(listed.lines().map(str::to_owned));
        let most = limits::AUDITED_COMMITS;
        ensure!(shas.len() <= most, "{name} is over the limit of {} commits", text::grouped(most));
        Ok(Some(shas))
    }

    /// Calls `on_diff` with the sha and the diff of each of `commits`.
    pub fn each_diff(
        &self,
        commits: &[&Commit],
        on_diff: impl FnMut(&str, DiffKept, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.git.each_diff(commits, &self.git.clone_limits()?, on_diff)
    }

    /// What `git diff` shows for a commit, or for `A..B` what B has gained since it left A.
    pub fn diff_of(&self, name: &str) -> Result<String> {
        let range = match name.split_once("..") {
            Some((base, tip)) => format!("{base}...{}", tip.trim_start_matches('.')),
            None => format!("{name}^!"),
        };
        let prefix = self.prefix()?;
        let sides = [format!("--src-prefix=a/{prefix}"), format!("--dst-prefix=b/{prefix}")];
        let plain = ["diff", "--no-ext-diff", "--no-textconv", "--no-relative", "--no-renames"];
        self.git.text(&[&plain[..], &[&sides[0], &sides[1], "--end-of-options", &range]].concat())
    }

    /// Finds the remote-tracking ref for the first of the branch `names` that exists. LLVM's own
    /// remote is tried first, and then the remotes for `repos` and for mirrors of one project.
    pub fn upstream_branch(&self, names: &[String], repos: &[String]) -> Result<Option<String>> {
        let mut remotes = self.git.remotes()?;
        let is_upstream =
            |repo: &String| repos.contains(repo) || repo.starts_with(project::MIRRORS);
        remotes.retain(|remote| remote.is_llvms() || is_upstream(&remote.repo));
        remotes.sort_by_key(|remote| !remote.is_llvms());
        let refs = remotes.iter().flat_map(|remote| {
            names.iter().map(|name| format!("{}{name}", remote.branch_prefix()))
        });
        let refs = Vec::from_iter(refs);
        let found = self.git.has_objects(&refs)?;
        Ok(refs.into_iter().zip(found).find_map(|(name, found)| found.then_some(name)))
    }

    /// The short sha that `branch` was at, at a moment in the past.
    pub fn tip_at(&self, branch: &str, moment: Timestamp) -> Result<String> {
        let before = format!("--min-age={}", moment.as_second());
        let newest = ["rev-list", "-1", "--first-parent", "--abbrev-commit", &before, branch, "--"];
        self.git.text(&newest)
    }

    /// Returns the `shas` that are not in the history of `tip`.
    pub fn not_in(&self, tip: &str, shas: &[String]) -> Result<Vec<String>> {
        let input = [shas, &[format!("^{tip}")]].concat();
        let beyond = self.git.bytes(&["rev-list", "--stdin"], &input)?;
        let beyond = String::from_utf8_lossy(&beyond);
        let beyond = foldhash::HashSet::from_iter(beyond.lines());
        Ok(shas.iter().filter(|sha| beyond.contains(sha.as_str())).cloned().collect())
    }

    /// The Subversion revision and the sha of each converted commit in the history of `tip`, from
    /// `since` on.
    pub fn conversions(&self, tip: &str, since: Timestamp) -> Result<Vec<(u32, String)>> {
        let since = format!("--max-age={}", since.as_second().max(0));
        let log = self.git.text(&["rev-list", &since, "--format=%B%x00", tip, "--"])?;
        let converted = |entry: &str| {
            let (sha, message) = entry.trim_start().strip_prefix("commit ")?.split_once('\n')?;
            Some((project::SvnTrailer::of(message)?.revision, sha.to_owned()))
        };
        Ok(log.split('\0').filter_map(converted).collect())
    }
}
