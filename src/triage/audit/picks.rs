//! Tries the missing commits in a checkout, and finds what a conflicting one needs first.

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;

use super::holding::Holding;
use super::listing::Listed;
use super::report::{Missing, Need};
use super::walk::Version;
use crate::archive::View;
use crate::git::{Checkout, Commit, Pick, Trial};
use crate::project::ReleaseTag;
use crate::record::CommitId;
use crate::text;
use crate::triage::local;

/// The most commits that are picked to clear the way for one.
const MOST_NEEDS: usize = 16;
/// The most commits that are tried in one audit.
const MOST_PICKS: usize = 500;

pub(super) struct Picks<'a> {
    pub view: &'a View<'a>,
    pub checkout: &'a Checkout,
    pub holding: &'a Holding,
    pub listed: &'a [Listed],
    pub tip: Option<&'a str>,
}

/// The picks that have been made so far.
#[derive(Clone)]
struct State {
    tree: String,
    picked: Vec<Commit>,
}

/// One trial, on top of the commit `base`.
struct Picker<'a> {
    picks: &'a Picks<'a>,
    trial: Trial,
    base: String,
}

impl Picks<'_> {
    /// Marks each of `missing` that the checkout has, and returns what they were tried on.
    pub fn try_all(&self, held: &[Version], missing: &mut [(Version, Missing)]) -> Result<String> {
        let main = local::upstream_main(self.view, self.checkout)?;
        let (onto, has_the_list) = self.onto()?;
        let tips = [main.unwrap_or_else(|| onto.clone())];
        let find = |versions: Vec<&Version>| {
            let records = Vec::from_iter(versions.into_iter().filter_map(Version::record));
            local::find(self.checkout, &records, &tips)
        };
        ensure!(missing.len() <= MOST_PICKS, "there are over {MOST_PICKS}");
        let commits = find(missing.iter().map(|(version, _)| version).collect())?;
        for ((_, entry), commit) in missing.iter_mut().zip(&commits) {
            entry.sha = commit.as_ref().map(|commit| commit.sha.clone()).or(entry.sha.take());
        }
        ensure!(
            commits.iter().any(Option::is_some),
            "the checkout has none of them; run `git fetch`"
        );

        let base =
            self.checkout.commit(&onto)?.with_context(|| format!("the checkout has no {onto}"))?;
        let picker = Picker { picks: self, trial: Trial::new(self.checkout)?, base: base.sha };
        let mut needed = State { tree: picker.trial.tree_of(&picker.base)?, picked: Vec::new() };
        if !has_the_list {
            ensure!(
                held.len() <= MOST_PICKS,
                "the list is no range, and has over {MOST_PICKS} commits"
            );
            let mut held = Vec::from_iter(held);
            held.sort_by_key(|version| version.date);
            let held = Vec::from_iter(find(held)?.into_iter().flatten());
            let shas = Vec::from_iter(held.iter().map(|commit| commit.sha.clone()));
            let unpicked = self.checkout.not_in(&picker.base, &shas)?;
            for commit in held.iter().filter(|commit| unpicked.contains(&commit.sha)) {
                picker.pick(&mut needed, commit)?;
            }
        }

        // Whoever picks only what is needed has none of the optional commits before it.
        let mut all = needed.clone();
        for ((_, entry), commit) in missing.iter_mut().zip(&commits) {
            let Some(commit) = commit.as_ref().filter(|it| it.parents.len() == 1) else { continue };
            if entry.optional {
                picker.mark(&mut all, commit, entry)?;
            } else if all.tree == needed.tree {
                picker.mark(&mut needed, commit, entry)?;
                all = needed.clone();
            } else {
                picker.mark(&mut needed, commit, entry)?;
                picker.pick(&mut all, commit)?;
            }
        }
        Ok(onto)
    }

    /// The name of what the picks go on top of, and whether that has the listed commits already.
    fn onto(&self) -> Result<(String, bool)> {
        if let Some(tip) = self.tip {
            return Ok((tip.to_owned(), true));
        }
        // A range that was piped in starts with its tip, and the tip's parent is in it too.
        let is_listed = |sha: &String| self.listed.iter().any(|it| sha.starts_with(&it.name));
        if let Some(first) = self.listed.first().filter(|_| self.listed.len() > 1)
            && let Some(commit) = self.checkout.commit(&first.name)?
            && commit.parents.iter().any(is_listed)
            && self.holding.release.is_none()
        {
            return Ok((text::head(&commit.sha, 12).to_owned(), true));
        }
        let Some(release) = &self.holding.release else { return Ok(("HEAD".to_owned(), false)) };
        if let Some(tag) =
            ReleaseTag::of_version(&release.name.to_lowercase()).filter(|_| !release.lacks_tag)
        {
            return Ok((tag.reference(), false));
        }
        let repos = self.view.index.coverage()?.repos();
        let branch = self.checkout.upstream_branch(&release.branches, &repos)?;
        let branch = branch
            .with_context(|| format!("the checkout lacks upstream's {}", release.branches[0]))?;
        let branch = branch.trim_start_matches("refs/remotes/").to_owned();
        match release.until {
            Some(until) => Ok((self.checkout.tip_at(&branch, until)?, false)),
            None => Ok((branch, false)),
        }
    }

    /// Whether the holder has an upstream commit, under this sha or as a pick.
    fn is_held(&self, commit: &Commit) -> Result<bool> {
        let id = local::id_of(commit);
        for change in self.view.resolve(&id.to_string())? {
            if let Some(record) = change.commits().find(|record| record.goes_by(&id)) {
                return self.holding.has(self.view, &change, record);
            }
        }
        Ok(false)
    }
}

impl Picker<'_> {
    /// A pick that conflicts is skipped, as with `git cherry-pick --abort`.
    fn pick(&self, state: &mut State, commit: &Commit) -> Result<Pick> {
        let pick = self.trial.pick(&state.tree, commit)?;
        if let Pick::Applies(tree) = &pick {
            state.tree.clone_from(tree);
            state.picked.push(commit.clone());
        }
        Ok(pick)
    }

    fn mark(&self, state: &mut State, commit: &Commit, entry: &mut Missing) -> Result<()> {
        let pick = self.pick(state, commit)?;
        entry.applies = Some(!matches!(pick, Pick::Conflicts(_)));
        entry.empty = matches!(pick, Pick::Empty).then_some(true);
        let mut needs = Vec::new();
        if let Pick::Conflicts(files) = pick {
            let cleared = self.needs(state, commit)?;
            entry.needs_suffice = Some(cleared.is_some());
            needs = cleared.map_or_else(|| self.in_the_way(state, commit, &files), Ok)?;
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

    /// Commits that apply in turn, and after which `commit` does, none of which can be left out.
    fn needs(&self, state: &State, commit: &Commit) -> Result<Option<Vec<Commit>>> {
        let mut needs = Vec::<Commit>::new();
        // Whichever of them conflicts next shows what else is in the way.
        while let Some((stuck, files, reached)) = self.first_conflict(state, &needs, commit)? {
            let known = HashSet::from_iter(needs.iter().map(|it| it.sha.clone()));
            let mut more = self.in_the_way(&reached, &stuck, &files)?;
            more.retain(|it| !known.contains(&it.sha));
            if more.is_empty() || needs.len() + more.len() > MOST_NEEDS {
                return Ok(None);
            }
            let at = needs.iter().position(|it| it.sha == stuck.sha).unwrap_or(needs.len());
            needs.splice(at..at, more);
            needs.sort_by_key(|it| it.committed);
        }
        for at in (0..needs.len()).rev() {
            let without = [&needs[..at], &needs[at + 1..]].concat();
            if !without.is_empty() && self.first_conflict(state, &without, commit)?.is_none() {
                needs = without;
            }
        }
        Ok(Some(needs))
    }

    /// Picks `needs` and then `commit`, up to one that conflicts.
    fn first_conflict(
        &self,
        state: &State,
        needs: &[Commit],
        commit: &Commit,
    ) -> Result<Option<(Commit, Vec<String>, State)>> {
        let mut state = state.clone();
        for next in needs.iter().chain([commit]) {
            if let Pick::Conflicts(files) = self.pick(&mut state, next)? {
                return Ok(Some((next.clone(), files, state)));
            }
        }
        Ok(None)
    }

    /// The upstream commits that made the lines at which `commit` conflicts, oldest first.
    fn in_the_way(&self, state: &State, commit: &Commit, files: &[String]) -> Result<Vec<Commit>> {
        let mut shas = Vec::new();
        for file in files.iter().take(MOST_NEEDS) {
            shas.extend(self.trial.in_the_way(&state.tree, commit, file, &self.base)?);
        }
        let mut seen = HashSet::from_iter(state.picked.iter().map(|it| it.sha.clone()));
        shas.retain(|sha| seen.insert(sha.clone()));
        let mut found = Vec::new();
        for commit in self.picks.checkout.commits(&shas)?.into_iter().flatten().rev() {
            if commit.parents.len() == 1 && !self.picks.is_held(&commit)? {
                found.push(commit);
            }
        }
        found.sort_by_key(|commit| commit.committed);
        Ok(found)
    }
}
