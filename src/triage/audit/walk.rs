//! Follows what is held to what reverted, relanded or repaired it, and those in turn.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::holding::Holding;
use super::report::{Missing, Reason, Weight};
use super::weight;
use crate::archive::View;
use crate::change::{Change, ChangeId, Flag, Link, Status};
use crate::once::lock;
use crate::project;
use crate::record::{CommitId, Record, Relation};
use crate::triage::ChangeLine;

/// A late revert in a long chain undoes every reland before it.
const MOST_REASONS: usize = 8;
const MAIL_DELAY: SignedDuration = SignedDuration::from_hours(1);

/// A change as of one of its commits, which is held or is to be picked.
#[derive(Clone)]
pub(super) struct Version {
    pub change: Arc<Change>,
    pub commit: Option<CommitId>,
    pub date: Option<Timestamp>,
    /// It is wanted only for the sake of a change that the holder has reverted.
    is_optional: bool,
    /// It is wanted only for the sake of a minor commit, which the holder lacks.
    is_minor: bool,
}

/// A later commit that bears on a version.
#[derive(Clone)]
pub(super) struct LaterChange {
    pub version: Version,
    /// None for a further commit of the same review.
    pub relation: Option<Relation>,
    pub reason: Reason,
}

#[derive(Default)]
pub(super) struct Findings {
    /// In the order to pick them.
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

    /// Its name, or that of the later commit of the same review that `other` has `relation` to.
    fn name_in(&self, other: &Change, relation: Relation) -> String {
        let is_later =
            |link: &&Link| link.change.as_ref() == Some(&self.change.id) && link.date > self.date;
        let meant = other.links_of(relation).filter(is_later).find_map(|link| link.commit.as_ref());
        meant.map_or_else(|| self.name(), CommitId::short)
    }

    /// Each branch has its own release notes, so what main does to them repairs no other's.
    fn only_edits_notes(&self) -> bool {
        let paths = self.record().map_or(&[][..], |record| &record.paths);
        !paths.is_empty() && paths.iter().all(|it| project::is_release_notes(&it.path))
    }

    /// When it landed, or else when it was proposed.
    fn known_since(&self) -> Option<Timestamp> {
        self.record().or(self.change.records.first())?.date
    }

    pub fn change_line(&self) -> ChangeLine {
        self.record().map_or_else(
            || ChangeLine::of(&self.change),
            |it| ChangeLine::of_commit(&self.change, it),
        )
    }

    /// Commits of one push share a date.
    fn order(&self) -> impl Ord + use<> {
        let revision = self.commit.clone().filter(|id| id.sha().is_none());
        let position = self.record().map(|record| record.position);
        (self.date, revision, position, self.commit.clone(), self.change.id.clone())
    }
}

pub(super) struct Walk<'a> {
    view: &'a View<'a>,
    holding: &'a Holding,
    /// In a chain of reverts and relands, each change is linked to many others.
    loaded: Mutex<HashMap<ChangeId, Arc<Change>>>,
}

impl<'a> Walk<'a> {
    pub fn new(view: &'a View<'a>, holding: &'a Holding) -> Self {
        Self { view, holding, loaded: Mutex::default() }
    }

    fn linked(&self, link: &Link) -> Result<Option<Arc<Change>>> {
        self.view.go_on()?;
        if let Some(known) = link.change.as_ref().and_then(|id| lock(&self.loaded).get(id).cloned())
        {
            return Ok(Some(known));
        }
        let change = self.view.linked(link)?.map(Arc::new);
        lock(&self.loaded).extend(link.change.clone().zip(change.clone()));
        Ok(change)
    }

    /// `found` are sequels that were come by in another way.
    pub fn run(&self, held: &[Version], found: &[LaterChange]) -> Result<Findings> {
        let (findings, restorers) = self.walk(held, found, &HashSet::default())?;
        if restorers.is_empty() { Ok(findings) } else { Ok(self.walk(held, found, &restorers)?.0) }
    }

    /// Also gives the commits that are optional for one reason, and needed only since they repeat
    /// something that is held. They bring back what the holder has reverted, so a second walk takes
    /// them, the `restorers`, as optional.
    fn walk(
        &self,
        held: &[Version],
        found: &[LaterChange],
        restorers: &HashSet<Option<CommitId>>,
    ) -> Result<(Findings, HashSet<Option<CommitId>>)> {
        let (mut seen, mut optional, mut needed) =
            <(HashSet<_>, HashSet<_>, HashSet<_>)>::default();
        let (mut missing, mut proposed) = (BTreeMap::new(), BTreeMap::new());
        let (mut frontier, mut found, mut is_held) = (held.to_vec(), found.to_vec(), true);
        while !frontier.is_empty() || !found.is_empty() {
            let next = frontier.par_iter().map(|version| self.lacking(version, is_held));
            found.extend(next.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            found
                .retain(|later_change| self.holding.had_landed(later_change.version.known_since()));
            let weights = found.par_iter().map(|it| {
                weight::of(self.view, &it.version.change, it.version.record(), &it.reason)
            });
            let weights = weights.collect::<Result<Vec<_>>>()?;
            (frontier, is_held) = (Vec::new(), false);
            for (LaterChange { mut version, relation, reason }, weight) in
                found.drain(..).zip(weights)
            {
                let has_landed = version.record().is_some();
                if has_landed && version.is_optional {
                    optional.insert(version.commit.clone());
                } else if relation != Some(Relation::RelandedBy) {
                    needed.insert(version.commit.clone());
                }
                version.is_optional |= restorers.contains(&version.commit);
                version.is_minor |= weight == Weight::Minor;

                let list = if has_landed { &mut missing } else { &mut proposed };
                let described = || (version.clone(), described(&version));
                let (_, entry) = list.entry(version.order()).or_insert_with(described);
                entry.optional &= version.is_optional;
                entry.weight =
                    entry.weight.max(if version.is_minor { Weight::Minor } else { weight });
                if entry.reasons.len() < MOST_REASONS
                    && entry.reasons.iter().all(|known| known.of != reason.of)
                {
                    entry.reasons.push(reason);
                }
                let state = (version.commit.clone(), version.is_optional, version.is_minor);
                if has_landed && seen.insert(state) {
                    frontier.push(version);
                }
            }
        }
        let is_restorer = |(version, entry): &&(Version, Missing)| {
            !entry.optional
                && optional.contains(&version.commit)
                && !needed.contains(&version.commit)
        };
        let restorers =
            missing.values().filter(is_restorer).map(|(it, _)| it.commit.clone()).collect();
        let (missing, proposed) =
            (missing.into_values().collect(), proposed.into_values().collect());
        Ok((Findings { missing, proposed }, restorers))
    }

    /// The sequels of a version that the holder needs and does not have.
    fn lacking(&self, version: &Version, is_held: bool) -> Result<Vec<LaterChange>> {
        use Relation::*;
        let mut later_changes = self.amendments(version, &version.change, None)?;
        later_changes.extend(further_commits(version));
        // What repairs a change that was relanded often names the original.
        for link in version.change.links_of(Relands) {
            let Some(original) = self.linked(link)? else { continue };
            later_changes.extend(self.amendments(version, &original, Some(FollowedUpBy))?);
        }
        later_changes.sort_by_cached_key(|later_change| later_change.version.order());

        // The last revert or reland that is held settles whether the change is there.
        let (mut settled, mut is_in, mut lacking) = (version.date, true, Vec::new());
        for later_change in later_changes {
            let Version { change, date, .. } = &later_change.version;
            match later_change.version.record() {
                Some(record) if self.holding.has(self.view, change, record)? => {
                    if matches!(later_change.relation, None | Some(RevertedBy | RelandedBy)) {
                        (settled, is_in) = (*date, later_change.relation != Some(RevertedBy));
                    }
                }
                _ => lacking.push(later_change),
            }
        }
        let is_undoing = is_held && version.change.has(Flag::Revert);
        for LaterChange { version: later_change, relation, .. } in &mut lacking {
            let restores =
                is_undoing && *relation != Some(FollowedUpBy) || *relation == Some(OverturnedBy);
            later_change.is_optional = version.is_optional || !is_in || restores;
            later_change.is_minor = version.is_minor;
        }
        lacking.retain(|LaterChange { version, relation, .. }| {
            let is_later = version.date.is_none() || version.date >= settled;
            match relation {
                Some(RevertedBy) => is_in && is_later,
                None | Some(RelandedBy) => {
                    is_in |= is_later && version.record().is_some();
                    is_later
                }
                // What a missing revert took out comes back by its own links, if it is held.
                Some(OverturnedBy) => is_held,
                _ => is_in,
            }
        });
        Ok(lacking)
    }

    /// What reverted, relanded or repaired `change` from the time of `version` on, or `only` one of those.
    fn amendments(
        &self,
        version: &Version,
        change: &Change,
        only: Option<Relation>,
    ) -> Result<Vec<LaterChange>> {
        let mut later_changes = Vec::new();
        // Where dates need not choose among several landings, they may be a little out of order.
        let landed_once = change.id == version.change.id && change.landings().len() == 1;
        let slack = if landed_once { MAIL_DELAY } else { SignedDuration::ZERO };
        let earliest = version.date.and_then(|date| date.checked_sub(slack).ok());
        for link in change.amendments().filter(|link| only.is_none_or(|only| link.relation == only))
        {
            let is_proposed = link.commit.is_none();
            if is_proposed || self.holding.draws_on(link) && link.date >= earliest {
                let other = self.linked(link)?.map(|other| Version::linked(other, link));
                let other = other.filter(|it| !is_proposed || is_undecided(&it.change));
                let Some(other) = other.filter(|it| !it.only_edits_notes()) else { continue };
                let relation = link.relation.inverse();
                let of = version.name_in(&other.change, relation);
                let reason = Reason::new(relation, of, Some(version.change_line()), link);
                let other = Version { date: other.date.max(version.date), ..other };
                later_changes.push(LaterChange {
                    version: other,
                    relation: Some(link.relation),
                    reason,
                });
            }
        }
        Ok(later_changes)
    }
}

/// The later commits of the same review on main.
fn further_commits(version: &Version) -> impl Iterator<Item = LaterChange> {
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

fn described(version: &Version) -> Missing {
    let change_line = version.change_line();
    let change_line = ChangeLine { date: version.date.or(change_line.date), ..change_line };
    Missing::new(change_line, version.commit.as_ref(), version.record().and_then(Record::sha))
}
