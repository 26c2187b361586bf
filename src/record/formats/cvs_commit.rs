//! Parses the commit mail of LLVM's CVS years. The format has not been checked against a real mail.

use super::commit_log;
use crate::mail::Message;
use crate::record::diff::{self, FileDiff};
use crate::record::{CommitId, Parsed, PathChange, PathStatus};
use crate::{project, text};

const DIRECTORY: &str = "Changes in directory ";

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let body = message.body.trim_start();
    if !message.subject.starts_with("CVS: ") || !body.starts_with(DIRECTORY) {
        return None;
    }
    let (listed, rest) = body.split_once("\n---\nLog message:")?;
    let (log, diffs) = rest.split_once("\n---\nDiffs of the changes:").unwrap_or((rest, ""));
    let id = CommitId::Cvs(message.id);
    let mut parsed = commit_log::commit(project::REPO.to_owned(), id, message.sender.clone(), log);
    parsed.record.branches = vec![project::MAIN.to_owned()];

    let mut directory = "";
    for line in listed.lines().map(str::trim) {
        match line.strip_prefix(DIRECTORY) {
            Some(named) => directory = named.trim_end_matches(':'),
            None => parsed.record.paths.extend(file(directory, line)),
        }
    }
    let diff = |(path, text)| FileDiff::new(PathChange::new(PathStatus::Modified, path), text);
    let files: Vec<FileDiff> = file_sections(diffs).into_iter().map(diff).collect();
    diff::count_lines(&mut parsed.record.paths, &files);
    parsed.add_diff(files);
    Some(vec![parsed])
}

/// The path and the text of each file's diff.
pub(super) fn file_sections(diffs: &str) -> Vec<(&str, &str)> {
    let starts: Vec<usize> = text::lines_starting(diffs, "Index: ").collect();
    let path = |section| text::split_line(section).0["Index: ".len()..].trim();
    text::pieces(diffs, &starts).map(|section| (path(section), section)).collect()
}

/// Reads `a.c updated: 1.4 -> 1.5`, `a.c added (r1.1)` or `a.c (r1.3) removed`.
fn file(directory: &str, line: &str) -> Option<PathChange> {
    let marked = |mark, status| {
        let (name, _) = line.split_once(mark)?;
        Some(PathChange::new(status, &format!("{directory}/{name}")))
    };
    marked(" updated: ", PathStatus::Modified)
        .or_else(|| marked(" added (r", PathStatus::Added))
        .or_else(|| marked(" (r", PathStatus::Removed))
}
