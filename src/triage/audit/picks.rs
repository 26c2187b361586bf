//! Tries to cherry-pick the missing commits in the user's checkout, without touching its work tree.
//! For a commit that conflicts, it looks for the upstream commits that have to be picked first.

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;

use super::audited_set::AuditedSet;
use super::listing::ListedCommit;
use super::report::{Missing, Need};
use super::walk::Version;
use crate::archive::View;
use crate::git::{Checkout, Commit, Pick, Trial};
use crate::project::ReleaseTag;
use crate::record::CommitId;
use crate::text;
use crate::triage::local;

/// The most prerequisites that are picked to resolve one conflict.
const MAX_PREREQUISITES: usize = 16;
/// The most commits that are tried in one audit.
const MAX_PICKS: usize = 500;

pub(super) struct PickRequest<'a> {
    pub view: &'a View<'a>,
    pub checkout: &'a Checkout,
    pub audited: &'a AuditedSet,
    pub listed: &'a [ListedCommit],
    pub tip: Option<&'a str>,
}

/// The tree after some picks, and the commits that were picked.
#[derive(Clone)]
struct Picked {
    tree: String,
    picked: Vec<Commit>,
}

/// Picks commits on top of the commit `base`.
struct Picker<'a> {
    request: &'a PickRequest<'a>,
    trial: Trial,
    base: String,
}

impl PickRequest<'_> {
    /// Records whether each of `missing` applies, and returns the name of the commit that they were
    /// tried on. `listed` are picked first if that commit lacks them.
    pub fn try_all(
        &self,
        listed: &[Version],
        missing: &mut [(Version, Missing)],
    ) -> Result<String> {
        let main = local::upstream_main(self.view, self.checkout)?;
        let (onto, has_the_list) = self.onto()?;
        let tips = [main.unwrap_or_else(|| onto.clone())];
        let find = |versions: Vec<&Version>| {
            let records = Vec::from_iter(versions.into_iter().filter_map(Version::record));
            local::find(self.checkout, &records, &tips)
        };
        ensure!(missing.len() <= MAX_PICKS, "there are over {MAX_PICKS}");
        let commits = find(missing.iter().map(|(version, _)| version).collect())?;
        for ((_, entry), commit) in missing.iter_mut().zip(&commits) {
            entry.sha = commit.as_ref().map(|commit| commit.sha.clone()).or(entry.sha.take());
        }
        let has_any = commits.iter().any(Option::is_some);
        ensure!(has_any, "the checkout has none of them; run `git fetch`");

        let base =
            self.checkout.commit(&onto)?.with_context(|| format!("the checkout has no {onto}"))?;
        let picker = Picker { request: self, trial: Trial::new(self.checkout)?, base: base.sha };
        let mut required = Picked { tree: picker.trial.tree_of(&picker.base)?, picked: Vec::new() };
        if !has_the_list {
            let is_short = listed.len() <= MAX_PICKS;
            ensure!(is_short, "the list is no range, and has over {MAX_PICKS} commits");
            let mut listed = Vec::from_iter(listed);
            listed.sort_by_key(|version| version.date);
            let listed = Vec::from_iter(find(listed)?.into_iter().flatten());
            let shas = Vec::from_iter(listed.iter().map(|commit| commit.sha.clone()));
            let unpicked = self.checkout.not_in(&picker.base, &shas)?;
            for commit in listed.iter().filter(|commit| unpicked.contains(&commit.sha)) {
                picker.pick(&mut required, commit)?;
            }
        }

        // A user may skip the optional commits, so a required commit is tried without them. An
        // optional commit is tried on top of everything before it.
        let mut all = required.clone();
        for ((_, entry), commit) in missing.iter_mut().zip(&commits) {
            let Some(commit) = commit.as_ref().filter(|it| it.parents.len() == 1) else { continue };
            if entry.optional {
                picker.pick_and_record(&mut all, commit, entry)?;
            } else if all.tree == required.tree {
                picker.pick_and_record(&mut required, commit, entry)?;
                all = required.clone();
            } else {
                picker.pick_and_record(&mut required, commit, entry)?;
                picker.pick(&mut all, commit)?;
            }
        }
        Ok(onto)
    }

    /// The name of the commit to pick onto, and whether it already has the listed commits.
    fn onto(&self) -> Result<(String, bool)> {
        if let Some(tip) = self.tip {
            return Ok((tip.to_owned(), true));
        }
        // A range that was piped in starts with its tip, and the tip's parent is in it too.
        let is_listed = |sha: &String| self.listed.iter().any(|it| sha.starts_with(&it.name));
        if let Some(first) = self.listed.first().filter(|_| self.listed.len() > 1)
            && let Some(commit) = self.checkout.commit(&first.name)?
            && commit.parents.iter().any(is_listed)
            && self.audited.release.is_none()
        {
            return Ok((text::head(&commit.sha, 12).to_owned(), true));
        }
        let Some(release) = &self.audited.release else { return Ok(("HEAD".to_owned(), false)) };
        let tag = ReleaseTag::of_version(&release.name.to_lowercase());
        if let Some(tag) = tag.filter(|_| !release.lacks_tag) {
            return Ok((tag.reference(), false));
        }
        let repos = self.view.index.coverage()?.repos();
        let branch = self.checkout.upstream_branch(&release.branches, &repos)?;
        let branch = branch
            .with_context(|| format!("the checkout lacks upstream's {}", release.branches[0]))?;
        let branch = branch.trim_start_matches("refs/remotes/").to_owned();
        let Some(until) = release.until else { return Ok((branch, false)) };
        Ok((self.checkout.tip_at(&branch, until)?, false))
    }

    /// Whether the audited set has an upstream commit, under this sha or as a pick.
    fn is_in_set(&self, commit: &Commit) -> Result<bool> {
        let id = local::id_of(commit);
        for change in self.view.resolve(&id.to_string())? {
            if let Some(record) = change.commits().find(|record| record.goes_by(&id)) {
                return self.audited.has(self.view, &change, record);
            }
        }
        Ok(false)
    }
}

impl Picker<'_> {
    /// A pick that conflicts is skipped, as with `git cherry-pick --abort`.
    fn pick(&self, state: &mut Picked, commit: &Commit) -> Result<Pick> {
        let pick = self.trial.pick(&state.tree, commit)?;
        if let Pick::Applies(tree) = &pick {
            state.tree.clone_from(tree);
            state.picked.push(commit.clone());
        }
        Ok(pick)
    }

    fn pick_and_record(
        &self,
        state: &mut Picked,
        commit: &Commit,
        entry: &mut Missing,
    ) -> Result<()> {
        let pick = self.pick(state, commit)?;
        entry.applies = Some(!matches!(pick, Pick::Conflicts(_)));
        entry.empty = matches!(pick, Pick::Empty).then_some(true);
        let mut needs = Vec::new();
        if let Pick::Conflicts(files) = pick {
            let prerequisites = self.prerequisites(state, commit)?;
            entry.needs_suffice = Some(prerequisites.is_some());
            needs =
                prerequisites.map_or_else(|| self.conflict_causes(state, commit, &files), Ok)?;
            entry.conflicts = Some(files);
        }
        let need = |commit: &Commit| Need {
            sha: commit.sha.clone(),
            revision: commit.svn().map(|it| CommitId::Svn(it.revision).to_string()),
            title: text::masked(&text::field(commit.title())).into_owned(),
        };
        entry.needs = Some(needs.iter().map(need).collect());
        Ok(())
    }

    /// A list of commits that apply one after another and make `commit` apply, from which none can
    /// be left out. None if no such list was found.
    fn prerequisites(&self, state: &Picked, commit: &Commit) -> Result<Option<Vec<Commit>>> {
        let mut needs = Vec::<Commit>::new();
        // Each round adds the commits behind the next conflict, which may be in a prerequisite.
        while let Some(conflict) = self.first_conflict(state, &needs, commit)? {
            let (conflicting, files, reached) = conflict;
            let known = HashSet::from_iter(needs.iter().map(|it| it.sha.clone()));
            let mut more = self.conflict_causes(&reached, &conflicting, &files)?;
            more.retain(|it| !known.contains(&it.sha));
            if more.is_empty() || needs.len() + more.len() > MAX_PREREQUISITES {
                return Ok(None);
            }
            let at = needs.iter().position(|it| it.sha == conflicting.sha).unwrap_or(needs.len());
            needs.splice(at..at, more);
            needs.sort_by_key(|it| it.committed);
        }
        // A prerequisite is dropped if the rest apply without it.
        for at in (0..needs.len()).rev() {
            let without = [&needs[..at], &needs[at + 1..]].concat();
            if !without.is_empty() && self.first_conflict(state, &without, commit)?.is_none() {
                needs = without;
            }
        }
        Ok(Some(needs))
    }

    /// Picks `needs` and then `commit`. Returns the first commit that conflicts, its conflicting
    /// files, and the state before it.
    fn first_conflict(
        &self,
        state: &Picked,
        needs: &[Commit],
        commit: &Commit,
    ) -> Result<Option<(Commit, Vec<String>, Picked)>> {
        let mut state = state.clone();
        for next in needs.iter().chain([commit]) {
            if let Pick::Conflicts(files) = self.pick(&mut state, next)? {
                return Ok(Some((next.clone(), files, state)));
            }
        }
        Ok(None)
    }

    /// The upstream commits that changed the lines at which `commit` conflicts and that the audited
    /// set lacks, oldest first.
    fn conflict_causes(
        &self,
        state: &Picked,
        commit: &Commit,
        files: &[String],
    ) -> Result<Vec<Commit>> {
        let mut shas = Vec::new();
        for file in files.iter().take(MAX_PREREQUISITES) {
            shas.extend(self.trial.in_the_way(&state.tree, commit, file, &self.base)?);
        }
        let mut seen = HashSet::from_iter(state.picked.iter().map(|it| it.sha.clone()));
        shas.retain(|sha| seen.insert(sha.clone()));
        let mut found = Vec::new();
        for commit in self.request.checkout.commits(&shas)?.into_iter().flatten().rev() {
            if commit.parents.len() == 1 && !self.request.is_in_set(&commit)? {
                found.push(commit);
            }
        }
        found.sort_by_key(|commit| commit.committed);
        Ok(found)
    }
}
