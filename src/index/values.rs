//! The facet values of records and changes.

use std::borrow::Cow;

use jiff::tz::TimeZone;

use super::attributes::Attributes;
use super::numbers::FacetColumn;
use crate::change::Change;
use crate::mail::MessageId;
use crate::query::Facet;
use crate::record::Record;
use crate::sorted;
use crate::words::fold;

pub(super) type Value<'a> = (FacetColumn, Cow<'a, str>);

/// Spellings that fold alike are one value.
pub(super) fn id((column, text): &Value<'_>) -> u64 {
    MessageId::of(&["value", &column.bit().to_string(), &fold(text)]).0
}

fn counted(attributes: Attributes<'_>) -> impl Iterator<Item = Value<'_>> {
    attributes.0.into_iter().filter_map(|(attribute, value)| match Facet::of(attribute)? {
        Facet::Directory if value.contains('/') => Some((FacetColumn::SUBDIRECTORIES, value)),
        facet => Some((FacetColumn::of(facet), value)),
    })
}

pub(super) fn of_record(record: &Record) -> Vec<Value<'_>> {
    let mut values = Vec::from_iter(counted(Attributes::of_record(record)));
    if let Some(date) = record.date {
        let day = TimeZone::UTC.to_datetime(date).date().to_string();
        let month = day.rsplit_once('-').map(|(month, _)| month.to_owned());
        values.extend(month.map(|month| (FacetColumn::of(Facet::Month), month.into())));
        values.push((FacetColumn::of(Facet::Day), day.into()));
    }
    values
}

/// With those of its records, so that a change that matches whole is counted from one row.
pub(super) fn of_change(change: &Change) -> Vec<Value<'_>> {
    let of_records = change.records.iter().flat_map(of_record);
    sorted::in_order(counted(Attributes::of_change(change)).chain(of_records).collect())
}
