//! One commit of the index, open for reading.
//!
//! Segments are opened directly, because tantivy's own reader writes a lock file, which a
//! read-only archive does not allow. Documents are addressed by one number across all segments.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;
use tantivy::schema::{Field, Value};
use tantivy::{DocId, Index, IndexMeta};

use super::attributes::Sets;
use super::schema::FIELDS;
use super::{LAYOUT, Progress, Segment, each_doc, get_or_try};
use crate::change::{Change, Key};
use crate::search::docs::{self, BLOCK_BITS};
use crate::search::facet::{Catalogue, PerColumn};
use crate::search::people::People;
use crate::search::release::Release;

/// Follows an index from commit to commit.
pub struct Reader {
    folder: PathBuf,
    index: Index,
    settings_folder: Option<PathBuf>,
    /// The latest snapshot, and the `meta.json` that it was opened for.
    latest: Option<(Vec<u8>, Arc<Snapshot>)>,
}

pub struct Snapshot {
    pub progress: Progress,
    pub(in crate::search) segments: Vec<Segment>,
    pub(in crate::search) catalogues: PerColumn<Catalogue>,
    pub(in crate::search) docs: usize,
    pub(super) sets: Sets,
    change_docs: OnceLock<Vec<u32>>,
    pub(super) people: OnceLock<People>,
    pub(in crate::search) releases: OnceLock<Vec<Release>>,
    /// Where to read branch points from, once they are wanted.
    pub(in crate::search) settings_folder: Option<PathBuf>,
}

/// In `change_docs`, for the number of a change that another absorbed.
const NO_DOC: u32 = u32::MAX;

impl Reader {
    pub fn open(folder: &Path) -> Result<Self> {
        let index = Index::open_in_dir(folder)?;
        Ok(Self { folder: folder.to_owned(), index, settings_folder: None, latest: None })
    }

    pub fn with_settings_in(self, archive: &Path) -> Self {
        Self { settings_folder: Some(archive.to_owned()), ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the latest commit says of itself. It opens no segment.
    pub fn progress(&self) -> Result<Progress> {
        progress_of(&self.index.load_metas()?)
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
                Ok(mut snapshot) => {
                    snapshot.settings_folder.clone_from(&self.settings_folder);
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

fn progress_of(metas: &IndexMeta) -> Result<Progress> {
    let progress: Progress =
        serde_json::from_str(metas.payload.as_ref().context("it was never committed")?)?;
    ensure!(progress.layout == LAYOUT, "another version of listlens wrote it");
    Ok(progress)
}

impl Snapshot {
    fn open(index: &Index, previous: Option<&Self>) -> Result<Self> {
        let metas = index.load_metas()?;
        let progress = progress_of(&metas)?;
        let (mut segments, mut docs) = (Vec::new(), 0);
        for meta in &metas.segments {
            let same = previous.and_then(|previous| {
                previous.segments.iter().find(|known| known.reader.segment_id() == meta.id())
            });
            segments.push(Segment::open(index, meta, docs, same)?);
            docs += (meta.max_doc() as usize).next_multiple_of(BLOCK_BITS);
        }
        Ok(Self {
            progress,
            segments,
            catalogues: PerColumn::default(),
            docs,
            sets: Sets::default(),
            change_docs: OnceLock::new(),
            people: OnceLock::new(),
            releases: OnceLock::new(),
            settings_folder: None,
        })
    }

    pub(in crate::search) fn locate(&self, address: usize) -> (&Segment, DocId) {
        let segment =
            &self.segments[self.segments.partition_point(|segment| segment.base <= address) - 1];
        (segment, (address - segment.base) as DocId)
    }

    /// The addresses of the live documents that have one of `keys` in a numeric field.
    fn with_key(&self, field: Field, keys: impl Iterator<Item = u64>) -> Result<Vec<usize>> {
        /// Fewer look-ups than this are done sooner than another thread wakes.
        const WORTH_SHARING: usize = 200;
        let mut keys = Vec::from_iter(keys);
        // In order, they walk each dictionary from one end to the other.
        keys.sort_unstable();
        keys.dedup();
        let in_segment = |segment: &Segment| {
            let (field, mut addresses) = (segment.reader.inverted_index(field)?, Vec::new());
            for key in &keys {
                if let Some(term) = field.terms().get(key.to_be_bytes())? {
                    each_doc(&field, &term, |doc| addresses.extend(segment.address(doc)))?;
                }
            }
            Ok(addresses)
        };
        let segments = self.segments.par_iter().with_min_len(WORTH_SHARING / keys.len().max(1));
        Ok(segments.map(in_segment).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The dense numbers of the documents with these ids, where there are such.
    pub(super) fn numbers_of(&self, ids: impl Iterator<Item = u64>) -> Result<HashMap<u64, u32>> {
        let found = self.with_key(FIELDS.id, ids)?.into_iter();
        Ok(found.map(|address| (self.id_at(address), self.number_at(address))).collect())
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
            self.each_number(self.all_changes()?, |address, number| docs[number] = address as u32);
            Ok(docs)
        };
        Ok(get_or_try(&self.change_docs, make)?)
    }

    /// The addresses of all changes.
    pub fn changes(&self) -> Result<Vec<usize>> {
        Ok(self.all_changes()?.ones().collect())
    }

    /// Calls `visit` with the address and dense number of each of `docs`.
    pub(in crate::search) fn each_number(
        &self,
        docs: &FixedBitSet,
        mut visit: impl FnMut(usize, usize),
    ) {
        for (segment, blocks) in self.segments_with(docs) {
            let numbers = segment.numbers();
            docs::each_in(blocks, |doc| visit(segment.base + doc, numbers[doc] as usize));
        }
    }

    /// Those of `docs` whose dense number is one of `numbers`.
    pub(in crate::search) fn within(
        &self,
        docs: &FixedBitSet,
        numbers: &FixedBitSet,
    ) -> FixedBitSet {
        if numbers.is_full() {
            return docs.clone();
        }
        if numbers.is_clear() {
            return FixedBitSet::with_capacity(self.docs);
        }
        let share = |segment: &Segment| {
            let blocks = segment.share_of(docs).iter().zip(segment.numbers().chunks(BLOCK_BITS));
            let kept = |(&block, own): (_, &[u32])| {
                docs::retain(block, |place| numbers.contains(own[place] as usize))
            };
            blocks.map(kept).collect()
        };
        docs::joined(self.segments.par_iter().with_max_len(1).map(share).collect())
    }

    /// The segments that have some of `docs`, each with its blocks of that set.
    pub(in crate::search) fn segments_with<'a>(
        &'a self,
        docs: &'a FixedBitSet,
    ) -> impl Iterator<Item = (&'a Segment, &'a [usize])> {
        let shares = self.segments.iter().map(|segment| (segment, segment.share_of(docs)));
        shares.filter(|(_, blocks)| blocks.iter().any(|&block| block != 0))
    }
}
