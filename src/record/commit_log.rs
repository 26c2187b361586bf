//! A commit message, whichever mail brought it.

use super::title::{self, Intent};
use super::{CommitId, Kind, Parsed, Record, Reference};
use crate::mail::Person;
use crate::text;

pub(super) fn commit(repo: String, id: CommitId, author: Person, log: &str) -> Parsed {
    let (title, message) = text::split_line(log.trim_start());
    // A pull request's title can end in a newline, which puts GitHub's number on the next line.
    let (second, rest) = text::split_line(message);
    let (title, message) = match title::split_number(second.trim()) {
        Some(("", _)) => (text::field(&format!("{title} {second}")), rest),
        _ => (text::field(title), message),
    };
    let record = Record {
        kind: Kind::Commit,
        actor: author,
        repo: Some(repo),
        pr: id.sha().and_then(|_| own_pull_request(&title, message)),
        differential: message.lines().rev().find_map(differential),
        commit: Some(id),
        credited: message.lines().filter_map(credit).take(32).collect(),
        title,
        ..Record::default()
    };
    Parsed::new(record, message)
}

/// The number that GitHub appended on merging, as far as this commit alone can tell.
fn own_pull_request(title: &str, message: &str) -> Option<u32> {
    let (rest, number) = title::split_number(title)?;
    // Both keep the title of another commit, number included.
    let is_picked = message.contains("(cherry picked from commit ");
    let is_git_reapply = Intent::of(title) == Intent::Reland
        && rest.starts_with("Reapply \"")
        && rest.ends_with('"')
        && message.contains("This reverts commit ");
    (!is_picked && !is_git_reapply).then_some(number)
}

fn differential(line: &str) -> Option<u32> {
    let link = text::strip_prefix_any_case(line.trim_start(), "differential revision:")?;
    match Reference::parse(link.split_whitespace().next()?.trim_end_matches('.'))? {
        Reference::Differential(number) => Some(number),
        _ => None,
    }
}

fn credit(line: &str) -> Option<Person> {
    let written = text::strip_prefix_any_case(line, "co-authored-by:").or_else(|| {
        Some(line.split_once("Patch by")?.1.trim_start_matches(':').trim_end_matches(['!', '.']))
    })?;
    Some(Person::parse(written)).filter(|person| person.handle().is_some())
}
