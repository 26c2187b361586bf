//! Reads the public part of a clone for the archive: upstream's main, its release branches and its
//! release tags.
//!
//! The archive may be published, so private work must stay out. Only the refs of one remote are
//! read, and a tag only if it is named like an LLVM release and lies on one of those branches.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::command::Git;
use super::diffs::CloneLimits;
use super::item::{DiffKept, GitItem, Role};
use super::landing::Landing;
use super::object::Commit;
use super::remote::Remote;
use crate::project::{self, ReleaseTag};
use crate::raw::RawItem;
use crate::text;

/// How many commits one run of git is asked for.
const COMMITS_PER_PROCESS: usize = 4000;
/// The tree with no files, which every repository has.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

pub struct Upstream {
    git: Git,
    remote: Remote,
    clone_limits: CloneLimits,
    since: Option<Timestamp>,
    /// The tip of main, and of each release branch that has a commit after `since`.
    branches: BTreeMap<String, String>,
    /// Each release tag, with the name of its commit.
    tags: Vec<(ReleaseTag, String)>,
}

/// What the archive has read of this repository before.
#[derive(Default)]
pub struct Known {
    /// The ranges of commits that were read of each branch, oldest first.
    pub runs: HashMap<String, Vec<KnownRun>>,
    /// The tags, and the branches whose start is known.
    pub references: HashSet<String>,
}

/// Commits that follow each other without a break.
pub struct KnownRun {
    /// The parent of the oldest commit, unless that is the first of its branch.
    pub parent: Option<String>,
    pub start: Timestamp,
    pub tip: String,
}

/// What could not be read from a clone.
#[derive(Default)]
pub struct Shortfall {
    /// The number of commits that have no diff because the clone is partial or shallow.
    pub without_diff: usize,
    pub too_large: usize,
    /// The release branches whose start lies beyond the end of a shallow clone's history.
    pub cut_off: Vec<String>,
    pub is_shallow: bool,
    pub is_partial: bool,
}

/// One pass over the clone.
struct Reader<'a> {
    upstream: &'a Upstream,
    known: &'a Known,
    on_item: &'a mut dyn FnMut(RawItem) -> Result<()>,
    shortfall: Shortfall,
}

impl Upstream {
    /// Without a `remote`, LLVM's own is used. Commits from before `since` are skipped.
    pub fn open(folder: &Path, remote: Option<&str>, since: Option<Timestamp>) -> Result<Self> {
        let git_folder = Git::at(folder).text(&["rev-parse", "--absolute-git-dir"])?;
        // A `.gitattributes` in the work tree would change the diffs, so git is kept away from it.
        let git = Git::at(Path::new(&git_folder)).with_variable("GIT_ATTR_SOURCE", EMPTY_TREE);
        let remote = Remote::choose(git.remotes()?, remote)
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let prefix = remote.branch_prefix();
        let format =
            "--format=%(objectname) %(refname) %(committerdate:unix)%(*committerdate:unix)";
        let listed = git.text(&["for-each-ref", format, &prefix, "refs/tags/llvmorg-*"])?;
        let (mut branches, mut tags) = (BTreeMap::new(), Vec::new());
        for line in listed.lines() {
            let [sha, name, second] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            match name.strip_prefix(&prefix) {
                // `main` is listed before `master`, and wins.
                Some(branch) if project::is_main(branch) => {
                    branches.entry(project::MAIN.to_owned()).or_insert_with(|| sha.to_owned());
                }
                _ if text::number(second) < since.map(Timestamp::as_second) => {}
                // If a branch was deleted and made again, git-svn keeps the old one as
                // `NAME@REVISION`.
                Some(branch) if project::is_release(branch) && !branch.contains('@') => {
                    branches.insert(branch.to_owned(), sha.to_owned());
                }
                Some(_) => {}
                None => {
                    let tag = name.strip_prefix("refs/").and_then(ReleaseTag::parse);
                    tags.extend(tag.map(|tag| (tag, format!("{sha}^{{commit}}"))));
                }
            }
        }
        if !branches.contains_key(project::MAIN) {
            let (folder, name) = (folder.display(), &remote.name);
            bail!("{folder} has no {prefix}main; run `git fetch {name}` there");
        }
        Ok(Self { clone_limits: git.clone_limits()?, git, remote, since, branches, tags })
    }

    /// The remote's repository, as `owner/name`.
    pub fn repo(&self) -> &str {
        &self.remote.repo
    }

    /// The clone's main folder, which outlives any linked work tree.
    pub fn folder(&self) -> Result<PathBuf> {
        let common = self.git.folder.join(self.git.text(&["rev-parse", "--git-common-dir"])?);
        let common = common.canonicalize()?;
        Ok(common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common).to_owned())
    }

    pub fn is_partial(&self) -> bool {
        self.clone_limits.is_partial
    }

    /// Calls `on_item` with everything that is not `known`, and each branch's newest commits first.
    pub fn read(
        &self,
        known: &Known,
        on_item: &mut dyn FnMut(RawItem) -> Result<()>,
    ) -> Result<Shortfall> {
        let (is_shallow, is_partial) = (!self.clone_limits.shallow.is_empty(), self.is_partial());
        let shortfall = Shortfall { is_shallow, is_partial, ..Shortfall::default() };
        let mut reader = Reader { upstream: self, known, on_item, shortfall };
        // `main` sorts before the release branches, so it is read first.
        for (branch, tip) in &self.branches {
            reader.branch(branch, tip)?;
        }
        reader.tags()?;
        Ok(reader.shortfall)
    }
}

impl Reader<'_> {
    fn branch(&mut self, branch: &str, tip: &str) -> Result<()> {
        let Upstream { git, branches, .. } = self.upstream;
        let runs = self.known.runs.get(branch).map_or(&[][..], Vec::as_slice);
        let main = (branch != project::MAIN).then(|| &*branches[project::MAIN]);
        let mut branch_point = None;
        if let Some(main) = main.filter(|_| !self.known.references.contains(branch)) {
            let Some(point) = git.try_text(&["merge-base", main, tip])? else {
                self.shortfall.cut_off.push(branch.to_owned());
                return Ok(());
            };
            branch_point = Some(point);
        }

        // Each unread range ends at the tip, or just before a range that was read.
        let is_wanted = |run: &KnownRun| self.upstream.since.is_none_or(|since| run.start > since);
        let before_runs = runs.iter().enumerate().filter(|(_, run)| is_wanted(run));
        let before_runs = before_runs.filter_map(|(nth, run)| Some((run.parent.as_deref()?, nth)));
        let new = runs.iter().all(|run| run.tip != tip).then_some((tip, runs.len()));
        for (head, older_runs) in new.into_iter().chain(before_runs.rev()) {
            let tips = runs[..older_runs].iter().map(|run| &*run.tip);
            // Another clone may have given commits that this one lacks.
            let names = Vec::from_iter([head].into_iter().chain(tips).map(str::to_owned));
            let found = git.has_objects(&names)?;
            if found.first() == Some(&true) {
                let read = names.iter().zip(found).skip(1).filter(|(_, found)| *found);
                let excluded = Vec::from_iter(read.map(|(sha, _)| &**sha).chain(main));
                self.read_range(branch, head, &excluded)?;
            }
        }
        branch_point.map_or(Ok(()), |point| self.reference(branch, &point, Role::BranchPoint))
    }

    fn read_range(&mut self, branch: &str, head: &str, excluded: &[&str]) -> Result<()> {
        let Upstream { git, branches, clone_limits, .. } = self.upstream;
        let (mut landings, parent) = git.landings(head, excluded, self.upstream.since)?;
        let is_cut_off = landings.iter().any(|landing| clone_limits.shallow.contains(&landing.sha));
        if (is_cut_off || parent.is_none()) && branch != project::MAIN {
            // Some of these commits may belong to main, beyond the end of the clone's history.
            self.shortfall.cut_off.push(branch.to_owned());
            return Ok(());
        }
        if let Some(oldest) = landings.iter_mut().rfind(|it| it.role == Role::Mainline) {
            let main = &branches[project::MAIN];
            let starts_branch = match parent {
                Some(parent) => branch != project::MAIN && git.is_ancestor(&parent, main)?,
                None => !is_cut_off,
            };
            oldest.role = if starts_branch { Role::First } else { Role::Mainline };
        }
        landings.chunks(COMMITS_PER_PROCESS).try_for_each(|chunk| self.commits(branch, chunk))
    }

    fn commits(&mut self, branch: &str, landings: &[Landing]) -> Result<()> {
        let Upstream { git, clone_limits, remote, .. } = self.upstream;
        let shas = Vec::from_iter(landings.iter().map(|landing| landing.sha.clone()));
        let objects = git.objects(&shas)?.into_iter().collect::<Option<Vec<_>>>();
        let objects = objects.context("git lists a commit that it cannot read")?;
        let commits = Vec::from_iter(objects.iter().map(|(sha, it)| Commit::parse(sha, it)));
        let positions = HashMap::from_iter(shas.iter().map(String::as_str).zip(0..));
        git.each_diff(&Vec::from_iter(&commits), clone_limits, |sha, diff_kept, diff| {
            let position: usize = positions[sha];
            self.shortfall.without_diff += usize::from(!diff_kept.is_final());
            self.shortfall.too_large += usize::from(diff_kept == DiffKept::TooLarge);
            let item = GitItem {
                origin: remote.repo.clone(),
                reference: branch.to_owned(),
                sha: sha.to_owned(),
                role: landings[position].role,
                landed: landings[position].date,
                diff_kept,
                object: &objects[position].1,
                diff,
            };
            (self.on_item)(item.to_raw()?)
        })
    }

    fn tags(&mut self) -> Result<()> {
        let Upstream { git, branches, tags, .. } = self.upstream;
        let is_new =
            |(tag, _): &&(ReleaseTag, _)| !self.known.references.contains(&tag.reference());
        for (tag, commit) in Vec::from_iter(tags.iter().filter(is_new)) {
            if let Some(tip) = tag.branches.iter().find_map(|branch| branches.get(branch))
                && git.is_ancestor(commit, tip)?
            {
                self.reference(&tag.reference(), commit, Role::Tagged)?;
            }
        }
        Ok(())
    }

    fn reference(&mut self, reference: &str, commit: &str, role: Role) -> Result<()> {
        let Upstream { git, remote, .. } = self.upstream;
        let found = git.objects(&[commit.to_owned()])?.pop().flatten();
        let (sha, object) = found.with_context(|| format!("git cannot read {reference}"))?;
        let landed = Commit::parse(&sha, &object).committed;
        if Some(landed) < self.upstream.since {
            return Ok(());
        }
        let item = GitItem {
            origin: remote.repo.clone(),
            reference: text::field(reference),
            landed,
            sha,
            role,
            diff_kept: DiffKept::Nothing,
            object: &object,
            diff: &[],
        };
        (self.on_item)(item.to_raw()?)
    }
}
