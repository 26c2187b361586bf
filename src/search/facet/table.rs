//! From documents to their facet values, unpacked once and kept.

use std::sync::OnceLock;

use anyhow::Result;
use fixedbitset::{Block, FixedBitSet};
use foldhash::HashMap;
use strum::EnumCount;

use super::Facet;
use crate::search::attribute::Attribute;
use crate::search::docs::BLOCK_BITS;
use crate::search::index::{Segment, Snapshot, each_doc, get_or_try};

/// The values that share a table.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Of(Facet),
    /// Most searches count only the few directories at the top, so these are kept apart.
    Subdirectories,
}

/// Something for each column, made when it is first needed.
pub struct PerColumn<T>([OnceLock<T>; Facet::COUNT + 1]);

impl<T> Default for PerColumn<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> PerColumn<T> {
    fn get(&self, column: Column, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let slot = if let Column::Of(facet) = column { facet as usize } else { Facet::COUNT };
        get_or_try(&self.0[slot], make)
    }
}

/// Numbers values. Spellings that differ only in case share a number, and the least is shown.
#[derive(Default)]
struct Numbering {
    numbers: HashMap<String, u32>,
    values: Vec<String>,
    key: String,
}

impl Numbering {
    fn number(&mut self, value: &str) -> u32 {
        value.clone_into(&mut self.key);
        if value.is_ascii() {
            self.key.make_ascii_lowercase()
        } else {
            self.key = value.to_lowercase()
        }
        if let Some(&number) = self.numbers.get(&self.key) {
            let shown = &mut self.values[number as usize];
            if value < shown.as_str() {
                value.clone_into(shown);
            }
            return number;
        }
        self.numbers.insert(self.key.clone(), self.values.len() as u32);
        self.values.push(value.to_owned());
        self.values.len() as u32 - 1
    }
}

/// One column in one segment. It outlives snapshots, and so has deleted documents too.
pub struct Table {
    values: Vec<String>,
    /// Where the entries of each block of documents start.
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

/// Those documents of one block that have a value.
#[derive(Clone, Copy)]
struct Entry {
    block: u32,
    value: u32,
    docs: Block,
}

impl Table {
    fn build(segment: &Segment, column: Column) -> Result<Self> {
        let attributes: &[Attribute] = match column {
            Column::Of(Facet::Directory) | Column::Subdirectories => {
                &[Attribute::Directory, Attribute::ChangeDirectory]
            }
            Column::Of(facet) => &[facet.attribute()],
        };
        let belongs = |value: &str| match column {
            Column::Of(facet) => facet != Facet::Directory || !value.contains('/'),
            Column::Subdirectories => value.contains('/'),
        };
        let (field, mut numbering) = (segment.terms()?, Numbering::default());
        let mut entries = Vec::<Entry>::new();
        for &attribute in attributes {
            for (text, term) in segment.values(attribute)?.iter().filter(|(text, _)| belongs(text))
            {
                let value = numbering.number(text);
                each_doc(&field, term, |doc| {
                    let entry =
                        Entry { block: doc / Block::BITS, value, docs: 1 << (doc % Block::BITS) };
                    if !entries.last_mut().is_some_and(|last| last.absorbs(entry)) {
                        entries.push(entry);
                    }
                })?;
            }
        }
        entries.sort_unstable_by_key(|entry| u64::from(entry.block) << 32 | u64::from(entry.value));
        entries.dedup_by(|entry, kept| kept.absorbs(*entry));
        entries.shrink_to_fit();
        let start = |block| entries.partition_point(|entry| (entry.block as usize) < block) as u32;
        let starts = (0..=segment.len().div_ceil(BLOCK_BITS)).map(start).collect();
        Ok(Self { values: numbering.values, starts, entries })
    }
}

impl Entry {
    fn absorbs(&mut self, other: Self) -> bool {
        let is_alike = (self.block, self.value) == (other.block, other.value);
        if is_alike {
            self.docs |= other.docs;
        }
        is_alike
    }
}

/// One column in one snapshot.
pub struct Catalogue {
    pub(super) values: Vec<String>,
    /// For each segment, where its table's values stand in `values`.
    numbers: Vec<Vec<u32>>,
}

impl Snapshot {
    pub(super) fn catalogue(&self, column: Column) -> Result<&Catalogue> {
        self.catalogues.get(column, || {
            let (mut numbering, mut numbers) = (Numbering::default(), Vec::<Vec<u32>>::new());
            for segment in &self.segments {
                let values = &table(segment, column)?.values;
                numbers.push(values.iter().map(|value| numbering.number(value)).collect());
            }
            if column == Column::Of(Facet::Author) {
                // A change has one author, so the counts of a person's handles add up.
                let (people, handles) = (self.people()?, std::mem::take(&mut numbering).values);
                let person = |handle: &String| numbering.number(people.canonical(handle));
                let persons: Vec<u32> = handles.iter().map(person).collect();
                numbers.iter_mut().flatten().for_each(|number| *number = persons[*number as usize]);
            }
            Ok(Catalogue { values: numbering.values, numbers })
        })
    }

    /// Calls `visit` with a value's number in the catalogue, and with some of `docs` that have it:
    /// the change numbers of their block, and their bits in it.
    #[inline(always)]
    pub(super) fn each_value_among(
        &self,
        column: Column,
        docs: &FixedBitSet,
        mut visit: impl FnMut(usize, &[u32], Block),
    ) -> Result<()> {
        for (segment, numbers) in self.segments.iter().zip(&self.catalogue(column)?.numbers) {
            let (table, changes) = (table(segment, column)?, segment.numbers());
            let blocks = segment.share_of(docs).iter().zip(changes.chunks(BLOCK_BITS));
            for ((&wanted, changes), bounds) in blocks.zip(table.starts.windows(2)) {
                if wanted != 0 {
                    for entry in &table.entries[bounds[0] as usize..bounds[1] as usize] {
                        visit(numbers[entry.value as usize] as usize, changes, entry.docs & wanted);
                    }
                }
            }
        }
        Ok(())
    }
}

fn table(segment: &Segment, column: Column) -> Result<&Table> {
    segment.facets().get(column, || Table::build(segment, column))
}
