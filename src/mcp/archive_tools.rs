//! The tools that search and read the archive. The doc comment of each argument is sent to the
//! assistant as its description.

use anyhow::{Context, Error, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::page::{Page, ToolCall};
use crate::archive::View;
use crate::change::Change;
use crate::digest::{Editor, Length, Request, Window};
use crate::present::{verdict, wording};
use crate::query::{Facet, Grouping, Query};
use crate::record::Record;
use crate::search::snippet::UNREDACTED;
use crate::text;
use crate::triage::ChangeLine;

/// How much of each record's text `show` gives when it lists a change's records.
const EXCERPT_CHARS: usize = 600;
/// The most results on a page, and the most paths or links in a change's overview.
const MAX_LISTED: usize = 20;

fn parse(query: &str) -> Result<Query> {
    Ok(Query::parse(query, &crate::query::now())?)
}

/// The caveats about `query`, and if it found nothing, the likely reasons.
fn warnings(view: &View<'_>, query: &Query, total: usize) -> Result<Vec<String>> {
    let mut warnings = view.search().caveats(query)?;
    warnings.extend(query.notes.iter().map(ToString::to_string));
    if total == 0 {
        warnings.extend(view.search().hints(query)?.iter().map(ToString::to_string));
        warnings.push(view.coverage()?);
    }
    Ok(warnings)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// Words, "phrases", -negations, OR, and qualifiers: path:, follow:, author:, reviewer:,
    /// waiting:, is:open, is:landed, is:reverted, date:7d, idle:14d, release:22.x, title:, added:,
    /// removed:, function:, test:, re:"regex"
    query: String,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Search {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let query = parse(&self.query)?;
        let matches = view.find(&query, Grouping::Changes)?;
        let total = matches.count()?;
        let page = matches.page(query.natural_sort(), None, self.offset.min(total) + MAX_LISTED)?;
        let hits = page.without_first(self.offset).hits(|change| change)?;
        let snippets = matches.snippets(&hits, &query, UNREDACTED, |_| query.has_words())?;
        let items = hits.iter().zip(snippets).map(|(hit, snippet)| {
            let quoted = snippet.map(|it| format!("{}: {}", it.origin(true), it.line.text));
            let line = ChangeLine { url: None, ..ChangeLine::of(&hit.change) };
            let mut item = serde_json::to_value(line)?;
            item["match"] = quoted.into();
            Ok(item)
        });
        Ok(Page::new(total, self.offset, items)?.warning(warnings(view, &query, total)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Show {
    /// A change's id, a pull request's number or URL, a sha, D123 or r123
    #[serde(rename = "ref")]
    name: String,
    /// Give the whole text of the record with this id, by lines
    record: Option<String>,
    /// Give the latest diff, by lines
    #[serde(default)]
    diff: bool,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Show {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let change = view.resolve_one(&self.name)?;
        if let Some(id) = &self.record {
            let record = change.records.iter().find(|record| record.id == *id);
            let body = view.body(record.context("the change has no record of that id")?)?;
            return Page::of_lines([body.hunk, body.text].join("\n").trim_start(), self.offset);
        }
        if self.diff {
            let body = view.body(change.latest_diff().context("no diff of it was mailed")?)?;
            let files =
                body.files().map(|file| format!("+++ {}\n{}\n", file.change.path, file.hunks));
            let warning = "Mail can damage a diff. To apply it, use `listlens patch`.";
            return Ok(Page::of_lines(&String::from_iter(files), self.offset)?.warning([warning]));
        }
        let records = Vec::from_iter(change.records.iter().filter(|record| !record.is_routine()));
        let items = records.iter().skip(self.offset).map(|record| record_summary(view, record));
        let about = (self.offset == 0).then(|| overview(view, &change)).transpose()?;
        let gaps = view.search().gaps_in_story(&change)?;
        Ok(Page::new(records.len(), self.offset, items)?.about(about).warning(gaps))
    }
}

fn overview(view: &View<'_>, change: &Change) -> Result<Value> {
    let links = change.links.iter().map(|link| format!("{} {}", link.phrase(), link.label()));
    let capped = |mut all: Vec<String>| {
        if let Some(rest @ 1..) = all.len().checked_sub(MAX_LISTED) {
            all.splice(MAX_LISTED.., [format!("and {rest} more")]);
        }
        all
    };
    let mut about = serde_json::to_value(ChangeLine::of(change))?;
    about["verdict"] = verdict::plain(change, &view.linked_facts(change)?).into();
    about["paths"] = capped(change.paths.clone()).into();
    about["links"] = capped(links.collect()).into();
    Ok(about)
}

fn record_summary(view: &View<'_>, record: &Record) -> Result<Value> {
    let full_text = view.body(record)?.text;
    let text = text::shorten(&full_text, EXCERPT_CHARS);
    Ok(json!({
        "date": record.date,
        "by": record.actor.label(),
        "did": wording::action(record),
        "text": (!text.is_empty()).then_some(&text),
        "whole_text_in_record": (text != full_text).then_some(&record.id),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Failures {
    /// As for search, such as date:7d platform:windows, or test:NAME
    #[serde(default)]
    query: String,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Failures {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let query = parse(&self.query)?;
        let (failures, total) = view.failures(&query, self.offset.saturating_add(MAX_LISTED), 5)?;
        let items = failures.iter().skip(self.offset).map(|failure| {
            Ok(json!({
                "failure": failure.key,
                "changes": failure.total,
                "facts": wording::facts(failure).join("; "),
                "error": failure.latest_error(),
                "latest": Vec::from_iter(failure.hits.iter().rev().map(|hit| hit.change.to_string())),
            }))
        });
        Ok(Page::new(total, self.offset, items)?.warning(warnings(view, &query, total)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Digest {
    /// 2026-02-02, today, yesterday or days A..B, in UTC. Without it, the latest day that has mail
    date: Option<String>,
    /// Draft the release notes between two commits, releases or versions, as in 21.x..22.x
    range: Option<String>,
    /// Cover the seven days that end with that date
    #[serde(default)]
    week: bool,
    /// Cover only what this query finds
    #[serde(default)]
    query: String,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Digest {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let (query, zone, now) = (parse(&self.query)?, TimeZone::UTC, Timestamp::now());
        let window = match (self.range, self.date) {
            (Some(range), _) => Window::between(view, &range, |it| Ok(it.to_owned()), zone, now)?,
            (_, Some(days)) => Window::written(&days, self.week, zone, now)?,
            _ => Window::latest(view, &query, Length::of_week(self.week), zone, now)?,
        };
        let request = Request { query: &query, typed: &self.query, window: &window, all: false };
        Page::of_lines(&Editor::new(view, None).digest(&request)?.to_text(false), self.offset)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Count {
    /// As for search
    #[serde(default)]
    query: String,
    /// Count by this facet, such as author, reviewer, directory, status, month or test
    by: Option<String>,
    /// Count single records, not changes
    #[serde(default)]
    records: bool,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Count {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let query = parse(&self.query)?;
        let grouping = if self.records { Grouping::Records } else { Grouping::Changes };
        let matches = view.find(&query, grouping)?;
        let facet = self.by.map(|by| clap::ValueEnum::from_str(&by, true));
        let facet = facet.transpose().map_err(Error::msg)?;
        let facets = matches.facets(facet.as_slice(), query.directory(), usize::MAX)?;
        let public =
            |facet: Facet| facets.of(facet).iter().filter(move |it| facet.is_public(&it.value));
        let page = Page::of(&Vec::from_iter(facet.into_iter().flat_map(public)), self.offset)?;
        let warnings = warnings(view, &query, facets.total)?;
        Ok(page.about(json!({ "count": facets.total })).warning(warnings))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Status {}

impl ToolCall for Status {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        Page::of(&[view.status()?], 0)
    }
}
