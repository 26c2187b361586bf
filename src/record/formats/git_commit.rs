//! The commit mail of the git era: one commit, with its diff.

use super::commit_log;
use crate::mail::{Message, Person};
use crate::project;
use crate::record::{CommitId, Parsed, PathChange, PathStatus, Sha, diff, reference};
use crate::text;

const RULE: &str =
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

/// What stands above the diff, and the diff as git wrote it.
pub(super) fn split_diff(body: &str) -> (&str, String) {
    let rule = text::lines_starting(body, RULE).find(|at| {
        let after = &body[at + RULE.len()..];
        after.starts_with("\ndiff  --git")
            || after.starts_with("\ndiff --git")
            || after.trim_start().is_empty()
    });
    match rule {
        Some(at) => (&body[..at], repaired(&body[at + RULE.len()..])),
        // The mailer may have written an error in place of the diff.
        None => {
            let lists = body.rfind("\nRemoved:").unwrap_or(body.len());
            let rule = text::lines_starting(body, RULE).find(|&at| at > lists);
            (&body[..rule.unwrap_or(body.len())], String::new())
        }
    }
}

/// The mailer puts a newline before every "diff" and a space after it, even in `ptrdiff_t`.
fn repaired(damaged: &str) -> String {
    let mut diff = String::with_capacity(damaged.len());
    let mut copied = 0;
    // A copy whose spaces were collapsed has its files' first lines whole again.
    let is_damage = |&at: &usize| !damaged[at..].starts_with("\ndiff --git ");
    for at in memchr::memmem::find_iter(damaged.as_bytes(), "\ndiff ").filter(is_damage) {
        diff.push_str(&damaged[copied..at]);
        diff.push_str("diff");
        copied = at + "\ndiff ".len();
    }
    diff + &damaged[copied..]
}

/// The log may imitate the three headings, so they are sought from the end.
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
