//! The commit mail of the Subversion era, with paths moved to where the files are today.

use regex::regex;

use super::{commit_log, git_commit};
use crate::mail::{Message, Person};
use crate::project;
use crate::record::diff::{self, FileDiff};
use crate::record::{CommitId, Fork, Parsed, PathChange, PathStatus, Start};
use crate::text;

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let body = message.body.trim_start();
    let (account, date, revision) = git_commit::heading(body)?;
    let revision = text::number(revision)?;
    let (head, rest) = body.split_once("\nLog:")?;

    let starts = file_starts(rest);
    let above = text::before_first(rest, &starts);
    // Other projects' mail lists the paths before the log.
    let (log, listed) = match split_path_lists(head) {
        (_, listed) if !listed.is_empty() => (above, listed),
        _ => split_path_lists(above),
    };
    let is_own = head.contains(project::VIEWVC)
        || message.list.as_deref().is_some_and(project::is_own_list)
        || listed.iter().any(|(_, path)| project::is_own_svn_path(path));
    // Revision numbers mean nothing outside their repository, which only the list stands for.
    let repo = if is_own { project::REPO } else { message.list.as_deref().unwrap_or("svn") };
    let author = Person::with_login(account);
    let mut parsed = commit_log::commit(repo.to_owned(), CommitId::Svn(revision), author, log);
    let Parsed { record, body } = &mut parsed;
    // The mail is sent in the committer's name.
    if !message.is_saved_page {
        record.actor = Person { login: record.actor.login.take(), ..message.sender.clone() };
    }

    body.details.commit_date = Some(text::field(date));
    body.details.copies = copies(above);
    record.fork = fork(above, message);
    record.branches.extend(record.fork.as_ref().map(|fork| fork.branch.clone()));
    for (status, written) in listed {
        let (branch, path) = today(written);
        record.branches.extend(branch.map(text::field));
        let paths =
            if path.ends_with('/') { &mut body.details.directories } else { &mut record.paths };
        paths.push(PathChange::new(status, &path));
    }
    // Every merge changes the properties of its branch's root.
    body.details.directories.retain(|directory| directory.status != PathStatus::Modified);
    record.branches.sort();
    record.branches.dedup();
    let files: Vec<FileDiff> = text::pieces(rest, &starts).filter_map(file).collect();
    diff::count_lines(&mut record.paths, &files);
    parsed.add_diff(files);
    Some(vec![parsed])
}

/// A release branch that is copied from trunk, by the list of paths or the release script's log.
fn fork(above: &str, message: &Message) -> Option<Box<Fork>> {
    let copied = regex!(
        r"(?-u)/branches/(release_\w+)/[ a-z()]*\n +- copied from r([0-9]+), [\w-]+/trunk/?\n"
    );
    let logged = regex!(r"(?-u)^\s*Creating (release_\w+) branch(?: off revision ([0-9]+))?");
    let found = copied.captures(above).or_else(|| logged.captures(above))?;
    let start = found.get(2).and_then(|revision| text::number(revision.as_str()));
    let (branch, start) = (text::field(&found[1]), start.map(Start::Revision));
    Some(Box::new(Fork { branch, date: message.date, start }))
}

fn copies(above: &str) -> Vec<(String, String)> {
    let copied = regex!(r"(?m-u)^ +([!-~]+)[ a-z()]*\n +- copied[ a-z,]* from r[0-9]+, ([!-~]+)");
    copied.captures_iter(above).map(|found| (today(&found[2]).1, today(&found[1]).1)).collect()
}

pub(super) fn today(written: &str) -> (Option<&str>, String) {
    match written.strip_prefix("trunk/") {
        Some(path) => (Some(project::MAIN), path.to_owned()),
        None => project::from_svn(written)
            .map_or_else(|| (None, written.to_owned()), |(branch, path)| (Some(branch), path)),
    }
}

fn status(heading: &str) -> Option<PathStatus> {
    match heading {
        "Added" | "Copied" => Some(PathStatus::Added),
        "Modified" => Some(PathStatus::Modified),
        "Removed" => Some(PathStatus::Removed),
        _ => None,
    }
}

pub(super) fn file_starts(body: &str) -> Vec<usize> {
    text::lines_at(body).map(|(at, _)| at).filter(|&at| starts_file(&body[at..])).collect()
}

/// A heading with a path on the same line, followed by a link or a rule.
fn starts_file(rest: &str) -> bool {
    // This is asked of every line of a diff, and none of those starts with a capital.
    if !rest.starts_with(|c: char| c.is_ascii_uppercase()) {
        return false;
    }
    let (line, after) = text::split_line(rest);
    let is_heading = line.split_once(": ").is_some_and(|(heading, path)| {
        (status(heading).is_some() || heading == "Propchange") && path.contains('/')
    });
    is_heading && ["URL: ", "=====", "-----"].iter().any(|next| after.starts_with(next))
}

pub(super) fn file(section: &str) -> Option<FileDiff> {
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
        } else if !line.starts_with("   ") {
            break;
        } else if !line.trim_start().starts_with("- copied") {
            pending.extend(line.trim().split("  ").next());
        }
    }
    (&above[..end], listed)
}
