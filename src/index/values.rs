//! Lists the facet values of a change, each with a bit mask of the records that have it.
//!
//! `facet_rows.rs` stores them. `search/tally.rs` counts them, and has a worked example.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;

use super::attributes::Attributes;
use super::facet_rows::FacetEntry;
use super::numbers::{FacetColumn, GROUP_SIZE, Group, Tier, ValueNumber};
use crate::change::Change;
use crate::hash::hash64;
use crate::query::Facet;
use crate::record::Record;
use crate::words::fold;

pub(super) type Value<'a> = (FacetColumn, Cow<'a, str>);

/// A facet's value, and which records of one of a change's groups have it.
pub(super) struct NewEntry<V> {
    pub value: V,
    pub group: usize,
    pub records: u8,
}

/// A change's entries, for each tier and each of its groups.
pub(super) type FacetLists = BTreeMap<(Tier, u16), Vec<FacetEntry>>;

/// Entries whose spellings were given one number become one entry.
pub(super) fn lists(entries: impl Iterator<Item = NewEntry<ValueNumber>>) -> FacetLists {
    let (mut masks, mut lists) = (BTreeMap::<_, u8>::new(), FacetLists::new());
    entries.for_each(|it| *masks.entry((it.group as u16, it.value)).or_default() |= it.records);
    for ((group, value), records) in masks {
        let list = lists.entry((value.column().tier(), group)).or_default();
        list.push(FacetEntry::new(value, records));
    }
    lists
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

pub(super) fn of_change(change: &Change) -> Result<Vec<NewEntry<Value<'_>>>> {
    ensure!(change.records.len() <= Group::MOST * GROUP_SIZE, "a change has too many records");
    let mut masks = BTreeMap::<(Value<'_>, usize), u8>::new();
    // For each group: all its records, and those of them that name no path.
    let mut groups = BTreeMap::<usize, (u8, u8)>::new();
    for (record, ordinal) in change.records.iter().zip(ordinals(change)) {
        let (group, bit) = (ordinal as usize / GROUP_SIZE, 1 << (ordinal as usize % GROUP_SIZE));
        let (all, pathless) = groups.entry(group).or_default();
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
    let entry = |((value, group), records)| NewEntry { value, group, records };
    Ok(masks.into_iter().map(entry).collect())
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
