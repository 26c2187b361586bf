//! A relation between two changes, as one of them shows it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::event::{Event, Stage};
use super::replay::Replay;
use super::{Change, ChangeId};
use crate::mail::Person;
use crate::record::{CommitId, Record, Reference, Relation, tree};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub relation: Relation,
    pub basis: Basis,
    pub evidence: String,
    /// The other change, if the archive has it.
    pub change: Option<ChangeId>,
    pub pr: Option<u32>,
    pub differential: Option<u32>,
    /// The commit of the other change that is meant.
    pub commit: Option<CommitId>,
    pub title: Option<String>,
    pub author: Option<Person>,
    /// Where and when that commit landed. A backport that was reverted has no branch.
    pub branches: Vec<String>,
    pub date: Option<Timestamp>,
}

/// What shows that there is a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Words,
    Diff,
    Both,
}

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
            ..Self::to_absent(relation, &[], evidence)
        }
    }

    /// What to call the other change.
    pub fn label(&self) -> String {
        let named = || {
            self.pr
                .map(Reference::pr)
                .or(self.differential.map(Reference::Differential))
                .or(self.commit.clone().map(Reference::Commit))
        };
        self.change
            .as_ref()
            .map(ChangeId::short)
            .or_else(|| named().map(|named| named.to_string()))
            .unwrap_or_default()
    }

    pub fn is_on_main(&self) -> bool {
        self.branches.iter().any(|branch| tree::is_main(branch))
    }

    /// Whether the other change is committed to a branch that its mail does not name.
    pub fn is_unplaced(&self) -> bool {
        self.change.is_some() && self.commit.is_some() && self.branches.is_empty()
    }

    pub fn is_stack(&self) -> bool {
        matches!(self.relation, Relation::StackedOn | Relation::StackedUnder)
    }

    /// The relation in words. One that has not landed is only a proposal.
    pub fn phrase(&self) -> &'static str {
        let has_landed = !self.branches.is_empty();
        match self.relation {
            Relation::Reverts => "reverts",
            Relation::RevertedBy if self.is_on_main() => "reverted by",
            Relation::RevertedBy if has_landed => "reverted on a release branch by",
            Relation::RevertedBy if self.is_unplaced() => "reverted on an unnamed branch by",
            Relation::RevertedBy => "revert proposed in",
            Relation::Relands => "relands",
            Relation::RelandedBy if self.is_on_main() => "relanded by",
            Relation::RelandedBy if has_landed => "relanded on a release branch by",
            Relation::RelandedBy => "reland proposed in",
            Relation::Overturns => "relands what was reverted in",
            Relation::OverturnedBy if has_landed => "what it reverts is relanded by",
            Relation::OverturnedBy => "reland of what it reverts proposed in",
            Relation::Backports => "backports",
            Relation::BackportedBy if self.commit.is_some() => "backported by",
            Relation::BackportedBy => "backport proposed in",
            Relation::FollowsUp => "follows up",
            Relation::FollowedUpBy if has_landed => "followed up by",
            Relation::FollowedUpBy => "follow-up proposed in",
            Relation::StackedOn => "stacked on",
            Relation::StackedUnder => "stacked under",
            Relation::Mentions => "mentions",
            Relation::MentionedBy => "mentioned by",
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
