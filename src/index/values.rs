//! Lists the facet values of a change, each with a bit mask of the records that have it.
//!
//! `search/tally.rs` counts them, and has a worked example.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;

use super::attributes::Attributes;
use super::numbers::{DenseId, FacetColumn, ValueNumber};
use crate::change::Change;
use crate::hash::hash64;
use crate::query::Facet;
use crate::record::Record;
use crate::words::fold;

/// How many records of a change share one mask.
pub const GROUP_SIZE: u32 = u16::BITS;

pub(super) type Value<'a> = (FacetColumn, Cow<'a, str>);

/// A facet's value, and which of one group of a change's records have it.
#[derive(Clone, Copy)]
pub struct FacetEntry<V = ValueNumber> {
    pub value: V,
    /// Group 0 has the ordinals 0 to 15, and so on.
    pub group: u16,
    /// A bit for each record of the group.
    pub records: u16,
}

impl FacetEntry {
    pub(super) fn encode(self) -> [u8; 8] {
        let low = u32::from(self.group) << 16 | u32::from(self.records);
        (u64::from(self.value.get()) << 32 | u64::from(low)).to_le_bytes()
    }

    #[inline]
    pub(super) fn decode(bytes: [u8; 8]) -> Self {
        let bits = u64::from_le_bytes(bytes);
        let value = ValueNumber::new((bits >> 32) as u32);
        Self { value, group: (bits >> 16) as u16, records: bits as u16 }
    }
}

/// The id of a value's document. Spellings that differ only in case or accents share one.
pub(super) fn id((column, text): &Value<'_>) -> u64 {
    hash64(&["value", &column.bit().to_string(), &fold(text)])
}

/// The ordinal of each of a change's records. They go by arrival, so new mail changes none of them.
pub fn ordinals(change: &Change) -> Vec<u32> {
    let mut by_arrival = Vec::from_iter(change.records.iter().enumerate());
    by_arrival.sort_by_cached_key(|(_, record)| (record.arrival(None), &record.id));
    let mut ordinals = vec![0; by_arrival.len()];
    (0..).zip(by_arrival).for_each(|(ordinal, (place, _))| ordinals[place] = ordinal);
    ordinals
}

pub(super) fn of_change(change: &Change) -> Result<Vec<FacetEntry<Value<'_>>>> {
    let mut masks = BTreeMap::<(Value<'_>, u16), u16>::new();
    // For each group: all its records, and those of them that name no path.
    let mut groups = BTreeMap::<u16, (u16, u16)>::new();
    for (record, ordinal) in change.records.iter().zip(ordinals(change)) {
        let group = u16::try_from(ordinal / GROUP_SIZE).context("a change has too many records")?;
        let (bit, (all, pathless)) =
            (1 << (ordinal % GROUP_SIZE), groups.entry(group).or_default());
        *all |= bit;
        *pathless |= if record.paths.is_empty() { bit } else { 0 };
        of_record(record).for_each(|value| *masks.entry((value, group)).or_default() |= bit);
    }
    let is_directory =
        |column| [FacetColumn::of(Facet::Directory), FacetColumn::SUBDIRECTORIES].contains(column);
    let mut directories =
        Vec::from_iter(masks.keys().map(|(it, _)| it).filter(|it| is_directory(&it.0)).cloned());
    directories.dedup();
    let own = Vec::from_iter(counted(Attributes::of_change(change)));
    for (group, (all, pathless)) in groups {
        let inherited = directories.iter().filter(|_| pathless != 0).map(|it| (it, pathless));
        for (value, records) in own.iter().map(|value| (value, all)).chain(inherited) {
            *masks.entry((value.clone(), group)).or_default() |= records;
        }
    }
    let entry = |((value, group), records)| FacetEntry { value, group, records };
    Ok(masks.into_iter().map(entry).collect())
}

/// Puts numbered entries in the order of a row, and joins those of spellings that are one value.
pub(super) fn in_row_order(mut entries: Vec<FacetEntry>) -> Vec<FacetEntry> {
    entries.sort_unstable_by_key(|entry| (entry.value.column(), entry.group, entry.value));
    entries.dedup_by(|next, kept| {
        let is_same = (next.value, next.group) == (kept.value, kept.group);
        kept.records |= if is_same { next.records } else { 0 };
        is_same
    });
    entries
}

fn of_record(record: &Record) -> impl Iterator<Item = Value<'_>> {
    let dates = record.date.into_iter().flat_map(|date| {
        let day = TimeZone::UTC.to_datetime(date).date().to_string();
        let month = day[..day.len() - "-31".len()].to_owned();
        [(Facet::Month, month), (Facet::Day, day)]
    });
    let dates = dates.map(|(facet, text)| (FacetColumn::of(facet), text.into()));
    counted(Attributes::of_record(record)).chain(dates)
}

fn counted(attributes: Attributes<'_>) -> impl Iterator<Item = Value<'_>> {
    attributes.0.into_iter().filter_map(|(attribute, value)| match Facet::of(attribute)? {
        Facet::Directory if value.contains('/') => Some((FacetColumn::SUBDIRECTORIES, value)),
        facet => Some((FacetColumn::of(facet), value)),
    })
}
