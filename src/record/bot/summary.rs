//! Parses the summary that a bot posts on a new pull request. It is the best source of the pull
//! request's author, files and teams.

use super::{Bot, Tool};
use crate::mail::Person;
use crate::project::bots;
use crate::record::{Parsed, PathChange, PathStatus, diff};
use crate::text;

const DIFF_FENCE: &str = "``````````diff\n";

pub(super) fn parse(parsed: &mut Parsed) -> Option<Bot> {
    let comment = parsed.body.text.trim_start();
    // The earliest summaries have no marker.
    let is_early =
        comment.starts_with(bots::TEAM) && comment.contains("<summary>Changes</summary>");
    if !comment.starts_with(bots::SUMMARY_MARKER) && !is_early {
        return None;
    }
    let comment = std::mem::take(&mut parsed.body.text);
    let (head, rest) = comment.split_once("<summary>Changes</summary>").unwrap_or((&comment, ""));
    let fence = text::lines_starting(rest, DIFF_FENCE).next().or_else(|| rest.find("<pre>"));
    let (rest, diff) = rest.split_at(fence.unwrap_or(rest.len()));
    let link = ["\nFull diff: ", "\nPatch is "].iter().filter_map(|start| rest.rfind(start)).max();
    let (description, files) = rest.split_at(link.unwrap_or(rest.len()));

    let description = description.trim_end().trim_end_matches('-').replace("<!-- -->", "");
    parsed.body.text =
        text::trim_blank_lines(&html_escape::decode_html_entities(&description)).to_owned();
    parsed.body.details.is_truncated = link.map(|_| files.starts_with("\nPatch is "));
    parsed.record.author = head.lines().find_map(author);
    parsed.record.paths = files.lines().filter_map(file).collect();
    let diff = diff.strip_prefix(DIFF_FENCE).and_then(|diff| diff.rsplit_once("\n``````````"));
    parsed.add_diff(diff::parse(diff.map_or("", |(diff, _)| diff)));

    let teams = head.lines().filter_map(|line| line.strip_prefix(bots::TEAM));
    Some(Bot { teams: teams.map(text::field).collect(), ..Bot::new(Tool::Summary) })
}

/// Reads `Author: Name (login)`.
fn author(line: &str) -> Option<Person> {
    let (name, login) =
        line.strip_prefix("Author: ")?.trim_end().strip_suffix(')')?.rsplit_once('(')?;
    let name = Person::with_name(name).name.filter(|name| name != "None");
    Some(Person { name, ..Person::with_login(login) })
}

/// Reads `- (modified) path (+9-1)`.
fn file(line: &str) -> Option<PathChange> {
    let (status, rest) = line.strip_prefix("- (")?.split_once(") ")?;
    let (path, counts) = rest.rsplit_once(" (")?;
    let status = match status {
        "added" | "copied" => PathStatus::Added,
        "removed" => PathStatus::Removed,
        "renamed" => PathStatus::Renamed,
        _ => PathStatus::Modified,
    };
    let count = |sign| {
        counts.split_once(sign).and_then(|(_, rest)| text::leading_number(rest)).unwrap_or(0)
    };
    Some(PathChange { added: count('+'), removed: count('-'), ..PathChange::new(status, path) })
}
