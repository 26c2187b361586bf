//! Describes each commit behind some lines, with its change's description and review comments.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::origin::stripped;
use super::trace::{Role, Step, Tracer};
use crate::archive::View;
use crate::change::Change;
use crate::git::{BlamedLine, Checkout};
use crate::present::verdict;
use crate::record::{Kind, Record, diff, quote};
use crate::triage::{ChangeLine, local};
use crate::{limits, text};

/// A review comment is often about the few lines above its own line too.
const COMMENT_REACH: usize = 3;
/// A line with fewer letters and digits, such as `}`, is too common to match a comment by.
const MIN_DISTINCTIVE_CHARS: usize = 6;

/// What one commit did to some of the lines.
#[derive(Serialize)]
pub struct Explanation {
    /// The change's id, or none if the archive lacks the commit.
    pub change: Option<String>,
    pub sha: String,
    pub revision: Option<String>,
    pub role: Role,
    /// The path and the line numbers are those in this commit, not in the work tree.
    pub path: String,
    pub lines: Vec<u32>,
    pub title: String,
    pub author: String,
    pub date: Timestamp,
    pub status: Option<&'static str>,
    pub url: Option<String>,
    /// What became of the change.
    pub verdict: Option<String>,
    pub description: String,
    /// The review comments on those lines.
    pub comments: Vec<Comment>,
    pub warning: Option<String>,
    /// The short name of the change, or else of the commit.
    #[serde(skip)]
    pub name: String,
}

#[derive(Serialize)]
pub struct Comment {
    pub by: String,
    pub date: Option<Timestamp>,
    pub text: String,
}

/// Explains `lines` of the file `path` in the work tree, which is relative to the root of the
/// checkout. Also returns how many of the lines are not committed.
pub fn explain(
    view: &View<'_>,
    checkout: &Checkout,
    path: &str,
    lines: RangeInclusive<u32>,
) -> Result<(Vec<Explanation>, usize)> {
    let limit = limits::EXPLAINED_LINES;
    let numbers = Vec::from_iter(lines.take(limit + 1));
    ensure!(numbers.len() <= limit, "that is over the limit of {limit} lines");
    let mut blamed = checkout.blame(None, path, &numbers)?;
    let uncommitted = blamed.extract_if(.., |line| line.sha.bytes().all(|it| it == b'0')).count();
    let mut steps = Vec::<Step>::new();
    // Several lines may reach the same commit in different rounds of the trace.
    for step in (Tracer { view, checkout }).follow(blamed)? {
        let key = |it: &Step| (it.commit.sha.clone(), it.role, it.lines[0].path.clone());
        match steps.iter_mut().find(|known| key(known) == key(&step)) {
            Some(known) => known.lines.extend(step.lines),
            None => steps.push(step),
        }
    }
    let prefix = checkout.prefix()?;
    let explained = steps.iter().map(|step| describe(view, step, &prefix));
    Ok((explained.collect::<Result<_>>()?, uncommitted))
}

fn describe(view: &View<'_>, step: &Step, prefix: &str) -> Result<Explanation> {
    let Step { commit, change, role, lines } = step;
    let id = local::id_of(commit);
    let log = commit.svn().map_or(&*commit.message, |trailer| trailer.log);
    let mut explanation = Explanation {
        change: None,
        sha: commit.sha.clone(),
        revision: id.sha().is_none().then(|| id.to_string()),
        role: *role,
        path: lines[0].path.clone(),
        lines: crate::sorted::in_order(lines.iter().map(|line| line.number).collect()),
        title: text::field(commit.title()),
        author: commit.author.label().to_owned(),
        date: commit.committed,
        status: None,
        url: None,
        verdict: None,
        description: text::trim_blank_lines(text::split_line(log.trim_start()).1).to_owned(),
        comments: Vec::new(),
        warning: None,
        name: id.short(),
    };
    let Some(change) = change else { return Ok(explanation) };
    let own = change.commits().find(|record| record.goes_by(&id));
    let change_line = ChangeLine::of_commit(change, own);
    // The commit message says what was true on landing, so the description of the pull request is
    // used only if the message has no body.
    for record in own.into_iter().chain(change.description()) {
        explanation.description = view.body(record)?.text;
        if !explanation.description.is_empty() {
            break;
        }
    }
    let linked_facts = view.linked_facts(change)?;
    Ok(Explanation {
        change: Some(change.id.to_string()),
        title: change_line.title,
        author: change_line.author,
        status: Some(change_line.status),
        url: change_line.url,
        verdict: Some(verdict::plain(change, &linked_facts)),
        comments: comments(view, change, &format!("{prefix}{}", lines[0].path), lines)?,
        warning: linked_facts.warning,
        name: change.id.short(),
        ..explanation
    })
}

fn comments(
    view: &View<'_>,
    change: &Change,
    path: &str,
    lines: &[BlamedLine],
) -> Result<Vec<Comment>> {
    // GitHub's mail names no file, and Phabricator's may name it from any directory.
    let may_be_on_file = |record: &&Record| {
        record.kind == Kind::Inline && record.paths.iter().all(|it| path.ends_with(&it.path))
    };
    let mut comments = Vec::new();
    for record in change.records.iter().filter(may_be_on_file) {
        let body = view.body(record)?;
        if lines.iter().any(|line| is_about(record, &body.hunk, line)) {
            let (by, text) = (record.actor.label().to_owned(), quote::separate(&body.text).0);
            comments.push(Comment { by, date: record.date, text: text.trim().to_owned() });
        }
    }
    Ok(comments)
}

/// Whether a review comment is about `line`. Later pushes move lines, so the code that the comment
/// quotes is matched. That code is often rewritten because of the comment, so its line number
/// counts too.
fn is_about(comment: &Record, hunk: &str, line: &BlamedLine) -> bool {
    // Pipermail writes ` at ` for `@`.
    let normalized = |text: &str| stripped(text).replace('@', "at");
    let quoted = diff::lines(hunk).filter_map(|line| match line {
        diff::Line::Added(text) | diff::Line::Context(text) => Some(text),
        diff::Line::Removed(_) | diff::Line::Header(_) => None,
    });
    let quoted = Vec::from_iter(quoted.map(normalized));
    // GitHub's hunk ends at the line that is commented on, and Phabricator's is a few around it.
    let first =
        if comment.pr.is_some() { quoted.len().saturating_sub(COMMENT_REACH + 1) } else { 0 };
    let wanted = normalized(&line.text);
    let is_distinctive =
        wanted.chars().filter(|c| c.is_alphanumeric()).count() >= MIN_DISTINCTIVE_CHARS;
    let numbers = comment.line.map(|first| first..=comment.last_line.unwrap_or(first));
    let has_line_number =
        !comment.paths.is_empty() && numbers.is_some_and(|it| it.contains(&line.number));
    has_line_number || is_distinctive && quoted[first..].contains(&wanted)
}
