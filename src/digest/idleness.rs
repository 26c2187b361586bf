//! Finds when a change goes idle. That is news to a query with `idle:`, though no mail tells of it.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use crate::change::Change;
use crate::query::{Filter, Query, idle_cutoff};
use crate::record::Record;
use crate::sorted;
use crate::time::second_after;

/// The length of each `idle:` in `query`, once, the shortest first.
pub fn idle_lengths(query: &Query) -> Vec<SignedDuration> {
    let lengths = query.filters().filter_map(|filter| match filter {
        Filter::Idle { length, .. } => Some(*length),
        _ => None,
    });
    sorted::in_order(lengths.collect())
}

/// The dates of the acts that are `length` old at some time within `clock`.
pub fn last_acts(clock: &Range<Timestamp>, length: SignedDuration) -> Range<Timestamp> {
    // Mail is dated in whole seconds, and one that is just that old is idle.
    let after = |time| second_after(idle_cutoff(length, time));
    after(clock.start)..after(clock.end)
}

/// If `change` became idle for one of `lengths` within `clock`, the last act before that.
pub fn last_act<'a>(
    change: &'a Change,
    lengths: &[SignedDuration],
    clock: &Range<Timestamp>,
) -> Option<&'a Record> {
    let last = change.acts().rfind(|act| act.date.is_some_and(|date| date <= clock.end));
    let last = last.or(change.records.first())?;
    let date = last.date?;
    lengths.iter().any(|&length| last_acts(clock, length).contains(&date)).then_some(last)
}
