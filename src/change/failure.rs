//! Collects the changes on which bots reported the same failure. If a test also fails on changes
//! that share no files with this one, this one is probably not at fault.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{Change, ChangeId};
use crate::record::Record;
use crate::record::bot::{Bot, ErrorLine, Failure};
use crate::text;

/// The key by which a failure is recognised on other changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trace<'a> {
    /// A test or target, however it failed.
    Test(&'a str),
    /// A crash's signature, or a test or target that failed without a crash.
    Cause(&'a str),
}

impl<'a> Trace<'a> {
    /// Uses the crash's signature if that is specific enough, and otherwise the test.
    pub fn of(failure: &'a Failure) -> Self {
        failure.telling_signature().map_or(Self::Test(&failure.key), Self::Cause)
    }

    pub fn key(self) -> &'a str {
        let (Self::Test(key) | Self::Cause(key)) = self;
        key
    }

    fn matches(self, failure: &Failure) -> bool {
        match self {
            Self::Test(key) => failure.key.eq_ignore_ascii_case(key),
            Self::Cause(key) => failure.group().eq_ignore_ascii_case(key),
        }
    }
}

/// Groups the failures of a report that have the same crash. If the crash is too vague to be a key,
/// a test that also failed on other changes stays alone, since that is its only evidence.
pub fn by_cause<'a>(bot: &'a Bot, known: &HashMap<String, Occurrences>) -> Vec<Vec<&'a Failure>> {
    let (mut groups, mut group_of) = (Vec::<Vec<_>>::new(), HashMap::default());
    for failure in &bot.failures {
        let key = Trace::of(failure).key();
        let is_only_here = known.get(key).is_some_and(|occurrences| occurrences.total == 1);
        let cause = (if is_only_here { failure.group() } else { key }, failure.symptom());
        match *group_of.entry(cause).or_insert(groups.len()) {
            new if new == groups.len() => groups.push(vec![failure]),
            existing => groups[existing].push(failure),
        }
    }
    groups
}

/// A change that a failure was reported on.
#[derive(Clone, Debug)]
pub struct Hit {
    pub change: ChangeId,
    pub title: String,
    /// The date of the first report on this change.
    pub date: Option<Timestamp>,
    /// The platforms and builders that reported the failure.
    pub places: BTreeSet<String>,
    pub failure: Failure,
    /// The keys of all the tests and targets that failed in this way.
    pub tests: BTreeSet<String>,
    /// The id of the first report's record.
    pub record: String,
    paths: Vec<String>,
}

pub fn reports(change: &Change) -> impl Iterator<Item = (&Record, &Bot, &Failure)> {
    change.bots().flat_map(|(record, bot)| bot.failures.iter().map(move |it| (record, bot, it)))
}

impl Hit {
    pub fn find(change: &Change, trace: Trace<'_>) -> Option<Self> {
        let found: Vec<_> =
            reports(change).filter(|(_, _, failure)| trace.matches(failure)).collect();
        let &(record, _, failure) = found.first()?;
        Some(Self {
            change: change.id.clone(),
            title: change.title.clone(),
            date: record.date,
            places: found.iter().filter_map(|(_, bot, _)| bot.place()).map(str::to_owned).collect(),
            failure: failure.clone(),
            tests: found.iter().map(|(.., failure)| failure.key.clone()).collect(),
            record: record.id.clone(),
            paths: change.paths.clone(),
        })
    }

    /// Compares this change with `other`, as in `2026-03-03, no shared files, another error`.
    pub fn remarks(&self, other: &Change) -> String {
        let date = self.date.map(|date| date.strftime("%F").to_string());
        let is_known = !self.paths.is_empty() && !other.paths.is_empty();
        let shares = self.paths.iter().any(|path| other.paths.binary_search(path).is_ok());
        let files = is_known.then_some(if shares { "shares files" } else { "no shared files" });
        let own = reports(other).filter(|(_, _, failure)| failure.key == self.failure.key);
        let own: Vec<&str> = own.filter_map(|(_, _, failure)| failure.symptom()).collect();
        let differs = |symptom| !own.is_empty() && !own.contains(&symptom);
        let error = self.failure.symptom().is_some_and(differs).then_some("another error");
        date.as_deref().into_iter().chain(files).chain(error).collect::<Vec<_>>().join(", ")
    }
}

/// The changes that one failure was reported on.
#[derive(Clone, Debug)]
pub struct Occurrences {
    pub key: String,
    /// The number of changes, of which `hits` may hold only some.
    pub total: usize,
    /// Oldest first.
    pub hits: Vec<Hit>,
}

impl Occurrences {
    pub fn new(key: &str, total: usize, mut hits: Vec<Hit>) -> Self {
        hits.sort_by(|a, b| (a.date, &a.change).cmp(&(b.date, &b.change)));
        Self { key: key.to_owned(), total, hits }
    }

    /// The crash's signature, if the key is a crash and not a test or target.
    pub fn signature(&self) -> Option<&str> {
        self.hits.first()?.failure.signature().filter(|it| it.eq_ignore_ascii_case(&self.key))
    }

    pub fn tests(&self) -> Vec<&str> {
        let tests = self.hits.iter().flat_map(|hit| &hit.tests).map(String::as_str);
        Vec::from_iter(BTreeSet::from_iter(tests))
    }

    /// The dates on which the first and the last of the changes got the failure.
    pub fn period(&self) -> Option<(Timestamp, Timestamp)> {
        Some((self.hits.iter().find_map(|hit| hit.date)?, self.hits.last()?.date?))
    }

    pub fn latest_error(&self) -> Option<&ErrorLine> {
        self.hits.iter().rev().find_map(|hit| hit.failure.error.as_ref())
    }

    /// The files that every change touches.
    pub fn common_files(&self) -> Vec<&str> {
        let Some((first, others)) = self.hits.split_first() else { return Vec::new() };
        let is_in_all =
            |path: &&String| others.iter().all(|hit| hit.paths.binary_search(path).is_ok());
        first.paths.iter().filter(is_in_all).map(String::as_str).collect()
    }

    /// How many of the changes can be picked, oldest first, so that no two share a file.
    pub fn unrelated(&self) -> usize {
        let mut taken = HashSet::default();
        let mut count = 0;
        for Hit { paths, .. } in &self.hits {
            if !paths.is_empty() && !paths.iter().any(|path| taken.contains(path)) {
                taken.extend(paths);
                count += 1;
            }
        }
        count
    }

    /// Whether the changes share files, in words.
    pub fn overlap(&self) -> String {
        match (&self.common_files()[..], self.unrelated()) {
            _ if self.hits.len() < 2 => String::new(),
            _ if self.hits.iter().any(|hit| hit.paths.is_empty()) && self.unrelated() < 2 => {
                "files not known".to_owned()
            }
            ([file, ..], _) => format!("all touch {file}"),
            (_, unrelated) if unrelated == self.hits.len() => "no files in common".to_owned(),
            (_, 0 | 1) => "some share files".to_owned(),
            (_, unrelated) => format!("{unrelated} with no files in common"),
        }
    }

    /// The other changes, the nearest in time to `change` first.
    pub fn others(&self, change: &ChangeId) -> Vec<&Hit> {
        let when = self.hits.iter().find(|hit| hit.change == *change).and_then(|hit| hit.date);
        let mut others: Vec<&Hit> = self.hits.iter().filter(|hit| hit.change != *change).collect();
        let seconds_apart = |(a, b): (Timestamp, Timestamp)| a.as_second().abs_diff(b.as_second());
        others.sort_by_key(|hit| when.zip(hit.date).map_or(u64::MAX, seconds_apart));
        others
    }

    /// Names the other changes, as in `also on #12 (2026-03-03, no shared files) and 2 more`.
    pub fn evidence(&self, change: &Change, limit: usize) -> String {
        let describe = |hit: &&Hit| match hit.remarks(change) {
            remarks if remarks.is_empty() => hit.change.short(),
            remarks => format!("{} ({remarks})", hit.change.short()),
        };
        let named: Vec<String> = self.others(&change.id).iter().take(limit).map(describe).collect();
        match self.total.saturating_sub(1 + named.len()) {
            0 if named.is_empty() => "on no other change".to_owned(),
            0 => format!("also on {}", named.join(", ")),
            more => format!("also on {} and {} more", named.join(", "), text::grouped(more)),
        }
    }
}
