//! Makes the links that history shows.

use super::event::{Event, Stage};
use super::replay::Replay;
use super::{Basis, Change, Link};
use crate::record::{Record, Reference, Relation};

impl Link {
    /// To a change that the archive lacks.
    pub(super) fn to_absent(relation: Relation, names: &[&Reference], evidence: &str) -> Self {
        let mut link = Self {
            relation,
            basis: Basis::Words,
            evidence: evidence.to_owned(),
            change: None,
            pr: None,
            differential: None,
            commit: None,
            title: None,
            author: None,
            branches: Vec::new(),
            date: None,
            is_closed: false,
        };
        for name in names {
            match name {
                Reference::Pr { number, .. } => link.pr = Some(*number),
                Reference::Differential(number) => link.differential = Some(*number),
                Reference::Commit(commit) => link.commit = link.commit.max(Some(commit.clone())),
            }
        }
        link
    }

    /// To `other`. If `record` is not one of its landings, the first of those is meant.
    pub(super) fn to(
        relation: Relation,
        other: &Change,
        record: Option<&Record>,
        evidence: &str,
    ) -> Self {
        let landings = other.landings();
        let landing = landings
            .iter()
            .find(|(.., landing)| record.is_some_and(|record| record.id == landing.id))
            .or(landings.first());
        // Commit mail for a release branch does not say which.
        let unplaced = || other.commits().find(|record| record.branches.is_empty());
        let record = landing.map(|(.., record)| *record).or_else(unplaced);
        let branches = landing.into_iter().flat_map(|(_, branches, _)| branches);
        Self {
            change: Some(other.id.clone()),
            pr: other.id.pr(),
            commit: record.and_then(|record| record.commit.clone()),
            title: Some(other.title.clone()),
            author: Some(other.author.clone()),
            branches: branches.map(|&branch| branch.to_owned()).collect(),
            date: record.and_then(|record| record.date),
            is_closed: other.is_closed_unlanded(),
            ..Self::to_absent(relation, &[], evidence)
        }
    }
}

/// The links for what history shows, from both ends, each with the index of its change.
pub(super) fn from_deeds(replay: &Replay<'_>) -> Vec<(usize, Link)> {
    let (changes, events) = (replay.cast.changes, &replay.cast.events);
    let link = |relation, to: &Event<'_>, evidence| match to.change {
        Some(change) => Link::to(relation, &changes[change], to.record, evidence),
        None => Link::to_absent(relation, &to.names, evidence),
    };
    let mut links = Vec::new();
    for (at, (event, deeds)) in events.iter().zip(&replay.deeds).enumerate() {
        let mut seen = foldhash::HashSet::default();
        for deed in deeds {
            let (other, basis) = (&events[deed.target], deed.basis);
            let is_repeat = other.change.is_some() && !seen.insert((deed.relation, other.change));
            if is_repeat || other.change == event.change {
                continue;
            }
            let there = Link { basis, ..link(deed.relation, other, &deed.evidence) };
            let mut back = Link { basis, ..link(deed.relation.inverse(), event, &deed.evidence) };
            if deed.relation == Relation::Backports && event.stage == Stage::Landed {
                back.branches.retain(|branch| {
                    [at, deed.target].iter().all(|&it| !replay.is_out(it, branch))
                });
            }
            links.extend(event.change.map(|change| (change, there)));
            links.extend(other.change.map(|change| (change, back)));
        }
    }
    links
}

/// Puts links in the order that they are shown in, each once.
pub(super) fn tidy(links: &mut Vec<Link>) {
    let place = |link: &Link| {
        let other = (link.change.clone(), link.label(), link.commit.clone());
        (link.relation, link.date.is_none(), link.date, other)
    };
    links.sort_by_cached_key(place);
    links.dedup_by(|a, b| a.relation == b.relation && place(a) == place(b));
}
