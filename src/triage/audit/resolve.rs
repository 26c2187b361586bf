//! What the archive has of a listed commit, and of one that it lacks.

use std::sync::Arc;

use anyhow::Result;

use super::holding::{self, Holding};
use super::listing::{self, Listed};
use super::report::{Reason, Unknown};
use super::walk::{Sequel, Version};
use crate::archive::View;
use crate::change::{Change, Key};
use crate::project;
use crate::record::{CommitId, Reference, Relation, Sha};

const LACKS_ORIGINAL: &str = "it backports a commit that is not in the archive";

/// Some commits that are held, with what they are copies of.
#[derive(Default)]
pub(super) struct Held {
    pub versions: Vec<Version>,
    /// Those that the archive lacks.
    pub absent: Vec<CommitId>,
    pub unknown: Vec<Unknown>,
}

impl Held {
    pub fn of(view: &View<'_>, listed: &Listed) -> Result<Self> {
        let mut held = Self::default();
        let doubt = match listing::is_ref(&listed.name) {
            true => held.resolve(view, listed)?,
            false => Some("it is no commit, revision or pull request"),
        };
        held.unknown.extend(doubt.map(|why| Unknown { name: listed.name.clone(), why }));
        Ok(held)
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
        let is_named = |id: &CommitId| named.as_ref().is_some_and(|it| it.agrees_with(id));
        let landing = landings.iter().find(|(id, ..)| is_named(id)).or(landings.first());
        let landing = landing.map(|&(.., record)| record);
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
            match Version::linked(view, link)? {
                Some(original) => self.versions.push(original),
                None => {
                    self.absent.extend(link.commit.clone());
                    doubt = Some(LACKS_ORIGINAL);
                }
            }
        }
        Ok(doubt)
    }
}

fn commit_id(name: &str) -> Option<CommitId> {
    match Reference::parse(name) {
        Some(Reference::Commit(commit)) => Some(commit),
        _ => Sha::parse(name).map(CommitId::Git),
    }
}

/// A commit that the archive lacks may still be named by one that it has.
pub(super) fn sequels_of_absent(
    view: &View<'_>,
    holding: &Holding,
    absent: &[CommitId],
) -> Result<Vec<Sequel>> {
    let key = |id: &CommitId| Key::of(&Reference::Commit(id.clone()), project::REPO);
    let by_key = foldhash::HashMap::from_iter(absent.iter().map(|id| (key(id), id)));
    let keys = Vec::from_iter(by_key.keys().flat_map(|&key| [key, key.cited()]));
    let numbers = view.index.mentioning(&keys)?.into_iter().map(|at| view.index.change_number(at));
    let mut sequels = Vec::new();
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
            sequels.extend(named.filter(|_| amends).map(|id| Sequel {
                version: Version::of(&change, Some(record)),
                relation: Some(link.relation.inverse()),
                reason: Reason::new(link.relation, id.short(), None, link),
            }));
        }
    }
    Ok(sequels)
}
