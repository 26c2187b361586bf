//! Works out which changes a query found when a window closed, and which of them it had not found
//! when the window opened.
//!
//! A change can come to match with no matching mail of its own: `is:reverted` starts to find a
//! commit when another reverts it. No past state is stored for this. The changes that the window's
//! mail can affect are joined again, from the records that existed at its start and at its end. So
//! are the changes that may have gone idle in it.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use jiff::SignedDuration;
use rayon::prelude::*;

use super::{Window, idleness};
use crate::change::{self, Change, Link};
use crate::index::ChangeNumber;
use crate::query::{Filter, Grouping, Query};
use crate::record::{Record, Relation};
use crate::search::rewind::{Rewind, State};
use crate::search::{Matched, Searcher};

/// How many links are followed: to the changes that new mail affects, and on to what else affected
/// those.
const LINK_DEPTH: usize = 2;

/// The changes whose state at either end of a window differs from today's, and those that may have
/// gone idle in it.
#[derive(Default)]
pub struct History(BTreeMap<ChangeNumber, States>);

struct States {
    /// None if the change had no records yet.
    start: Option<State>,
    end: State,
    now: State,
}

/// A [`History`] as it bears on one query.
pub struct QueryHistory {
    /// The query, with the clock at the window's start and end.
    at_start: Query,
    at_end: Query,
    /// How to rewrite the query so that it judges each change as it stood at the window's start and
    /// end. A change that is not here stood as it does today.
    rewinds: BTreeMap<ChangeNumber, (Option<Rewind>, Rewind)>,
}

impl History {
    pub fn new(
        search: Searcher<'_>,
        window: &Window,
        idle_lengths: &[SignedDuration],
        load: impl Fn(ChangeNumber) -> Result<Arc<Change>> + Sync,
    ) -> Result<Self> {
        let numbers = |query| anyhow::Ok(search.find(&query, Grouping::Changes)?.change_numbers());
        let mut going_idle = BTreeSet::new();
        for &length in idle_lengths {
            let dates = idleness::last_acts(&window.clock(), length);
            going_idle.extend(numbers(Query::of(Filter::Date(dates)))?);
        }
        let mut touched = going_idle.clone();
        touched.extend(numbers(window.narrow(&Query::everything()))?);
        let changes = with_linked(search, Vec::from_iter(touched), load)?;
        let [mut start, end, mut now] = [Ordering::Less, Ordering::Equal, Ordering::Greater]
            .map(|until| states(&changes, window, until));
        let moved = end.into_iter().filter_map(|(number, end)| {
            let (start, now) = (start.remove(&number), now.remove(&number)?);
            let has_moved = end != now || start.as_ref().is_some_and(|start| *start != end);
            let is_wanted = has_moved || going_idle.contains(&number);
            is_wanted.then_some((number, States { start, end, now }))
        });
        Ok(Self(moved.collect()))
    }

    pub fn for_query(
        &self,
        search: Searcher<'_>,
        query: &Query,
        window: &Window,
    ) -> Result<QueryHistory> {
        let clock = window.clock();
        let [at_start, at_end] = [clock.start, clock.end].map(|time| query.idle_as_of(time));
        let mut rewinds = BTreeMap::new();
        for (&number, States { start, end, now }) in &self.0 {
            let start = start.as_ref().map(|start| search.rewind(&at_start, start, now));
            rewinds.insert(number, (start.transpose()?, search.rewind(&at_end, end, now)?));
        }
        Ok(QueryHistory { at_start, at_end, rewinds })
    }
}

impl QueryHistory {
    /// The matching records in `window` of each change, as the change stood at its end.
    pub fn matches(
        &self,
        search: Searcher<'_>,
        window: &Window,
    ) -> Result<Vec<(ChangeNumber, Matched)>> {
        let none = Rewind::default();
        let at_end = |number| self.rewinds.get(&number).map_or(&none, |(_, end)| end);
        let mut found = Vec::new();
        let rewinds = self.rewinds.values().map(|(_, end)| end);
        for rewind in BTreeSet::from_iter(rewinds.chain([&none])) {
            let query = window.narrow(&self.at_end.rewound(rewind));
            let all = search.find(&query, Grouping::Changes)?.by_change()?;
            found.extend(all.into_iter().filter(|&(number, _)| at_end(number) == rewind));
        }
        Ok(found)
    }

    /// The changes that matched at the window's end and not at its start, less the `known`.
    pub fn newly_matching(
        &self,
        search: Searcher<'_>,
        known: impl Fn(ChangeNumber) -> bool,
    ) -> Result<Vec<ChangeNumber>> {
        type Found = BTreeMap<Rewind, Vec<ChangeNumber>>;
        let (mut by_start, mut by_end) = (Found::new(), Found::new());
        let matched = |found: &mut Found, query: &Query, rewind: &Rewind, number| {
            if !found.contains_key(rewind) {
                let matches = search.find(&query.rewound(rewind), Grouping::Changes)?;
                found.insert(rewind.clone(), matches.change_numbers());
            }
            anyhow::Ok(found[rewind].binary_search(&number).is_ok())
        };
        let has_clock = !idleness::idle_lengths(&self.at_end).is_empty();
        let mut newly_matching = Vec::new();
        for (&number, (start, end)) in &self.rewinds {
            if let Some(start) = start.as_ref().filter(|&start| has_clock || start != end)
                && !known(number)
                && matched(&mut by_end, &self.at_end, end, number)?
                && !matched(&mut by_start, &self.at_start, start, number)?
            {
                newly_matching.push(number);
            }
        }
        Ok(newly_matching)
    }
}

/// The changes numbered in `next`, and those that bear on them or that they bear on.
fn with_linked(
    search: Searcher<'_>,
    mut next: Vec<ChangeNumber>,
    load: impl Fn(ChangeNumber) -> Result<Arc<Change>> + Sync,
) -> Result<BTreeMap<ChangeNumber, Arc<Change>>> {
    let (mut changes, mut steps) = (BTreeMap::new(), 0);
    while !next.is_empty() {
        let ring = next.par_iter().map(|&number| Ok((number, load(number)?)));
        let ring = ring.collect::<Result<Vec<_>>>()?;
        let links = ring.iter().flat_map(|(_, change)| &change.links);
        let followed = links.filter(|link| steps < LINK_DEPTH || passes_on_status(link));
        next = search.index.change_numbers(followed.filter_map(|link| link.change.as_ref()))?;
        changes.extend(ring);
        next.retain(|number| !changes.contains_key(number));
        steps += 1;
    }
    Ok(changes)
}

/// The revert of a reland of a reland takes out the original, so these chains are followed whole.
fn passes_on_status(link: &Link) -> bool {
    use Relation::*;
    matches!(link.relation, Reverts | RevertedBy | Relands | RelandedBy | Backports | BackportedBy)
}

/// The state of each change, going only by the mail before `window` (`Less`), up to its end
/// (`Equal`) or all of it (`Greater`). A change that had no mail yet is left out.
fn states(
    changes: &BTreeMap<ChangeNumber, Arc<Change>>,
    window: &Window,
    until: Ordering,
) -> HashMap<ChangeNumber, State> {
    let records = changes.values().flat_map(|change| &change.records);
    let joined = change::join(records.filter_map(|one| as_known(one, window, until)).collect());
    let mut change_of_record = HashMap::<&str, &Change>::default();
    for change in &joined {
        change_of_record.extend(change.records.iter().map(|record| (&*record.id, change)));
    }
    let state = |change: &Change| {
        let parts = change.records.iter().filter_map(|record| change_of_record.get(&*record.id));
        // Later mail may have joined several changes into this one.
        parts.min_by_key(|part| part.id != change.id).map(|part| State::of(part))
    };
    changes.iter().filter_map(|(&number, change)| Some((number, state(change)?))).collect()
}

fn as_known(record: &Record, window: &Window, until: Ordering) -> Option<Record> {
    let is_known =
        |branch| record.arrival(branch).is_none_or(|at| window.position(record, at) <= until);
    let branches = record.branches.iter().filter(|branch| is_known(Some(branch)));
    is_known(None).then(|| Record { branches: branches.cloned().collect(), ..record.clone() })
}
