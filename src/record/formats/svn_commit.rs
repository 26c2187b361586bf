//! Parses the commit mail of LLVM's Subversion years. Paths such as `cfe/trunk/lib` are rewritten
//! to where the files are today, `clang/lib`.

use regex::regex;

use super::{commit_log, git_commit};
use crate::mail::{Message, Person};
use crate::record::diff::{self, FileDiff};
use crate::record::{CommitId, Fork, Parsed, PathChange, PathStatus, Start};
use crate::{project, text};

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
    // Revision numbers are unique only within a repository, and the list is all that names another.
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
        let (branch, path) = split_svn_path(written);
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

/// Finds the creation of a release branch, from a copy of trunk or the release script's log
/// message.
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

/// The source and the destination of each copied file.
fn copies(above: &str) -> Vec<(String, String)> {
    let copied = regex!(r"(?m-u)^ +([!-~]+)[ a-z()]*\n +- copied[ a-z,]* from r[0-9]+, ([!-~]+)");
    let path = |written: &str| split_svn_path(written).1;
    copied.captures_iter(above).map(|found| (path(&found[2]), path(&found[1]))).collect()
}

/// Splits a Subversion path into its branch and its path in today's tree.
pub(super) fn split_svn_path(written: &str) -> (Option<&str>, String) {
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
    text::lines_where(body, |at, _| starts_file(&body[at..]))
}

/// Matches a line such as `Modified: path` that is followed by a link or a row of `=` or `-`.
fn starts_file(rest: &str) -> bool {
    // This runs for every line of a diff, and no line of a hunk starts with a capital.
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
    let (_, path) = split_svn_path(written.split(" (from ").next()?.trim());
    Some(FileDiff::new(PathChange::new(status(heading)?, &path), section))
}

/// Splits the log from the lists of changed paths below it, by reading upwards from the end.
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
