//! Parses the mail that LLVM's own hook sends for each git commit. It starts with `Author:`,
//! `Date:` and `New Revision:`, and has the log, the changed paths and the diff.

use super::commit_log;
use crate::mail::{Message, Person};
use crate::record::{CommitId, Parsed, PathChange, PathStatus, Sha, diff, reference};
use crate::{project, text};

const DIFF_SEPARATOR: &str =
    "################################################################################";

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let body = message.body.trim_start();
    let (author, date, revision) = heading(body)?;
    let sha = Sha::parse_full(revision)?;
    let (links, rest) = body.split_once("\nLOG: ")?;
    let repo =
        links.lines().find_map(|line| reference::repository_of_url(line.strip_prefix("URL: ")?));

    let (above, diff) = split_diff(rest);
    let (log, mut paths) = split_path_lists(above).unwrap_or((above, Vec::new()));
    let files = diff::parse(&diff);
    diff::count_lines(&mut paths, &files);

    let repo = repo.unwrap_or_else(|| project::REPO.to_owned());
    let mut parsed = commit_log::commit(repo, CommitId::Git(sha), Person::with_name(author), log);
    parsed.record.paths = paths;
    parsed.body.details.commit_date = Some(text::field(date));
    if message.list.as_deref().is_some_and(project::carries_only_main) {
        parsed.record.branches = vec![project::MAIN.to_owned()];
    }
    parsed.add_diff(files);
    Some(vec![parsed])
}

/// The author, date and revision in the three lines that open git and Subversion commit mail.
pub(super) fn heading(body: &str) -> Option<(&str, &str, &str)> {
    let mut lines = body.lines();
    let author = lines.next()?.strip_prefix("Author:")?;
    let date = lines.next()?.strip_prefix("Date:")?;
    Some((author.trim(), date.trim(), lines.next()?.strip_prefix("New Revision:")?.trim()))
}

/// Returns the text above the diff, and the diff as git wrote it.
pub(super) fn split_diff(body: &str) -> (&str, String) {
    let separator = text::lines_starting(body, DIFF_SEPARATOR).find(|at| {
        let after = &body[at + DIFF_SEPARATOR.len()..];
        after.starts_with("\ndiff  --git")
            || after.starts_with("\ndiff --git")
            || after.trim_start().is_empty()
    });
    if let Some(at) = separator {
        return (&body[..at], repaired(&body[at + DIFF_SEPARATOR.len()..]));
    }
    // The hook may have written an error in place of the diff.
    let lists = body.rfind("\nRemoved:").unwrap_or(body.len());
    let separator = text::lines_starting(body, DIFF_SEPARATOR).find(|&at| at > lists);
    (&body[..separator.unwrap_or(body.len())], String::new())
}

/// Undoes a bug in the hook, which puts a newline before every "diff" and a space after it, even in
/// `ptrdiff_t`.
fn repaired(damaged: &str) -> String {
    let mut diff = String::with_capacity(damaged.len());
    let mut copied = 0;
    // Where an archive collapsed the double space, `diff --git` is already right.
    let is_damage = |&at: &usize| !damaged[at..].starts_with("\ndiff --git ");
    for at in memchr::memmem::find_iter(damaged.as_bytes(), "\ndiff ").filter(is_damage) {
        diff.extend([&damaged[copied..at], "diff"]);
        copied = at + "\ndiff ".len();
    }
    diff + &damaged[copied..]
}

/// Splits off the `Added:`, `Modified:` and `Removed:` lists. The log may have the same words, so
/// the search starts at the end.
fn split_path_lists(mut above: &str) -> Option<(&str, Vec<PathChange>)> {
    let mut paths = Vec::new();
    for (heading, status) in [
        ("\nRemoved:", PathStatus::Removed),
        ("\nModified:", PathStatus::Modified),
        ("\nAdded:", PathStatus::Added),
    ] {
        let (before, listed) = above.rsplit_once(heading)?;
        let names = listed.lines().map(str::trim).filter(|path| !path.is_empty());
        paths.extend(names.map(|path| PathChange::new(status, path)));
        above = before;
    }
    Some((above, paths))
}
