//! Makes a digest: finds the active changes, has them put in sections, and writes their entries.
//!
//! One `Editor` serves all subscribers in a run, and remembers what it has read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use jiff::SignedDuration;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;

use super::activity::Activity;
use super::choose::Choice;
use super::history::History;
use super::links::Links;
use super::lookups::Lookups;
use super::memo::Memo;
use super::model::{Digest, Entry, Folded, Note, Section, SharedFailure, Topic, Totals};
use super::window::Bounds;
use super::{
    Window, choose, fault_report, idleness, later_changes, notes, release_notes, staleness,
    zone_name,
};
use crate::archive::{ListStatus, View};
use crate::change::failure::Occurrences;
use crate::change::{Change, ChangeId};
use crate::index::ChangeNumber;
use crate::once::get_or_try;
use crate::present::quotation;
use crate::query::{Grouping, Query};
use crate::record::Record;
use crate::search::Matched;
use crate::{project, text};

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
    pub view: &'a View<'a>,
    /// What to put before this site's routes. Without it, changes link to GitHub.
    site: Option<&'a str>,
    changes: Memo<ChangeNumber, Arc<Change>>,
    histories: Memo<(Bounds, Vec<SignedDuration>), Arc<History>>,
    affected: Memo<Bounds, Vec<ChangeNumber>>,
    candidates: Memo<Bounds, Arc<[(ChangeNumber, Matched)]>>,
    lookups: Lookups<'a>,
    lists: OnceLock<Arc<[ListStatus]>>,
}

impl<'a> Editor<'a> {
    pub fn new(view: &'a View<'a>, site: Option<&'a str>) -> Self {
        Self {
            view,
            site,
            changes: Memo::new(),
            histories: Memo::new(),
            affected: Memo::new(),
            candidates: Memo::new(),
            lookups: Lookups::new(view),
            lists: OnceLock::new(),
        }
    }

    /// Takes the lists' status from a caller who has it already, since it is slow to work out.
    pub fn knowing(self, lists: Arc<[ListStatus]>) -> Self {
        Self { lists: lists.into(), ..self }
    }

    pub fn digest(&self, &Request { query, typed, window, all }: &Request) -> Result<Digest> {
        let search = self.view.search();
        let (clock, idle_lengths) = (window.clock(), idleness::idle_lengths(query));
        let query = &query.idle_as_of(clock.end);
        let history = self.history(query, window)?.for_query(search, query, window)?;
        let load = |(number, matched)| Ok((number, self.change(number)?, matched));
        let found = history.matches(search, window)?;
        let changes = found.into_par_iter().map(load).collect::<Result<Vec<_>>>()?;
        let activities = changes.iter().filter_map(|(number, change, matched)| {
            Some((*number, Activity::new(change, |record| matched.contains(record), window)?))
        });
        let mut activities: Vec<_> = activities.collect();
        self.find_fault_reports(&mut activities, window)?;
        let (active, mut activities): (BTreeSet<_>, Vec<_>) = activities.into_iter().unzip();
        let mut newly_matching =
            history.newly_matching(search, |number| active.contains(&number))?;
        let mut affected = self.backports_affected(query, window)?;
        affected.retain(|number| !active.contains(number));
        newly_matching.retain(|number| !affected.contains(number));
        let load_all = |numbers: Vec<ChangeNumber>| {
            numbers.into_iter().map(|number| self.change(number)).collect::<Result<Vec<_>>>()
        };
        let (affected, newly_matching) = (load_all(affected)?, load_all(newly_matching)?);
        activities.extend(affected.iter().map(|backport| Activity::later_change(backport)));
        activities.extend(newly_matching.iter().map(|change| Activity::newly_matching(change)));
        for activity in &mut activities {
            activity.idle_after = idleness::last_act(activity.change, &idle_lengths, &clock);
        }
        if query.asks_for_landings_by_other_records() {
            activities.iter_mut().for_each(|activity| activity.add_landings(window));
        }
        let warnings = self.warnings(&activities, window)?;
        let folded = match window.is_long() {
            true => release_notes::fold(&mut activities, window),
            false => folded(&activities),
        };
        Ok(Digest {
            title: window.title(),
            zone: zone_name(&window.zone).to_owned(),
            start: window.period.start,
            end: window.period.end,
            query: text::inert(&text::field(typed)).into_owned(),
            url: self.site.map(|site| format!("{site}{}", window.route(typed, true))),
            warnings: [search.caveats_within(query, window.period.clone())?, warnings].concat(),
            totals: totals(&activities),
            sections: self.sections(activities, all, window.is_long())?,
            folded,
            is_release_notes: window.is_long(),
        })
    }

    fn change(&self, number: ChangeNumber) -> Result<Arc<Change>> {
        self.changes.get(number, || Ok(Arc::new(self.view.change(number)?)))
    }

    fn find_fault_reports(
        &self,
        all: &mut [(ChangeNumber, Activity)],
        window: &Window,
    ) -> Result<()> {
        if all.iter().all(|(_, activity)| activity.talk().next().is_none()) {
            return Ok(());
        }
        let find = || Ok(fault_report::candidates(self.view.search(), window)?.into());
        let candidates = self.candidates.get(window.bounds(), find)?;
        all.par_iter_mut().try_for_each(|(number, activity)| {
            let found = candidates.binary_search_by_key(number, |&(number, _)| number);
            let Ok((_, matched)) = found.map(|at| &candidates[at]) else { return Ok(()) };
            let may_report = |it: &&Record| matched.contains(it) && !activity.is_by_author(it);
            for record in Vec::from_iter(activity.talk().filter(may_report)) {
                if let Some(fault_report) = self.lookups.fault_report(record)? {
                    activity.fault_report = Some((record, fault_report));
                    break;
                }
            }
            Ok(())
        })
    }

    fn backports_affected(&self, query: &Query, window: &Window) -> Result<Vec<ChangeNumber>> {
        if !query.asks_for_a_release() {
            return Ok(Vec::new());
        }
        let search = self.view.search();
        let find =
            || later_changes::backports_affected(search, window, |number| self.change(number));
        let mut backports = self.affected.get(window.bounds(), find)?;
        if !backports.is_empty() {
            let wanted = search.find(query, Grouping::Changes)?.change_numbers();
            backports.retain(|number| wanted.binary_search(number).is_ok());
        }
        Ok(backports)
    }

    /// The history is empty if it could make no difference to `query`.
    fn history(&self, query: &Query, window: &Window) -> Result<Arc<History>> {
        if !window.needs_history(query) {
            return Ok(Arc::default());
        }
        let lengths = idleness::idle_lengths(query);
        let load = |number| self.change(number);
        let make = || History::new(self.view.search(), window, &lengths, load).map(Arc::new);
        self.histories.get((window.bounds(), lengths.clone()), make)
    }

    fn sections(
        &self,
        mut activities: Vec<Activity>,
        all: bool,
        is_long: bool,
    ) -> Result<Vec<Section>> {
        let widespread = if is_long { Vec::new() } else { choose::widespread(&activities) };
        choose::join_reverts(&mut activities);
        let choose = if is_long { release_notes::choose } else { choose::choose };
        let mut sections = Vec::new();
        for Choice { topic, activities, shown } in choose(&activities, all, &self.lookups)? {
            let entry = |activity: &&Activity| self.entry(activity, topic, is_long);
            let entries = activities[..shown].par_iter().map(entry).collect::<Result<_>>()?;
            let more = activities.len() - shown;
            sections.push(Section { topic, entries, more, failures: Vec::new() });
        }
        let shown = widespread.iter().take(if all { usize::MAX } else { SHARED_FAILURES });
        let failures = Vec::from_iter(shown.map(|(hit, others)| self.shared_failure(hit, *others)));
        let topic = Topic::Attention;
        match sections.first_mut() {
            _ if failures.is_empty() => {}
            Some(first) if first.topic == topic => first.failures = failures,
            _ => sections.insert(0, Section { topic, entries: Vec::new(), more: 0, failures }),
        }
        Ok(sections)
    }

    fn entry(&self, activity: &Activity, topic: Topic, is_long: bool) -> Result<Entry> {
        let Change { id, author, .. } = activity.change;
        let mut notes = notes::notes(&self.lookups, activity, topic, is_long)?;
        let is_explained = activity.has_later_change || activity.idle_after.is_some();
        if activity.is_newly_matching() && !is_explained {
            notes.push(why_it_is_here(activity.change, topic));
        }
        Ok(Entry {
            change: id.to_string(),
            label: quotation::line(&id.short(), TITLE_CHARS),
            url: self.url_of(id),
            links: self.links(activity),
            title: quotation::line(&notes::title(activity.change), TITLE_CHARS),
            author: quotation::line(author.label(), 60),
            area: quotation::line(&activity.area(), 60),
            facts: notes::facts(activity, topic),
            notes,
        })
    }

    fn url_of(&self, id: &ChangeId) -> Option<String> {
        self.site.map(|site| format!("{site}{}", id.route())).or(id.upstream_url())
    }

    /// The changes, commits and builds that an entry may name, each with its URL.
    fn links(&self, activity: &Activity) -> Links {
        let mut links = self.pull_requests();
        for activity in [activity].into_iter().chain(&activity.reverted) {
            let (change, repo) = (activity.change, activity.change.repo().unwrap_or_default());
            let commits = activity.landings.iter().map(|landing| landing.commit.clone());
            let commits = commits.map(|commit| ChangeId::Commit { repo: repo.into(), commit });
            let linked = change.links.iter().filter_map(|link| link.change.clone());
            for id in commits.chain(linked).chain([change.id.clone()]) {
                links.named.extend(self.url_of(&id).map(|url| (id.short(), url)));
            }
            let builds = activity.records.iter().filter_map(|it| it.bot.as_ref()?.build.as_ref());
            let urls = builds.filter_map(|build| Some((build.builder.clone(), build.url()?)));
            links.named.extend(urls);
        }
        links
    }

    /// Links to LLVM's pull requests, and to nothing else.
    fn pull_requests(&self) -> Links {
        let url = self.url_of(&ChangeId::Pr { repo: project::REPO.to_owned(), number: 0 });
        let pull_requests = url.unwrap_or_default().trim_end_matches('0').to_owned();
        Links { pull_requests, named: BTreeMap::new() }
    }

    fn shared_failure(&self, occurrences: &Occurrences, other_failures: usize) -> SharedFailure {
        let names = occurrences.hits.iter().map(|hit| hit.change.short());
        let changes_hit = notes::list(names).unwrap_or_default();
        let others = match other_failures {
            0 => String::new(),
            others => format!(", as did {}", text::counted(others, "other")),
        };
        let evidence = format!("failed on {changes_hit}{others}; {}", occurrences.overlap());
        let key = utf8_percent_encode(&occurrences.key, NON_ALPHANUMERIC);
        SharedFailure {
            key: quotation::line(&occurrences.key, TITLE_CHARS),
            url: self.site.map(|site| format!("{site}/failures/{key}")),
            evidence: quotation::line(&evidence, TITLE_CHARS),
            links: self.pull_requests(),
        }
    }

    fn warnings(&self, activities: &[Activity], window: &Window) -> Result<Vec<String>> {
        let names = self.view.index.lists()?;
        if names.iter().all(|list| staleness::is_seen_alive(list, activities, window)) {
            return Ok(Vec::new());
        }
        let lists = get_or_try(&self.lists, || Ok(self.view.lists()?.into()))?;
        Ok(staleness::warnings(lists, window))
    }
}

/// Explains a change that came to match with no mail of its own. Its links are the likely cause,
/// and an entry in "Needs a look" shows them already.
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
