//! Builds [`Link`]s, and finds those that move no code: stacks, follow-ups and mentions.

mod citation;
mod finder;
mod stack;

pub use self::citation::add_citations;
pub use self::finder::ChangeFinder;
pub use self::stack::add_stacks;
use super::{Basis, Change, Link};
use crate::record::{Record, Reference, Relation};

impl Link {
    /// A link to a change that the archive lacks, and knows only by `names`.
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

    /// A link to the commit `record` of `other`, or to its first landing if `record` is no landing.
    pub(super) fn to(
        relation: Relation,
        other: &Change,
        record: Option<&Record>,
        evidence: &str,
    ) -> Self {
        let landings = other.landings();
        let given = record.and_then(|record| landings.iter().find(|(.., it)| it.id == record.id));
        let landing = given.or(landings.first());
        // Commit mail for a release branch does not say which.
        let on_unnamed_branch = || other.commits().find(|record| record.branches.is_empty());
        let record = landing.map(|(.., record)| *record).or_else(on_unnamed_branch);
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

/// Puts links in the order that they are shown in, each once.
pub fn sort_and_dedup(links: &mut Vec<Link>) {
    let key = |link: &Link| {
        let other = (link.change.clone(), link.label(), link.commit.clone());
        (link.relation, link.date.is_none(), link.date, other)
    };
    links.sort_by_cached_key(key);
    links.dedup_by(|a, b| a.relation == b.relation && key(a) == key(b));
}
