//! One segment of a snapshot.

use std::io;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tantivy::columnar::Column;
use tantivy::directory::OwnedBytes;
use tantivy::postings::TermInfo;
use tantivy::schema::IndexRecordOption;
use tantivy::store::StoreReader;
use tantivy::{DocId, DocSet, Index, InvertedIndexReader, SegmentMeta, SegmentReader, TERMINATED};

use super::numbers::{Address, Dense};
use super::row::DocKind;
use super::schema::{FIELDS, Measure};
use super::tables::{Inverse, Pairs, Tables};

pub struct Segment {
    /// The address of its first document.
    pub(super) base: u32,
    pub(super) reader: SegmentReader,
    pub(super) tables: Tables,
    store: Arc<OnceLock<StoreReader>>,
}

impl Segment {
    /// `same` is this segment in an earlier snapshot.
    pub(super) fn open(
        index: &Index,
        meta: &SegmentMeta,
        base: u32,
        same: Option<&Self>,
    ) -> Result<Self> {
        let reader = match same.filter(|same| same.reader.delete_opstamp() == meta.delete_opstamp())
        {
            Some(same) => same.reader.clone(),
            None => SegmentReader::open(&index.segment(meta.clone()))?,
        };
        let (tables, store) = match same {
            Some(same) => (same.tables.clone(), Arc::clone(&same.store)),
            None => (Tables::open(&reader)?, Arc::default()),
        };
        Ok(Self { base, reader, tables, store })
    }

    /// Deleted documents count.
    pub fn len(&self) -> u32 {
        self.reader.max_doc()
    }

    #[inline]
    pub fn is_live(&self, doc: DocId) -> bool {
        self.reader.alive_bitset().is_none_or(|alive| alive.is_alive(doc))
    }

    #[inline]
    pub fn address(&self, doc: DocId) -> Address {
        Address::new(self.base + doc)
    }

    #[inline]
    pub fn live_address(&self, doc: DocId) -> Option<Address> {
        self.is_live(doc).then(|| self.address(doc))
    }

    /// Those of `addresses`, which are in order, that lie in it.
    pub fn docs_among(&self, addresses: &[Address]) -> Vec<DocId> {
        let place = |doc| addresses.partition_point(|&address| address < self.address(doc));
        let own = &addresses[place(0)..place(self.len())];
        own.iter().map(|address| address.get() - self.base).collect()
    }

    #[inline]
    pub fn kind(&self, doc: DocId) -> DocKind {
        self.tables.kind(doc)
    }

    /// Of which type it is depends on the document's kind.
    #[inline]
    pub fn number<N: Dense>(&self, doc: DocId) -> N {
        N::new(self.tables.number(doc))
    }

    /// Seconds since 1970, or 0 for no date.
    #[inline]
    pub fn date(&self, doc: DocId) -> u64 {
        self.tables.date(doc)
    }

    pub(super) fn text(&self, doc: DocId) -> &str {
        str::from_utf8(self.tables.row(doc)).unwrap_or_default()
    }

    /// They include deleted documents.
    pub fn pairs(&self, inverse: Inverse) -> Pairs<'_> {
        self.tables.pairs(inverse)
    }

    /// Calls `visit` with each of `items`, whose keys are in order, and each live document that has
    /// its key. Each side skips ahead to the other.
    #[inline]
    pub fn join<T>(
        &self,
        inverse: Inverse,
        mut items: &[T],
        key: impl Fn(&T) -> u32,
        mut visit: impl FnMut(&T, DocId),
    ) {
        let mut pairs = self.pairs(inverse);
        while let (Some(item), Some((found, doc))) = (items.first(), pairs.first()) {
            match key(item) {
                wanted if wanted < found => {
                    items = crate::sorted::skip_while(items, |item| key(item) < found);
                }
                wanted if wanted > found => pairs = pairs.from(wanted),
                _ => {
                    if self.is_live(doc) {
                        visit(item, doc);
                    }
                    pairs = pairs.skip_one();
                }
            }
        }
    }

    /// Its whole words, each between two line feeds.
    pub fn vocabulary(&self) -> &[u8] {
        &self.tables.vocabulary
    }

    pub fn terms(&self) -> Result<Arc<InvertedIndexReader>> {
        Ok(self.reader.inverted_index(FIELDS.terms)?)
    }

    pub fn words(&self) -> Result<Arc<InvertedIndexReader>> {
        Ok(self.reader.inverted_index(FIELDS.words)?)
    }

    /// None if no document has it.
    pub fn measure(&self, measure: Measure) -> Result<Option<Column<u64>>> {
        Ok(self.reader.fast_fields().column_opt(measure.into())?)
    }

    /// Whether a live document has `term`.
    pub(super) fn has(&self, field: &InvertedIndexReader, term: &TermInfo) -> io::Result<bool> {
        if term.doc_freq > self.reader.num_deleted_docs() {
            return Ok(true);
        }
        let mut docs = field.read_postings_from_terminfo(term, IndexRecordOption::Basic)?;
        while docs.doc() != TERMINATED && !self.is_live(docs.doc()) {
            docs.advance();
        }
        Ok(docs.doc() != TERMINATED)
    }

    /// The one stored value of a document. tantivy's own decoding copies it a byte at a time, which
    /// would be a third of the time of a digest.
    pub(super) fn stored(&self, doc: DocId) -> Result<Option<OwnedBytes>> {
        /// The count of values, the field and the type. The length follows, up to a high bit.
        const HEADER: usize = 1 + 4 + 1;
        let store =
            crate::once::get_or_try(&self.store, || Ok(self.reader.get_store_reader(8)?))?;
        let bytes = store.get_document_bytes(doc)?;
        let end_of_length = (HEADER..bytes.len()).find(|&at| bytes[at] >= 0x80);
        Ok(end_of_length.map(|at| bytes.slice(at + 1..bytes.len())))
    }
}
