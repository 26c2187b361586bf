//! Follows links from the audited commits to the reverts, relands and fixes that the set lacks.
//!
//! The walk is breadth-first. A missing commit is walked in turn, because whoever picks it also
//! needs its fixes. A commit is optional if it only brings back a change that the set has reverted:
//! a fork with A and its revert B is consistent without the reland C.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::audited_set::AuditedSet;
use super::report::{Missing, Reason, Weight};
use super::weight;
use crate::archive::View;
use crate::change::{Change, ChangeId, Flag, Link, Status};
use crate::once::lock;
use crate::project;
use crate::record::{CommitId, Record, Relation};
use crate::triage::ChangeLine;

/// The most reasons kept for one commit. In a long chain, a revert undoes every reland before it.
const MAX_REASONS: usize = 8;
/// How far out of order the dates of two commit mails may be.
const MAIL_DELAY: SignedDuration = SignedDuration::from_hours(1);

/// A version of a change: the change as one of its commits landed it. The version of a change that
/// has not landed has no commit.
#[derive(Clone)]
pub(super) struct Version {
    pub change: Arc<Change>,
    pub commit: Option<CommitId>,
    pub date: Option<Timestamp>,
    /// The walk reached this commit only through a change that the set has reverted.
    is_optional: bool,
    /// The walk reached this commit only through a minor commit that the set lacks.
    is_minor: bool,
}

/// A later commit that reverts, relands, repairs or continues an earlier one.
#[derive(Clone)]
pub(super) struct LaterChange {
    pub version: Version,
    /// The link from the earlier commit to this one. None for a later commit of the same review.
    pub relation: Option<Relation>,
    pub reason: Reason,
}

#[derive(Default)]
pub(super) struct Findings {
    /// The missing commits, in the order to pick them.
    pub missing: Vec<(Version, Missing)>,
    pub proposed: Vec<(Version, Missing)>,
}

impl Version {
    pub fn of(change: &Arc<Change>, commit: Option<&Record>) -> Self {
        let (commit, date) = commit.map(|it| (it.commit.clone(), it.date)).unwrap_or_default();
        Self { change: Arc::clone(change), commit, date, is_optional: false, is_minor: false }
    }

    /// `change` is the other end of `link`.
    pub fn linked(change: Arc<Change>, link: &Link) -> Self {
        let (commit, date) = (link.commit.clone(), link.date);
        Self { change, commit, date, is_optional: false, is_minor: false }
    }

    pub fn record(&self) -> Option<&Record> {
        let mut landings = self.change.landings().into_iter();
        landings.find(|&(id, ..)| Some(id) == self.commit.as_ref()).map(|(.., record)| record)
    }

    pub fn name(&self) -> String {
        self.commit.as_ref().map_or_else(|| self.change.id.short(), CommitId::short)
    }

    /// The name of the commit that `other` has `relation` to. That is this commit, unless the link
    /// names a later commit of the same change.
    fn name_as_target_of(&self, other: &Change, relation: Relation) -> String {
        let is_later =
            |link: &&Link| link.change.as_ref() == Some(&self.change.id) && link.date > self.date;
        let meant = other.links_of(relation).filter(is_later).find_map(|link| link.commit.as_ref());
        meant.map_or_else(|| self.name(), CommitId::short)
    }

    /// Each branch has its own release notes, so no other branch needs an edit to those on main.
    fn only_edits_notes(&self) -> bool {
        let paths = self.record().map_or(&[][..], |record| &record.paths);
        !paths.is_empty() && paths.iter().all(|it| project::is_release_notes(&it.path))
    }

    /// When the commit landed, or else when the change was proposed.
    fn known_since(&self) -> Option<Timestamp> {
        self.record().or(self.change.records.first())?.date
    }

    pub fn change_line(&self) -> ChangeLine {
        ChangeLine::of_commit(&self.change, self.record())
    }

    /// The key that sorts commits in the order to pick them. The commits of one push share a date.
    fn order(&self) -> impl Ord + use<> {
        let revision = self.commit.clone().filter(|id| id.sha().is_none());
        let position = self.record().map(|record| record.position);
        (self.date, revision, position, self.commit.clone(), self.change.id.clone())
    }
}

pub(super) struct Walk<'a> {
    view: &'a View<'a>,
    audited: &'a AuditedSet,
    /// A cache of changes, because in a chain of reverts and relands each is linked to many others.
    loaded: Mutex<HashMap<ChangeId, Arc<Change>>>,
}

impl<'a> Walk<'a> {
    pub fn new(view: &'a View<'a>, audited: &'a AuditedSet) -> Self {
        Self { view, audited, loaded: Mutex::default() }
    }

    fn linked(&self, link: &Link) -> Result<Option<Arc<Change>>> {
        self.view.check_budget()?;
        let known = link.change.as_ref().and_then(|id| lock(&self.loaded).get(id).cloned());
        if known.is_some() {
            return Ok(known);
        }
        let change = self.view.linked(link)?.map(Arc::new);
        lock(&self.loaded).extend(link.change.clone().zip(change.clone()));
        Ok(change)
    }

    /// `pending` are missing commits that the caller has already found.
    pub fn run(&self, in_set: &[Version], pending: &[LaterChange]) -> Result<Findings> {
        let (findings, restoring) = self.walk(in_set, pending, &HashSet::default())?;
        Ok(if restoring.is_empty() { findings } else { self.walk(in_set, pending, &restoring)?.0 })
    }

    /// One pass, which treats the commits in `restoring` as optional.
    ///
    /// It also returns the commits that a second pass should treat so: those that are optional by
    /// one path, and required by another only because they reland a commit in the set.
    fn walk(
        &self,
        in_set: &[Version],
        pending: &[LaterChange],
        restoring: &HashSet<Option<CommitId>>,
    ) -> Result<(Findings, HashSet<Option<CommitId>>)> {
        let (mut seen, mut optional, mut needed) =
            <(HashSet<_>, HashSet<_>, HashSet<_>)>::default();
        let (mut missing, mut proposed) = (BTreeMap::new(), BTreeMap::new());
        let (mut frontier, mut pending, mut is_in_set) = (in_set.to_vec(), pending.to_vec(), true);
        while !frontier.is_empty() || !pending.is_empty() {
            let next = frontier.par_iter().map(|version| self.lacking(version, is_in_set));
            pending.extend(next.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            pending.retain(|later| self.audited.is_in_time(later.version.known_since()));
            let weights = pending.par_iter().map(|it| {
                weight::of(self.view, &it.version.change, it.version.record(), &it.reason)
            });
            let weights = weights.collect::<Result<Vec<_>>>()?;
            (frontier, is_in_set) = (Vec::new(), false);
            for (later, weight) in pending.drain(..).zip(weights) {
                let LaterChange { mut version, relation, reason } = later;
                let has_landed = version.record().is_some();
                if has_landed && version.is_optional {
                    optional.insert(version.commit.clone());
                } else if relation != Some(Relation::RelandedBy) {
                    needed.insert(version.commit.clone());
                }
                version.is_optional |= restoring.contains(&version.commit);
                version.is_minor |= weight == Weight::Minor;

                let list = if has_landed { &mut missing } else { &mut proposed };
                let new_entry = || (version.clone(), to_missing(&version));
                let (_, entry) = list.entry(version.order()).or_insert_with(new_entry);
                entry.optional &= version.is_optional;
                let weight = if version.is_minor { Weight::Minor } else { weight };
                entry.weight = entry.weight.max(weight);
                let is_new = entry.reasons.iter().all(|known| known.of != reason.of);
                if is_new && entry.reasons.len() < MAX_REASONS {
                    entry.reasons.push(reason);
                }
                let state = (version.commit.clone(), version.is_optional, version.is_minor);
                if has_landed && seen.insert(state) {
                    frontier.push(version);
                }
            }
        }
        let required = missing.values().filter(|(_, entry)| !entry.optional);
        let commits = required.map(|(version, _)| &version.commit);
        let restoring = commits.filter(|&it| optional.contains(it) && !needed.contains(it));
        let restoring = restoring.cloned().collect();
        let missing = missing.into_values().collect();
        Ok((Findings { missing, proposed: proposed.into_values().collect() }, restoring))
    }

    /// The later commits that `version` needs and that the set lacks. `is_in_set` is false if
    /// `version` is itself missing.
    fn lacking(&self, version: &Version, is_in_set: bool) -> Result<Vec<LaterChange>> {
        use Relation::*;
        let mut later_changes = self.amendments(version, &version.change, None)?;
        later_changes.extend(later_commits_of_review(version));
        // A fix for a relanded change often names the original commit, and not the reland.
        for link in version.change.links_of(Relands) {
            let Some(original) = self.linked(link)? else { continue };
            later_changes.extend(self.amendments(version, &original, Some(FollowedUpBy))?);
        }
        later_changes.sort_by_cached_key(|later| later.version.order());

        // The last revert or reland in the set decides whether the change is applied there.
        let (mut last_toggled, mut is_applied, mut lacking) = (version.date, true, Vec::new());
        for later in later_changes {
            let Version { change, date, .. } = &later.version;
            match later.version.record() {
                Some(record) if self.audited.has(self.view, change, record)? => {
                    if matches!(later.relation, None | Some(RevertedBy | RelandedBy)) {
                        (last_toggled, is_applied) = (*date, later.relation != Some(RevertedBy));
                    }
                }
                _ => lacking.push(later),
            }
        }
        let is_revert_in_set = is_in_set && version.change.has(Flag::Revert);
        for LaterChange { version: later, relation, .. } in &mut lacking {
            let restores = is_revert_in_set && *relation != Some(FollowedUpBy)
                || *relation == Some(OverturnedBy);
            later.is_optional = version.is_optional || !is_applied || restores;
            later.is_minor = version.is_minor;
        }
        lacking.retain(|LaterChange { version, relation, .. }| {
            let is_later = version.date.is_none() || version.date >= last_toggled;
            match relation {
                Some(RevertedBy) => is_applied && is_later,
                None | Some(RelandedBy) => {
                    is_applied |= is_later && version.record().is_some();
                    is_later
                }
                // A commit that undoes a revert matters only if the set has that revert. Otherwise
                // it is reached as a reland of the original.
                Some(OverturnedBy) => is_in_set,
                _ => is_applied,
            }
        });
        Ok(lacking)
    }

    /// The commits that revert, reland or repair `change` from the date of `version` on. `only`
    /// narrows them to one relation.
    fn amendments(
        &self,
        version: &Version,
        change: &Change,
        only: Option<Relation>,
    ) -> Result<Vec<LaterChange>> {
        let mut later_changes = Vec::new();
        // If the change landed once, no date has to choose between landings, so an amendment whose
        // mail is dated a little earlier still counts.
        let landed_once = change.id == version.change.id && change.landings().len() == 1;
        let slack = if landed_once { MAIL_DELAY } else { SignedDuration::ZERO };
        let earliest = version.date.and_then(|date| date.checked_sub(slack).ok());
        let is_wanted = |link: &&Link| only.is_none_or(|only| link.relation == only);
        for link in change.amendments().filter(is_wanted) {
            let is_proposed = link.commit.is_none();
            if is_proposed || self.audited.could_pick(link) && link.date >= earliest {
                let other = self.linked(link)?.map(|other| Version::linked(other, link));
                let other = other.filter(|it| !is_proposed || is_undecided(&it.change));
                let Some(other) = other.filter(|it| !it.only_edits_notes()) else { continue };
                let relation = link.relation.inverse();
                let of = version.name_as_target_of(&other.change, relation);
                let reason = Reason::new(relation, of, Some(version.change_line()), link);
                let version = Version { date: other.date.max(version.date), ..other };
                later_changes.push(LaterChange { version, relation: Some(link.relation), reason });
            }
        }
        Ok(later_changes)
    }
}

/// The later commits of the same review on main.
fn later_commits_of_review(version: &Version) -> impl Iterator<Item = LaterChange> {
    let Version { change, commit, date, .. } = version;
    change.landings().into_iter().filter_map(move |(id, branches, record)| {
        let is_further = Some(id) != commit.as_ref() && date.is_some() && record.date >= *date;
        (is_further && branches.into_iter().any(project::is_main)).then(|| LaterChange {
            version: Version::of(change, Some(record)),
            relation: None,
            reason: Reason::same_review(version.name(), change),
        })
    })
}

/// A pull request that was closed may have landed in mail that the archive lacks.
fn is_undecided(change: &Change) -> bool {
    matches!(change.status, Some(Status::Open | Status::Closed))
}

/// An entry that is optional and minor, until a reason for it says otherwise.
fn to_missing(version: &Version) -> Missing {
    let change_line = version.change_line();
    Missing {
        sha: version.record().and_then(Record::sha).map(|sha| sha.as_str().to_owned()),
        revision: version.commit.as_ref().filter(|id| id.sha().is_none()).map(ToString::to_string),
        change: ChangeLine { date: version.date.or(change_line.date), ..change_line },
        optional: true,
        weight: Weight::Minor,
        reasons: Vec::new(),
        applies: None,
        empty: None,
        conflicts: None,
        needs: None,
        needs_suffice: None,
    }
}
