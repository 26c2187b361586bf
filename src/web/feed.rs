//! Any search as an Atom feed.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Query as Parameters, State};
use axum::http::header;
use axum::response::IntoResponse;
use jiff::Timestamp;

use super::asked::{Given, Search};
use super::{App, Result, link, privacy};
use crate::mail::MessageId;
use crate::present::verdict::verdict;
use crate::present::wording;
use crate::query::Sort;
use crate::text;

const TEXT_CHARS: usize = 2000;

#[derive(Template)]
#[template(path = "web/feed.xml")]
struct Feed<'a> {
    id: MessageId,
    title: &'a str,
    /// Without it links are relative, and the reader resolves them against the feed's address.
    base: &'a str,
    own_url: String,
    page_url: String,
    updated: Timestamp,
    entries: Vec<Entry>,
}

struct Entry {
    id: MessageId,
    title: String,
    author: String,
    url: String,
    updated: Timestamp,
    text: String,
}

pub(super) async fn atom(
    State(app): State<Arc<App>>,
    Parameters(given): Given,
) -> Result<impl IntoResponse> {
    let xml = app.read(move |app, view| {
        let search = Search::new(&given)?;
        let (hits, _) = search.hits(&view.find(&search.query, search.grouping)?, Sort::Newest)?;
        let mut entries = Vec::new();
        // Atom requires a date, and none is made up.
        for (hit, updated) in hits.iter().filter_map(|hit| Some((hit, hit.record().date?))) {
            let (change, record) = (&*hit.change, hit.record());
            let (id, person, url, told) = if search.is_of_records() {
                (record.id.clone(), &record.actor, link::record(change, record), record)
            } else {
                (
                    change.id.to_string(),
                    &change.author,
                    change.id.route(),
                    change.description().unwrap_or(record),
                )
            };
            let verdict: String = verdict(change, &view.backstory(change)?)
                .into_iter()
                .map(|(words, _)| words)
                .collect();
            let body = privacy::body(view, told)?;
            entries.push(Entry {
                id: MessageId::of(&["entry", &id]),
                title: change.title.clone(),
                author: person.label().to_owned(),
                url,
                updated,
                text: format!(
                    "{verdict}\n{} {}.\n\n{}",
                    record.actor.label(),
                    wording::deed(record),
                    text::shorten(&body.text, TEXT_CHARS)
                ),
            });
        }
        let own_url = search.url("/feed.atom", &[]);
        let feed = Feed {
            id: MessageId::of(&["feed", &own_url]),
            title: if search.text.is_empty() { "everything" } else { &search.text },
            base: app.settings.base_url.as_deref().unwrap_or_default(),
            page_url: search.url("/", &[]),
            own_url,
            updated: entries.first().map_or(Timestamp::UNIX_EPOCH, |entry| entry.updated),
            entries,
        };
        // XML has no way to write these characters.
        Ok(text::inert(&feed.render()?).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    });
    Ok(([(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")], xml.await?))
}
