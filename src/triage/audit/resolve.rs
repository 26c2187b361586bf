//! What the archive has of a listed commit, and of one that it lacks.

use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::holding::{self, Holding};
use super::listing::{self, Listed};
use super::report::{Reason, Unknown};
use super::reverts::Reverts;
use super::walk::{LaterChange, Version};
use crate::archive::View;
use crate::change::{Change, Key};
use crate::project;
use crate::record::{CommitId, Fingerprint, Patch, Record, Reference, Relation, Sha};

const LACKS_ORIGINAL: &str = "it backports a commit that is not in the archive";

/// Some commits that are held, with what they are copies of.
#[derive(Clone, Default)]
pub(super) struct Held {
    pub versions: Vec<Version>,
    /// Those that the archive lacks.
    pub absent: Vec<CommitId>,
    pub unknown: Vec<Unknown>,
    /// What the holder has itself reverted, and not picked again.
    pub reverted: HashSet<CommitId>,
}

impl Held {
    pub fn of_all<'l>(view: &View<'_>, listed: &'l [Listed]) -> Result<Self> {
        // A change may be large, so a ref that is listed again and again is looked up once.
        let distinct = Vec::from_iter(HashSet::from_iter(listed));
        let look_up = |&it: &&'l Listed| Ok((it, Self::of(view, it)?));
        let found = distinct.par_iter().map(look_up).collect::<Result<HashMap<_, _>>>()?;
        let each = Vec::from_iter(listed.iter().map(|it| found[it].clone()));
        let reverts = Reverts::new(listed, |at| each[at].versions.is_empty());
        let (mut held, mut out) = (Self::default(), Self::default());
        for (at, mut one) in each.into_iter().enumerate() {
            // The fork's revert of a listed commit is understood, though the archive lacks it.
            if reverts.explains(at) {
                one = Self::default();
            }
            if reverts.is_undone(at) { &mut out } else { &mut held }.add(one);
        }
        for name in reverts.unlisted() {
            out.add(Self::of(view, &Listed::new(name))?);
        }
        let kept = HashSet::from_iter(held.versions.iter().map(|version| &version.commit));
        let gone = out.versions.into_iter().filter(|version| !kept.contains(&version.commit));
        held.reverted = gone.filter_map(|version| version.commit).collect();
        Ok(held)
    }

    fn of(view: &View<'_>, listed: &Listed) -> Result<Self> {
        let mut held = Self::default();
        let doubt = match listing::is_ref(&listed.name) {
            _ if listed.own_since.is_some() => None,
            true => held.resolve(view, listed)?,
            false => Some("it is no commit, revision or pull request"),
        };
        held.unknown.extend(doubt.map(|why| Unknown { name: listed.name.clone(), why }));
        Ok(held)
    }

    /// A commit's sequels are the same however often it is listed.
    pub fn drop_repeats(&mut self) {
        let mut seen = HashSet::default();
        self.versions.retain(|it| seen.insert((it.change.id.clone(), it.commit.clone())));
    }

    pub fn add(&mut self, more: Self) {
        self.versions.extend(more.versions);
        self.absent.extend(more.absent);
        self.unknown.extend(more.unknown);
    }

    /// Gives the reason why it cannot be vouched for, if there is one.
    fn resolve(&mut self, view: &View<'_>, listed: &Listed) -> Result<Option<&'static str>> {
        let own = self.look_up(view, &listed.name)?;
        let origins = listed.origins.iter().map(|origin| self.look_up(view, origin));
        let origins = origins.collect::<Result<Vec<_>>>()?;
        // A fork's own commit stands for all that it was picked from.
        let is_a_copy = own.is_some_and(|why| why != LACKS_ORIGINAL) && !origins.is_empty();
        Ok(if is_a_copy { origins.into_iter().flatten().next() } else { own })
    }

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
        let doubt = self.add_originals(view, &change)?;
        let is_a_backport = change.links_of(Relation::Backports).next().is_some();
        if change.status.is_none() {
            self.absent.extend(named);
            let why = "the archive has it on neither main nor a release branch";
            return Ok(doubt.or((!is_a_backport).then_some(why)));
        }
        let landings = change.landings();
        let is_named = |record: &Record| named.as_ref().is_some_and(|it| record.goes_by(it));
        let landing = landings.iter().find(|(.., it)| is_named(it)).or(landings.first());
        let landing = landing.map(|&(.., record)| record);
        let doubt = match named.as_ref().zip(landing.filter(|record| !is_named(record))) {
            Some((pushed, landed)) if !is_what_landed(view, &change, pushed, landed)? => {
                doubt.or(Some("it is a commit of a pull request, and something else landed"))
            }
            _ => doubt,
        };
        let original = landing.and_then(|copy| holding::original_of(&change, copy));
        self.versions.extend(original.map(|original| Version::of(&change, Some(original))));
        self.versions.push(Version::of(&change, landing));
        let is_a_proposal = landing.is_none() && !is_a_backport;
        Ok(doubt.or(is_a_proposal.then_some("it is not known to have landed")))
    }

    /// The fate of a backport is that of its original.
    pub fn add_originals(
        &mut self,
        view: &View<'_>,
        change: &Change,
    ) -> Result<Option<&'static str>> {
        let mut doubt = None;
        for link in change.links_of(Relation::Backports) {
            match view.linked(link)? {
                Some(original) => self.versions.push(Version::linked(original.into(), link)),
                None => {
                    self.absent.extend(link.commit.clone());
                    doubt = Some(LACKS_ORIGINAL);
                }
            }
        }
        Ok(doubt)
    }
}

/// Whether a commit that was pushed to a pull request changes the same lines as what landed.
fn is_what_landed(
    view: &View<'_>,
    change: &Change,
    pushed: &CommitId,
    landed: &Record,
) -> Result<bool> {
    for push in change.pushes().iter().rev().filter(|_| landed.has_diff) {
        let is_it = |patch: &Patch| {
            patch.sha.clone().is_some_and(|it| pushed.agrees_with(&CommitId::Git(it)))
        };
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

/// A commit that the archive lacks may still be named by one that it has.
pub(super) fn later_changes_of_absent(
    view: &View<'_>,
    holding: &Holding,
    absent: &[CommitId],
) -> Result<Vec<LaterChange>> {
    let key = |id: &CommitId| Key::of(&Reference::Commit(id.clone()), project::REPO);
    let by_key = HashMap::from_iter(absent.iter().map(|id| (key(id), id)));
    let keys = Vec::from_iter(by_key.keys().flat_map(|&key| [key, key.cited()]));
    let numbers = view.index.mentioning(&keys)?.into_iter().map(|at| view.index.change_number(at));
    let mut later_changes = Vec::new();
    for change in
        view.changes(crate::sorted::in_order(numbers.collect()))?.into_iter().map(Arc::new)
    {
        let landings = change.landings();
        let on_main = landings.iter().find(|(_, on, _)| on.iter().any(|it| project::is_main(it)));
        let Some(&(.., record)) = on_main else { continue };
        if holding.has(view, &change, record)? {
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
