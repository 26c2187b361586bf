//! The hashes by which records find each other.
//!
//! Two records can affect each other only if one mentions a name of the other. A collision does no
//! harm: it loads a change that was not needed.

use crate::mail::MessageId;
use crate::record::{CommitId, Kind, Record, Reference, Relation, Target, title};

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

    fn hash(parts: &[&str]) -> Self {
        MessageId::of(parts).into()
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

#[derive(Debug, Default)]
pub struct Keys {
    pub names: Vec<Key>,
    pub mentions: Vec<Key>,
}

impl Keys {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut keys = Self::default();
        records.into_iter().for_each(|record| keys.add(record));
        for list in [&mut keys.names, &mut keys.mentions] {
            list.sort_unstable();
            list.dedup();
        }
        keys
    }

    fn add(&mut self, record: &Record) {
        let repo = record.repository();
        let trailing = title::split_number(&record.title).filter(|_| record.kind == Kind::Commit);
        let pr = record.pr.or(trailing.map(|(_, number)| number)).map(Reference::pr);
        let homes = [
            pr,
            record.differential.map(Reference::Differential),
            record.commit.clone().map(Reference::Commit),
        ];
        homes.iter().flatten().for_each(|home| self.share(Key::of(home, repo)));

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
            Kind::Pr | Kind::Commit => {
                self.names.push(Key::hash(&["title", title::bare(&record.title)]))
            }
            _ => {}
        }

        for claim in &record.claims {
            match &claim.target {
                Target::Named(reference) => self.mentions.push(Key::of(reference, repo)),
                Target::Titled(title) => self.mentions.push(Key::hash(&["title", title])),
            }
            // A backport's pull request and its commit must meet even if the original is absent.
            if let (Relation::Backports, Target::Named(Reference::Commit(commit))) =
                (claim.relation, &claim.target)
            {
                self.share(Key::hash(&["backport", &stem(commit)]));
            }
        }
        let neighbours = super::link::stack_neighbours(record);
        self.mentions.extend(neighbours.map(|(_, number)| Key::of(&Reference::pr(number), repo)));
    }

    fn share(&mut self, key: Key) {
        self.names.push(key);
        self.mentions.push(key);
    }
}
