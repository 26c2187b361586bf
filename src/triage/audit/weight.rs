//! Rates a missing commit as a revert, a fix or minor. The rating only groups the report, and never
//! removes a commit from it.

use anyhow::Result;
use regex::regex;

use super::report::{Reason, Weight};
use crate::archive::View;
use crate::change::Change;
use crate::project;
use crate::record::diff::{self, FileDiff, Line};
use crate::record::{Record, Relation};

/// A follow-up that changes more lines of code than this is new work, even if its description
/// mentions a fix. Only its title or the evidence for its link can make it a fix.
const MAX_UNTITLED_FIX_LINES: u32 = 100;

pub(super) fn of(
    view: &View<'_>,
    change: &Change,
    commit: Option<&Record>,
    reason: &Reason,
) -> Result<Weight> {
    let record = commit.or_else(|| change.latest_with_paths());
    let Some(record) = record else { return Ok(Weight::Fix) };
    let body = view.body(record)?;
    let is_code = |path: &str| !project::is_supporting_file(path);
    let changes_code = match record.has_diff {
        true => body.files().any(|file| is_code(&file.change.path) && !only_edits_comments(file)),
        false => record.paths.is_empty() || record.touched().any(is_code),
    };
    Ok(match reason.relation {
        _ if !changes_code => Weight::Minor,
        relation if relation == Relation::Reverts.name() => Weight::Revert,
        relation if relation != Relation::FollowsUp.name() => Weight::Fix,
        _ if repairs(record, &body.text, reason) => Weight::Fix,
        _ => Weight::Minor,
    })
}

/// Whether a follow-up fixes the earlier change, and does not only build on it.
fn repairs(record: &Record, text: &str, reason: &Reason) -> bool {
    let fix_words = regex!(
        r"(?i-u)\b((re-?|bug)?fix(es|ed|ing|up)?|regress\w+|crash\w*|assert\w*|bugs?|PR[0-9]{4,}|br(eak|oke)\w*|unbreak|fail\w*|miscompil\w+|leak\w*|(in)?correct\w*|wrong\w*|mistak\w+|accident\w+|[iu]n(advertent|intend?)\w*|forg[eo]t\w*|miss(ed|ing)|omitted|restor\w+|revert\w*|undo\w*|avoid\w*|prevent\w*|s(uppress|ilenc)\w*|warning\w*|spurious|false positives?|undefined|use-after-\w+|overflow\w*|race|deadlock|hang|exposed|caused|problems?|issues?)\b"
    );
    let code = record.paths.iter().filter(|file| !project::is_supporting_file(&file.path));
    let size =
        code.map(|file| file.added.saturating_add(file.removed)).fold(0, u32::saturating_add);
    reason.basis == "diff"
        || fix_words.is_match(&record.title)
        || fix_words.is_match(&reason.evidence)
        || size <= MAX_UNTITLED_FIX_LINES && fix_words.is_match(text)
}

/// Whether each side of a diff is the same once its line comments are taken off.
fn only_edits_comments(file: &FileDiff) -> bool {
    let is_script = [".py", ".sh", ".yml", ".yaml"].iter().any(|it| file.change.path.ends_with(it));
    let comment = if is_script { "#" } else { "//" };
    let code = |line: &'_ str| {
        // What looks like a comment after a quote may be inside a string.
        let (before, _) = line.split_once(comment).unwrap_or((line, ""));
        if before.contains(['"', '\'']) { line } else { before }.trim_end().to_owned()
    };
    // Context lines are compared too, so that moving a line past one counts as a change.
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for line in diff::lines(&file.hunks) {
        if let Line::Removed(text) | Line::Context(text) = line {
            old.push(code(text));
        }
        if let Line::Added(text) | Line::Context(text) = line {
            new.push(code(text));
        }
    }
    old.retain(|line| !line.is_empty());
    new.retain(|line| !line.is_empty());
    !file.hunks.is_empty() && old == new
}
