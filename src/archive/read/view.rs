//! A consistent view of the archive at one commit: its searches, its changes and the text of its
//! mail.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::store_pool::StorePool;
use crate::change::Change;
use crate::index::{ChangeNumber, Snapshot};
use crate::mail::{mbox, posting};
use crate::once::lock;
use crate::query::{Grouping, Query};
use crate::raw::RawItem;
use crate::record::{Body, Item, Parsed, Record};
use crate::search::{Budget, Matches, Releases, Searcher, Unlimited};
use crate::store::Damaged;

/// Stands in for the text of a damaged copy, so that the mail around it can still be shown.
const DAMAGED_TEXT: &str = "[listlens: the stored mail is damaged; run `listlens check`]";

pub struct View<'a> {
    pub index: Arc<Snapshot>,
    pub(super) store_pool: &'a StorePool,
    pub(super) releases: Releases,
    budget: &'a dyn Budget,
    /// The last copy that each thread parsed, since one mail may hold hundreds of records.
    last_parsed: Mutex<HashMap<ThreadId, ParsedCopy>>,
}

/// An arrival number, and the records of that copy.
type ParsedCopy = (u64, Arc<[Parsed]>);

impl<'a> View<'a> {
    pub(super) fn new(index: Arc<Snapshot>, store_pool: &'a StorePool) -> Self {
        let releases = Releases::new(store_pool.folder.clone());
        Self { index, store_pool, releases, budget: &Unlimited, last_parsed: Mutex::default() }
    }

    /// Makes all the view's work stop with a `search::Refusal` once `budget` is used up.
    pub fn within(self, budget: &'a dyn Budget) -> Self {
        Self { budget, ..self }
    }

    /// Fails if the budget is used up. Long work that reads nothing from the view calls this
    /// between its steps.
    pub fn check_budget(&self) -> Result<()> {
        Ok(self.budget.check()?)
    }

    pub fn search(&self) -> Searcher<'_> {
        Searcher { index: &self.index, releases: &self.releases, budget: self.budget }
    }

    pub fn find(&self, query: &Query, grouping: Grouping) -> Result<Matches<'_>> {
        self.search().find(query, grouping)
    }

    pub fn change(&self, number: ChangeNumber) -> Result<Change> {
        self.budget.check()?;
        self.index.change(number)
    }

    /// Loads changes on all cores, and returns them in the order of `numbers`.
    pub fn changes(&self, numbers: impl IntoIterator<Item = ChangeNumber>) -> Result<Vec<Change>> {
        Vec::from_iter(numbers).into_par_iter().map(|number| self.change(number)).collect()
    }

    /// None if the copy has been forgotten since this view was taken.
    pub fn raw(&self, arrival: u64) -> Result<Option<RawItem>> {
        self.budget.check()?;
        self.store_pool.read(arrival)
    }

    /// The text of a record, read again from its mail.
    pub fn body(&self, record: &Record) -> Result<Body> {
        let Some(arrival) = record.parsed_copy() else { return Ok(Body::default()) };
        let thread = thread::current().id();
        let known = lock(&self.last_parsed).get(&thread).cloned();
        let parsed: Arc<[Parsed]> = match known.filter(|(last, _)| *last == arrival) {
            Some((_, parsed)) => parsed,
            None => match self.raw(arrival) {
                Err(error) if is_damaged_copy(&error) => {
                    self.store_pool.warn_of_damage();
                    return Ok(Body { text: DAMAGED_TEXT.to_owned(), ..Body::default() });
                }
                raw => {
                    raw?.map(|raw| Item::decode(&raw).records_for_text()).unwrap_or_default().into()
                }
            },
        };
        let body = parsed
            .iter()
            .find(|parsed| parsed.record.id == record.id)
            .map(|parsed| parsed.body.clone());
        lock(&self.last_parsed).insert(thread, (arrival, parsed));
        Ok(body.unwrap_or_default())
    }

    /// Writes a copy as mboxrd, without the headers that only its receiver got.
    pub fn write_copy(&self, arrival: u64, out: &mut impl Write) -> Result<()> {
        let raw = match self.raw(arrival) {
            Err(error) if is_damaged_copy(&error) => {
                self.store_pool.warn_of_damage();
                let stand_in = format!(
                    "From: listlens\nSubject: Copy {arrival} is damaged\n\n{DAMAGED_TEXT}\n"
                );
                Some(RawItem { bytes: stand_in.into(), ..RawItem::default() })
            }
            raw => raw?,
        };
        Ok(raw.map_or(Ok(()), |raw| mbox::write(&posting::as_posted(raw), out))?)
    }
}

/// The arrival number of the best copy of each message behind `records`. Numbers in `seen` are
/// skipped, and the others are added to it.
pub fn copies_of<'r>(
    records: impl IntoIterator<Item = &'r Record>,
    seen: &mut HashSet<u64>,
) -> Vec<u64> {
    let sources = records.into_iter().flat_map(Record::mails);
    let copies = sources.filter_map(|source| source.copies.first().copied());
    copies.filter(|&arrival| seen.insert(arrival)).collect()
}

fn is_damaged_copy(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&Damaged::Copy)
}
