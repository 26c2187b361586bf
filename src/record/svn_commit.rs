//! The commit mail of the Subversion era, with paths moved to where the files are today.

use super::diff::{self, FileDiff};
use super::{CommitId, LLVM, Parsed, PathChange, PathStatus, commit_log, git_commit, tree};
use crate::mail::{Message, Person};
use crate::text;

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let body = message.body.trim_start();
    let (account, revision) = git_commit::heading(body)?;
    let revision = text::number(revision)?;
    let rest = body.split_once("\nLog:")?.1;

    let starts: Vec<usize> = text::lines_at(rest)
        .filter(|&(at, _)| starts_file(&rest[at..]))
        .map(|(at, _)| at)
        .collect();
    let (log, listed) = split_path_lists(&rest[..starts.first().copied().unwrap_or(rest.len())]);
    let mut parsed = commit_log::commit(
        LLVM.to_owned(),
        CommitId::Svn(revision),
        Person::with_login(account),
        log,
    );
    // The mail is sent in the committer's name.
    if !message.is_saved_page {
        parsed.record.actor = Person { login: parsed.record.actor.login, ..message.sender.clone() };
    }

    let record = &mut parsed.record;
    for (status, written) in listed {
        let (branch, path) = today(written);
        record.branches.extend(branch.map(text::field));
        if !path.ends_with('/') {
            record.paths.push(PathChange::new(status, &path));
        }
    }
    record.branches.sort();
    record.branches.dedup();
    let files: Vec<FileDiff> = text::pieces(rest, &starts).filter_map(file).collect();
    diff::count_lines(&mut record.paths, &files);
    parsed.add_diff(files);
    Some(vec![parsed])
}

fn today(written: &str) -> (Option<&str>, String) {
    tree::from_svn(written)
        .map_or_else(|| (None, written.to_owned()), |(branch, path)| (Some(branch), path))
}

fn status(heading: &str) -> Option<PathStatus> {
    match heading {
        "Added" | "Copied" => Some(PathStatus::Added),
        "Modified" => Some(PathStatus::Modified),
        "Removed" => Some(PathStatus::Removed),
        _ => None,
    }
}

/// A heading with a path on the same line, followed by a link or a rule.
fn starts_file(rest: &str) -> bool {
    let (line, after) = text::split_line(rest);
    let is_heading = line.split_once(": ").is_some_and(|(heading, path)| {
        (status(heading).is_some() || heading == "Propchange") && path.contains('/')
    });
    is_heading && ["URL: ", "=====", "-----"].iter().any(|next| after.starts_with(next))
}

fn file(section: &str) -> Option<FileDiff> {
    let (heading, written) = text::split_line(section).0.split_once(": ")?;
    let (_, path) = today(written.split(" (from ").next()?.trim());
    Some(FileDiff::new(PathChange::new(status(heading)?, &path), section))
}

/// Reads the lists upwards from the end, until a line belongs to the log.
fn split_path_lists(above: &str) -> (&str, Vec<(PathStatus, &str)>) {
    let lines: Vec<(usize, &str)> = text::lines_at(above.trim_end()).collect();
    let (mut end, mut listed, mut pending) = (above.len(), Vec::new(), Vec::new());
    for &(at, line) in lines.iter().rev() {
        if let Some(status) = line.trim_end().strip_suffix(':').and_then(status) {
            listed.extend(pending.drain(..).map(|path| (status, path)));
            end = at;
        } else if !line.starts_with("    ") {
            break;
        } else if !line.trim_start().starts_with("- copied") {
            pending.extend(line.trim().split("  ").next());
        }
    }
    (&above[..end], listed)
}
