//! One commit of the index, open for reading.
//!
//! Segments are opened directly, because tantivy's own reader writes a lock file, which a
//! read-only archive does not allow. Documents are addressed by one number across all segments.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use fixedbitset::FixedBitSet;
use tantivy::schema::{Field, Value};
use tantivy::{DocId, Index};

use super::schema::FIELDS;
use super::{LAYOUT, Progress, Segment, each_doc, each_term, get_or_try};
use crate::change::{Change, Key};
use crate::search::attribute::Attribute;
use crate::search::facet::Vocabulary;
use crate::search::people::People;

/// Follows an index from commit to commit.
pub struct Reader {
    folder: PathBuf,
    index: Index,
    /// The latest snapshot, and the `meta.json` that it was opened for.
    latest: Option<(Vec<u8>, Arc<Snapshot>)>,
}

pub struct Snapshot {
    pub progress: Progress,
    pub(in crate::search) segments: Vec<Segment>,
    pub(in crate::search) vocabulary: Arc<Vocabulary>,
    pub(in crate::search) docs: usize,
    records: OnceLock<FixedBitSet>,
    change_docs: OnceLock<Vec<u32>>,
    people: OnceLock<People>,
}

/// In `change_docs`, for the number of a change that another absorbed.
const NO_DOC: u32 = u32::MAX;

impl Reader {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), index: Index::open_in_dir(folder)?, latest: None })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The latest commit, whichever process made it.
    pub fn snapshot(&mut self) -> Result<Arc<Snapshot>> {
        let read_meta = || std::fs::read(self.folder.join("meta.json"));
        loop {
            let meta = read_meta()?;
            if let Some((_, snapshot)) = self.latest.as_ref().filter(|(known, _)| *known == meta) {
                return Ok(Arc::clone(snapshot));
            }
            match Snapshot::open(&self.index, self.latest.as_ref().map(|(_, snapshot)| &**snapshot))
            {
                Ok(snapshot) => {
                    return Ok(Arc::clone(&self.latest.insert((meta, Arc::new(snapshot))).1));
                }
                // A writer merged segments away while they were being opened.
                Err(_) if read_meta()? != meta => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Fails if a file does not match its checksum.
    pub fn check_files(&self) -> Result<()> {
        let damaged = self.index.validate_checksum()?;
        ensure!(damaged.is_empty(), "{} of its files fail their checksums", damaged.len());
        Ok(())
    }
}

impl Snapshot {
    fn open(index: &Index, previous: Option<&Self>) -> Result<Self> {
        let metas = index.load_metas()?;
        let progress: Progress =
            serde_json::from_str(&metas.payload.context("it was never committed")?)?;
        ensure!(progress.layout == LAYOUT, "another version of listlens wrote it");
        let (mut segments, mut docs) = (Vec::new(), 0);
        for meta in &metas.segments {
            let same = previous.and_then(|previous| {
                previous.segments.iter().find(|known| known.reader.segment_id() == meta.id())
            });
            segments.push(Segment::open(index, meta, docs, same)?);
            docs += meta.max_doc() as usize;
        }
        Ok(Self {
            progress,
            segments,
            vocabulary: previous
                .map(|previous| Arc::clone(&previous.vocabulary))
                .unwrap_or_default(),
            docs,
            records: OnceLock::new(),
            change_docs: OnceLock::new(),
            people: OnceLock::new(),
        })
    }

    pub(in crate::search) fn locate(&self, address: usize) -> (&Segment, DocId) {
        let segment =
            &self.segments[self.segments.partition_point(|segment| segment.base <= address) - 1];
        (segment, (address - segment.base) as DocId)
    }

    /// The addresses of the live documents that have `key` in a numeric field.
    fn with_key(
        &self,
        field: Field,
        keys: impl Iterator<Item = u64> + Clone,
    ) -> Result<Vec<usize>> {
        let mut addresses = Vec::new();
        for segment in &self.segments {
            let field = segment.reader.inverted_index(field)?;
            for key in keys.clone() {
                if let Some(term) = field.terms().get(key.to_be_bytes())? {
                    each_doc(&field, &term, |doc| addresses.extend(segment.address(doc)))?;
                }
            }
        }
        Ok(addresses)
    }

    /// The dense number of the document with this id.
    pub fn number_of(&self, id: u64) -> Result<Option<u32>> {
        Ok(self
            .with_key(FIELDS.id, [id].into_iter())?
            .first()
            .map(|&address| self.number_at(address)))
    }

    pub fn number_at(&self, address: usize) -> u32 {
        let (segment, doc) = self.locate(address);
        segment.number(doc)
    }

    pub(in crate::search) fn id_at(&self, address: usize) -> u64 {
        let (segment, doc) = self.locate(address);
        segment.id(doc)
    }

    /// The addresses of the changes that go by any of `keys`.
    pub fn named(&self, keys: &[Key]) -> Result<Vec<usize>> {
        self.with_key(FIELDS.names, keys.iter().map(|key| key.0))
    }

    /// The addresses of the changes that mention any of `keys`.
    pub fn mentioning(&self, keys: &[Key]) -> Result<Vec<usize>> {
        self.with_key(FIELDS.mentions, keys.iter().map(|key| key.0))
    }

    pub fn change_at(&self, address: usize) -> Result<Change> {
        let (segment, doc) = self.locate(address);
        let document = segment.stored(doc)?;
        let facts = document.get_first(FIELDS.facts).and_then(|value| value.as_bytes());
        Ok(postcard::from_bytes(facts.context("the index is damaged; run `listlens check`")?)?)
    }

    pub fn change(&self, number: u32) -> Result<Change> {
        self.change_at(
            self.change_doc(number)?.context("the index is damaged; run `listlens check`")?,
        )
    }

    pub(in crate::search) fn change_doc(&self, number: u32) -> Result<Option<usize>> {
        Ok(self
            .change_docs()?
            .get(number as usize)
            .filter(|&&doc| doc != NO_DOC)
            .map(|&doc| doc as usize))
    }

    /// The address of each change, by its number.
    pub(in crate::search) fn change_docs(&self) -> Result<&[u32]> {
        let make = || {
            let mut docs = vec![NO_DOC; self.progress.change_numbers as usize];
            self.each_number(
                &self.with_term(&Attribute::Change.exact(""), |_| true)?,
                |address, number| docs[number] = address as u32,
            );
            Ok(docs)
        };
        Ok(get_or_try(&self.change_docs, make)?)
    }

    /// The addresses of all changes.
    pub fn changes(&self) -> Result<Vec<usize>> {
        Ok(self.with_term(&Attribute::Change.exact(""), |_| true)?.ones().collect())
    }

    pub fn lists(&self) -> Result<std::collections::BTreeSet<String>> {
        Ok(self.values(Attribute::List, "")?.into_keys().collect())
    }

    pub(in crate::search) fn records(&self) -> Result<&FixedBitSet> {
        get_or_try(&self.records, || self.with_term(&Attribute::Record.exact(""), |_| true))
    }

    pub(in crate::search) fn people(&self) -> Result<&People> {
        get_or_try(&self.people, || {
            let mut people = People::default();
            self.values(Attribute::Alias, "")?.keys().for_each(|alias| people.learn(alias));
            Ok(people)
        })
    }

    /// Calls `visit` with the address and dense number of each of `docs`.
    pub(in crate::search) fn each_number(
        &self,
        docs: &FixedBitSet,
        mut visit: impl FnMut(usize, usize),
    ) {
        self.each_segment(docs, |segment, docs| {
            let numbers = segment.numbers();
            docs.for_each(|doc| visit(segment.base + doc, numbers[doc] as usize));
        });
    }

    /// Calls `visit` with each segment that has some of `docs`, and their numbers within it.
    pub(in crate::search) fn each_segment<'a>(
        &'a self,
        docs: &FixedBitSet,
        mut visit: impl FnMut(&'a Segment, Ones<'_>),
    ) {
        for segment in &self.segments {
            let range = segment.base..segment.base + segment.len();
            if docs.contains_any_in_range(range.clone()) {
                visit(segment, Ones { words: docs.as_slice(), range });
            }
        }
    }

    /// The live documents with an attribute term that starts with `prefix` and whose value is wanted.
    pub(in crate::search) fn with_term(
        &self,
        prefix: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<FixedBitSet> {
        let mut docs = FixedBitSet::with_capacity(self.docs);
        for segment in &self.segments {
            let field = segment.terms()?;
            each_term(&field, prefix.as_bytes(), |term, info| {
                if is_wanted(Attribute::value(term)) {
                    each_doc(&field, info, |doc| {
                        segment.address(doc).into_iter().for_each(|address| docs.insert(address))
                    })?;
                }
                Ok(())
            })?;
        }
        Ok(docs)
    }

    /// The values of an attribute whose key starts with `start`, each with about how often it occurs.
    pub(in crate::search) fn values(
        &self,
        attribute: Attribute,
        start: &str,
    ) -> Result<foldhash::HashMap<String, u32>> {
        let mut values = foldhash::HashMap::<String, u32>::default();
        for segment in &self.segments {
            let field = segment.terms()?;
            each_term(&field, attribute.starting(start).as_bytes(), |term, info| {
                let mut is_live = info.doc_freq > segment.reader.num_deleted_docs();
                if !is_live {
                    each_doc(&field, info, |doc| is_live |= segment.address(doc).is_some())?;
                }
                if is_live {
                    *values.entry(Attribute::value(term).to_owned()).or_default() += info.doc_freq;
                }
                Ok(())
            })?;
        }
        Ok(values)
    }
}

/// The members of a bit set that lie in one segment.
pub struct Ones<'a> {
    words: &'a [usize],
    range: std::ops::Range<usize>,
}

impl Ones<'_> {
    /// Counts from the start of the segment.
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        const BITS: usize = usize::BITS as usize;
        for index in self.range.start / BITS..self.range.end.div_ceil(BITS) {
            let mut word = self.words[index];
            while word != 0 {
                let address = index * BITS + word.trailing_zeros() as usize;
                if self.range.contains(&address) {
                    visit(address - self.range.start);
                }
                word &= word - 1;
            }
        }
    }
}
