//! Makes digests from one view of the archive, and reads nothing twice however many it makes.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use foldhash::HashMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;

use super::activity::Activity;
use super::history::History;
use super::model::{Digest, Entry, Folded, Note, Section, SharedFailure, Topic, Totals};
use super::window::Bounds;
use super::{Window, choose, notes, sequels, staleness, zone_name};
use crate::archive::{ListStatus, View};
use crate::change::Change;
use crate::change::failure::{Spread, Trace};
use crate::present::{quotation, verdict};
use crate::record::Record;
use crate::record::bot::Failure;
use crate::search::Query;
use crate::text;

const TITLE_CHARS: usize = 160;
const SHARED_FAILURES: usize = 5;

pub struct Request<'a> {
    pub query: &'a Query,
    /// The query as its owner typed it.
    pub typed: &'a str,
    pub window: &'a Window,
    /// Whether to list every change, however many there are.
    pub all: bool,
}

pub struct Editor<'a> {
    view: &'a View<'a>,
    /// What to put before this site's routes. Without it, changes link to GitHub.
    site: Option<&'a str>,
    changes: Memo<u32, Arc<Change>>,
    histories: Memo<Bounds, Arc<History>>,
    affected: Memo<Bounds, Vec<u32>>,
    /// These three are by the id of a record.
    openings: Memo<String, Option<String>>,
    reasons: Memo<String, Option<String>>,
    evidence: Memo<String, String>,
    lists: Memo<(), Arc<[ListStatus]>>,
}

impl<'a> Editor<'a> {
    pub fn new(view: &'a View<'a>, site: Option<&'a str>) -> Self {
        Self {
            view,
            site,
            changes: Memo::new(),
            histories: Memo::new(),
            affected: Memo::new(),
            openings: Memo::new(),
            reasons: Memo::new(),
            evidence: Memo::new(),
            lists: Memo::new(),
        }
    }

    /// Spares it working out how fresh each list is.
    pub fn knowing(self, lists: Arc<[ListStatus]>) -> Self {
        Self { lists: Memo(Mutex::new(HashMap::from_iter([((), lists)]))), ..self }
    }

    pub fn digest(&self, &Request { query, typed, window, all }: &Request) -> Result<Digest> {
        let index = &self.view.index;
        let turns = self.history(query, window)?.turns(index, query)?;
        let load = |(number, matched)| Ok((number, self.change(number)?, matched));
        let found = turns.matches(index, window)?;
        let changes = found.into_par_iter().map(load).collect::<Result<Vec<_>>>()?;
        let activities = changes.iter().filter_map(|(number, change, matched)| {
            Some((*number, Activity::new(change, |record| matched.contains(record), window)?))
        });
        let (active, mut activities): (BTreeSet<u32>, Vec<Activity>) = activities.unzip();
        let mut newcomers = turns.newcomers(index, |number| active.contains(&number))?;
        let mut affected = self.backports_affected(query, window)?;
        affected.retain(|number| !active.contains(number));
        newcomers.retain(|number| !affected.contains(number));
        let load_all = |numbers: Vec<u32>| {
            numbers.into_iter().map(|number| self.change(number)).collect::<Result<Vec<_>>>()
        };
        let (affected, newcomers) = (load_all(affected)?, load_all(newcomers)?);
        activities.extend(affected.iter().map(|backport| Activity::sequel(backport)));
        activities.extend(newcomers.iter().map(|change| Activity::newcomer(change)));
        Ok(Digest {
            title: window.title(),
            zone: zone_name(&window.zone).to_owned(),
            start: window.period.start,
            end: window.period.end,
            query: text::inert(&text::field(typed)).into_owned(),
            url: self.site.map(|site| format!("{site}{}", window.route(typed, true))),
            warnings: [index.caveats(query)?, self.warnings(&activities, window)?].concat(),
            totals: totals(&activities),
            sections: self.sections(&activities, all)?,
            folded: folded(&activities),
        })
    }

    fn change(&self, number: u32) -> Result<Arc<Change>> {
        self.changes.get(number, || Ok(Arc::new(self.view.index.change(number)?)))
    }

    fn backports_affected(&self, query: &Query, window: &Window) -> Result<Vec<u32>> {
        if !query.asks_for_a_release() {
            return Ok(Vec::new());
        }
        let index = &self.view.index;
        let find = || sequels::backports_affected(index, window, |number| self.change(number));
        let mut backports = self.affected.get(window.bounds(), find)?;
        if !backports.is_empty() {
            let wanted = index.find_numbers(query)?;
            backports.retain(|&number| wanted.contains(number as usize));
        }
        Ok(backports)
    }

    /// Empty where it could make no difference.
    fn history(&self, query: &Query, window: &Window) -> Result<Arc<History>> {
        if !window.needs_history(query) {
            return Ok(Arc::default());
        }
        self.histories.get(window.bounds(), || {
            History::new(&self.view.index, window, |number| self.change(number)).map(Arc::new)
        })
    }

    fn sections(&self, activities: &[Activity], all: bool) -> Result<Vec<Section>> {
        let mut sections = Vec::new();
        for choose::Choice { topic, activities, shown } in choose::choose(activities, all) {
            let entries =
                activities[..shown].par_iter().map(|activity| self.entry(activity, topic));
            let entries = entries.collect::<Result<_>>()?;
            let more = activities.len() - shown;
            sections.push(Section { topic, entries, more, failures: Vec::new() });
        }
        let failures: Vec<_> = (choose::widespread(activities).iter())
            .take(if all { usize::MAX } else { SHARED_FAILURES })
            .map(|(spread, companions)| self.shared_failure(spread, *companions))
            .collect();
        match sections.first_mut() {
            _ if failures.is_empty() => {}
            Some(first) if first.topic == Topic::Attention => first.failures = failures,
            _ => sections.insert(
                0,
                Section { topic: Topic::Attention, entries: Vec::new(), more: 0, failures },
            ),
        }
        Ok(sections)
    }

    fn entry(&self, activity: &Activity, topic: Topic) -> Result<Entry> {
        let Change { id, title, author, .. } = activity.change;
        let mut notes = notes::notes(self, activity, topic)?;
        if activity.is_newcomer() && !activity.has_sequel {
            notes.push(why_it_is_here(activity.change, topic));
        }
        Ok(Entry {
            change: id.to_string(),
            label: quotation::line(&id.short(), TITLE_CHARS),
            url: self.site.map(|site| format!("{site}{}", id.route())).or(id.upstream_url()),
            title: quotation::line(title, TITLE_CHARS),
            author: quotation::line(author.label(), 60),
            area: quotation::line(&activity.area(), 60),
            facts: notes::facts(activity, topic),
            notes,
        })
    }

    fn shared_failure(&self, spread: &Spread, companions: usize) -> SharedFailure {
        let victims = notes::list(spread.hits.iter().map(|hit| hit.change.short()));
        let company = match companions {
            0 => String::new(),
            others => format!(", as did {}", text::counted(others, "other")),
        };
        let evidence =
            format!("failed on {}{company}; {}", victims.unwrap_or_default(), spread.overlap());
        let key = utf8_percent_encode(&spread.key, NON_ALPHANUMERIC);
        SharedFailure {
            key: quotation::line(&spread.key, TITLE_CHARS),
            url: self.site.map(|site| format!("{site}/failures/{key}")),
            evidence: quotation::line(&evidence, TITLE_CHARS),
        }
    }

    fn warnings(&self, activities: &[Activity], window: &Window) -> Result<Vec<String>> {
        let names = self.view.index.lists()?;
        if names.iter().all(|list| staleness::is_seen_alive(list, activities, window)) {
            return Ok(Vec::new());
        }
        let lists = self.lists.get((), || Ok(self.view.lists()?.into()))?;
        Ok(staleness::warnings(&lists, window))
    }

    pub(super) fn opening(&self, record: &Record) -> Result<Option<String>> {
        self.openings
            .get(record.id.clone(), || Ok(quotation::opening(&self.view.body(record)?.text)))
    }

    pub(super) fn reason(&self, record: &Record) -> Result<Option<String>> {
        // The entry has its title already.
        let reason = || Ok(quotation::reason("", &self.view.body(record)?.text));
        self.reasons.get(record.id.clone(), reason)
    }

    pub(super) fn sequels(&self, backport: &Change) -> Result<Option<String>> {
        Ok(verdict::sequels(&self.view.sequels(backport)?))
    }

    /// Where else `first`, the first failure that `report` names, has struck.
    pub(super) fn evidence(
        &self,
        change: &Change,
        report: &Record,
        first: &Failure,
    ) -> Result<String> {
        self.evidence.get(report.id.clone(), || {
            // The nearest hit is the change itself.
            Ok(self.view.spread(Trace::of(first), report.date, 2)?.evidence(change, 1))
        })
    }
}

/// Its links are the likely cause. An entry that needs a look has them already.
fn why_it_is_here(change: &Change, topic: Topic) -> Note {
    let links =
        change.links.iter().filter(|link| topic != Topic::Attention && !link.relation.is_mention());
    let links = notes::list(links.map(|link| format!("{} {}", link.phrase(), link.label())));
    let links = links.map(|links| format!("; {}", quotation::line(&links, TITLE_CHARS)));
    Note { text: format!("has come to match the query{}", links.unwrap_or_default()), quote: None }
}

fn totals(activities: &[Activity]) -> Totals {
    let count = |holds: fn(&Activity) -> bool| activities.iter().filter(|one| holds(one)).count();
    Totals {
        changes: activities.len(),
        landed: count(|activity| activity.has_landed()),
        opened: count(|activity| activity.was_opened()),
        reverts: count(|activity| activity.has_landed() && activity.brings_revert()),
        records: activities.iter().map(|activity| activity.records.len().max(1)).sum(),
    }
}

fn folded(activities: &[Activity]) -> Vec<Folded> {
    let mut counts = BTreeMap::<&str, usize>::new();
    let records = activities.iter().flat_map(|activity| &activity.records);
    for what in records.filter_map(|record| notes::folded_as(record)) {
        *counts.entry(what).or_default() += 1;
    }
    counts.into_iter().map(|(what, count)| Folded { what, count }).collect()
}

/// Remembers values. Two threads may both make one, which is cheaper than making either wait.
struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known().get(&key) {
            return Ok(value.clone());
        }
        let value = make()?;
        known().insert(key, value.clone());
        Ok(value)
    }
}
