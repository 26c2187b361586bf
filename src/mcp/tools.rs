//! The tools: their arguments, whose comments the assistant reads, and their answers.

use anyhow::{Context, Error, Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rmcp::model::{JsonObject, ToolAnnotations};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::page::Page;
use crate::archive::View;
use crate::change::Change;
use crate::digest::{Editor, Length, Request, Window};
use crate::present::{json, verdict, wording};
use crate::query::{self, Grouping, Query};
use crate::record::{LocalPatch, Record};
use crate::search::snippet::UNREDACTED;
use crate::text;
use crate::triage::diagnose::{self, Input};
use crate::triage::{Brief, Subject, audit, reviewers, similar};

/// Of a record's text in the list of a change's records.
const TEXT_CHARS: usize = 600;
const MOST_NAMED: usize = 20;

pub(super) struct Tool {
    pub name: &'static str,
    description: &'static str,
    with_schema: fn(rmcp::model::Tool) -> rmcp::model::Tool,
    pub call: fn(&View<'_>, JsonObject) -> Result<String>,
}

/// A tool's arguments, which know how to answer.
trait Call: DeserializeOwned + JsonSchema + 'static {
    fn answer(self, view: &View<'_>) -> Result<Page>;
}

pub(super) static TOOLS: [Tool; 8] = [
    Tool::of::<Search>("search", "Find pull requests, commits and threads"),
    Tool::of::<Show>("show", "One change: where it stands, its links, and what was said"),
    Tool::of::<Diagnose>(
        "diagnose",
        "From a crash, a log or a red bot to its fix, earlier reports and its cause",
    ),
    Tool::of::<Failures>("failures", "Crashes and failing tests, the most widespread first"),
    Tool::of::<Digest>("digest", "A day or a week summed up, with what needs a look first"),
    Tool::of::<Audit>("audit", "The reverts and fixes that some commits or a release lack"),
    Tool::of::<Reviewers>("reviewers", "Who reviewed and wrote some code lately"),
    Tool::of::<Similar>("similar", "Open changes to the same code, and other attempts at the same"),
];

impl Tool {
    const fn of<C: Call>(name: &'static str, description: &'static str) -> Self {
        let call = |view: &View<'_>, arguments| {
            let call: C = serde_json::from_value(Value::Object(arguments))?;
            Ok(json::line(&call.answer(view)?))
        };
        Self { name, description, with_schema: rmcp::model::Tool::with_input_schema::<C>, call }
    }

    /// Assistants put numbers in quotes, give a number for a name, and one item for a list.
    pub fn as_meant(&self, mut arguments: JsonObject) -> JsonObject {
        let schema = self.described().input_schema;
        arguments.retain(|_, value| !value.is_null());
        for (name, value) in &mut arguments {
            let kind = schema.get("properties").map_or(&Value::Null, |all| &all[name]["type"]);
            let takes = |wanted: &str| kind == wanted || kind[0] == wanted;
            let text = |value: &Value| match value {
                Value::Number(number) => number.to_string().into(),
                other => other.clone(),
            };
            let unquoted = value.as_str().and_then(|text| serde_json::from_str(text).ok());
            *value = match unquoted.unwrap_or_else(|| value.clone()) {
                _ if takes("string") => text(value),
                Value::Array(items) => items.iter().map(text).collect(),
                _ if takes("array") => vec![text(value)].into(),
                other => other,
            };
        }
        arguments
    }

    pub fn described(&self) -> rmcp::model::Tool {
        let tool = rmcp::model::Tool::new(self.name, self.description, JsonObject::new());
        (self.with_schema)(tool).annotate(ToolAnnotations::new().read_only(true).open_world(false))
    }
}

fn parse(query: &str) -> Result<Query> {
    Ok(Query::parse(query, &Timestamp::now().to_zoned_datetime(TimeZone::UTC))?)
}

/// What a reader must know about `query`, and why it may have found nothing.
fn remarks(view: &View<'_>, query: &Query, total: usize) -> Result<Vec<String>> {
    let mut remarks = view.search().caveats(query)?;
    remarks.extend(query.notes.iter().map(ToString::to_string));
    if total == 0 {
        remarks.extend(view.search().hints(query)?.iter().map(ToString::to_string));
        remarks.push(view.coverage()?);
    }
    Ok(remarks)
}

fn subject(view: &View<'_>, name: Option<String>, patch: Option<String>) -> Result<Subject> {
    match (name, patch) {
        (Some(name), None) => Subject::of_change(view, &view.resolve_one(&name)?),
        (None, Some(patch)) => Ok(Subject::of_patch(LocalPatch::parse(&patch)?)),
        _ => bail!("give one thing to ask about"),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words, "phrases", -negations, OR, and qualifiers: path:, follow:, author:, reviewer:,
    /// waiting:, is:open, is:landed, is:reverted, date:7d, idle:14d, release:22.x, title:, added:,
    /// removed:, function:, test:, re:"regex"
    query: String,
    #[serde(default)]
    offset: usize,
}

impl Call for Search {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let query = parse(&self.query)?;
        let matches = view.find(&query, Grouping::Changes)?;
        let total = matches.count()?;
        let page = matches.page(query.natural_sort(), None, self.offset.min(total) + MOST_NAMED)?;
        let hits = page.without_first(self.offset).hits(|change| change)?;
        let items = hits.iter().map(|hit| {
            let snippet = query.has_words().then(|| view.search().snippet(hit, &query, UNREDACTED));
            let snippet = snippet.transpose()?.flatten();
            let mut item = serde_json::to_value(Brief { url: None, ..Brief::of(&hit.change) })?;
            item["match"] =
                snippet.map(|it| format!("{}: {}", it.origin(true), it.line.text)).into();
            Ok(item)
        });
        Ok(Page::new(total, self.offset, items)?.warning(remarks(view, &query, total)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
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

impl Call for Show {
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
        let items = records.iter().skip(self.offset).map(|record| in_brief(view, record));
        let about = (self.offset == 0).then(|| overview(view, &change)).transpose()?;
        let gaps = view.search().gaps_in_story(&change)?;
        Ok(Page::new(records.len(), self.offset, items)?.about(about).warning(gaps))
    }
}

fn overview(view: &View<'_>, change: &Change) -> Result<Value> {
    let verdict = verdict::verdict(change, &view.backstory(change)?).into_iter();
    let links = change.links.iter().map(|link| format!("{} {}", link.phrase(), link.label()));
    let some = |mut all: Vec<String>| {
        if let Some(rest @ 1..) = all.len().checked_sub(MOST_NAMED) {
            all.splice(MOST_NAMED.., [format!("and {rest} more")]);
        }
        all
    };
    let mut about = serde_json::to_value(Brief::of(change))?;
    about["verdict"] = String::from_iter(verdict.map(|(words, _)| words)).into();
    about["paths"] = some(change.paths.clone()).into();
    about["links"] = some(links.collect()).into();
    Ok(about)
}

fn in_brief(view: &View<'_>, record: &Record) -> Result<Value> {
    let whole = view.body(record)?.text;
    let text = text::shorten(&whole, TEXT_CHARS);
    Ok(json!({
        "date": record.date,
        "by": record.actor.label(),
        "did": wording::deed(record),
        "text": (!text.is_empty()).then_some(&text),
        "whole_text_in_record": (text != whole).then_some(&record.id),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Failures {
    /// As for search, such as date:7d platform:windows, or test:NAME
    #[serde(default)]
    query: String,
    #[serde(default)]
    offset: usize,
}

impl Call for Failures {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let query = parse(&self.query)?;
        let (spreads, total) = view.failures(&query, self.offset.saturating_add(MOST_NAMED), 5)?;
        let items = spreads.iter().skip(self.offset).map(|spread| {
            Ok(json!({
                "failure": spread.key,
                "changes": spread.total,
                "facts": wording::facts(spread).join("; "),
                "error": spread.latest_error(),
                "latest": Vec::from_iter(spread.hits.iter().rev().map(|hit| hit.change.to_string())),
            }))
        });
        Ok(Page::new(total, self.offset, items)?.warning(remarks(view, &query, total)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Digest {
    /// 2026-02-02, today or yesterday, in UTC. Without it, the latest day that has mail
    date: Option<String>,
    /// Cover the seven days that end with that date
    #[serde(default)]
    week: bool,
    /// Cover only what this query finds
    #[serde(default)]
    query: String,
    #[serde(default)]
    offset: usize,
}

impl Call for Digest {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let (query, now) = (parse(&self.query)?, Timestamp::now());
        let length = if self.week { Length::Week } else { Length::Day };
        let window = match self.date {
            Some(day) => {
                let day = query::parse_day(&day, &now.to_zoned_datetime(TimeZone::UTC));
                Window::days(day.map_err(Error::msg)?, length, TimeZone::UTC, now)?
            }
            None => Window::latest(view, &query, length, TimeZone::UTC, now)?,
        };
        let request = Request { query: &query, typed: &self.query, window: &window, all: false };
        Page::of_lines(&Editor::new(view, None).digest(&request)?.to_text(false), self.offset)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Audit {
    /// Shas, revisions or pull requests, or the output of git log
    #[serde(default)]
    refs: Vec<String>,
    /// Audit all that this release holds, such as 22.x
    release: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl Call for Audit {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let audit = audit::of_text(view, &self.refs.join("\n"), self.release.as_deref(), None)?;
        let missing = audit.missing.iter().map(|it| json!({ "missing": it }));
        let proposed = audit.proposed.iter().map(|it| json!({ "proposed": it }));
        let unknown = audit.unknown.iter().map(|it| json!({ "not_checked": it }));
        let about = json!({ "clean": audit.clean, "summary": audit.summary() });
        let page = Page::of(&Vec::from_iter(missing.chain(proposed).chain(unknown)), self.offset)?;
        Ok(page.about(Some(about)).warning(audit.warnings.iter().chain(&audit.notes)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reviewers {
    /// A pull request or commit. Give this, a patch or paths
    #[serde(rename = "ref")]
    name: Option<String>,
    /// The output of git diff
    patch: Option<String>,
    /// Files or directories
    #[serde(default)]
    paths: Vec<String>,
    /// Who wrote it, and so is never suggested
    author: Option<String>,
}

impl Call for Reviewers {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let subject = match (&self.name, &self.patch, &self.paths[..]) {
            (None, None, [_, ..]) => Subject::of_paths(&self.paths),
            (.., []) => subject(view, self.name, self.patch)?,
            _ => bail!("give one thing to ask about"),
        };
        let found = reviewers::suggest(view, &subject.also_by(self.author.as_deref()), None, 5)?;
        Ok(Page::of(&found.results, 0)?.warning(found.warnings))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Similar {
    /// A pull request or commit. Give this or a patch
    #[serde(rename = "ref")]
    name: Option<String>,
    /// The output of git diff
    patch: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl Call for Similar {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let found = similar::find(view, &subject(view, self.name, self.patch)?)?;
        Ok(Page::of(&found.results, self.offset)?.warning(found.warnings))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Diagnose {
    /// A bug report, a stack dump or a log, whole. Give this or a ref
    text: Option<String>,
    /// A change whose bots failed
    #[serde(rename = "ref")]
    name: Option<String>,
    /// The commits among which the culprit is. Without them, the recent ones
    #[serde(default)]
    suspects: Vec<String>,
    #[serde(default)]
    offset: usize,
}

impl Call for Diagnose {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let change = self.name.map(|name| view.resolve_one(&name)).transpose()?;
        let input = match (&self.text, &change) {
            (Some(text), None) => Input::Text(text),
            (None, Some(change)) => Input::Bots(change, None),
            _ => bail!("give one thing to ask about"),
        };
        let request = diagnose::Request { input, suspects: &self.suspects, as_of: None };
        let diagnosis = diagnose::diagnose(view, request)?;
        let about = json!({ "failure": diagnosis.failure, "summary": diagnosis.summary() });
        let findings = Vec::from_iter(diagnosis.sections().into_iter().flat_map(|(_, all)| all));
        Ok(Page::of(&findings, self.offset)?.about(Some(about)).warning(&diagnosis.warnings))
    }
}
