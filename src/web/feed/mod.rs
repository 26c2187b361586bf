//! Serves any search as an Atom feed, paged as in RFC 5005.
//!
//! A feed reader shows each id only once, so an [`entry`] stands for an event and not for a change.

mod entry;
mod idle;
mod later_change;

use std::cmp::Reverse;
use std::ops::Range;

use askama::Template;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use jiff::{SignedDuration, Timestamp};

use self::entry::Entry;
use super::params::{self, Params, Search};
use super::{AppState, Error, Result};
use crate::archive::View;
use crate::hash::hash64;
use crate::query::{Filter, Query, Sort};
use crate::record::Record;
use crate::search::{PageRequest, Position};
use crate::settings::Settings;
use crate::text;

const ROUTE: &str = "/feed.atom";
/// An entry also covers the events of this long before its latest, for readers who poll seldom.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A mail that arrives late renews its change's entry if it is dated at most this long before the
/// change's latest news.
const LATE: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Template)]
#[template(path = "web/feed/feed.xml")]
struct Feed<'a> {
    id: u64,
    title: &'a str,
    caveats: Vec<String>,
    site: String,
    own_url: String,
    first_url: String,
    next_url: Option<String>,
    page_url: String,
    updated: Timestamp,
    entries: Vec<Entry>,
}

/// One page of a feed. Entries for mail are paged by the parameter `after`, and entries for changes
/// that went idle by `until`.
struct Page {
    entries: Vec<Entry>,
    /// The `after` and `until` of the next page. An empty one is left out of the URL.
    next: Option<(String, String)>,
}

pub async fn atom(app: AppState, headers: HeaderMap, params: Params) -> Result<impl IntoResponse> {
    let xml = app.read(move |app, view| {
        let search = Search::new(&params)?;
        let parameter = |name: &str| params.get(name).unwrap_or_default();
        let until = params.get("until").map(time).transpose()?;
        let Page { entries, next } = Page::new(view, &search, until)?;
        let url = |after: &str, until: &str| {
            search.url(ROUTE, &[("limit", parameter("limit")), ("after", after), ("until", until)])
        };
        let feed = Feed {
            id: hash64(&["feed", &search.url(ROUTE, &[("limit", "")])]),
            title: if search.text.is_empty() { "everything" } else { &search.text },
            caveats: view.search().caveats(&search.query)?,
            site: site(&app.settings, &headers)?,
            own_url: url(parameter("after"), parameter("until")),
            first_url: url("", ""),
            next_url: next.map(|(after, until)| url(&after, &until)),
            page_url: search.url("/", &[]),
            updated: entries.first().map_or(Timestamp::UNIX_EPOCH, |entry| entry.updated),
            entries,
        };
        // XML has no way to write these characters.
        Ok(text::inert(&feed.render()?).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    });
    Ok(([(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")], xml.await?))
}

impl Page {
    fn new(view: &View, search: &Search, until: Option<Timestamp>) -> Result<Self> {
        let is_mail_exhausted = until.is_some() && search.after.is_none();
        let (mut entries, after) = if is_mail_exhausted {
            (Vec::new(), None)
        } else {
            of_mail(view, search, &idle::without_idle_matches(&search.query))?
        };
        let (idle, next_until) = idle::entries(view, &search.query, until, search.limit)?;
        let next = (after.is_some() || next_until.is_some()).then(|| {
            // Once the idle entries are used up, `until=0` keeps later pages from repeating them.
            let over = (until.is_some() || !idle.is_empty()).then_some(Timestamp::UNIX_EPOCH);
            let until = next_until.or(over).map(|until| until.as_second().to_string());
            (after.map(|after| after.to_string()).unwrap_or_default(), until.unwrap_or_default())
        });
        entries.extend(idle);
        entries.sort_by_key(|entry| Reverse(entry.updated));
        Ok(Self { entries, next })
    }
}

fn time(seconds: &str) -> Result<Timestamp> {
    let time = text::number(seconds).and_then(|second| Timestamp::from_second(second).ok());
    time.ok_or_else(|| Error::bad_request("until takes the value that the page before gave."))
}

/// The base of the feed's links: the setting `base_url`, or else the host that the request names.
fn site(settings: &Settings, headers: &HeaderMap) -> Result<String> {
    if let Some(site) = &settings.base_url {
        return Ok(site.clone());
    }
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let advice = "A feed's links need a Host header, or the setting base_url.";
    let host = host.ok_or_else(|| Error::bad_request(advice))?;
    let is_secure =
        settings.behind_proxy && headers.get("x-forwarded-proto").is_some_and(|it| it == "https");
    Ok(format!("{}://{host}", if is_secure { "https" } else { "http" }))
}

/// One page of entries for the mail that `query` finds, and where the next starts.
fn of_mail(view: &View, search: &Search, query: &Query) -> Result<(Vec<Entry>, Option<Position>)> {
    let found = view.find(query, search.grouping)?;
    let newest_first = PageRequest { sort: Sort::Newest, ..search.page() };
    let (mut hits, next) = params::hits(&found, newest_first)?;
    if search.is_of_records() {
        let entries = hits.iter().map(|hit| Entry::of_record(view, &hit.change, hit.record(), &[]));
        return Ok((entries.collect::<Result<_>>()?, next));
    }
    let period = query.period();
    let start = next.map_or(period.start, Position::date);
    let end = search.after.map_or(period.end, Position::date);
    let mut entries = Vec::new();
    for (number, change, link) in later_change::between(view, &found, start, end)? {
        let own = hits.iter().position(|hit| hit.number == number);
        if own.is_none_or(|at| hits[at].record().date < link.date) {
            own.into_iter().for_each(|at| _ = hits.remove(at));
            entries.push(Entry::of_later_change(view, &change, &link)?);
        }
    }

    let dates = || hits.iter().filter_map(|hit| hit.record().date);
    let mut matched = Vec::new();
    if let Some((first, last)) = dates().min().zip(dates().max()) {
        let span = up_to(first, LATE).start..up_to(last, LATE).end;
        matched = found.and(&Filter::Date(span))?.by_change()?;
    }
    for hit in &hits {
        let at = matched.binary_search_by_key(&hit.number, |&(number, _)| number).ok();
        let is_within = |record: &Record, length| {
            let period = hit.record().date.map(|latest| up_to(latest, length));
            period.zip(record.date).is_some_and(|(period, date)| period.contains(&date))
        };
        let is_matched = |record: &&Record| at.is_some_and(|at| matched[at].1.contains(record));
        let mut news = Vec::from_iter(hit.change.records.iter().rev().filter(is_matched));
        news.retain(|record| is_within(record, LATE) && entry::is_news(record));
        let last_to_arrive = news.iter().copied().max_by_key(|record| record.arrival(None));
        news.retain(|record| is_within(record, RECENT));
        let latest = if news.is_empty() { hit.record() } else { news.remove(0) };
        let late = last_to_arrive.filter(|it| it.arrival(None) > latest.arrival(None));
        entries.push(Entry::of_change(view, &hit.change, latest, late, news)?);
    }
    Ok((entries, next))
}

/// The `length` of time that ends with `latest`.
fn up_to(latest: Timestamp, length: SignedDuration) -> Range<Timestamp> {
    let moved = |by| latest.checked_add(by).unwrap_or(latest);
    moved(-length)..moved(SignedDuration::from_secs(1))
}
