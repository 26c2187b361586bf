//! Writes what a digest's entry says of its change: the title, the facts and the notes.

use std::collections::BTreeSet;
use std::iter::repeat;

use anyhow::Result;

use super::activity::Activity;
use super::fault_report::FaultReport;
use super::highlight;
use super::lookups::Lookups;
use super::model::{Note, Topic};
use crate::change::{Change, Flag, Status};
use crate::mail::Person;
use crate::present::{quotation, wording};
use crate::record::bot::{Bot, Tool};
use crate::record::{Kind, Record, Relation, title};
use crate::{project, text};

const NOTE_CHARS: usize = 280;
/// The most commits, people, bots or linked changes that one list names.
const NAMED: usize = 3;
/// How many comments are read in search of one that has words to quote.
const TRIED: usize = 3;

/// A backport that is called only `Merging r1001:` gets the titles of its originals.
pub fn title(change: &Change) -> String {
    let originals = change.links_of(Relation::Backports).filter_map(|link| link.title.as_deref());
    let originals = originals.map(|it| title::bare(it).trim_end_matches('.'));
    let untold = Vec::from_iter(originals.filter(|it| !change.title.contains(it)));
    if untold.is_empty() {
        return change.title.clone();
    }
    format!("{}: {}", change.title.trim_end_matches([':', '.', ' ']), untold.join("; "))
}

/// What happened, each in a few words.
pub fn facts(activity: &Activity, topic: Topic) -> Vec<String> {
    let change = activity.change;
    let count = |count: usize, noun| (count > 0).then(|| text::counted(count, noun));
    let landings = activity.landings.iter().map(|landing| match landing.commit.short() {
        commit if project::is_main(landing.branch) => commit,
        commit => format!("{commit} in {}", landing.branch),
    });
    let is_from_repo =
        |record: &Record| matches!(record.kind, Kind::Commit | Kind::Ref | Kind::Run);
    let unlanded = activity.records.iter().filter(|it| is_from_repo(it) && change.status.is_none());
    let approvers = activity.records.iter().filter(|record| record.approves());
    let approvers: BTreeSet<&str> = approvers.map(|record| record.actor.label()).collect();
    let is_closed = change.status == Some(Status::Closed)
        && activity.records.iter().any(|record| record.did("closed") || record.did("abandoned"));
    let is_news = activity.has_landed() || activity.was_opened();
    let facts = [
        (activity.was_opened() && !activity.has_landed() && topic != Topic::Opened)
            .then(|| "opened".to_owned()),
        list(landings).map(|commits| format!("landed as {commits}")),
        list(unlanded.map(|record| wording::action(record))),
        highlight::routine(change).filter(|_| is_news).map(str::to_owned),
        count(activity.count(Kind::Update), "update").filter(|_| !activity.has_landed()),
        count(activity.talk().count(), "comment"),
        list(approvers).map(|names| format!("approved by {names}")),
        is_closed.then(|| "closed with no landing seen".to_owned()),
        (!activity.has_landed() && change.has(Flag::Landed))
            .then(|| format!("now {}", wording::state(change))),
    ];
    facts.into_iter().flatten().map(|fact| quotation::line(&fact, NOTE_CHARS)).collect()
}

pub fn notes(
    lookups: &Lookups,
    activity: &Activity,
    topic: Topic,
    is_for_release_notes: bool,
) -> Result<Vec<Note>> {
    let change = activity.change;
    let mut notes = Vec::new();
    if activity.has_landed() && !activity.brings_revert() && !change.has(Flag::Backport) {
        notes.extend(lookups.first_sentence(change)?.map(|words| note("description", Some(words))));
    }
    if topic == Topic::Highlights {
        notes.push(note(format!("picked for: {}", highlight::reasons(change)), None));
    }
    if let Some(last) = activity.idle_after {
        notes.push(idleness(lookups, activity, last)?);
    }
    if activity.brings_revert() {
        notes.push(revert(lookups, activity)?);
    }
    if activity.has_landed() || activity.was_opened() || topic == Topic::Attention {
        let is_told = |relation| relation == Relation::Reverts && activity.brings_revert();
        let links = change.links.iter().filter(|link| {
            !link.is_stack() && !link.relation.is_mention() && !is_told(link.relation)
        });
        let links = links.map(|link| format!("{} {}", link.phrase(), link.label()));
        notes.extend(list(links).map(|links| note(links, None)));
    }
    notes.extend(lookups.later_changes(change)?.map(|later_changes| note(later_changes, None)));
    for original in &activity.reverted {
        let (name, author) = (original.change.id.short(), original.change.author.label());
        let facts = Vec::from_iter([author.to_owned()].into_iter().chain(facts(original, topic)));
        notes.push(note(format!("{name}: {}", facts.join(", ")), None));
        let on_it = |it: Note| Note { text: format!("{name}: {}", it.text), ..it };
        notes.extend(reactions(lookups, original)?.into_iter().map(on_it));
    }
    if !is_for_release_notes {
        notes.extend(reactions(lookups, activity)?);
    }
    Ok(notes)
}

/// What bots and people said of the change.
fn reactions(lookups: &Lookups, activity: &Activity) -> Result<Vec<Note>> {
    let (mut notes, landed_over) = (Vec::new(), activity.failures_landed_over());
    if !landed_over.is_empty() {
        notes.push(note("landed after a reported failure; later results are not mailed", None));
    }
    let premerge =
        if activity.has_landed() { landed_over } else { activity.failed(Tool::Premerge) };
    for reports in [premerge, activity.failed(Tool::Buildbot)] {
        notes.extend(failure(lookups, activity, &reports)?);
    }
    if !activity.has_landed() {
        let objections = [Tool::Format, Tool::Lint].map(|tool| activity.failed(tool));
        let objections = objections.iter().flatten().map(|(_, bot)| wording::report(bot));
        notes.extend(list(BTreeSet::from_iter(objections)).map(|said| note(said, None)));
    }
    notes.extend(quotes(lookups, activity)?);
    Ok(notes)
}

fn quotes(lookups: &Lookups, activity: &Activity) -> Result<Vec<Note>> {
    let mut quotes = Vec::new();
    if let Some((report, FaultReport { what, words })) = &activity.fault_report {
        let occasion = if activity.has_fault_report_after_landing() {
            "after landing".to_owned()
        } else if activity.landed().is_some() {
            format!("{what} report before landing")
        } else {
            format!("{what} report")
        };
        quotes.push(spoken(activity, &occasion, report, words.clone()));
    }
    let mut late: Vec<&Record> = activity.talk_after_landing().collect();
    if late.is_empty() && !activity.has_landed() {
        let report = activity.fault_report.as_ref().map(|(report, _)| &report.id);
        let since = activity.talk().rev().take_while(|record| Some(&record.id) != report);
        quotes.extend(quote(lookups, activity, "last word", since)?);
    } else if !activity.has_fault_report_after_landing() {
        // The first word from someone else is the one that tells what is wrong.
        late.sort_by_key(|record| activity.is_by_author(record));
        quotes.extend(quote(lookups, activity, "after landing", late.into_iter())?);
    }
    Ok(quotes)
}

fn note(text: impl AsRef<str>, quote: Option<String>) -> Note {
    Note { text: quotation::line(text.as_ref(), NOTE_CHARS), quote }
}

/// Joins items as in `a, b, c and 2 more`. None if there are no items.
pub fn list(items: impl IntoIterator<Item = impl Into<String>>) -> Option<String> {
    let mut items = items.into_iter();
    let mut named: Vec<String> = items.by_ref().take(NAMED).map(Into::into).collect();
    let last = match items.count() {
        0 => named.pop()?,
        more => format!("{more} more"),
    };
    Some(if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) })
}

/// Tells the last thing that was done and, if nothing has been done since, whom the change waits
/// for.
fn idleness(lookups: &Lookups, activity: &Activity, last: &Record) -> Result<Note> {
    let change = activity.change;
    let waits = change.waits().into_iter().filter(|_| change.idle_since() == last.date);
    let awaited = list(waits.map(|wait| Person::with_login(wait.person).label().to_owned()));
    let waiting = awaited.map(|people| format!("waits for {people}; ")).unwrap_or_default();
    let (actor, action, day) = (last.actor.label(), wording::action(last), wording::day(last.date));
    let words = format!("{waiting}idle since {actor} {action} on {day}");
    Ok(note(words, if last.is_discussion() { lookups.opening(last)? } else { None }))
}

fn revert(lookups: &Lookups, activity: &Activity) -> Result<Note> {
    let change = activity.change;
    let verb = if change.has(Flag::Landed) { "reverts" } else { "would revert" };
    let undone = list(change.links_of(Relation::Reverts).map(|link| link.label()));
    let what = format!("{verb} {}", undone.as_deref().unwrap_or("an earlier change"));
    // A reason is often added on merging, and edits to a description are not mailed.
    for record in change.commits().take(1).chain(change.description()) {
        if let Some(reason) = lookups.reason(record)? {
            return Ok(note(what, Some(reason)));
        }
    }
    Ok(note(format!("{what}, with no reason in its description"), None))
}

/// Sums up one tool's failed reports, and says which other changes had their first failure.
fn failure(
    lookups: &Lookups,
    activity: &Activity,
    reports: &[(&Record, &Bot)],
) -> Result<Option<Note>> {
    let Some((_, bot)) = reports.first() else { return Ok(None) };
    let mut failures = reports.iter().flat_map(|&(record, bot)| repeat(record).zip(&bot.failures));
    let keys: BTreeSet<&str> = failures.clone().map(|(_, failure)| &*failure.key).collect();
    let Some((record, first)) = failures.next() else {
        let said: BTreeSet<_> = reports.iter().map(|(_, bot)| wording::report(bot)).collect();
        return Ok(list(said).map(|said| note(said, None)));
    };
    let places: BTreeSet<&str> = reports.iter().filter_map(|(_, bot)| bot.place()).collect();
    let places = list(places).map(|places| format!(" on {places}")).unwrap_or_default();
    let name = text::shorten(first.short_name(), 80);
    let what = match keys.len() {
        1 => format!("{name} failed"),
        count => format!("{count} failures, the first {name}"),
    };
    let evidence = lookups.evidence(activity.change, record, first)?;
    Ok(Some(note(format!("{}{places}: {what}, {evidence}", bot.tool.name()), None)))
}

/// The first of `records` that has words to quote.
fn quote<'r>(
    lookups: &Lookups,
    activity: &Activity,
    occasion: &str,
    records: impl Iterator<Item = &'r Record>,
) -> Result<Option<Note>> {
    for record in records.take(TRIED) {
        if let Some(words) = lookups.opening(record)? {
            return Ok(Some(spoken(activity, occasion, record, words)));
        }
    }
    Ok(None)
}

fn spoken(activity: &Activity, occasion: &str, record: &Record, words: String) -> Note {
    let who = match record.actor.label() {
        _ if activity.is_by_author(record) => "the author",
        "" => "someone unnamed",
        name => name,
    };
    note(format!("{occasion}, from {who}"), Some(words))
}

/// The kind under which a record is only counted, if no entry would tell of it.
pub fn folded_as(record: &Record) -> Option<&'static str> {
    match record.bot.as_deref() {
        Some(bot) if bot.has_failed() => None,
        Some(bot) if bot.outcome.is_some() => Some("passing check"),
        Some(Bot { tool: Tool::Summary, .. }) => Some("summary comment"),
        Some(Bot { tool: Tool::Stack, .. }) => Some("stack note"),
        Some(_) => Some("bot notice"),
        None => (record.kind == Kind::Action).then_some("status notice"),
    }
}
