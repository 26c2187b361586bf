//! The documents of each facet value, unpacked once and kept.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;
use fixedbitset::{Block, FixedBitSet};
use strum::EnumCount;

use super::Facet;
use crate::search::attribute::Attribute;
use crate::search::docs;
use crate::search::index::{Segment, Snapshot, each_doc, each_term, get_or_try};

/// Something for each facet, made when it is first needed.
pub struct PerFacet<T>([OnceLock<T>; Facet::COUNT]);

impl<T> Default for PerFacet<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> PerFacet<T> {
    fn get(&self, facet: Facet, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        get_or_try(&self.0[facet as usize], make)
    }
}

/// One facet in one segment. It outlives snapshots, and so has deleted documents too.
#[derive(Default)]
pub struct Table {
    /// In the order of their keys.
    terms: Vec<Term>,
    /// The blocks of each term's set of documents that are not empty, and their places in that set.
    blocks: Vec<Block>,
    places: Vec<u32>,
}

struct Term {
    /// The value in lower case.
    key: Box<str>,
    value: Box<str>,
    is_of_change: bool,
    blocks: Range<u32>,
}

impl Table {
    fn build(segment: &Segment, facet: Facet) -> Result<Self> {
        let (field, mut table) = (segment.terms()?, Self::default());
        let inherited = (facet == Facet::Directory).then_some(Attribute::ChangeDirectory);
        for attribute in [facet.attribute()].into_iter().chain(inherited) {
            each_term(&field, attribute.starting("").as_bytes(), |term, info| {
                let Self { terms, blocks, places } = &mut table;
                let start = blocks.len();
                each_doc(&field, info, |doc| {
                    let (place, bit) = (doc / Block::BITS, 1 << (doc % Block::BITS));
                    match blocks[start..].last_mut().filter(|_| places.last() == Some(&place)) {
                        Some(block) => *block |= bit,
                        None => {
                            blocks.push(bit);
                            places.push(place);
                        }
                    }
                })?;
                let value = Attribute::value(term);
                terms.push(Term {
                    key: value.to_lowercase().into(),
                    value: value.into(),
                    is_of_change: attribute.is_of_change(),
                    blocks: start as u32..blocks.len() as u32,
                });
                Ok(())
            })?;
        }
        table.terms.sort_by(|a, b| a.key.cmp(&b.key));
        table.blocks.shrink_to_fit();
        table.places.shrink_to_fit();
        Ok(table)
    }
}

/// One facet in one snapshot: each value's terms, as the places of a segment and of a term in it.
pub struct Catalogue {
    terms: Vec<(u32, u32)>,
    /// Where each value's terms lie in `terms`. The first has the spelling that is shown.
    values: Vec<Range<u32>>,
}

/// All the values of one facet. Spellings that differ only in case are one value.
pub(super) struct Values<'a> {
    segments: &'a [Segment],
    tables: Vec<&'a Table>,
    catalogue: &'a Catalogue,
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    of: &'a Values<'a>,
    terms: &'a [(u32, u32)],
}

/// Those documents of one segment that have a value, all of them records or all changes.
pub(super) struct Holders<'a> {
    pub segment: &'a Segment,
    pub are_changes: bool,
    blocks: &'a [Block],
    places: &'a [u32],
}

impl<'a> Values<'a> {
    pub fn of(snapshot: &'a Snapshot, facet: Facet) -> Result<Self> {
        let table =
            |segment: &'a Segment| segment.facets().get(facet, || Table::build(segment, facet));
        let tables = snapshot.segments.iter().map(table).collect::<Result<Vec<_>>>()?;
        let catalogue = snapshot.catalogues.get(facet, || Ok(Catalogue::new(&tables)))?;
        Ok(Self { segments: &snapshot.segments, tables, catalogue })
    }

    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> {
        let terms =
            |range: &Range<u32>| &self.catalogue.terms[range.start as usize..range.end as usize];
        self.catalogue.values.iter().map(move |range| Value { of: self, terms: terms(range) })
    }
}

impl Catalogue {
    fn new(tables: &[&Table]) -> Self {
        let mut all: Vec<(&Term, (u32, u32))> = Vec::new();
        for (table, segment) in tables.iter().zip(0..) {
            all.extend(table.terms.iter().zip(0..).map(|(term, nth)| (term, (segment, nth))));
        }
        all.sort_by_key(|(term, _)| &term.key);
        let (mut values, mut start) = (Vec::new(), 0);
        for same in all.chunk_by_mut(|(a, _), (b, _)| a.key == b.key) {
            same.sort_by_key(|(term, _)| &term.value);
            values.push(start..start + same.len() as u32);
            start += same.len() as u32;
        }
        Self { terms: all.into_iter().map(|(_, place)| place).collect(), values }
    }
}

impl<'a> Value<'a> {
    pub fn text(self) -> &'a str {
        let (segment, nth) = self.terms[0];
        &self.of.tables[segment as usize].terms[nth as usize].value
    }

    pub fn holders(self) -> impl Iterator<Item = Holders<'a>> {
        self.terms.iter().map(|&(segment, nth)| {
            let table = self.of.tables[segment as usize];
            let term = &table.terms[nth as usize];
            let range = term.blocks.start as usize..term.blocks.end as usize;
            Holders {
                segment: &self.of.segments[segment as usize],
                are_changes: term.is_of_change,
                blocks: &table.blocks[range.clone()],
                places: &table.places[range],
            }
        })
    }
}

impl Holders<'_> {
    /// Calls `visit` with the address and change number of each that is in `docs`.
    #[inline(always)]
    pub fn each_among(&self, docs: &FixedBitSet, mut visit: impl FnMut(usize, usize)) {
        let (wanted, numbers) = (self.segment.share_of(docs), self.segment.numbers());
        for (&place, block) in self.places.iter().zip(self.blocks) {
            docs::each_in_block(place as usize, block & wanted[place as usize], |doc| {
                visit(self.segment.base + doc, numbers[doc] as usize)
            });
        }
    }
}
