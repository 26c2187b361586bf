//! Looks up the listed commits in the archive, with the commits that they were picked from.

use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::audited_set::{self, AuditedSet};
use super::fork_reverts::ForkReverts;
use super::listing::{self, ListedCommit};
use super::report::{Reason, Unknown};
use super::walk::{LaterChange, Version};
use crate::archive::View;
use crate::change::{Change, Key};
use crate::record::{CommitId, Fingerprint, Patch, Record, Reference, Relation, Sha};
use crate::{project, sorted};

const LACKS_ORIGINAL: &str = "it backports a commit that is not in the archive";

#[derive(Clone, Default)]
pub(super) struct Resolved {
    /// The commits that the archive has, and the originals of those that are picks.
    pub versions: Vec<Version>,
    /// The commits that the archive lacks.
    pub absent: Vec<CommitId>,
    pub unknown: Vec<Unknown>,
    /// The commits that the fork has reverted itself, and has not picked again.
    pub reverted: HashSet<CommitId>,
}

impl Resolved {
    pub fn of_list<'l>(view: &View<'_>, listed: &'l [ListedCommit]) -> Result<Self> {
        // A change may be large, so a ref that is listed again and again is looked up once.
        let distinct = Vec::from_iter(HashSet::from_iter(listed));
        let look_up = |&it: &&'l ListedCommit| Ok((it, Self::of(view, it)?));
        let found = distinct.par_iter().map(look_up).collect::<Result<HashMap<_, _>>>()?;
        let each = Vec::from_iter(listed.iter().map(|it| found[it].clone()));
        let reverts = ForkReverts::new(listed, |index| each[index].versions.is_empty());
        let (mut resolved, mut undone) = (Self::default(), Self::default());
        for (index, mut one) in each.into_iter().enumerate() {
            // The archive lacks the fork's own revert, which need not be reported as unknown.
            if reverts.reverts_listed_commits(index) {
                one = Self::default();
            }
            if reverts.is_undone(index) { &mut undone } else { &mut resolved }.add(one);
        }
        for name in reverts.unlisted_targets() {
            undone.add(Self::of(view, &ListedCommit::new(name))?);
        }
        let kept = HashSet::from_iter(resolved.versions.iter().map(|version| &version.commit));
        let gone = undone.versions.into_iter().filter(|version| !kept.contains(&version.commit));
        resolved.reverted = gone.filter_map(|version| version.commit).collect();
        Ok(resolved)
    }

    fn of(view: &View<'_>, listed: &ListedCommit) -> Result<Self> {
        let mut resolved = Self::default();
        let problem = match listing::is_ref(&listed.name) {
            _ if listed.own_since.is_some() => None,
            true => resolved.resolve(view, listed)?,
            false => Some("it is no commit, revision or pull request"),
        };
        resolved.unknown.extend(problem.map(|why| Unknown { name: listed.name.clone(), why }));
        Ok(resolved)
    }

    pub fn dedup(&mut self) {
        let mut seen = HashSet::default();
        self.versions.retain(|it| seen.insert((it.change.id.clone(), it.commit.clone())));
    }

    pub fn add(&mut self, more: Self) {
        self.versions.extend(more.versions);
        self.absent.extend(more.absent);
        self.unknown.extend(more.unknown);
    }

    /// Adds a listed commit and its origins. Returns the reason if the commit cannot be checked.
    fn resolve(&mut self, view: &View<'_>, listed: &ListedCommit) -> Result<Option<&'static str>> {
        let own = self.look_up(view, &listed.name)?;
        let origins = listed.origins.iter().map(|origin| self.look_up(view, origin));
        let origins = origins.collect::<Result<Vec<_>>>()?;
        // A pick that the archive lacks can still be checked through its origins.
        let is_a_copy = own.is_some_and(|why| why != LACKS_ORIGINAL) && !origins.is_empty();
        Ok(if is_a_copy { origins.into_iter().flatten().next() } else { own })
    }

    /// Adds the commit that `name` refers to. Returns the reason if it cannot be checked.
    fn look_up(&mut self, view: &View<'_>, name: &str) -> Result<Option<&'static str>> {
        let (mut changes, named) = (view.resolve(name)?, commit_id(name));
        changes.retain(|change| change.status.is_some() || change.commits().next().is_some());
        // One commit may have been read under two names of its repository.
        if changes.iter().any(|change| change.repo() == Some(project::REPO)) {
            changes.retain(|change| change.repo() == Some(project::REPO));
        }
        let change = match <[Change; 1]>::try_from(changes) {
            Ok([change]) => Arc::new(change),
            Err(several) if !several.is_empty() => return Ok(Some("several changes go by it")),
            Err(_) => {
                self.absent.extend(named);
                return Ok(Some("it is not in the archive"));
            }
        };
        let mut problem = self.add_originals(view, &change)?;
        let is_a_backport = change.links_of(Relation::Backports).next().is_some();
        if change.status.is_none() {
            self.absent.extend(named);
            let why = "the archive has it on neither main nor a release branch";
            return Ok(problem.or((!is_a_backport).then_some(why)));
        }
        let landings = change.landings();
        let is_named = |record: &Record| named.as_ref().is_some_and(|it| record.goes_by(it));
        let landing = landings.iter().find(|(.., it)| is_named(it)).or(landings.first());
        let landing = landing.map(|&(.., record)| record);
        if let Some((pushed, landed)) = named.as_ref().zip(landing.filter(|it| !is_named(it)))
            && !has_same_diff_as_landed(view, &change, pushed, landed)?
        {
            problem.get_or_insert("it is a commit of a pull request, and something else landed");
        }
        let original = landing.and_then(|copy| audited_set::original_of(&change, copy));
        self.versions.extend(original.map(|original| Version::of(&change, Some(original))));
        self.versions.push(Version::of(&change, landing));
        let is_a_proposal = landing.is_none() && !is_a_backport;
        Ok(problem.or(is_a_proposal.then_some("it is not known to have landed")))
    }

    /// Adds the commits that `change` backports, because reverts and fixes name those and not the
    /// backport. Returns the reason if the archive lacks one.
    pub fn add_originals(&mut self, view: &View, change: &Change) -> Result<Option<&'static str>> {
        let mut problem = None;
        for link in change.links_of(Relation::Backports) {
            if let Some(original) = view.linked(link)? {
                self.versions.push(Version::linked(original.into(), link));
            } else {
                self.absent.extend(link.commit.clone());
                problem = Some(LACKS_ORIGINAL);
            }
        }
        Ok(problem)
    }
}

/// Whether a commit that was pushed to a pull request changes the same lines as what landed.
fn has_same_diff_as_landed(
    view: &View<'_>,
    change: &Change,
    pushed: &CommitId,
    landed: &Record,
) -> Result<bool> {
    for push in change.pushes().iter().rev().filter(|_| landed.has_diff) {
        let is_pushed = |sha| pushed.agrees_with(&CommitId::Git(sha));
        let is_it = |patch: &Patch| patch.sha.clone().is_some_and(is_pushed);
        if let Some(patch) = view.body(push.record)?.patches.into_iter().find(is_it) {
            return Ok(Fingerprint::of(patch.files.iter()).lines() == landed.fingerprint.lines());
        }
    }
    Ok(false)
}

pub(super) fn commit_id(name: &str) -> Option<CommitId> {
    match Reference::parse(name) {
        Some(Reference::Commit(commit)) => Some(commit),
        _ => Sha::parse(name).map(CommitId::Git),
    }
}

/// The missing reverts and fixes on main that name one of the `absent` commits.
pub(super) fn later_changes_of_absent(
    view: &View<'_>,
    audited: &AuditedSet,
    absent: &[CommitId],
) -> Result<Vec<LaterChange>> {
    let key = |id: &CommitId| Key::of(&Reference::Commit(id.clone()), project::REPO);
    let by_key = HashMap::from_iter(absent.iter().map(|id| (key(id), id)));
    let keys = Vec::from_iter(by_key.keys().flat_map(|&key| [key, key.cited()]));
    let numbers = view.index.mentioning(&keys)?.into_iter().map(|at| view.index.change_number(at));
    let mut later_changes = Vec::new();
    for change in view.changes(sorted::in_order(numbers.collect()))?.into_iter().map(Arc::new) {
        let landings = change.landings();
        let on_main = landings.iter().find(|(_, on, _)| on.iter().any(|it| project::is_main(it)));
        let Some(&(.., record)) = on_main else { continue };
        if audited.has(view, &change, record)? {
            continue;
        }
        for link in change.links.iter().filter(|link| link.change.is_none()) {
            let named = link.commit.as_ref();
            let named = named.and_then(|id| by_key.get(&key(id)).filter(|it| it.agrees_with(id)));
            let amends = matches!(link.relation, Relation::Reverts | Relation::FollowsUp);
            later_changes.extend(named.filter(|_| amends).map(|id| LaterChange {
                version: Version::of(&change, Some(record)),
                relation: Some(link.relation.inverse()),
                reason: Reason::new(link.relation, id.short(), None, link),
            }));
        }
    }
    Ok(later_changes)
}
