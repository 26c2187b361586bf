//! Works out which events the words of each event name.

use foldhash::HashMap;

use super::event::{self, Event, Stage};
use super::finder::Finder;
use super::{Change, Key};
use crate::project;
use crate::record::{Claim, Record, Reference, Relation};

/// A claim, with the event that it names.
#[derive(Clone, Copy)]
pub(super) struct Statement<'a> {
    pub claim: &'a Claim,
    pub target: usize,
}

/// All events, and what each says of others.
pub(super) struct Cast<'a> {
    pub changes: &'a [Change],
    /// Oldest first, and then those that are only named.
    pub events: Vec<Event<'a>>,
    /// For each event of the archive.
    pub statements: Vec<Vec<Statement<'a>>>,
    /// For each change, oldest first.
    pub events_of: Vec<Vec<usize>>,
    absent: HashMap<Key, usize>,
}

impl<'a> Cast<'a> {
    pub fn new(changes: &'a [Change], finder: &Finder<'a>) -> Self {
        let events = event::all(changes);
        let mut events_of = vec![Vec::new(); changes.len()];
        for (at, event) in events.iter().enumerate() {
            event.change.into_iter().for_each(|change| events_of[change].push(at));
        }
        let (statements, absent) = (Vec::new(), HashMap::default());
        let mut cast = Self { changes, events, statements, events_of, absent };
        cast.statements = (0..cast.events.len()).map(|at| cast.read(at, finder)).collect();
        cast
    }

    pub fn repo(&self, event: usize) -> &'a str {
        self.events[event]
            .change
            .and_then(|change| self.changes[change].repo())
            .unwrap_or(project::REPO)
    }

    pub fn label(&self, event: usize) -> String {
        let Event { commit, change, .. } = self.events[event];
        let of_change = || change.map(|change| self.changes[change].id.short());
        commit.map(|commit| commit.short()).or_else(of_change).unwrap_or_default()
    }

    /// The order in which to replay: by date, but a commit before whatever names it by its id.
    pub fn order(&self) -> Vec<usize> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.statements.len()]);
        let mut stack: Vec<_> = (0..is_seen.len()).rev().map(|at| (at, false)).collect();
        while let Some((at, is_ready)) = stack.pop() {
            if is_ready {
                order.push(at);
            } else if is_seen.get_mut(at).is_some_and(|seen| !std::mem::replace(seen, true)) {
                stack.push((at, true));
                let named = self.statements[at].iter().filter(|statement| {
                    statement.claim.relation.moves_code() && names_commit(statement.claim)
                });
                stack.extend(named.map(|statement| (statement.target, false)));
            }
        }
        order
    }

    fn read(&mut self, at: usize, finder: &Finder<'a>) -> Vec<Statement<'a>> {
        let event = &self.events[at];
        let Some(own) = event.change else { return Vec::new() };
        // Work is also picked from forks, and between personal branches.
        let may_backport = event.stage != Stage::Aside
            && (event.stage != Stage::Landed || event.branch() != project::MAIN);
        let mut named = Vec::new();
        for &claim in event.claims.iter().filter(|claim| claim.may_move_code) {
            if let Some(reference) = claim.reference()
                && (may_backport || claim.relation != Relation::Backports)
            {
                let found = finder.find(reference, &self.changes[own]);
                let target = found.and_then(|(change, record)| self.meant(change, record, at));
                named.push((claim, reference, target));
            }
        }
        named.retain(|&(.., target)| target != Some(at));

        let found = |&(claim, _, target): &(_, _, Option<usize>)| {
            Some(Statement { claim, target: target? })
        };
        let mut statements: Vec<Statement> = named.iter().filter_map(found).collect();
        for relation in [Relation::Reverts, Relation::Relands, Relation::Backports] {
            let related: Vec<_> =
                named.iter().filter(|(claim, ..)| claim.relation == relation).collect();
            let key = |reference| Key::of(reference, self.repo(at));
            let mut keys: Vec<_> =
                related.iter().map(|(claim, named, _)| (names_commit(claim), key(named))).collect();
            keys.sort_unstable();
            keys.dedup();
            // One number and one sha are two names for one target, unless both are known to differ.
            let is_one = matches!(keys[..], [(false, _), (true, _)]);
            if is_one && related.iter().any(|(.., target)| target.is_some()) {
                continue;
            }
            for group in related.chunk_by(|_, _| is_one).filter(|group| group[0].2.is_none()) {
                let target = self.absent(group.iter().map(|(_, named, _)| *named), at);
                statements.push(Statement { claim: group[0].0, target });
            }
        }
        statements
    }

    /// The event of a commit, or else the last of a change before `from`.
    fn meant(&self, change: usize, commit: Option<&Record>, from: usize) -> Option<usize> {
        let own = || self.events_of[change].iter().copied();
        let is_it =
            |&at: &usize| commit.is_some_and(|it| it.commit.as_ref() == self.events[at].commit);
        let rank = |&at: &usize| (self.events[at].stage, self.events[at].branch() == project::MAIN);
        let earlier = || own().filter(|&at| at < from).max_by_key(rank);
        own().find(is_it).or_else(earlier).or_else(|| own().next())
    }

    /// The event that stands for a change which the archive lacks.
    fn absent(&mut self, names: impl Iterator<Item = &'a Reference>, from: usize) -> usize {
        let repo = self.repo(from);
        let names: Vec<_> = names.map(|name| (Key::of(name, repo).moved_in(repo), name)).collect();
        let known = names.iter().find_map(|(key, _)| self.absent.get(key)).copied();
        let at = known.unwrap_or_else(|| {
            self.events.push(Event::absent());
            self.events.len() - 1
        });
        for (key, name) in names {
            self.absent.entry(key).or_insert(at);
            self.events[at].names.push(name);
        }
        at
    }
}

fn names_commit(claim: &Claim) -> bool {
    matches!(claim.reference(), Some(Reference::Commit(_)))
}
