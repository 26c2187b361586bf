//! The hashes by which records find each other.
//!
//! Two records can affect each other only if one mentions a name of the other, or their diffs
//! share a sample and resemble each other. A collision does no harm: it loads a change that was
//! not needed.

use std::ops::RangeInclusive;

use super::event;
use crate::hash::hash64;
use crate::mail::MessageId;
use crate::project;
use crate::record::title::{self, Intent};
use crate::record::{CommitId, Kind, Record, Reference, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u64);

impl Key {
    /// `repo` is for a pull request number that comes without one.
    pub fn of(reference: &Reference, repo: &str) -> Self {
        match reference {
            Reference::Pr { repo: named, number } => {
                Self::hash(&["pr", named.as_deref().unwrap_or(repo), &number.to_string()])
            }
            Reference::Differential(number) => Self::hash(&["differential", &number.to_string()]),
            Reference::Commit(commit) => Self::hash(&["commit", &stem(commit)]),
        }
    }

    pub fn header_id(id: &str) -> Self {
        Self::hash(&[id])
    }

    /// What a change mentions in place of a name that it only cites.
    pub fn cited(self) -> Self {
        Self(!self.0)
    }

    /// What the reverts, relands and backports of one change share, even if it is absent.
    pub(super) fn moved_in(self, repo: &str) -> Self {
        Self::hash(&["moved", repo, &self.0.to_string()])
    }

    /// For what recurs without end, such as the title "Fix typo".
    fn in_year(kind: &str, value: &str, year: i16) -> Self {
        Self::hash(&[kind, value, &year.to_string()])
    }

    fn hash(parts: &[&str]) -> Self {
        Self(hash64(parts))
    }
}

impl From<MessageId> for Key {
    fn from(id: MessageId) -> Self {
        Self(id.0)
    }
}

/// What all spellings of a commit have in common.
pub(super) fn stem(commit: &CommitId) -> String {
    commit.sha().map_or_else(|| commit.to_string(), |sha| sha.stem().to_owned())
}

pub(super) fn ref_hash(record: &Record) -> MessageId {
    MessageId::of(&["ref", record.repository(), &record.title])
}

/// Whether a title or a short diff of one year is looked for in another.
pub(super) fn are_near(year: i16, other: i16) -> bool {
    year.abs_diff(other) <= 1
}

/// What a commit is found by whose diff is too short to prove anything without words.
pub(super) fn short_sum(record: &Record) -> Option<u64> {
    let print = &record.fingerprint;
    (record.kind == Kind::Commit && !print.is_telling() && !print.is_empty()).then(|| print.sum())
}

#[derive(Debug, Default)]
pub struct Keys {
    pub names: Vec<Key>,
    pub mentions: Vec<Key>,
    /// Those of the names that others can cite.
    pub homes: Vec<Key>,
    /// The names that it cites. Nothing is passed on through them.
    pub cited: Vec<Key>,
}

impl Keys {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut keys = Self::default();
        records.into_iter().for_each(|record| keys.add(record));
        for list in [&mut keys.names, &mut keys.mentions, &mut keys.homes, &mut keys.cited] {
            list.sort_unstable();
            list.dedup();
        }
        keys
    }

    /// The keys that a record's diff is found by. Nothing finds work on a personal branch.
    pub fn samples(record: &Record) -> impl Iterator<Item = Key> {
        let is_compared = record.kind != Kind::Commit
            || record.branches.iter().any(|branch| project::is_landing(branch));
        record.fingerprint.samples().iter().filter(move |_| is_compared).copied().map(Key)
    }

    /// What a commit that repeats or undoes `record` goes by, if it landed in one of `years`.
    pub fn of_twins(record: &Record, years: RangeInclusive<i16>) -> Vec<Key> {
        let title = title::bare(&record.title);
        let sum = short_sum(record).map(|sum| sum.to_string());
        let in_year = |year| {
            let by_sum = sum.as_ref().map(|sum| Key::in_year("sum", sum, year));
            by_sum.into_iter().chain([Key::in_year("title", title, year)])
        };
        let samples = record.fingerprint.samples().iter().copied().map(Key);
        samples.chain(years.flat_map(in_year)).collect()
    }

    fn add(&mut self, record: &Record) {
        let repo = record.repository();
        let trailing = title::split_number(&record.title).filter(|_| record.kind == Kind::Commit);
        let pr = record.pr.or(trailing.map(|(_, number)| number)).map(Reference::pr);
        let reviews = pr.into_iter().chain(record.differential.map(Reference::Differential));
        let homes = reviews.chain(record.commit_ids().map(Reference::Commit));
        for home in homes.map(|home| Key::of(&home, repo)) {
            self.share(home);
            self.homes.push(home);
        }

        let own_ids = record
            .sources
            .iter()
            .filter_map(|source| source.header_id.as_deref())
            .map(Key::header_id);
        match record.kind {
            Kind::Message => own_ids
                .chain(record.ancestors.iter().map(|id| Key::header_id(id)))
                .for_each(|key| self.share(key)),
            _ => self.names.extend(own_ids),
        }
        match record.kind {
            Kind::Ref => self.share(ref_hash(record).into()),
            Kind::Message => {
                let subject = Key::hash(&["subject", &record.title]);
                self.names.push(subject);
                self.mentions.extend(record.lacks_parent.then_some(subject));
            }
            _ => {}
        }
        self.add_claims(record);
        let stack = record.stack.iter().map(|&number| Key::of(&Reference::pr(number), repo));
        self.mentions.extend(stack);
    }

    fn add_claims(&mut self, record: &Record) {
        let (repo, year) = (record.repository(), event::year(record.date));
        if matches!(record.kind, Kind::Pr | Kind::Commit) {
            self.names.push(Key::in_year("title", title::bare(&record.title), year));
        }
        let near = |kind, value: &str| [-1, 0, 1].map(|by| Key::in_year(kind, value, year + by));
        if let Some(sum) = short_sum(record).map(|sum| sum.to_string()) {
            self.names.push(Key::in_year("sum", &sum, year));
            if Intent::of(&record.title) != Intent::Plain {
                self.mentions.extend(near("sum", &sum));
            }
        }
        for claim in &record.claims {
            match &claim.target {
                Target::Named(reference) => {
                    let key = Key::of(reference, repo);
                    if claim.may_move_code { &mut self.mentions } else { &mut self.cited }
                        .push(key);
                    if claim.relation.moves_code() {
                        self.share(key.moved_in(repo));
                    }
                }
                Target::Titled(title) => self.mentions.extend(near("title", title)),
            }
        }
    }

    fn share(&mut self, key: Key) {
        self.names.push(key);
        self.mentions.push(key);
    }
}
