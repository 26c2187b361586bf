//! Builds the entries of a feed. An entry has the latest event first, then the state of its change,
//! then a few earlier events.

use askama::Template;
use jiff::Timestamp;

use crate::archive::View;
use crate::change::{Change, Link};
use crate::hash::hash64;
use crate::present::{quotation, verdict, wording};
use crate::record::Record;
use crate::text;
use crate::web::{Result, link, privacy};

const TEXT_CHARS: usize = 2000;
/// How many earlier records are quoted.
const EARLIER: usize = 4;

pub struct Entry {
    pub id: u64,
    pub title: String,
    pub author: String,
    pub url: String,
    /// Atom requires one, so undated mail has the start of 1970, and its entry says so.
    pub updated: Timestamp,
    pub summary: String,
    pub html: String,
}

#[derive(Template)]
#[template(path = "web/feed/entry.html")]
struct Content<'a> {
    news: &'a Event,
    verdict: String,
    earlier: Vec<Event>,
    omitted: usize,
}

/// An event, such as a comment or a bot's report, with its text.
struct Event {
    action: String,
    text: String,
}

/// Bots' summaries, greetings and passed checks are not news, and would bury what people wrote.
pub fn is_news(record: &Record) -> bool {
    let has_passed = record.bot.as_ref().is_some_and(|it| it.outcome.is_some() && !it.has_failed());
    !record.is_routine() && !has_passed
}

impl Entry {
    pub fn of_record(
        view: &View,
        change: &Change,
        record: &Record,
        earlier: &[&Record],
    ) -> Result<Self> {
        let (id, news) = (hash64(&["entry", &record.id]), Event::of(view, record)?);
        let mut entry = Self::new(view, change, id, record.date, &news, earlier)?;
        entry.summary.extend(quotation::opening(&news.text).map(|words| format!(" {words}")));
        let (author, url) = (record.actor.label().to_owned(), link::record(change, record));
        Ok(Self { author, url, ..entry })
    }

    /// The entry for a change's `latest` news. `earlier` is sorted newest first. `late` is a record
    /// that is dated before `latest` but arrived after it, and gives the entry a new id so that
    /// readers show it again.
    pub fn of_change<'r>(
        view: &View,
        change: &Change,
        latest: &Record,
        late: Option<&'r Record>,
        mut earlier: Vec<&'r Record>,
    ) -> Result<Self> {
        if let Some(late) = late {
            if !earlier.iter().take(EARLIER).any(|record| record.id == late.id) {
                earlier.retain(|record| record.id != late.id);
                earlier.insert(earlier.len().min(EARLIER - 1), late);
            }
            let id = hash64(&["entry", &latest.id, &late.id]);
            return Ok(Self { id, ..Self::of_record(view, change, latest, &earlier)? });
        }
        let entry = Self::of_record(view, change, latest, &earlier)?;
        if change.records.first().is_none_or(|first| first.id != latest.id) {
            return Ok(entry);
        }
        // The entry for a change's first record has the id and URL of the change itself.
        let id = hash64(&["entry", &change.id.to_string()]);
        Ok(Self { id, url: change.id.route(), ..entry })
    }

    /// The entry for a change that another has reverted, relanded, repaired or backported.
    pub fn of_later_change(view: &View, change: &Change, link: &Link) -> Result<Self> {
        let when = wording::minute(link.date);
        let action = format!("Since then: {} {} ({when} UTC).", link.phrase(), link.label());
        let news = Event { action, text: link.title.clone().unwrap_or_default() };
        // The word is part of ids that feed readers have stored, and must not change.
        let id = hash64(&["sequel", &change.id.to_string(), &link.label()]);
        let author = link.author.as_ref().unwrap_or(&change.author).label().to_owned();
        Ok(Self { author, ..Self::new(view, change, id, link.date, &news, &[])? })
    }

    /// The entry for a change that went idle at the time `went`.
    pub fn of_idleness(view: &View, change: &Change, went_idle: Timestamp) -> Result<Self> {
        let since = wording::day(change.idle_since());
        let action = format!("Gone idle: nobody has acted since {since}.");
        let news = Event { action, text: String::new() };
        let last = Vec::from_iter(change.acts().next_back());
        let id = hash64(&["idle", &change.id.to_string(), &went_idle.as_second().to_string()]);
        Self::new(view, change, id, Some(went_idle), &news, &last)
    }

    /// An entry about `change` as a whole, with its author and its URL.
    fn new(
        view: &View,
        change: &Change,
        id: u64,
        date: Option<Timestamp>,
        news: &Event,
        earlier: &[&Record],
    ) -> Result<Self> {
        let verdict = verdict::plain(change, &view.linked_facts(change)?);
        let events = earlier.iter().take(EARLIER).map(|record| Event::of(view, record));
        let omitted = earlier.len().saturating_sub(EARLIER);
        let content = Content { news, verdict, earlier: events.collect::<Result<_>>()?, omitted };
        Ok(Self {
            id,
            title: change.title.clone(),
            author: change.author.label().to_owned(),
            url: change.id.route(),
            updated: date.unwrap_or(Timestamp::UNIX_EPOCH),
            summary: news.action.clone(),
            html: content.render()?,
        })
    }
}

impl Event {
    fn of(view: &View, record: &Record) -> Result<Self> {
        let who = match record.actor.label() {
            _ if record.is_generated() => String::new(),
            "" => "Someone ".to_owned(),
            name => format!("{name} "),
        };
        let when = match record.date {
            Some(_) => format!("{} UTC", wording::minute(record.date)),
            None => "undated".to_owned(),
        };
        let text = match record.bot.as_deref().filter(|bot| !bot.failures.is_empty()) {
            Some(bot) => Vec::from_iter(bot.failures.iter().map(|it| &*it.key)).join("\n"),
            None => privacy::body(view, record)?.text,
        };
        let action = format!("{who}{} ({when}).", wording::action(record));
        Ok(Self { action, text: text::shorten(&text, TEXT_CHARS).into_owned() })
    }
}
