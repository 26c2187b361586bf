//! What the tables keep of one document.

use strum::FromRepr;

use super::numbers::{Dense, DiffNumber, ValueNumber};
use crate::change::ChangeId;
use crate::mail::MessageId;
use crate::project;
use crate::record::Record;

#[derive(Clone, Copy, Debug, PartialEq, FromRepr)]
#[repr(u8)]
pub enum DocKind {
    Record,
    Change,
    Diff,
    Value,
    Coverage,
}

pub fn record_id(record: &Record) -> u64 {
    MessageId::of(&["record", &record.id]).0
}

/// Of the one document that says what the archive covers.
pub(super) const COVERAGE_ID: u64 = u64::MAX;

/// It also breaks ties in sorting, so pull requests keep their natural order.
pub(super) fn change_id(id: &ChangeId) -> u64 {
    match id {
        ChangeId::Pr { repo, number } if repo == project::REPO => u64::from(*number),
        _ => MessageId::of(&["change", &id.to_string()]).0,
    }
}

/// A document's entry in each column.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub kind: DocKind,
    pub number: u32,
    pub date: u64,
    /// A [`Row`] for a record or a change, the text of a value, and nothing for a diff.
    pub row: &'a [u8],
}

impl<'a> Entry<'a> {
    /// As a document hands it to the plugin.
    pub fn encode(self) -> Vec<u8> {
        [&[self.kind as u8][..], &self.number.to_le_bytes(), &self.date.to_le_bytes(), self.row]
            .concat()
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (&kind, bytes) = bytes.split_first()?;
        let (&number, bytes) = bytes.split_first_chunk()?;
        let (&date, row) = bytes.split_first_chunk()?;
        let (number, date) = (u32::from_le_bytes(number), u64::from_le_bytes(date));
        Some(Self { kind: DocKind::from_repr(kind)?, number, date, row })
    }
}

/// Words of four bytes: the id in two, the size, how many values follow, those, and the diffs.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a [[u8; 4]]);

impl<'a> Row<'a> {
    const HEADER: usize = 4;

    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.as_chunks().0)
    }

    pub(super) fn encode(
        id: u64,
        size: usize,
        values: &[ValueNumber],
        diffs: &[DiffNumber],
    ) -> Vec<u8> {
        let header = [id as u32, (id >> 32) as u32, size as u32, values.len() as u32];
        let (values, diffs) = (values.iter().map(|it| it.get()), diffs.iter().map(|it| it.get()));
        header.into_iter().chain(values).chain(diffs).flat_map(u32::to_le_bytes).collect()
    }

    /// A row with only what every page counts: no id, no diffs, and at most one path.
    pub(super) fn brief(self, kind: DocKind) -> Vec<u8> {
        let size = if kind == DocKind::Record { self.size().min(1) } else { self.size() };
        let values = self.values().take_while(|value| value.column().is_in_briefs());
        Self::encode(0, size, &Vec::from_iter(values), &[])
    }

    #[inline]
    fn word(self, nth: usize) -> u32 {
        u32::from_le_bytes(self.0[nth])
    }

    /// Where it lies in memory. Rows at one place are the same.
    pub fn place(self) -> usize {
        self.0.as_ptr().addr()
    }

    pub fn id(self) -> u64 {
        u64::from(self.word(0)) | u64::from(self.word(1)) << 32
    }

    /// How many paths a record has, or how many records a change has.
    pub fn size(self) -> usize {
        self.word(2) as usize
    }

    /// In order. A change has its own, and those of all its records.
    #[inline]
    pub fn values(self) -> impl DoubleEndedIterator<Item = ValueNumber> + use<'a> {
        numbers(&self.0[Self::HEADER..][..self.word(3) as usize])
    }

    /// In the order of [`super::carried`].
    pub fn diffs(self) -> impl Iterator<Item = DiffNumber> + use<'a> {
        numbers(&self.0[Self::HEADER + self.word(3) as usize..])
    }
}

fn numbers<N: Dense>(words: &[[u8; 4]]) -> impl DoubleEndedIterator<Item = N> {
    words.iter().map(|&word| N::new(u32::from_le_bytes(word)))
}
