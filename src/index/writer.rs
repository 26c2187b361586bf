//! Adds documents to the index and commits them. It gives out the numbers of `numbers.rs`.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tantivy::index::SegmentId;
use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::{Index, IndexSettings, IndexWriter, Term};

use super::document;
use super::document::NewRecord;
use super::folder::Folder;
use super::merging::{self, Tiers};
use super::numbers::{ChangeNumber, DenseId, DiffNumber, ValueNumber};
use super::plugin::TablesPlugin;
use super::progress::{LAYOUT, Progress};
use super::row::{COVERAGE_ID, change_id, record_id};
use super::schema::{FIELDS, TOKENIZER};
use super::snapshot::Snapshot;
use super::text::RecordFile;
use super::values::{self, FacetLists, NewEntry, Value};
use crate::change::{Change, ChangeId};
use crate::coverage::Coverage;
use crate::limits::MIB;
use crate::record::Record;
use crate::words::CodeTokenizer;

const MEMORY_PER_THREAD: usize = 64 * MIB;
const MAX_THREADS: usize = 4;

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
        let builder = Index::builder().schema(FIELDS.schema.clone()).settings(settings);
        let files = Folder::open(folder)?;
        builder.register_plugin(Arc::new(TablesPlugin(files.clone()))).open_or_create(files)?;
        let mut writer =
            Self::open(folder, Progress { layout: LAYOUT, forgotten, ..Progress::default() })?;
        writer.commit()?;
        writer.close()
    }

    pub fn open(folder: &Path, progress: Progress) -> Result<Self> {
        let folder = Folder::open(folder)?;
        let mut index = Index::open(folder.clone())?;
        index.register_plugin(Arc::new(TablesPlugin(folder)));
        index.tokenizers().register(TOKENIZER, CodeTokenizer::default());
        let writer = start(&index)?;
        // A killed writer may have left files under names that this one is about to use.
        writer.garbage_collect_files().wait()?;
        writer.set_merge_policy(Box::new(Tiers));
        Ok(Self { writer, progress })
    }

    pub fn new_change_number(&mut self) -> ChangeNumber {
        ChangeNumber::new(next(&mut self.progress.change_numbers))
    }

    pub fn remove_change(&self, id: &ChangeId) {
        self.remove(change_id(id));
    }

    pub fn remove_record(&self, record: &Record) {
        self.remove(record_id(record));
    }

    pub fn set_coverage(&self, coverage: &Coverage) -> Result<()> {
        self.remove(COVERAGE_ID);
        self.add(document::of_coverage(coverage)?)
    }

    fn remove(&self, id: u64) {
        self.writer.delete_term(Term::from_field_u64(FIELDS.id, id));
    }

    /// Adds changes and records, and those of their diffs and facet values that `known` lacks.
    pub fn add_all(
        &mut self,
        changes: &[(&Change, ChangeNumber)],
        records: Vec<NewRecord<'_>>,
        known: &Snapshot,
    ) -> Result<()> {
        self.add_records(records, known)?;
        let values = changes.par_iter().map(|(change, _)| values::of_change(change));
        let values = self.add_values(&values.collect::<Result<Vec<_>>>()?, known)?;
        changes.par_iter().zip(&values).try_for_each(|(&(change, number), values)| {
            self.add(document::of_change(change, number, values)?)
        })
    }

    /// Each body is dropped once its documents are made, so that the index grows into its memory.
    fn add_records(&mut self, records: Vec<NewRecord<'_>>, known: &Snapshot) -> Result<()> {
        let ids = |new: &NewRecord<'_>| Vec::from_iter(new.files().iter().map(RecordFile::id));
        let ids: Vec<_> = records.par_iter().map(ids).collect();
        let found = known.with_ids(ids.iter().flatten().copied())?;
        let mut numbers: HashMap<u64, DiffNumber> =
            found.map(|(id, segment, doc)| (id, segment.number(doc))).collect();
        let mut documents = Vec::with_capacity(records.len());
        // Tokenizing is the slow part and has threads of its own, which one feeder keeps busy.
        for (new, ids) in records.into_iter().zip(ids) {
            for (file, &id) in new.files().iter().zip(&ids) {
                if let Entry::Vacant(entry) = numbers.entry(id) {
                    let number = DiffNumber::new(next(&mut self.progress.diff_numbers));
                    self.add(document::of_diff(id, file, *entry.insert(number))?)?;
                }
            }
            let diffs = Vec::from_iter(ids.iter().map(|id| numbers[id]));
            documents.push(document::of_record(&new, &diffs)?);
        }
        // Records that lie together are quicker to filter.
        documents.into_iter().try_for_each(|document| self.add(document))
    }

    /// Returns each change's entries, with their values numbered.
    fn add_values(
        &mut self,
        lists: &[Vec<NewEntry<Value<'_>>>],
        known: &Snapshot,
    ) -> Result<Vec<FacetLists>> {
        let mut spellings = BTreeMap::<u64, Vec<&Value<'_>>>::new();
        for value in HashSet::from_iter(lists.iter().flatten().map(|entry| &entry.value)) {
            spellings.entry(values::id(value)).or_default().push(value);
        }
        let found = known.with_ids(spellings.keys().copied())?;
        let found: HashMap<u64, (ValueNumber, &str)> = found
            .map(|(id, segment, doc)| (id, (segment.number(doc), segment.value_of_doc(doc))))
            .collect();
        let mut numbers = HashMap::default();
        for (id, mut spellings) in spellings {
            // The spelling that sorts first is shown, so that the order of mail does not matter.
            spellings.sort_unstable();
            let ((column, text), old) = (spellings[0], found.get(&id));
            let new = || ValueNumber::of(*column, next(&mut self.progress.value_numbers));
            let number = old.map_or_else(new, |&(number, _)| number);
            if old.is_none_or(|&(_, shown)| **text < *shown) {
                old.inspect(|_| self.remove(id));
                self.add(document::of_value(id, number, text)?)?;
            }
            numbers.extend(spellings.into_iter().map(|spelling| (spelling, number)));
        }
        ensure!(self.progress.value_numbers <= ValueNumber::MOST, "facets have too many values");
        let numbered = |entry: &NewEntry<Value<'_>>| NewEntry {
            value: numbers[&entry.value],
            group: entry.group,
            records: entry.records,
        };
        Ok(lists.par_iter().map(|list| values::lists(list.iter().map(numbered))).collect())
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

    /// Lets running merges finish, and then merges any pile of small segments that is left.
    pub fn close(self) -> Result<()> {
        let index = self.writer.index().clone();
        self.writer.wait_merging_threads()?;
        while let Some(pile) = merging::pile(index.searchable_segment_metas()?) {
            // The index is whole without it, and any damage has left its mark.
            if let Err(error) = merge(&index, &pile) {
                tracing::warn!("the index could not be merged, and may be slower: {error}");
                break;
            }
        }
        Ok(())
    }
}

fn merge(index: &Index, segments: &[SegmentId]) -> tantivy::Result<()> {
    let mut writer = start(index)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    let merged = writer.merge(segments).wait();
    // What a failed merge has written may be what fills the disk.
    writer.garbage_collect_files().wait()?;
    writer.wait_merging_threads()?;
    merged.map(drop)
}

fn start(index: &Index) -> tantivy::Result<IndexWriter> {
    let options = IndexWriterOptions::builder()
        .num_worker_threads(rayon::current_num_threads().min(MAX_THREADS))
        .memory_budget_per_thread(MEMORY_PER_THREAD)
        .num_merge_threads(1);
    index.writer_with_options(options.build())
}

fn next(counter: &mut u32) -> u32 {
    *counter += 1;
    *counter - 1
}
