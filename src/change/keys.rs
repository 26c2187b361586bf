//! The keys by which new mail finds the indexed changes that it can affect.
//!
//! Joining the whole archive again for each mail would be too slow. So every change is indexed
//! under the [`Keys`] of its records, and only the changes that share keys with new mail are loaded
//! and joined again (`archive/` has a worked example).
//!
//! Two records can affect each other in just two ways: one has a key among its `mentions` that the
//! other has among its `names`, or their diffs share a sample and resemble each other. Whatever the
//! join reads from another record must therefore have a key here. A hash collision does no harm: it
//! only loads a change that was not needed.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::tz::Offset;

use crate::hash::hash64;
use crate::mail::MessageId;
use crate::project;
use crate::record::title::{self, Intent};
use crate::record::{CommitId, Kind, Record, Reference, Target};

/// A hash of something that identifies a record, such as a number, a sha or a title.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u64);

impl Key {
    /// `repo` is used for a pull request number that comes without a repository.
    pub fn of(reference: &Reference, repo: &str) -> Self {
        Self(match reference {
            Reference::Pr { repo: named, number } => {
                hash64(&["pr", named.as_deref().unwrap_or(repo), &number.to_string()])
            }
            Reference::Differential(number) => hash64(&["differential", &number.to_string()]),
            Reference::Commit(commit) => hash64(&["commit", &commit_prefix(commit)]),
        })
    }

    pub fn header_id(id: &str) -> Self {
        Self(hash64(&[id]))
    }

    /// The form in which a key of [`Keys::cited`] is indexed, to keep it apart from the mentions.
    pub fn cited(self) -> Self {
        Self(!self.0)
    }

    /// The key that all reverts, relands and backports of one change share, so that they find each
    /// other even if the archive lacks that change.
    pub(super) fn as_target(self, repo: &str) -> Self {
        Self(hash64(&["moved", repo, &self.0.to_string()]))
    }

    /// The year is part of the key for values that recur without end, such as the title "Fix typo".
    fn in_year(kind: &str, value: &str, year: i16) -> Self {
        Self(hash64(&[kind, value, &year.to_string()]))
    }
}

impl From<MessageId> for Key {
    fn from(id: MessageId) -> Self {
        Self(id.0)
    }
}

/// The start of a sha, which all its abbreviations share, or a Subversion revision.
pub(super) fn commit_prefix(commit: &CommitId) -> String {
    commit.sha().map_or_else(|| commit.to_string(), |sha| sha.stem().to_owned())
}

/// Identifies the branch or tag that a record of [`Kind::Ref`] creates or deletes.
pub(super) fn ref_hash(record: &Record) -> MessageId {
    MessageId::of(&["ref", record.repository(), &record.title])
}

pub(super) fn year(date: Option<Timestamp>) -> i16 {
    date.map_or(0, |date| Offset::UTC.to_datetime(date).year())
}

/// The years in which a quoted title or a short diff is looked for.
pub(super) fn nearby_years(year: i16) -> RangeInclusive<i16> {
    year - 1..=year + 1
}

/// A commit whose diff is too short to have samples is found by the sum of its lines' hashes.
pub(super) fn short_diff_sum(record: &Record) -> Option<u64> {
    let diff = &record.fingerprint;
    (record.kind == Kind::Commit && !diff.is_telling() && !diff.is_empty()).then(|| diff.sum())
}

#[derive(Debug, Default)]
pub struct Keys {
    /// What the records can be found by: their numbers, shas, `Message-ID`s and titles.
    pub names: Vec<Key>,
    /// What the records look for: the rest of their own change or thread, their stack, and whatever
    /// they may revert, reland or backport. These keys are followed from change to change.
    pub mentions: Vec<Key>,
    /// The records' own numbers and shas, which are the names that other changes can cite.
    pub homes: Vec<Key>,
    /// The numbers and shas that the records cite without moving code. A citation affects only the
    /// two changes that it links, so these keys are followed for one step.
    pub cited: Vec<Key>,
}

impl Keys {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut keys = Self::default();
        for record in records {
            keys.add_grouping_keys(record);
            keys.add_linking_keys(record);
        }
        for list in [&mut keys.names, &mut keys.mentions, &mut keys.homes, &mut keys.cited] {
            list.sort_unstable();
            list.dedup();
        }
        keys
    }

    /// The keys that a record's diff is found by. A commit on a personal branch has none.
    pub fn samples(record: &Record) -> impl Iterator<Item = Key> {
        let is_findable = record.kind != Kind::Commit
            || record.branches.iter().any(|branch| project::is_landing(branch));
        record.fingerprint.samples().iter().filter(move |_| is_findable).copied().map(Key)
    }

    /// The keys that find the commits of `years` which may repeat or undo `record`.
    pub fn of_twins(record: &Record, years: RangeInclusive<i16>) -> Vec<Key> {
        let title = title::bare(&record.title);
        let sum = short_diff_sum(record).map(|sum| sum.to_string());
        let in_year = |year| {
            let by_sum = sum.as_ref().map(|sum| Key::in_year("sum", sum, year));
            by_sum.into_iter().chain([Key::in_year("title", title, year)])
        };
        let samples = record.fingerprint.samples().iter().copied().map(Key);
        samples.chain(years.flat_map(in_year)).collect()
    }

    fn add_grouping_keys(&mut self, record: &Record) {
        let trailing = title::split_number(&record.title).filter(|_| record.kind == Kind::Commit);
        let pr = record.pr.or(trailing.map(|(_, number)| number)).map(Reference::pr);
        let reviews = pr.into_iter().chain(record.differential.map(Reference::Differential));
        for own_id in reviews.chain(record.commit_ids().map(Reference::Commit)) {
            let key = Key::of(&own_id, record.repository());
            self.add_mutual(key);
            self.homes.push(key);
        }
        if record.kind == Kind::Message {
            let ids = record.header_ids().chain(record.ancestors.iter().map(String::as_str));
            ids.for_each(|id| self.add_mutual(Key::header_id(id)));
            let subject = Key(hash64(&["subject", &record.title]));
            self.names.push(subject);
            self.mentions.extend(record.lacks_parent.then_some(subject));
        } else {
            self.names.extend(record.header_ids().map(Key::header_id));
        }
        if record.kind == Kind::Ref {
            self.add_mutual(ref_hash(record).into());
        }
    }

    fn add_linking_keys(&mut self, record: &Record) {
        let (repo, year) = (record.repository(), year(record.date));
        if matches!(record.kind, Kind::Pr | Kind::Commit) {
            self.names.push(Key::in_year("title", title::bare(&record.title), year));
        }
        if let Some(sum) = short_diff_sum(record).map(|sum| sum.to_string()) {
            self.names.push(Key::in_year("sum", &sum, year));
            if Intent::of(&record.title) != Intent::Plain {
                self.add_mention_near("sum", &sum, year);
            }
        }
        for claim in &record.claims {
            match &claim.target {
                Target::Named(reference) => {
                    let key = Key::of(reference, repo);
                    let list =
                        if claim.may_move_code { &mut self.mentions } else { &mut self.cited };
                    list.push(key);
                    if claim.relation.moves_code() {
                        self.add_mutual(key.as_target(repo));
                    }
                }
                Target::Titled(title) => self.add_mention_near("title", title, year),
            }
        }
        self.mentions.extend(record.stack.iter().map(|&pr| Key::of(&Reference::pr(pr), repo)));
    }

    /// Makes all the records that have `key` find each other.
    fn add_mutual(&mut self, key: Key) {
        self.names.push(key);
        self.mentions.push(key);
    }

    fn add_mention_near(&mut self, kind: &str, value: &str, year: i16) {
        self.mentions.extend(nearby_years(year).map(|year| Key::in_year(kind, value, year)));
    }
}
