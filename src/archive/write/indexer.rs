//! Joins a batch of parsed mail into the index. The parent module explains how, with an example.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::affected::Affected;
use crate::change::locate::{self, Candidates};
use crate::change::merge::{self, Reading, repeated_push};
use crate::change::{self, Change, ChangeId};
use crate::index::{self, ChangeNumber, NewRecord, Progress, Reader, Snapshot};
use crate::limits::MIB;
use crate::mail::MessageId;
use crate::raw::RawItem;
use crate::record::{Body, Kind, Parsed, Record};
use crate::store::{FormerIds, Store};

/// How much raw mail is parsed at a time. The raw bytes are freed once they are parsed.
pub const CHUNK_BYTES: usize = 4 * MIB;
/// How much mail goes into one commit.
pub const BATCH_BYTES: usize = 56 * MIB;

pub struct Indexer {
    reader: Reader,
    snapshot: Arc<Snapshot>,
    /// Opened when there is something to write.
    writer: Option<index::Writer>,
    store: Store,
    former_ids: FormerIds,
}

/// Bodies by record id.
type Bodies = HashMap<String, Body>;

impl Indexer {
    pub fn open(generation: &Path, store: Store) -> Result<Self> {
        let mut reader = Reader::open(generation)?;
        let former_ids = store.former_ids()?;
        Ok(Self { snapshot: reader.snapshot()?, reader, writer: None, store, former_ids })
    }

    pub fn progress(&self) -> Progress {
        self.snapshot.progress
    }

    pub fn close(self) -> Result<()> {
        self.writer.map_or(Ok(()), index::Writer::close)
    }

    /// Indexes the copies that follow the cursor, and commits.
    pub fn add(&mut self, readings: Vec<Reading>) -> Result<()> {
        let Some(cursor) = readings.iter().map(|reading| reading.arrival).max() else {
            return Ok(());
        };
        let Affected { old, neighbours } = Affected::of(&readings, &self.snapshot)?;
        let old_records = || old.iter().flat_map(|(change, _)| &change.records);

        let messages: HashSet<MessageId> = readings.iter().map(|reading| reading.message).collect();
        let known: HashSet<MessageId> =
            old_records().flat_map(|record| &record.sources).map(|source| source.message).collect();
        let from_git = readings.iter().filter(|reading| reading.is_from_git());
        let from_git: HashSet<MessageId> = from_git.map(|reading| reading.message).collect();

        let copies = readings.len() as u64;
        let mut coverage = self.snapshot.coverage()?.clone();
        coverage.add_dates(readings.iter().flat_map(|it| &it.records).map(|it| &it.record));
        let (kept, merged) = self.merge_with(old_records(), readings, &messages)?;
        coverage.add_steps(old_records(), merged.iter().map(|parsed| &parsed.record));
        let mut bodies = Bodies::default();
        let fresh = merged.into_iter().map(|Parsed { record, body }| {
            bodies.insert(record.id.clone(), body);
            record
        });
        let rejoined = HashSet::from_iter(old.iter().map(|(change, _)| &change.id));
        let unlinked = neighbours.iter().map(|(neighbour, _)| {
            let mut neighbour = neighbour.clone();
            neighbour.links.retain(|it| it.change.as_ref().is_none_or(|id| !rejoined.contains(id)));
            neighbour
        });
        let records = kept.into_iter().cloned().chain(fresh).collect();
        let mut changes = change::join_among(records, unlinked.collect());
        let before: HashMap<&ChangeId, (&Change, ChangeNumber)> = (old.iter().chain(&neighbours))
            .map(|(change, number)| (&change.id, (change, *number)))
            .collect();
        self.locate_inline_comments(&mut changes, &before, &bodies)?;

        let mut writer = match self.writer.take() {
            Some(writer) => writer,
            None => index::Writer::open(self.reader.folder(), self.progress())?,
        };
        self.write(&mut writer, &changes, &before, bodies)?;
        if coverage != *self.snapshot.coverage()? {
            writer.set_coverage(&coverage)?;
        }
        writer.progress.cursor = cursor;
        writer.progress.copies += copies;
        writer.progress.git_items += from_git.difference(&known).count() as u64;
        writer.progress.messages += messages.difference(&known).count() as u64;
        writer.commit()?;
        self.writer = Some(writer);
        self.snapshot = self.reader.snapshot()?;
        Ok(())
    }

    /// Returns the old records that stay as they are, and the new or changed records with their
    /// bodies.
    ///
    /// An old record is merged again from the stored mail if the batch has another mail about it,
    /// or another copy of one of its mails.
    fn merge_with<'a>(
        &mut self,
        old: impl Iterator<Item = &'a Record>,
        mut readings: Vec<Reading>,
        messages: &HashSet<MessageId>,
    ) -> Result<(Vec<&'a Record>, Vec<Parsed>)> {
        let new = readings.iter().flat_map(|reading| &reading.records);
        let mut wanted = HashSet::from_iter(new.map(|parsed| parsed.record.id.clone()));
        let is_stale = |record: &&Record| {
            wanted.contains(&record.id)
                || record.sources.iter().any(|source| messages.contains(&source.message))
        };
        let (stale, kept): (Vec<&Record>, Vec<&Record>) = old.partition(is_stale);
        wanted.extend(stale.iter().map(|record| record.id.clone()));
        // A saved page that was folded into a record becomes a record of its own again, until the
        // join folds it back.
        let others =
            stale.iter().filter(|it| it.kind != Kind::Commit).flat_map(|it| &it.sources[1..]);
        wanted.extend(others.map(|page| page.message.to_string()));
        let is_in_batch = |message| messages.contains(&message);
        let sources =
            stale.iter().flat_map(|record| repeated_push::sources_to_read(record, is_in_batch));
        let copies = sources.flat_map(|source| &source.copies);
        let (copies, former_ids) = (self.read(copies.copied().collect())?, &self.former_ids);
        readings.par_extend(copies.into_par_iter().map(|(arrival, raw)| {
            let hash = raw.hash();
            Reading::new(&former_ids.decode(&raw, hash), hash, arrival)
        }));
        let mut merged = merge::merge(readings);
        // A push that was read again for one commit also gave its others, which have not changed.
        merged.retain(|it| wanted.contains(&it.record.id));
        for old in stale {
            if let Ok(nth) = merged.binary_search_by_key(&&old.id, |it| &it.record.id) {
                repeated_push::carry_over(old, &mut merged[nth].record, is_in_batch);
            }
        }
        Ok((kept, merged))
    }

    fn read(&mut self, arrivals: BTreeSet<u64>) -> Result<Vec<(u64, RawItem)>> {
        let mut copies = Vec::new();
        for arrival in arrivals {
            copies.extend(self.store.read(arrival)?.map(|raw| (arrival, raw)));
        }
        Ok(copies)
    }

    /// Reads from the store the bodies of the `records` that are not in `known`.
    fn bodies_of<'a>(
        &mut self,
        records: impl Iterator<Item = &'a Record>,
        known: &Bodies,
    ) -> Result<Bodies> {
        let missing = records.filter(|record| !known.contains_key(&record.id));
        let wanted: HashSet<(u64, &str)> =
            missing.filter_map(|record| Some((record.parsed_copy()?, &*record.id))).collect();
        let mut bodies = Bodies::default();
        let copies = self.read(wanted.iter().map(|&(arrival, _)| arrival).collect())?;
        let parse = |(arrival, raw)| Reading::of(&raw, arrival);
        let readings: Vec<Reading> = copies.into_par_iter().map(parse).collect();
        for Reading { records, arrival, .. } in readings {
            let is_wanted = |parsed: &Parsed| wanted.contains(&(arrival, &*parsed.record.id));
            let found = records.into_iter().filter(is_wanted);
            bodies.extend(found.map(|parsed| (parsed.record.id, parsed.body)));
        }
        Ok(bodies)
    }

    /// Guesses the file of each inline comment whose mail names none, from the diffs of its change.
    fn locate_inline_comments(
        &mut self,
        changes: &mut [Change],
        before: &HashMap<&ChangeId, (&Change, ChangeNumber)>,
        bodies: &Bodies,
    ) -> Result<()> {
        fn diffs(change: &Change) -> impl Iterator<Item = &Record> {
            change.records.iter().filter(|record| record.has_diff)
        }
        for change in changes.iter_mut().filter(|it| it.records.iter().any(locate::needs_guess)) {
            let old = before.get(&change.id).map(|&(old, _)| old);
            let is_new = |record: &Record| bodies.contains_key(&record.id);
            let old_diffs = old.into_iter().flat_map(diffs).map(|record| &record.id);
            // Earlier guesses stay valid as long as the change's diffs are the same.
            let has_same_diffs =
                diffs(change).map(|it| &it.id).eq(old_diffs) && !diffs(change).any(is_new);
            let guessed = old.filter(|_| has_same_diffs).into_iter().flat_map(|old| &old.records);
            let already_guessed = HashSet::from_iter(guessed.map(|record| &record.id));
            let needs_new_guess = |record: &Record| {
                locate::needs_guess(record)
                    && (is_new(record) || !already_guessed.contains(&record.id))
            };
            if !change.records.iter().any(needs_new_guess) {
                continue;
            }
            let needed =
                change.records.iter().filter(|record| record.has_diff || needs_new_guess(record));
            let loaded = self.bodies_of(needed, bodies)?;
            let body = |record: &Record| bodies.get(&record.id).or_else(|| loaded.get(&record.id));
            let candidates = Candidates::new(diffs(change).filter_map(body).flat_map(Body::files));
            for record in change.records.iter_mut().filter(|record| needs_new_guess(record)) {
                record.paths =
                    Vec::from_iter(body(record).and_then(|body| candidates.locate(&body.hunk)));
            }
        }
        Ok(())
    }

    /// Writes the changes and records that differ from `before`, and removes the ones that are
    /// gone.
    fn write(
        &mut self,
        writer: &mut index::Writer,
        changes: &[Change],
        before: &HashMap<&ChangeId, (&Change, ChangeNumber)>,
        mut bodies: Bodies,
    ) -> Result<()> {
        let mut outdated_changes = before.clone();
        let old = before.values().flat_map(|&(change, number)| numbered_records(change, number));
        let mut outdated_records = HashMap::from_iter(old.map(|it| (&*it.0.id, it)));
        let (mut new_changes, mut new_records) = (Vec::new(), Vec::new());
        for change in changes {
            let old = before.get(&change.id);
            let number = old.map_or_else(|| writer.new_change_number(), |&(_, number)| number);
            if old.is_some_and(|&(old, _)| old == change) {
                outdated_changes.remove(&change.id);
            } else {
                new_changes.push((change, number));
            }
            for numbered in numbered_records(change, number) {
                if outdated_records.get(&*numbered.0.id) == Some(&numbered) {
                    outdated_records.remove(&*numbered.0.id);
                } else {
                    new_records.push(numbered);
                }
            }
        }
        // tantivy applies a deletion only to documents that were added before it, so removals go
        // first.
        outdated_changes.keys().for_each(|id| writer.remove_change(id));
        outdated_records.values().for_each(|(record, ..)| writer.remove_record(record));

        let loaded = self.bodies_of(new_records.iter().map(|&(record, ..)| record), &bodies)?;
        bodies.extend(loaded);
        let with_body = |(record, change, ordinal)| {
            let record: &Record = record;
            let body = bodies.remove(&record.id).unwrap_or_default();
            NewRecord { record, body, change, ordinal }
        };
        let new_records = Vec::from_iter(new_records.into_iter().map(with_body));
        writer.add_all(&new_changes, new_records, &self.snapshot)
    }
}

/// Each record of a change, with the change's number and its own ordinal. A record is written again
/// if any of the three differs.
fn numbered_records(
    change: &Change,
    number: ChangeNumber,
) -> impl Iterator<Item = (&Record, ChangeNumber, u32)> {
    let with_ordinals = change.records.iter().zip(index::ordinals(change));
    with_ordinals.map(move |(record, ordinal)| (record, number, ordinal))
}
