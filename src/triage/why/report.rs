//! What the archive has on each commit behind a line.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::origin::visible;
use super::trace::{Role, Step, Tracer};
use crate::archive::View;
use crate::change::Change;
use crate::git::{BlamedLine, Checkout};
use crate::present::verdict::verdict;
use crate::record::{Kind, Record, diff, quote};
use crate::triage::{ChangeLine, local};
use crate::{limits, text};

/// A comment this many lines below one is often about it too.
const NEAR: usize = 3;
/// A line with fewer letters and digits, such as `}`, does not show where a comment is.
const LEAST_TELLING: usize = 6;

/// One commit's part in some lines.
#[derive(Serialize)]
pub struct Explanation {
    /// Absent if the archive lacks the commit.
    pub change: Option<String>,
    pub sha: String,
    pub revision: Option<String>,
    pub role: Role,
    /// Where the lines stand in that commit.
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
    /// What people call the change, or else the commit.
    #[serde(skip)]
    pub name: String,
}

#[derive(Serialize)]
pub struct Comment {
    pub by: String,
    pub date: Option<Timestamp>,
    pub text: String,
}

/// `path` is from the root of the checkout, and the lines are those of its work tree. Also gives
/// how many of them are not committed.
pub fn explain(
    view: &View<'_>,
    checkout: &Checkout,
    path: &str,
    lines: RangeInclusive<u32>,
) -> Result<(Vec<Explanation>, usize)> {
    let numbers = Vec::from_iter(lines.take(limits::EXPLAINED_LINES + 1));
    ensure!(
        numbers.len() <= limits::EXPLAINED_LINES,
        "that is over the limit of {} lines",
        limits::EXPLAINED_LINES
    );
    let mut blamed = checkout.blame(None, path, &numbers)?;
    let uncommitted = blamed.extract_if(.., |line| line.sha.bytes().all(|it| it == b'0')).count();
    let mut steps = Vec::<Step>::new();
    // Several lines may lead to one commit by different ways.
    for step in (Tracer { view, checkout }).follow(blamed)? {
        let key = |it: &Step| (it.commit.sha.clone(), it.role, it.lines[0].path.clone());
        match steps.iter_mut().find(|known| key(known) == key(&step)) {
            Some(known) => known.lines.extend(step.lines),
            None => steps.push(step),
        }
    }
    let prefix = checkout.prefix()?;
    let explained =
        steps.iter().map(|step| describe(view, step, &prefix)).collect::<Result<_>>()?;
    Ok((explained, uncommitted))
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
    let change_line =
        own.map_or_else(|| ChangeLine::of(change), |record| ChangeLine::of_commit(change, record));
    // The log is what was true on landing, but a pull request may have said more.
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
        verdict: Some(verdict(change, &linked_facts).into_iter().map(|(words, _)| words).collect()),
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
    let may_be_there = |record: &&Record| {
        record.kind == Kind::Inline && record.paths.iter().all(|it| path.ends_with(&it.path))
    };
    let mut comments = Vec::new();
    for record in change.records.iter().filter(may_be_there) {
        let body = view.body(record)?;
        if lines.iter().any(|line| is_about(record, &body.hunk, line)) {
            let (by, text) = (record.actor.label().to_owned(), quote::separate(&body.text).0);
            comments.push(Comment { by, date: record.date, text: text.trim().to_owned() });
        }
    }
    Ok(comments)
}

/// Later pushes move lines, so a comment is placed by the code that it quotes. Where that has since
/// been rewritten, often because of the comment, its line number has to do.
fn is_about(comment: &Record, hunk: &str, line: &BlamedLine) -> bool {
    // Pipermail writes ` at ` for `@`.
    let bare = |text: &str| visible(text).replace('@', "at");
    let quoted = diff::lines(hunk).filter_map(|line| match line {
        diff::Line::Added(text) | diff::Line::Context(text) => Some(text),
        diff::Line::Removed(_) | diff::Line::Header(_) => None,
    });
    let quoted = Vec::from_iter(quoted.map(bare));
    // GitHub's hunk ends at the line that is commented on, and Phabricator's is a few around it.
    let shown = if comment.pr.is_some() {
        &quoted[quoted.len().saturating_sub(NEAR + 1)..]
    } else {
        &quoted
    };
    let wanted = bare(&line.text);
    let is_telling = wanted.chars().filter(|c| c.is_alphanumeric()).count() >= LEAST_TELLING;
    let numbers = comment.line.map(|first| first..=comment.last_line.unwrap_or(first));
    let is_there = !comment.paths.is_empty() && numbers.is_some_and(|it| it.contains(&line.number));
    is_there || is_telling && shown.contains(&wanted)
}
