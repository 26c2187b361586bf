//! Keeps a commit small, however often it is pushed again.
//!
//! Each rebase of a personal branch repeats commits of main. Past the first few such pushes, one is
//! an echo: it gives a commit its branch and its list, and is a source only of its own first commit.
//! So an echo need never be read again.

use foldhash::HashSet;
use jiff::Timestamp;

use super::sighting::{self, unite};
use crate::limits;
use crate::mail::MessageId;
use crate::project;
use crate::record::{Parsed, Record, Source};

type Turn = (Option<Timestamp>, MessageId);

/// None unless it is a push to a branch on which nothing lands.
fn turn(source: &Source) -> Option<Turn> {
    let is_aside = source.branches.first().is_some_and(|branch| !project::is_landing(branch));
    is_aside.then_some((source.date, source.message))
}

/// The latest of a record's sources that counts in full, if there may be later ones.
#[derive(Clone, Copy)]
struct Cutoff(Option<Turn>);

impl Cutoff {
    fn among<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        let mut turns = Vec::from_iter(sources.into_iter().filter_map(turn));
        turns.sort_unstable();
        turns.dedup();
        Self(turns.get(limits::SIDE_PUSHES - 1).copied())
    }

    fn is_echo(self, source: &Source) -> bool {
        self.0.zip(turn(source)).is_some_and(|(last, own)| own > last)
    }
}

/// Makes one record of its sightings, each of which says whether it was the first in its mail.
pub(super) fn merge(sightings: Vec<(bool, Parsed)>) -> Option<Parsed> {
    let sources = sightings.iter().flat_map(|(_, parsed)| &parsed.record.sources);
    let cutoff = Cutoff::among(sources);
    let (mut full, mut echoes) = (Vec::new(), Record::default());
    for (is_first, parsed) in sightings {
        if parsed.record.sources.iter().any(|source| cutoff.is_echo(source)) {
            unite(&mut echoes.lists, &parsed.record.lists);
            echoes.branches.extend(parsed.record.branches);
            echoes.sources.extend(parsed.record.sources.into_iter().filter(|_| is_first));
        } else {
            full.push(parsed);
        }
    }
    let mut merged = sighting::merge(full)?;
    if !echoes.branches.is_empty() {
        add(&mut merged.record, echoes);
    }
    Some(merged)
}

/// The sources to read, to merge a record again. `has_news` tells the messages with a new copy.
pub fn sources_to_read(
    record: &Record,
    has_news: impl Fn(MessageId) -> bool,
) -> impl Iterator<Item = &Source> {
    let cutoff = Cutoff::among(&record.sources);
    record.sources.iter().filter(move |source| !cutoff.is_echo(source) || has_news(source.message))
}

/// Gives a record that was merged again what the echoes that were not read had given the `old` one.
pub fn carry_over(old: &Record, new: &mut Record, has_news: impl Fn(MessageId) -> bool) {
    if old.sources.len() < limits::SIDE_PUSHES {
        return;
    }
    let cutoff = Cutoff::among(&old.sources);
    let (mut echoes, full): (Vec<_>, Vec<_>) =
        old.sources.iter().partition(|one| cutoff.is_echo(one));
    echoes.retain(|source| !has_news(source.message));
    let told = HashSet::from_iter(full.iter().flat_map(|source| &source.branches));
    let echoes = Record {
        lists: old.lists.clone(),
        branches: old.branches.iter().filter(|branch| !told.contains(branch)).cloned().collect(),
        sources: echoes.into_iter().cloned().collect(),
        ..Record::default()
    };
    add(new, echoes);
}

fn add(record: &mut Record, mut echoes: Record) {
    unite(&mut record.lists, &echoes.lists);
    record.branches.append(&mut echoes.branches);
    record.branches.sort();
    record.branches.dedup();
    let cutoff = Cutoff::among(&record.sources);
    echoes.sources.extend(record.sources.extract_if(.., |source| cutoff.is_echo(source)));
    echoes.sources.sort_by_key(turn);
    echoes.sources.dedup_by_key(|source| source.message);
    record.sources.append(&mut echoes.sources);
}
