//! What an entry says: the news first, then where its change stands.

use askama::Template;
use jiff::Timestamp;

use crate::archive::View;
use crate::change::{Change, Link};
use crate::hash::hash64;
use crate::present::verdict::verdict;
use crate::present::{quotation, wording};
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
    news: &'a Told,
    verdict: String,
    earlier: Vec<Told>,
    untold: usize,
}

/// An event, and the words that came with it.
struct Told {
    action: String,
    text: String,
}

/// Summaries, greetings and passed checks would only bury what people wrote.
pub fn is_news(record: &Record) -> bool {
    let has_passed = record.bot.as_ref().is_some_and(|it| it.outcome.is_some() && !it.has_failed());
    !record.is_routine() && !has_passed
}

impl Entry {
    pub fn of_record(view: &View, change: &Change, record: &Record) -> Result<Self> {
        Self::new(view, change, record, &[])
    }

    /// `earlier` has the latest first. `late` is older than `latest`, but came after it.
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
            return Ok(Self { id, ..Self::new(view, change, latest, &earlier)? });
        }
        let entry = Self::new(view, change, latest, &earlier)?;
        if change.records.first().is_none_or(|first| first.id != latest.id) {
            return Ok(entry);
        }
        // Readers know the start of a change by the change's id.
        let id = hash64(&["entry", &change.id.to_string()]);
        Ok(Self { id, url: change.id.route(), ..entry })
    }

    /// That of a change which another has reverted, relanded, repaired or backported.
    pub fn of_later_change(view: &View, change: &Change, link: &Link) -> Result<Self> {
        let when = wording::minute(link.date);
        let action = format!("Since then: {} {} ({when} UTC).", link.phrase(), link.label());
        let news = Told { action, text: link.title.clone().unwrap_or_default() };
        Ok(Self {
            id: hash64(&["sequel", &change.id.to_string(), &link.label()]),
            title: change.title.clone(),
            author: link.author.as_ref().unwrap_or(&change.author).label().to_owned(),
            url: change.id.route(),
            updated: link.date.unwrap_or(Timestamp::UNIX_EPOCH),
            html: content(view, change, &news, &[])?,
            summary: news.action,
        })
    }

    /// That of a change which `went` idle then.
    pub fn of_idleness(view: &View, change: &Change, went: Timestamp) -> Result<Self> {
        let action =
            format!("Gone idle: nobody has acted since {}.", wording::day(change.idle_since()));
        let news = Told { action, text: String::new() };
        let last = Vec::from_iter(change.acts().next_back());
        Ok(Self {
            id: hash64(&["idle", &change.id.to_string(), &went.as_second().to_string()]),
            title: change.title.clone(),
            author: change.author.label().to_owned(),
            url: change.id.route(),
            updated: went,
            html: content(view, change, &news, &last)?,
            summary: news.action,
        })
    }

    fn new(view: &View, change: &Change, record: &Record, earlier: &[&Record]) -> Result<Self> {
        let news = Told::of(view, record)?;
        let opening = quotation::opening(&news.text).map(|words| format!(" {words}"));
        Ok(Self {
            id: hash64(&["entry", &record.id]),
            title: change.title.clone(),
            author: record.actor.label().to_owned(),
            url: link::record(change, record),
            updated: record.date.unwrap_or(Timestamp::UNIX_EPOCH),
            summary: format!("{}{}", news.action, opening.unwrap_or_default()),
            html: content(view, change, &news, earlier)?,
        })
    }
}

fn content(view: &View, change: &Change, news: &Told, earlier: &[&Record]) -> Result<String> {
    let verdict = verdict(change, &view.linked_facts(change)?).into_iter().map(|(words, _)| words);
    let told = earlier.iter().take(EARLIER).map(|record| Told::of(view, record));
    let content = Content {
        news,
        verdict: verdict.collect(),
        earlier: told.collect::<Result<_>>()?,
        untold: earlier.len().saturating_sub(EARLIER),
    };
    Ok(content.render()?)
}

impl Told {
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
        Ok(Self {
            action: format!("{who}{} ({when}).", wording::action(record)),
            text: text::shorten(&text, TEXT_CHARS).into_owned(),
        })
    }
}
