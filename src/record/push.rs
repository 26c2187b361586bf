//! GitHub's push mail, which all-commits carries: a ref, and any number of commits.

use super::{
    CommitId, Fork, Kind, Parsed, PathChange, PathStatus, Record, Sha, Start, commit_log, reference,
};
use crate::mail::{Message, Person};
use crate::project;
use crate::text;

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
        records.push(ref_event(message, repo, &branch));
    }
    for (position, Parsed { record, body }) in (0..).zip(&mut records) {
        (record.branches, record.position) = (vec![branch.clone()], position);
        (body.details.is_push, body.details.compare) = (true, compare.map(text::field));
    }
    records[0].record.fork = fork(message, branch);
    Some(records)
}

/// The Message-ID ends in the old and the new head. A new branch has no old one.
fn fork(message: &Message, branch: String) -> Option<Box<Fork>> {
    let head = text::between(message.header_id.as_deref()?, "/000000-", "@")?;
    let start = Some(Start::Head(text::field(head)));
    project::is_release(&branch).then(|| Box::new(Fork { branch, date: message.date, start }))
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

/// A log message can imitate the first line of a block, but hardly the URL that confirms it.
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
    let mut parsed = commit_log::commit(
        repo.to_owned(),
        CommitId::Git(sha(block)?),
        author.unwrap_or_default(),
        log,
    );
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
fn ref_event(message: &Message, repo: String, branch: &str) -> Parsed {
    let id = message.header_id.as_deref().unwrap_or_default();
    let action = match (id.contains("/000000-"), id.contains("-000000@")) {
        (true, _) => "created",
        (_, true) => "deleted",
        _ => "pushed",
    };
    let record = Record {
        kind: Kind::Ref,
        actor: Person { address: None, ..message.sender.clone() },
        title: branch
            .strip_prefix("tags/")
            .map_or_else(|| format!("Branch {branch}"), |tag| format!("Tag {tag}")),
        repo: Some(repo),
        actions: vec![action.to_owned()],
        ..Record::default()
    };
    Parsed::new(record, "")
}
