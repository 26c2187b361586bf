//! Extracts a record's diffs exactly as they stand in its mail, together with the mail's own list
//! of files and diffstat to check them against.
//!
//! A [`Body`] is tidied for reading and searching, so the `patch` command uses this instead.

use regex::regex;

use super::patch_series::{self, PatchMail};
use super::{cvs_commit, from_git, git_commit, phabricator, svn_commit};
use crate::git::Commit;
use crate::mail::{Alteration, Person, Verbatim};
use crate::record::{Body, CommitId, Kind, Parsed, PathChange, PathStatus, Record, Sha, diff};
use crate::text;

const COPIED: &str = "it is a copy of another file";

/// The diff of one commit.
#[derive(Debug, Default)]
pub struct VerbatimDiff {
    /// `None` for a bare diff, which takes its title and message from the record.
    pub heading: Option<Heading>,
    pub sections: Vec<Section>,
    pub alteration: Alteration,
    /// The paths that the mail says are touched, if it lists them.
    pub listed: Vec<String>,
    pub stat: Option<Stat>,
    /// Changes that the mail reports but a diff cannot express, each as a path and a description.
    pub not_in_diff: Vec<(String, &'static str)>,
}

/// What `git format-patch` writes above a diff.
#[derive(Debug)]
pub struct Heading {
    pub sha: Option<Sha>,
    pub author: Person,
    pub date: String,
    pub title: String,
    pub message: String,
    /// The 2 and 3 of `[PATCH 2/3]`.
    pub position: Option<(usize, usize)>,
}

/// One file's diff, from its first header to the next file's.
#[derive(Debug)]
pub struct Section {
    pub change: PathChange,
    pub text: String,
}

/// The last line of a diffstat.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub files: usize,
    /// The numbers of added and removed lines.
    pub lines: Option<(usize, usize)>,
}

/// Returns the commits that one copy of a mail holds, given its MIME `parts`. There are several
/// versions where the mail has the same diff more than once.
pub fn versions(parsed: &Parsed, parts: &[Verbatim]) -> Vec<Vec<VerbatimDiff>> {
    let Parsed { record, body } = parsed;
    let commit_diff = |text: &str| match (record.kind, &record.commit) {
        (Kind::Commit, Some(CommitId::Git(_))) => git_commit_diff(record, text),
        (Kind::Commit, Some(CommitId::Svn(_))) => svn_commit_diff(record, body, text),
        (Kind::Commit, _) => cvs_commit_diff(record, text),
        (Kind::Bot, _) => summary_diff(record, text),
        // Phabricator both shows its diff and attaches it.
        _ => phabricator_diff(record, &parts[0].text, text),
    };
    let is_of_pr = record.pr.is_some() && !matches!(record.kind, Kind::Commit | Kind::Bot);
    let one_diff =
        |part: &Verbatim| VerbatimDiff { alteration: part.harm, ..commit_diff(&part.text) };
    let version = |part| if is_of_pr { format_patch_diffs(part) } else { vec![one_diff(part)] };
    let mut versions: Vec<Vec<_>> = match record.kind {
        Kind::Message => vec![parts.iter().flat_map(|it| human_mail_diffs(record, it)).collect()],
        _ => parts.iter().map(version).collect(),
    };
    versions.retain(|version| version.iter().any(|diff| !diff.sections.is_empty()));
    versions
}

fn sections(diff: &str) -> Vec<Section> {
    let section = |text: &str| Section { change: diff::parse_file(text).change, text: text.into() };
    text::pieces(diff, &diff::file_starts(diff)).map(section).collect()
}

/// A bare diff that is expected to touch the paths of `record`.
fn of_record(record: &Record, sections: Vec<Section>) -> VerbatimDiff {
    let listed = record.paths.iter().map(|change| change.path.clone()).collect();
    VerbatimDiff { sections, listed, ..VerbatimDiff::default() }
}

fn git_commit_diff(record: &Record, text: &str) -> VerbatimDiff {
    of_record(record, sections(&git_commit::split_diff(text).1))
}

fn svn_commit_diff(record: &Record, body: &Body, text: &str) -> VerbatimDiff {
    let (starts, mut diff) = (svn_commit::file_starts(text), of_record(record, Vec::new()));
    for section in text::pieces(text, &starts) {
        let (first, _) = text::split_line(section);
        match svn_commit::file(section) {
            Some(file) => {
                if first.contains(" (from ") {
                    diff.not_in_diff.push((file.change.path.clone(), COPIED));
                }
                diff.sections.push(Section { change: file.change, text: section.to_owned() });
            }
            None if section.contains("svn:executable") || section.contains("svn:special") => {
                let (_, path) =
                    svn_commit::split_svn_path(first.trim_start_matches("Propchange: "));
                diff.not_in_diff.push((path, "its mode is set by a Subversion property"));
            }
            None => {}
        }
    }
    let above = text::before_first(text, &starts);
    for copied in regex!(r"(?m)^ +(\S+).*\n +- copied ").captures_iter(above) {
        diff.not_in_diff.push((svn_commit::split_svn_path(&copied[1]).1, COPIED));
    }
    let removed = body.details.directories.iter().filter(|it| it.status == PathStatus::Removed);
    diff.not_in_diff.extend(removed.map(|it| (it.path.clone(), "the whole directory is removed")));
    diff.not_in_diff.sort();
    diff.not_in_diff.dedup();
    // A file of which only Subversion properties changed has no diff, so it is not expected to.
    let unchanged = regex!(r"(?m)^ +(\S+) +\(props changed\)").captures_iter(above);
    let unchanged = Vec::from_iter(unchanged.map(|found| svn_commit::split_svn_path(&found[1]).1));
    diff.listed.retain(|path| !unchanged.contains(path));
    diff
}

fn cvs_commit_diff(record: &Record, text: &str) -> VerbatimDiff {
    let section = |(path, text): (&str, &str)| {
        let known = record.paths.iter().find(|change| change.path == path).cloned();
        let change = known.unwrap_or_else(|| PathChange::new(PathStatus::Modified, path));
        Section { change, text: text.to_owned() }
    };
    of_record(record, cvs_commit::file_sections(text).into_iter().map(section).collect())
}

fn summary_diff(record: &Record, text: &str) -> VerbatimDiff {
    let fenced = text.split_once("\n``````````diff\n").map_or("", |(_, diff)| diff);
    of_record(record, sections(fenced))
}

fn phabricator_diff(record: &Record, first_part: &str, text: &str) -> VerbatimDiff {
    // The mail's paths are relative to a project, and the record has them as in today's tree.
    let in_current_tree = |written: PathChange| {
        let (_, moved) = svn_commit::split_svn_path(&written.path);
        let exact = record.paths.iter().find(|own| own.path == written.path || own.path == moved);
        let tail = format!("/{}", written.path);
        let guesses = record.paths.iter().filter(|own| own.guessed && own.path.ends_with(&tail));
        let guessed = || guesses.min_by_key(|own| own.path.len());
        match exact.filter(|own| !own.guessed).or_else(guessed) {
            Some(own) => PathChange { path: own.path.clone(), guessed: own.guessed, ..written },
            None => written,
        }
    };
    let start = diff::index_lines(text).next().unwrap_or(0);
    let moved = |Section { change, text }| Section { change: in_current_tree(change), text };
    let sections = sections(&text[start..]).into_iter().map(moved).collect();
    let listed = phabricator::listed_files(first_part).into_iter();
    let listed = listed.map(|it| in_current_tree(it).path).collect();
    VerbatimDiff { sections, listed, ..VerbatimDiff::default() }
}

fn format_patch_diffs(part: &Verbatim) -> Vec<VerbatimDiff> {
    let (_, starts) = patch_series::find(&part.text);
    let patch = |text| {
        let mail = PatchMail::new(text);
        let (author, date) = (Person::parse(&mail.header("From: ")), mail.header("Date: "));
        with_heading(&mail, author, date, &mail.header("Subject: "), part.harm)
    };
    text::pieces(&part.text, &starts).map(patch).collect()
}

/// Reads the diffs that a person attached, sent with git or pasted.
fn human_mail_diffs(record: &Record, part: &Verbatim) -> Vec<VerbatimDiff> {
    let (above, _) = patch_series::find(&part.text);
    let mut mail = PatchMail::without_headers(above);
    let is_by_git = !part.is_attached && stat(mail.rest).is_some();
    let first = if is_by_git && record.title.contains("PATCH") {
        // If the sender is not the author, git starts the body with a `From:` line.
        let own = mail.message.strip_prefix("From: ").map(text::split_line);
        let author = own.map_or_else(|| record.actor.clone(), |(from, _)| Person::parse(from));
        mail.message = own.map_or(mail.message, |(_, rest)| text::trim_blank_lines(rest));
        with_heading(&mail, author, String::new(), &record.title, part.harm)
    } else {
        let pasted = (!part.is_attached).then_some("text pasted into a mail");
        let alteration = Alteration { reshaped_as: part.harm.reshaped_as.or(pasted), ..part.harm };
        VerbatimDiff { sections: sections(above), alteration, ..VerbatimDiff::default() }
    };
    let first = Some(first).filter(|diff| !diff.sections.is_empty());
    first.into_iter().chain(format_patch_diffs(part)).collect()
}

fn with_heading(
    mail: &PatchMail,
    author: Person,
    date: String,
    subject: &str,
    alteration: Alteration,
) -> VerbatimDiff {
    let (tag, title) = patch_series::split_tag(subject);
    let numbers = tag.rsplit(' ').next().and_then(|numbers| numbers.split_once('/'));
    let heading = Heading {
        sha: mail.sha.clone(),
        author,
        date,
        title: title.to_owned(),
        message: mail.message.to_owned(),
        position: numbers.and_then(|(own, all)| text::number(own).zip(text::number(all))),
    };
    let (sections, stat) = (sections(mail.rest), stat(mail.rest));
    VerbatimDiff { heading: Some(heading), sections, stat, alteration, ..VerbatimDiff::default() }
}

fn stat(rest: &str) -> Option<Stat> {
    let total =
        regex!(r"^ ([0-9]+) files? changed(?:, ([0-9]+) insertions?...)?(?:, ([0-9]+) deletion)?");
    let mut lines = rest.strip_prefix("---\n")?.lines().take_while(|line| line.starts_with(' '));
    let found = lines.find_map(|line| total.captures(line))?;
    let [files, added, removed] =
        [1, 2, 3].map(|nth| found.get(nth).and_then(|digits| text::number(digits.as_str())));
    let lines = added.or(removed).map(|_| (added.unwrap_or(0), removed.unwrap_or(0)));
    Some(Stat { files: files?, lines })
}

/// The diff of a commit that was read from git. The paths to expect come from `record`, since a
/// mirror of one project shows only that project's files.
pub fn of_git(record: &Record, commit: &Commit, origin: &str, diff: &[u8]) -> VerbatimDiff {
    let sections = sections(&from_git::patch(commit, origin, diff));
    let alteration =
        Alteration { is_recoded: str::from_utf8(diff).is_err(), ..Alteration::default() };
    VerbatimDiff { alteration, ..of_record(record, sections) }
}
