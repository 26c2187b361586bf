//! Turns what records claim into links between changes, shown from both ends.

use foldhash::{HashMap, HashSet};

use super::{Change, ChangeId, Link, key};
use crate::record::title::{self, Intent};
use crate::record::{CommitId, Kind, LLVM, Record, Reference, Relation, Target};

/// A link as its maker states it.
#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub relation: Relation,
    /// The index of the other change, if it is here.
    pub to: Option<usize>,
    named: Vec<Reference>,
    evidence: String,
}

/// Fills in every change's links, and returns the edges that start at each.
pub(super) fn connect(changes: &mut [Change]) -> Vec<Vec<Edge>> {
    let finder = Finder::new(changes);
    let stated: Vec<Vec<Edge>> = (0..changes.len()).map(|from| finder.stated_edges(from)).collect();
    let edges: Vec<Vec<Edge>> =
        (0..changes.len()).map(|from| see_through_reverts(from, &stated, changes)).collect();

    let mut links: Vec<Vec<Link>> = vec![Vec::new(); changes.len()];
    let mut seen = HashSet::default();
    for (from, edge) in edges
        .iter()
        .enumerate()
        .flat_map(|(from, edges)| edges.iter().map(move |edge| (from, edge)))
    {
        let Some(to) = edge.to else {
            links[from].push(link_to_absent(edge));
            continue;
        };
        for (here, relation, there) in
            [(from, edge.relation, to), (to, edge.relation.inverse(), from)]
        {
            if seen.insert((here, relation, there)) {
                links[here].push(link_to(&changes[there], relation, &edge.evidence));
            }
        }
    }
    for (change, mut links) in changes.iter_mut().zip(links) {
        links.sort_by_cached_key(|link| (link.relation, link.change.clone(), link.label()));
        change.links = links;
    }
    edges
}

/// The pull requests just below and above a record's own in its stack.
pub(super) fn stack_neighbours(record: &Record) -> impl Iterator<Item = (Relation, u32)> {
    record.stack.windows(2).filter_map(|pair| match record.pr? {
        own if own == pair[0] => Some((Relation::StackedOn, pair[1])),
        own if own == pair[1] => Some((Relation::StackedUnder, pair[0])),
        _ => None,
    })
}

fn link_to(other: &Change, relation: Relation, evidence: &str) -> Link {
    let landings = other.landings();
    let mut branches: Vec<String> = landings
        .iter()
        .flat_map(|(_, branches, _)| branches)
        .map(|&branch| branch.to_owned())
        .collect();
    branches.sort();
    branches.dedup();
    // Commit mail for a release branch does not say which.
    let on_unnamed_branch =
        || other.commits().find(|record| record.branches.is_empty())?.commit.as_ref();
    Link {
        relation,
        change: Some(other.id.clone()),
        pr: other.id.pr(),
        differential: None,
        commit: landings.first().map(|(commit, ..)| *commit).or_else(on_unnamed_branch).cloned(),
        title: Some(other.title.clone()),
        branches,
        evidence: evidence.to_owned(),
    }
}

fn link_to_absent(edge: &Edge) -> Link {
    let (relation, evidence) = (edge.relation, edge.evidence.clone());
    let mut link = Link {
        relation,
        change: None,
        pr: None,
        differential: None,
        commit: None,
        title: None,
        branches: Vec::new(),
        evidence,
    };
    for reference in &edge.named {
        match reference {
            Reference::Pr { number, .. } => link.pr = Some(*number),
            Reference::Differential(number) => link.differential = Some(*number),
            Reference::Commit(commit) => link.commit = Some(commit.clone()),
        }
    }
    link
}

/// Reverting a revert relands what it took out, and so does "relanding" the revert's number.
fn see_through_reverts(from: usize, stated: &[Vec<Edge>], changes: &[Change]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for edge in &stated[from] {
        let revert = edge.to.filter(|&to| {
            changes[to].intent() == Intent::Revert
                && matches!(edge.relation, Relation::Reverts | Relation::Relands)
        });
        if revert.is_none() || edge.relation == Relation::Reverts {
            edges.push(edge.clone());
        }
        let undone = revert
            .into_iter()
            .flat_map(|revert| &stated[revert])
            .filter(|undone| undone.relation == Relation::Reverts);
        let relanded = undone.map(|undone| Edge {
            relation: Relation::Relands,
            evidence: edge.evidence.clone(),
            ..undone.clone()
        });
        edges.extend(relanded.filter(|edge| edge.to != Some(from)));
    }
    without_repeats(edges)
}

/// Keeps one edge for each other change, however many ways it was named.
fn without_repeats(edges: Vec<Edge>) -> Vec<Edge> {
    let mut kept: Vec<Edge> = Vec::new();
    for edge in edges {
        let is_same = |known: &&mut Edge| {
            let names_alike =
                || known.named.iter().any(|a| edge.named.iter().any(|b| are_alike(a, b)));
            known.relation == edge.relation
                && if edge.to.is_some() || known.to.is_some() {
                    known.to == edge.to
                } else {
                    names_alike()
                }
        };
        if kept.iter_mut().find(is_same).is_none() {
            kept.push(edge);
        }
    }
    // One number and one sha are two names for one target, unless both are known to differ.
    for relation in [Relation::Reverts, Relation::Relands, Relation::Backports] {
        let is_by_sha = |edge: &Edge| matches!(edge.named[..], [Reference::Commit(_)]);
        let related: Vec<usize> =
            (0..kept.len()).filter(|&at| kept[at].relation == relation).collect();
        if let [a, b] = related[..]
            && is_by_sha(&kept[a]) != is_by_sha(&kept[b])
            && (kept[a].to.is_none() || kept[b].to.is_none())
        {
            let second = kept.remove(b);
            kept[a].to = kept[a].to.or(second.to);
            kept[a].named.extend(second.named);
        }
    }
    kept
}

fn are_alike(a: &Reference, b: &Reference) -> bool {
    match (a, b) {
        (Reference::Commit(a), Reference::Commit(b)) => a.agrees_with(b),
        (Reference::Pr { number: a, .. }, Reference::Pr { number: b, .. }) => a == b,
        _ => a == b,
    }
}

struct Finder<'a> {
    /// Sorted by id.
    changes: &'a [Change],
    by_commit: HashMap<String, Vec<(usize, &'a CommitId)>>,
    by_title: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Finder<'a> {
    fn new(changes: &'a [Change]) -> Self {
        let mut finder =
            Self { changes, by_commit: HashMap::default(), by_title: HashMap::default() };
        for (index, change) in changes.iter().enumerate() {
            for record in change.records.iter().filter(|record| record.kind != Kind::Message) {
                if let Some(commit) = &record.commit {
                    finder.by_commit.entry(key::stem(commit)).or_default().push((index, commit));
                }
                if matches!(record.kind, Kind::Pr | Kind::Commit) && change.status.is_some() {
                    let titled = finder.by_title.entry(title::bare(&record.title)).or_default();
                    titled.extend(Some(index).filter(|index| titled.last() != Some(index)));
                }
            }
        }
        finder
    }

    fn stated_edges(&self, from: usize) -> Vec<Edge> {
        let change = &self.changes[from];
        let is_personal =
            change.status.is_none() && change.commits().all(|commit| !commit.branches.is_empty());
        let mut edges = Vec::new();
        for claim in change.records.iter().flat_map(|record| &record.claims) {
            // Work is also picked from forks, and between personal branches.
            if claim.relation == Relation::Backports && (is_personal || change.is_on_main()) {
                continue;
            }
            let (to, named) = match &claim.target {
                Target::Named(reference) => (self.find(reference, change), vec![reference.clone()]),
                Target::Titled(title) => (self.find_titled(title, from), Vec::new()),
            };
            if to != Some(from) && (to.is_some() || !named.is_empty()) {
                edges.push(Edge {
                    relation: claim.relation,
                    to,
                    named,
                    evidence: claim.evidence.clone(),
                });
            }
        }
        if let Some(record) = change.records.iter().rfind(|record| !record.stack.is_empty()) {
            let listed: Vec<String> =
                record.stack.iter().map(|number| format!("#{number}")).collect();
            let evidence =
                crate::text::shorten(&format!("Stack, top first: {}", listed.join(" ")), 240)
                    .into_owned();
            edges.extend(stack_neighbours(record).map(|(relation, number)| {
                let reference = Reference::pr(number);
                Edge {
                    relation,
                    to: self.find(&reference, change),
                    named: vec![reference],
                    evidence: evidence.clone(),
                }
            }));
        }
        without_repeats(edges)
    }

    fn find(&self, reference: &Reference, from: &Change) -> Option<usize> {
        let id = match reference {
            Reference::Pr { repo, number } => ChangeId::Pr {
                repo: repo.as_deref().or(from.repo()).unwrap_or(LLVM).to_owned(),
                number: *number,
            },
            Reference::Differential(number) => ChangeId::Differential(*number),
            Reference::Commit(wanted) => {
                let mut holders = self.by_commit.get(&key::stem(wanted))?.iter();
                let holder = holders.find(|(at, commit)| {
                    commit.agrees_with(wanted) && self.changes[*at].repo() == from.repo()
                });
                return holder.map(|&(at, _)| at);
            }
        };
        self.changes.binary_search_by(|change| change.id.cmp(&id)).ok()
    }

    /// The one other change of that title. Among several, none is guessed at.
    fn find_titled(&self, title: &str, from: usize) -> Option<usize> {
        let is_candidate =
            |&&at: &&usize| at != from && self.changes[at].repo() == self.changes[from].repo();
        let mut candidates = self.by_title.get(title)?.iter().filter(is_candidate);
        candidates.next().copied().filter(|_| candidates.next().is_none())
    }
}
