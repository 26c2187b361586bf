//! The tools that give the answers of `crate::triage`. The doc comment of each argument is sent to
//! the assistant as its description.

use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Context, Error, Result, bail, ensure};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::json;

use super::page::{Page, ToolCall};
use crate::archive::View;
use crate::git::Checkout;
use crate::record::LocalPatch;
use crate::triage::diagnose::{self, Input};
use crate::triage::patch::{Choice, Interdiff as Compared};
use crate::triage::{ChangeOrPatch, audit, local, queue, reviewers, similar, why};
use crate::{limits, text};

fn change_or_patch(
    view: &View<'_>,
    name: Option<String>,
    patch: Option<String>,
) -> Result<ChangeOrPatch> {
    match (name, patch) {
        (Some(name), None) => ChangeOrPatch::of_change(view, &view.resolve_one(&name)?),
        (None, Some(patch)) => Ok(ChangeOrPatch::of_patch(LocalPatch::parse(&patch)?)),
        _ => bail!("give one thing to ask about"),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Audit {
    /// Shas, revisions or pull requests, or the output of git log
    #[serde(default)]
    refs: Vec<String>,
    /// Audit all that this release holds, such as 22.x
    release: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Audit {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let audit = audit::of_text(view, &self.refs.join("\n"), self.release.as_deref(), None)?;
        let missing = audit.missing.iter().map(|it| json!({ "missing": it }));
        let proposed = audit.proposed.iter().map(|it| json!({ "proposed": it }));
        let unknown = audit.unknown.iter().map(|it| json!({ "not_checked": it }));
        let about = json!({ "clean": audit.clean, "summary": audit.summary() });
        let page = Page::of(&Vec::from_iter(missing.chain(proposed).chain(unknown)), self.offset)?;
        Ok(page.about(about).warning(audit.warnings.iter().chain(&audit.notes)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Reviewers {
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

impl ToolCall for Reviewers {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let target = match (&self.name, &self.patch, &self.paths[..]) {
            (None, None, [_, ..]) => ChangeOrPatch::of_paths(&self.paths),
            (.., []) => change_or_patch(view, self.name, self.patch)?,
            _ => bail!("give one thing to ask about"),
        };
        let found = reviewers::suggest(view, &target.also_by(self.author.as_deref()), None, 5)?;
        Ok(Page::of(&found.results, 0)?.warning(found.warnings))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Similar {
    /// A pull request or commit. Give this or a patch
    #[serde(rename = "ref")]
    name: Option<String>,
    /// The output of git diff
    patch: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Similar {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let found = similar::find(view, &change_or_patch(view, self.name, self.patch)?)?;
        Ok(Page::of(&found.results, self.offset)?.warning(found.warnings))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Diagnose {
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

impl ToolCall for Diagnose {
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
        Ok(Page::of(&findings, self.offset)?.about(about).warning(&diagnosis.warnings))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Queue {
    /// A login or a whole name
    person: String,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Queue {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let queue = queue::of(view, &self.person, limits::PAGE_SIZE, None)?;
        let queue = queue.context("nobody in this archive goes by that name")?;
        let entries = queue.sections.iter().flat_map(|section| {
            section.entries.iter().map(|entry| json!({ "section": section.topic, "entry": entry }))
        });
        let totals =
            queue.sections.iter().map(|it| json!({ "section": it.topic, "total": it.total }));
        let about = json!({ "person": queue.person, "sections": Vec::from_iter(totals) });
        Ok(Page::of(&Vec::from_iter(entries), self.offset)?.about(about).warning(&queue.warnings))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Patch {
    /// A pull request or commit
    #[serde(rename = "ref")]
    name: String,
    /// Which push, from 1. Without it, what landed or else the latest
    push: Option<usize>,
    /// Give it even if mail may have altered its code
    #[serde(default)]
    allow_doubts: bool,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Patch {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let change = &view.resolve_one(&self.name)?;
        let series = Choice { change, name: &self.name, push: self.push }.series(view, None)?;
        let doubts = series.doubts();
        let mailbox = (doubts.is_empty() || self.allow_doubts).then(|| series.mailbox());
        let intact_copy = series.intact_copy().filter(|_| !doubts.is_empty());
        let about = json!({ "vouched": doubts.is_empty(), "withheld": mailbox.is_none(), "intact_copy": intact_copy });
        Ok(Page::of_lines(&mailbox.unwrap_or_default(), self.offset)?.about(about).warning(doubts))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Interdiff {
    /// A pull request
    #[serde(rename = "ref")]
    name: String,
    /// Which pushes, from 1, as in 1..3. Without it, the last two
    pushes: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Interdiff {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let pushes = self.pushes.map(|pushes| pushes.parse().map_err(Error::msg)).transpose()?;
        let change = view.resolve_one(&self.name)?;
        let found = Compared::new(view, &change, pushes.unwrap_or_default())?;
        let files = found.files.iter().map(|file| {
            let notes = String::from_iter(file.notes.iter().map(|note| format!(" ({note})")));
            format!("+++ {}{notes}\n{}", file.path, file.hunks)
        });
        let sameness = found.files.is_empty().then(|| found.sameness().to_string());
        let notes = Vec::from_iter(found.notes.iter().chain(&sameness));
        let about =
            json!({ "from": found.from, "to": found.to, "pushes": found.pushes, "notes": notes });
        let page = Page::of_lines(&Vec::from_iter(files).join("\n"), self.offset)?;
        Ok(page.about(about).warning(&found.doubts))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Why {
    /// A file of the checkout, from its root
    path: String,
    line: NonZeroU32,
    /// The end of a range of lines
    last_line: Option<NonZeroU32>,
    /// The folder of the git checkout. Without it, the one that the server was started in
    checkout: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl ToolCall for Why {
    fn answer(self, view: &View<'_>) -> Result<Page> {
        let checkout = Checkout::open(Path::new(self.checkout.as_deref().unwrap_or(".")))?;
        let is_related = local::is_related(view, &checkout)?;
        ensure!(is_related, "that is no checkout of the archive's project");
        ensure!(checkout.has_path(&self.path), "the checkout has no such file");
        let lines = self.line.get()..=self.last_line.unwrap_or(self.line).max(self.line).get();
        let (explanations, uncommitted) = why::explain(view, &checkout, &self.path, lines)?;
        let uncommitted = (uncommitted > 0)
            .then(|| format!("Not committed yet: {}.", text::counted(uncommitted, "line")));
        Ok(Page::of(&explanations, self.offset)?.warning(uncommitted))
    }
}
