//! Parses the mail that GitHub sends to all-commits for each push. It names a branch or tag and
//! lists any number of commits, without their diffs.

use super::commit_log;
use crate::mail::{Message, Person};
use crate::project::ReleaseTag;
use crate::record::{
    CommitId, Fork, Kind, Parsed, PathChange, PathStatus, Record, Sha, Start, reference,
};
use crate::{project, text};

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let (first, rest) = text::split_line(message.body.trim_start());
    let git_ref = first.strip_prefix("Branch: refs/")?;
    let branch = text::field(git_ref.strip_prefix("heads/").unwrap_or(git_ref));
    let (second, rest) = text::split_line(rest);
    let repo = reference::repository_of_url(second.trim_start().strip_prefix("Home:")?)?;

    let (rest, trailers) = rest.split_at(without_trailers(rest).len());
    let compare = trailers.split_once("/compare/").and_then(|(_, range)| range.lines().next());
    let starts: Vec<usize> =
        text::lines_starting(rest, "  Commit: ").filter(|&at| sha(&rest[at..]).is_some()).collect();
    let mut records: Vec<Parsed> =
        text::pieces(rest, &starts).filter_map(|block| commit(block, &repo)).collect();
    if records.is_empty() {
        let mut event = ref_event(repo, &branch, action(message));
        event.record.actor = Person { address: None, ..message.sender.clone() };
        records.push(event);
    }
    for (position, Parsed { record, body }) in (0..).zip(&mut records) {
        (record.branches, record.position) = (vec![branch.clone()], position);
        (body.details.is_push, body.details.compare) = (true, compare.map(text::field));
    }
    records[0].record.fork = fork(message, branch);
    Some(records)
}

/// The first six digits of the old and the new head, which the `Message-ID` of a push ends in.
pub fn heads(header_id: &str) -> Option<(&str, &str)> {
    let (start, heads) = header_id.rsplit_once('@')?.0.rsplit_once('/')?;
    let is_head = |head: &str| head.len() == 6 && head.bytes().all(|b| b.is_ascii_hexdigit());
    let (old, new) = heads.split_once('-')?;
    (start.contains("/push/refs/") && is_head(old) && is_head(new)).then_some((old, new))
}

/// What [`heads`] gives for a branch or tag before it is created, and after it is deleted.
pub const NO_HEAD: &str = "000000";

/// Notes the creation of a release branch or a release tag.
fn fork(message: &Message, branch: String) -> Option<Box<Fork>> {
    let (_, head) = heads(message.header_id.as_deref()?).filter(|&(old, _)| old == NO_HEAD)?;
    let start = Some(Start::Head(head.to_owned()));
    let is_of_release = project::is_release(&branch) || ReleaseTag::parse(&branch).is_some();
    is_of_release.then(|| Box::new(Fork { branch, date: message.date, start }))
}

fn without_trailers(mut body: &str) -> &str {
    for trailer in ["To unsubscribe from these emails", "Compare: http"] {
        body = body.trim_end();
        // Some relays wrap the trailer, so it is a paragraph and not a line.
        if let Some((before, last)) = body.rsplit_once("\n\n")
            && last.trim_start().starts_with(trailer)
        {
            body = before;
        }
    }
    body
}

/// Reads a `Commit:` line. A commit message can have such a line too, so the URL under it must end
/// in the same sha.
fn sha(block: &str) -> Option<Sha> {
    let (first, rest) = text::split_line(block);
    let hex = first.strip_prefix("  Commit: ")?.trim_end();
    let url = rest.lines().take(2).find(|line| !line.trim().is_empty())?;
    Sha::parse_full(hex).filter(|_| url.trim_end().ends_with(hex))
}

fn commit(block: &str, repo: &str) -> Option<Parsed> {
    let (head, log) = block.split_once("\n  Log Message:\n").unwrap_or((block, ""));
    let author = head.lines().find_map(|line| line.strip_prefix("  Author: ")).map(Person::parse);
    let log = log.strip_prefix("  -----------").unwrap_or(log);
    let id = CommitId::Git(sha(block)?);
    let mut parsed = commit_log::commit(repo.to_owned(), id, author.unwrap_or_default(), log);
    let path = |line: &str| {
        let (letter, path) = line.strip_prefix("    ")?.split_once(' ')?;
        let status = match letter {
            "A" => PathStatus::Added,
            "M" => PathStatus::Modified,
            "R" => PathStatus::Removed,
            _ => return None,
        };
        Some(PathChange::new(status, path.trim_end()))
    };
    let day = head.lines().find_map(|line| line.strip_prefix("  Date:")?.split_whitespace().next());
    parsed.body.details.commit_date = day.map(text::field);
    parsed.record.paths = head.lines().filter_map(path).collect();
    Some(parsed)
}

/// Only the Message-ID tells what a push without commits did.
fn action(message: &Message) -> &'static str {
    match message.header_id.as_deref().and_then(heads) {
        Some((NO_HEAD, _)) => "created",
        Some((_, NO_HEAD)) => "deleted",
        _ => "pushed",
    }
}

pub(super) fn ref_event(repo: String, branch: &str, action: &str) -> Parsed {
    let tag = branch.strip_prefix("tags/");
    let title = tag.map_or_else(|| format!("Branch {branch}"), |tag| format!("Tag {tag}"));
    let actions = vec![action.to_owned()];
    let record = Record { kind: Kind::Ref, title, repo: Some(repo), actions, ..Record::default() };
    Parsed::new(record, "")
}
