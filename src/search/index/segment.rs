//! One segment of a snapshot, with its columns unpacked into arrays as they are needed.

use std::fmt::Debug;
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use fixedbitset::{Block, FixedBitSet};
use strum::EnumCount;
use tantivy::columnar::{Column, ColumnValues};
use tantivy::postings::TermInfo;
use tantivy::store::StoreReader;
use tantivy::{DocId, Index, InvertedIndexReader, SegmentMeta, SegmentReader, TantivyDocument};

use super::schema::FIELDS;
use super::{Run, each_doc, each_term, get_or_try};
use crate::search::attribute::Attribute;
use crate::search::docs::{self, BLOCK_BITS};
use crate::search::facet::{PerColumn, Table};

pub struct Segment {
    /// The address of its first document.
    pub base: usize,
    pub(super) reader: SegmentReader,
    content: Arc<Content>,
}

/// An attribute's value, and its term.
type Value = (Box<str>, TermInfo);

/// What stays the same while a segment's documents are deleted. Columns are unpacked on first use.
struct Content {
    store: StoreReader,
    ids: Arc<dyn ColumnValues<u64>>,
    number_column: Arc<dyn ColumnValues<u64>>,
    date_column: Arc<dyn ColumnValues<u64>>,
    news: Arc<dyn ColumnValues<u64>>,
    diff_column: Option<Column<u64>>,
    numbers: OnceLock<Vec<u32>>,
    dates: OnceLock<Vec<u64>>,
    /// The first and the last date in each block of documents.
    periods: OnceLock<Vec<(u64, u64)>>,
    carried: OnceLock<Vec<Run>>,
    values: [OnceLock<Vec<Value>>; Attribute::COUNT],
    facets: PerColumn<Table>,
}

impl Segment {
    pub(super) fn open(
        index: &Index,
        meta: &SegmentMeta,
        base: usize,
        same: Option<&Self>,
    ) -> Result<Self> {
        let reader = match same.filter(|same| same.reader.delete_opstamp() == meta.delete_opstamp())
        {
            Some(same) => same.reader.clone(),
            None => SegmentReader::open(&index.segment(meta.clone()))?,
        };
        let content = match same {
            Some(same) => Arc::clone(&same.content),
            None => {
                let columns = reader.fast_fields();
                Arc::new(Content {
                    store: reader.get_store_reader(8)?,
                    ids: columns.column_first_or_default("id")?,
                    number_column: columns.column_first_or_default("number")?,
                    date_column: columns.column_first_or_default("date")?,
                    news: columns.column_first_or_default("news")?,
                    diff_column: columns.column_opt("diffs")?,
                    numbers: OnceLock::new(),
                    dates: OnceLock::new(),
                    periods: OnceLock::new(),
                    carried: OnceLock::new(),
                    values: std::array::from_fn(|_| OnceLock::new()),
                    facets: PerColumn::default(),
                })
            }
        };
        Ok(Self { base, reader, content })
    }

    pub fn len(&self) -> usize {
        self.reader.max_doc() as usize
    }

    /// The blocks of a set of addresses that stand for this segment's documents.
    pub fn share_of<'a>(&self, docs: &'a FixedBitSet) -> &'a [usize] {
        &docs.as_slice()[self.base / BLOCK_BITS..][..self.len().div_ceil(BLOCK_BITS)]
    }

    /// None if the document is deleted.
    pub fn address(&self, doc: DocId) -> Option<usize> {
        (!self.reader.is_deleted(doc)).then_some(self.base + doc as usize)
    }

    pub fn terms(&self) -> Result<Arc<InvertedIndexReader>> {
        Ok(self.reader.inverted_index(FIELDS.terms)?)
    }

    /// The values of an attribute with their terms, which are kept, since listing them is slow.
    pub fn values(&self, attribute: Attribute) -> Result<&[Value]> {
        let list = || {
            let mut values = Vec::new();
            each_term(&*self.terms()?, attribute.starting("").as_bytes(), |term, info| {
                values.push((Attribute::value(term).into(), info.clone()));
                Ok(())
            })?;
            values.shrink_to_fit();
            Ok(values)
        };
        Ok(get_or_try(&self.content.values[attribute as usize], list)?)
    }

    /// Adds the live documents that have `term` to a set of addresses.
    pub fn mark(
        &self,
        field: &InvertedIndexReader,
        term: &TermInfo,
        docs: &mut FixedBitSet,
    ) -> io::Result<()> {
        each_doc(field, term, |doc| {
            self.address(doc).into_iter().for_each(|address| docs.insert(address))
        })
    }

    /// Whether a live document has `term`.
    pub fn has(&self, field: &InvertedIndexReader, term: &TermInfo) -> io::Result<bool> {
        let mut is_live = term.doc_freq > self.reader.num_deleted_docs();
        if !is_live {
            each_doc(field, term, |doc| is_live |= self.address(doc).is_some())?;
        }
        Ok(is_live)
    }

    pub fn words(&self) -> Result<Arc<InvertedIndexReader>> {
        Ok(self.reader.inverted_index(FIELDS.words)?)
    }

    pub(super) fn id(&self, doc: DocId) -> u64 {
        self.content.ids.get_val(doc)
    }

    pub(super) fn number(&self, doc: DocId) -> u32 {
        self.content.number_column.get_val(doc) as u32
    }

    pub(super) fn stored(&self, doc: DocId) -> Result<TantivyDocument> {
        Ok(self.content.store.get(doc)?)
    }

    pub fn numbers(&self) -> &[u32] {
        self.content
            .numbers
            .get_or_init(|| unpack(&*self.content.number_column, |number| number as u32))
    }

    /// Seconds since 1970, or 0 for no date.
    pub fn dates(&self) -> &[u64] {
        self.content.dates.get_or_init(|| unpack(&*self.content.date_column, |date| date))
    }

    /// The blocks of the documents that are dated within `range`, which must not include 0.
    pub fn dated(&self, range: &Range<u64>) -> Vec<Block> {
        if self.content.date_column.max_value() < range.start {
            return vec![0; self.len().div_ceil(BLOCK_BITS)];
        }
        let blocks = || self.dates().chunks(BLOCK_BITS);
        let period = |dates: &[u64]| {
            let known = dates.iter().filter(|&&date| date != 0);
            known.fold((u64::MAX, 0), |(first, last), &date| (date.min(first), date.max(last)))
        };
        let inside = |(dates, &(first, last)): (&[u64], &(u64, u64))| {
            let may_overlap = first < range.end && range.start <= last;
            let candidates = if may_overlap { Block::MAX } else { 0 };
            docs::retain(candidates, |doc| dates.get(doc).is_some_and(|date| range.contains(date)))
        };
        let periods = self.content.periods.get_or_init(|| blocks().map(period).collect());
        blocks().zip(periods).map(inside).collect()
    }

    pub fn news(&self) -> &dyn ColumnValues<u64> {
        &*self.content.news
    }

    /// The diffs that its records carry. Empty unless it may have one of the numbers from `least`
    /// to `greatest`.
    pub fn carried(&self, least: usize, greatest: usize) -> &[Run] {
        let is_in_reach = |column: &&Column<u64>| {
            column.min_value() <= greatest as u64 && least as u64 <= column.max_value()
        };
        let column = self.content.diff_column.as_ref().filter(is_in_reach);
        column.map_or(&[], |column| self.content.carried.get_or_init(|| Run::all(column)))
    }

    pub fn facets(&self) -> &PerColumn<Table> {
        &self.content.facets
    }
}

pub(super) fn unpack<V, T>(column: &dyn ColumnValues<V>, convert: impl Fn(V) -> T) -> Vec<T>
where
    V: Copy + Default + PartialOrd + Debug + 'static,
{
    let count = column.num_vals() as usize;
    let (mut values, mut block) = (Vec::with_capacity(count), [V::default(); 1024]);
    for start in (0..count).step_by(block.len()) {
        let block = &mut block[..(count - start).min(1024)];
        column.get_range(start as u64, block);
        values.extend(block.iter().copied().map(&convert));
    }
    values
}
