//! Makes a record of a commit, a branch point or a tag that was read from a git repository.

use std::borrow::Cow;

use regex::regex;

use super::{commit_log, push};
use crate::git::{Commit, GitItem, Role};
use crate::project::{self, SvnTrailer};
use crate::record::diff::{self, FileDiff};
use crate::record::{CommitId, Fork, FromGit, Parsed, PathChange, PathStatus, Sha, Start};
use crate::text;

pub fn parse(item: &GitItem<'_>) -> (Parsed, FromGit) {
    let commit = item.commit();
    let svn = svn_trailer(&commit, &item.origin);
    let repo = if svn.is_some() { project::REPO } else { &item.origin };
    let sha = Sha::of_git(&item.sha);
    let mut parsed = match item.role {
        Role::BranchPoint | Role::Tagged => {
            let mut parsed = push::ref_event(repo.to_owned(), &item.reference, "created");
            let (branch, start) = (item.reference.clone(), Some(Start::Commit(sha.clone())));
            parsed.record.fork = Some(Box::new(Fork { branch, date: Some(item.landed), start }));
            parsed
        }
        Role::First | Role::Mainline | Role::Merged => {
            of_commit(&commit, repo, item.diff, &prefix(svn.as_ref()))
        }
    };
    parsed.record.branches = vec![item.reference.clone()];
    let from_git = FromGit {
        sha,
        origin: item.origin.clone(),
        mirror_of: svn.and_then(|trailer| trailer.project),
        role: item.role,
        parent: commit.parents.first().map(|parent| Sha::of_git(parent)),
        lacks_diff: !item.diff_kept.is_final(),
    };
    (parsed, from_git)
}

/// The trailer that names the Subversion revision which a commit was converted from. Outside LLVM's
/// repository only a mirror's `git-svn-id:` counts, since any commit may quote `llvm-svn:`.
fn svn_trailer<'a>(commit: &'a Commit, origin: &str) -> Option<SvnTrailer<'a>> {
    commit.svn().filter(|trailer| trailer.project.is_some() || origin == project::REPO)
}

/// The directory that a mirror of one project, such as `clang/`, has in LLVM's repository.
fn prefix(svn: Option<&SvnTrailer<'_>>) -> String {
    svn.and_then(|it| it.project.as_ref()).map(|project| format!("{project}/")).unwrap_or_default()
}

/// Makes a record of a commit of `repo`. `output` is what `git diff --raw --patch` printed, and
/// `prefix` is put before each path.
pub fn of_commit(commit: &Commit, repo: &str, output: &[u8], prefix: &str) -> Parsed {
    // A converted commit is named by its Subversion revision, so that it joins that revision's
    // mail.
    let (id, log) = match svn_trailer(commit, repo) {
        Some(svn) => (CommitId::Svn(svn.revision), svn.log),
        None => (CommitId::Git(Sha::of_git(&commit.sha)), &*commit.message),
    };
    let mut parsed = commit_log::commit(repo.to_owned(), id, commit.author.clone(), log);
    parsed.body.details.commit_date = Some(commit.author_date());
    let output = String::from_utf8_lossy(output);
    let (raw, patch) = text::split_at_line(&output, "diff --git ");
    let mut files: Vec<FileDiff> = diff::parse(&with_path_prefix(prefix, patch));
    for file in files.iter_mut().filter(|file| file.hunks.contains('\r')) {
        file.hunks = file.hunks.replace("\r\n", "\n");
    }
    parsed.record.paths = match files.is_empty() {
        true => raw.lines().filter_map(|line| path(line, prefix)).collect(),
        false => diff::net_paths(files.iter()),
    };
    parsed.add_diff(files);
    parsed
}

/// The patch of a commit of `origin`, with the paths that its record has.
pub(super) fn patch(commit: &Commit, origin: &str, output: &[u8]) -> String {
    let prefix = prefix(svn_trailer(commit, origin).as_ref());
    let output = String::from_utf8_lossy(output);
    with_path_prefix(&prefix, text::split_at_line(&output, "diff --git ").1).into_owned()
}

/// Reads a line of `git diff --raw`.
fn path(line: &str, prefix: &str) -> Option<PathChange> {
    let (facts, names) = line.strip_prefix(':')?.split_once('\t')?;
    let prefixed = |name| format!("{prefix}{}", diff::unquote(name));
    let (old, new) = names.split_once('\t').map_or((None, names), |(old, new)| (Some(old), new));
    let status = match facts.rsplit(' ').next()?.as_bytes() {
        [b'A', ..] => PathStatus::Added,
        [b'D', ..] => PathStatus::Removed,
        [b'R', ..] => PathStatus::Renamed,
        _ => PathStatus::Modified,
    };
    Some(PathChange { renamed_from: old.map(prefixed), ..PathChange::new(status, &prefixed(new)) })
}

/// Puts `prefix` before the paths in the headers of each file.
fn with_path_prefix<'a>(prefix: &str, patch: &'a str) -> Cow<'a, str> {
    if prefix.is_empty() {
        return patch.into();
    }
    let before_path =
        regex!(r#"(?m-u)^(?:diff --git "?a/|--- "?a/|\+\+\+ "?b/|rename (?:from|to) "?)| "?b/"#);
    let starts = Vec::from_iter(text::lines_starting(patch, "diff --git "));
    let mut moved = String::with_capacity(patch.len() + 64 * starts.len());
    for file in text::pieces(patch, &starts) {
        let (head, hunks) = text::split_at_line(file, "@@ ");
        let mut copied = 0;
        for found in before_path.find_iter(head) {
            moved.extend([&head[copied..found.end()], prefix]);
            copied = found.end();
        }
        moved.extend([&head[copied..], hunks]);
    }
    moved.into()
}
