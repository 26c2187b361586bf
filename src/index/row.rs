//! What the tables hold for one document: its kind, a [`DocInfo`], and a [`Row`] of any length.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::FromRepr;

use super::numbers::{DenseId, DiffNumber};
use super::packing;
use crate::change::ChangeId;
use crate::hash::hash64;
use crate::project;
use crate::record::Record;

#[derive(Clone, Copy, Debug, PartialEq, FromRepr, Serialize, Deserialize)]
#[repr(u8)]
pub enum DocKind {
    Record,
    Change,
    Diff,
    Value,
    Coverage,
}

pub fn record_id(record: &Record) -> u64 {
    hash64(&["record", &record.id])
}

/// The id of the single document that says what the archive covers.
pub(super) const COVERAGE_ID: u64 = u64::MAX;

/// Ids also break ties in sorting, so a pull request's is its number, and not a hash.
pub(super) fn change_id(id: &ChangeId) -> u64 {
    match id {
        ChangeId::Pr { repo, number } if repo == project::REPO => u64::from(*number),
        _ => hash64(&["change", &id.to_string()]),
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct DocInfo {
    /// A record has the number of its change. Any other document has its own.
    pub(super) number: u32,
    /// A record's index among those of its change, in order of arrival.
    pub ordinal: u32,
    /// Whether it is a record that names no path, and so has those of its change.
    pub(super) is_pathless: bool,
    /// Seconds since 1970, or 0 for no date. A change has that of its latest record.
    pub date: u64,
}

impl DocInfo {
    /// Which type of number it is depends on the document's kind.
    #[inline]
    pub fn number<N: DenseId>(self) -> N {
        N::new(self.number)
    }
}

/// A document's entry in each of the tables.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub kind: DocKind,
    pub info: DocInfo,
    /// The text of a value, nothing for a diff, and a [`Row`] for any other.
    pub row: &'a [u8],
}

impl<'a> Entry<'a> {
    /// The form in which a tantivy document passes it to the plugin.
    pub fn encode(self) -> postcard::Result<Vec<u8>> {
        Ok([&postcard::to_stdvec(&(self.kind, self.info))?, self.row].concat())
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let ((kind, info), row) = postcard::take_from_bytes(bytes).ok()?;
        Some(Self { kind, info, row })
    }
}

/// An id in eight bytes. Then a record has the numbers of its diffs, and a change or the coverage has its
/// facts. Those are compressed alone, so that a result is one read.
#[derive(Clone, Copy)]
pub struct Row<'a>(pub(super) &'a [u8]);

impl<'a> Row<'a> {
    const ID_BYTES: usize = 8;

    pub(super) fn of_diffs(id: u64, diffs: &[DiffNumber]) -> Vec<u8> {
        let diffs = diffs.iter().flat_map(|diff| diff.get().to_le_bytes());
        id.to_le_bytes().into_iter().chain(diffs).collect()
    }

    pub(super) fn of_facts(id: u64, facts: &impl Serialize) -> Result<Vec<u8>> {
        Ok([&id.to_le_bytes(), &*packing::pack(&postcard::to_stdvec(facts)?)?].concat())
    }

    pub(super) fn facts<T: DeserializeOwned>(self) -> Result<T> {
        let mut encoded = Vec::new();
        packing::unpack(&self.0[Self::ID_BYTES..], &mut encoded)?;
        Ok(postcard::from_bytes(&encoded)?)
    }

    pub fn id(self) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[0])
    }

    /// A record's diffs, in the order of its mail.
    pub fn diffs(self) -> impl Iterator<Item = DiffNumber> + use<'a> {
        let numbers = self.0[Self::ID_BYTES..].as_chunks().0.iter();
        numbers.map(|&number| DiffNumber::new(u32::from_le_bytes(number)))
    }
}
