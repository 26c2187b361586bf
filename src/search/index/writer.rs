//! Writes documents, and gives out their dense numbers.

use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::Result;

use rayon::prelude::*;
use tantivy::indexer::IndexWriterOptions;
use tantivy::{Index, IndexSettings, IndexWriter, Term};

use super::folder::SharedFolder;
use super::merging::Tiers;
use super::schema::{FIELDS, TOKENIZER};
use super::{LAYOUT, Progress, Snapshot, document};
use crate::change::{Change, ChangeId};
use crate::limits::MIB;
use crate::record::{Body, Record};
use crate::search::words::CodeTokenizer;

const MEMORY_PER_THREAD: usize = 64 * MIB;
const MOST_THREADS: usize = 4;

pub struct Writer {
    writer: IndexWriter,
    /// What the next commit will say.
    pub progress: Progress,
}

impl Writer {
    /// Makes an empty index in an empty folder.
    pub fn create(folder: &Path, forgotten: u64) -> Result<()> {
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        Index::create(SharedFolder::open(folder)?, FIELDS.schema.clone(), settings)?;
        let mut writer =
            Self::open(folder, Progress { layout: LAYOUT, forgotten, ..Progress::default() })?;
        writer.commit()?;
        writer.close()
    }

    pub fn open(folder: &Path, progress: Progress) -> Result<Self> {
        let index = Index::open(SharedFolder::open(folder)?)?;
        index.tokenizers().register(TOKENIZER, CodeTokenizer::default());
        let options = IndexWriterOptions::builder()
            .num_worker_threads(rayon::current_num_threads().min(MOST_THREADS))
            .memory_budget_per_thread(MEMORY_PER_THREAD)
            .num_merge_threads(1)
            .build();
        let writer: IndexWriter = index.writer_with_options(options)?;
        // A killed writer may have left files under names that this one is about to use.
        writer.garbage_collect_files().wait()?;
        writer.set_merge_policy(Box::new(Tiers));
        Ok(Self { writer, progress })
    }

    pub fn new_change_number(&mut self) -> u32 {
        self.progress.change_numbers += 1;
        self.progress.change_numbers - 1
    }

    pub fn remove_change(&self, id: &ChangeId) {
        self.writer.delete_term(Term::from_field_u64(FIELDS.id, document::change_id(id)));
    }

    pub fn remove_record(&self, record: &Record) {
        self.writer.delete_term(Term::from_field_u64(FIELDS.id, document::record_id(record)));
    }

    pub fn add_changes(&self, changes: &[(&Change, u32)]) -> Result<()> {
        changes
            .par_iter()
            .try_for_each(|&(change, number)| self.add(document::of_change(change, number)?))
    }

    /// Adds records, each with its change's number, and those of their diffs that `known` lacks.
    pub fn add_records(
        &mut self,
        records: &[(&Record, &Body, u32)],
        known: &Snapshot,
    ) -> Result<()> {
        let carried: Vec<_> =
            records.par_iter().map(|(record, body, _)| document::carried(record, body)).collect();
        let mut numbers = known.numbers_of(carried.iter().flatten().map(|diff| diff.id))?;
        // Tokenizing is the slow part and has threads of its own, which one feeder keeps busy.
        for diff in carried.iter().flatten() {
            if let Entry::Vacant(entry) = numbers.entry(diff.id) {
                self.add(document::of_diff(diff, *entry.insert(self.progress.diff_numbers)))?;
                self.progress.diff_numbers += 1;
            }
        }
        for (&(record, body, change), diffs) in records.iter().zip(&carried) {
            self.add(document::of_record(
                record,
                body,
                change,
                diffs.iter().map(|diff| numbers[&diff.id]),
            ))?;
        }
        Ok(())
    }

    fn add(&self, document: tantivy::TantivyDocument) -> Result<()> {
        self.writer.add_document(document)?;
        Ok(())
    }

    /// The only way to commit, since a commit without a payload would erase the last one.
    pub fn commit(&mut self) -> Result<()> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(&self.progress)?);
        commit.commit()?;
        Ok(())
    }

    /// Lets running merges finish.
    pub fn close(self) -> Result<()> {
        Ok(self.writer.wait_merging_threads()?)
    }
}
