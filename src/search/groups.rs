//! Matches by change.

use anyhow::Result;

use super::gather::Gatherer;
use super::searcher::Searcher;
use super::set::{Changes, RECORDS_PER_CHANGE, Records, Scored};
use crate::index::{Address, ChangeNumber, Dense, Inverse};

/// The records of a change are chained, which takes one pass where sorting would take several.
pub(super) struct Groups {
    /// In no order.
    pub changes: Vec<Group>,
    /// Each record, and the place of the one before it in its change.
    chained: Vec<(Scored<Address>, u32)>,
}

#[derive(Clone, Copy)]
pub(super) struct Group {
    /// Of the change.
    pub address: Address,
    /// How many of its records matched. 0 if it matched as a whole, with `score`.
    pub size: u32,
    pub score: u16,
    /// The place of its last record.
    last: u32,
}

impl Groups {
    pub fn of_changes(searcher: Searcher<'_>, changes: &Changes) -> Result<Self> {
        let whole = |it: &Scored<_>, address| Group { address, size: 0, score: it.score, last: 0 };
        Ok(Self { changes: located(searcher, changes, whole)?, chained: Vec::new() })
    }

    pub fn of_records(searcher: Searcher<'_>, records: &Records) -> Result<Self> {
        let bound = searcher.index.progress.change_numbers;
        // For each change, its `last` and its `size`.
        let (mut ends, mut changes) = (vec![[0_u32; 2]; bound as usize], Gatherer::new(bound));
        let chain = |(&record, place): (&Scored<Address>, u32)| {
            let number = searcher.index.change_number(record.key);
            let [last, size] = &mut ends[number.index()];
            changes.add(number.get(), 0);
            *size += 1;
            (record, std::mem::replace(last, place))
        };
        let chained = records.iter().zip(0..records.len() as u32).map(chain).collect();
        let group = |change: &Scored<ChangeNumber>, address| {
            let [last, size] = ends[change.key.index()];
            Group { address, size, score: 0, last }
        };
        Ok(Self { changes: located(searcher, &changes.finish(ChangeNumber::new), group)?, chained })
    }

    #[inline]
    pub fn records(&self, group: &Group) -> impl Iterator<Item = Scored<Address>> {
        let mut place = group.last;
        (0..group.size).map(move |_| {
            let record;
            (record, place) = self.chained[place as usize];
            record
        })
    }
}

/// What `group` makes of each of `changes` and its address.
fn located(
    searcher: Searcher<'_>,
    changes: &Changes,
    group: impl Fn(&Scored<ChangeNumber>, Address) -> Group + Sync + Send,
) -> Result<Vec<Group>> {
    let found = searcher.each_segment(changes.len() * RECORDS_PER_CHANGE, |_, segment| {
        let mut groups =
            Vec::with_capacity(changes.len().min(segment.pairs(Inverse::Changes).len()));
        let add = |change: &_, doc| groups.push(group(change, segment.address(doc)));
        segment.join(Inverse::Changes, changes, |it| it.key.get(), add);
        Ok(groups)
    })?;
    Ok(found.concat())
}
