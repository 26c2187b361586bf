//! A record's diffs exactly as they stand in its mail, with what the mail says they should hold.
//!
//! A [`Body`] is tidied for reading and searching. This is for those who will apply the diff.

use regex::regex;

use super::patch_series::{self, Letter};
use super::{cvs_commit, from_git, git_commit, phabricator, svn_commit};
use crate::git::Commit;
use crate::mail::{Alteration, Person, Verbatim};
use crate::record::{Body, CommitId, Kind, Parsed, PathChange, PathStatus, Record, Sha, diff};
use crate::text;

/// One commit's worth of diff.
#[derive(Debug, Default)]
pub struct Mailed {
    /// None where the diff has no words of its own, so that the record's go with it.
    pub heading: Option<Heading>,
    pub sections: Vec<Section>,
    pub harm: Alteration,
    /// The paths that the mail says are touched, if it lists them.
    pub listed: Vec<String>,
    pub stat: Option<Stat>,
    /// Paths of which the mail tells something that a diff cannot, and what that is.
    pub unsaid: Vec<(String, &'static str)>,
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
    pub place: Option<(usize, usize)>,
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
    /// Added and removed.
    pub lines: Option<(usize, usize)>,
}

/// Each version of its diffs that one copy of a record's mail holds. `parts` are that copy's.
pub fn versions(parsed: &Parsed, parts: &[Verbatim]) -> Vec<Vec<Mailed>> {
    let Parsed { record, body } = parsed;
    let mut versions = match (record.kind, &record.commit) {
        (Kind::Message, _) => vec![parts.iter().flat_map(|part| sent(record, part)).collect()],
        (Kind::Commit, Some(CommitId::Git(_))) => each(parts, |text| git(record, text)),
        (Kind::Commit, Some(CommitId::Svn(_))) => each(parts, |text| svn(record, body, text)),
        (Kind::Commit, _) => each(parts, |text| cvs(record, text)),
        (Kind::Bot, _) => each(parts, |text| summary(record, text)),
        _ if record.pr.is_some() => parts.iter().map(series).collect(),
        // Phabricator both shows its diff and attaches it.
        _ => each(parts, |text| revision(record, &parts[0].text, text)),
    };
    versions.retain(|version| version.iter().any(|mailed| !mailed.sections.is_empty()));
    versions
}

fn each(parts: &[Verbatim], read: impl Fn(&str) -> Mailed) -> Vec<Vec<Mailed>> {
    parts.iter().map(|part| vec![Mailed { harm: part.harm, ..read(&part.text) }]).collect()
}

fn sections(diff: &str) -> Vec<Section> {
    let section = |text: &str| Section { change: diff::parse_file(text).change, text: text.into() };
    text::pieces(diff, &diff::file_starts(diff)).map(section).collect()
}

fn listed(record: &Record) -> Vec<String> {
    record.paths.iter().map(|change| change.path.clone()).collect()
}

fn git(record: &Record, text: &str) -> Mailed {
    let sections = sections(&git_commit::split_diff(text).1);
    Mailed { sections, listed: listed(record), ..Mailed::default() }
}

fn svn(record: &Record, body: &Body, text: &str) -> Mailed {
    let (starts, mut mailed) = (svn_commit::file_starts(text), Mailed::default());
    for section in text::pieces(text, &starts) {
        let (first, _) = text::split_line(section);
        match svn_commit::file(section) {
            Some(file) => {
                if first.contains(" (from ") {
                    mailed.unsaid.push((file.change.path.clone(), "it is a copy of another file"));
                }
                mailed.sections.push(Section { change: file.change, text: section.to_owned() });
            }
            None if section.contains("svn:executable") || section.contains("svn:special") => {
                let (_, path) = svn_commit::today(first.trim_start_matches("Propchange: "));
                mailed.unsaid.push((path, "its mode is set by a Subversion property"));
            }
            None => {}
        }
    }
    let above = text::before_first(text, &starts);
    for copied in regex!(r"(?m)^ +(\S+).*\n +- copied ").captures_iter(above) {
        mailed.unsaid.push((svn_commit::today(&copied[1]).1, "it is a copy of another file"));
    }
    let removed = body.details.directories.iter().filter(|it| it.status == PathStatus::Removed);
    mailed.unsaid.extend(removed.map(|it| (it.path.clone(), "the whole directory is removed")));
    mailed.unsaid.sort();
    mailed.unsaid.dedup();
    // A file of which only properties changed has no diff to miss.
    let unchanged = regex!(r"(?m)^ +(\S+) +\(props changed\)").captures_iter(above);
    let unchanged = Vec::from_iter(unchanged.map(|found| svn_commit::today(&found[1]).1));
    mailed.listed = listed(record);
    mailed.listed.retain(|path| !unchanged.contains(path));
    mailed
}

fn cvs(record: &Record, text: &str) -> Mailed {
    let section = |(path, text): (&str, &str)| {
        let known = record.paths.iter().find(|change| change.path == path).cloned();
        let change = known.unwrap_or_else(|| PathChange::new(PathStatus::Modified, path));
        Section { change, text: text.to_owned() }
    };
    let sections = cvs_commit::file_sections(text).into_iter().map(section).collect();
    Mailed { sections, listed: listed(record), ..Mailed::default() }
}

fn summary(record: &Record, text: &str) -> Mailed {
    let fenced = text.split_once("\n``````````diff\n").map_or("", |(_, diff)| diff);
    Mailed { sections: sections(fenced), listed: listed(record), ..Mailed::default() }
}

fn revision(record: &Record, first_part: &str, text: &str) -> Mailed {
    // The record has each path where it lies in today's tree.
    let placed = |written: PathChange| {
        let (tail, today) = (format!("/{}", written.path), svn_commit::today(&written.path).1);
        let exact = record.paths.iter().find(|own| own.path == written.path || own.path == today);
        let guessed = || {
            let guesses =
                record.paths.iter().filter(|own| own.guessed && own.path.ends_with(&tail));
            guesses.min_by_key(|own| own.path.len())
        };
        match exact.filter(|own| !own.guessed).or_else(guessed) {
            Some(own) => PathChange { path: own.path.clone(), guessed: own.guessed, ..written },
            None => written,
        }
    };
    let start = diff::index_lines(text).next().unwrap_or(0);
    let place = |Section { change, text }| Section { change: placed(change), text };
    Mailed {
        sections: sections(&text[start..]).into_iter().map(place).collect(),
        listed: phabricator::listed_files(first_part)
            .into_iter()
            .map(|it| placed(it).path)
            .collect(),
        ..Mailed::default()
    }
}

fn series(part: &Verbatim) -> Vec<Mailed> {
    let (_, starts) = patch_series::find(&part.text);
    let patch = |text| {
        let letter = Letter::new(text);
        let (author, date) = (Person::parse(&letter.header("From: ")), letter.header("Date: "));
        formatted(&letter, author, date, &letter.header("Subject: "), part.harm)
    };
    text::pieces(&part.text, &starts).map(patch).collect()
}

/// What a person attached, sent with git or pasted.
fn sent(record: &Record, part: &Verbatim) -> Vec<Mailed> {
    let (above, _) = patch_series::find(&part.text);
    let mut letter = Letter::without_headers(above);
    let is_by_git = !part.is_attached && stat(letter.rest).is_some();
    let first = if is_by_git && record.title.contains("PATCH") {
        // git starts the body with the author, if another sends it.
        let own = letter.message.strip_prefix("From: ").map(text::split_line);
        let author = own.map_or_else(|| record.actor.clone(), |(from, _)| Person::parse(from));
        letter.message = own.map_or(letter.message, |(_, rest)| text::trim_blank_lines(rest));
        formatted(&letter, author, String::new(), &record.title, part.harm)
    } else {
        let pasted = (!part.is_attached).then_some("text pasted into a mail");
        let harm = Alteration { reshaped_as: part.harm.reshaped_as.or(pasted), ..part.harm };
        Mailed { sections: sections(above), harm, ..Mailed::default() }
    };
    let first = Some(first).filter(|mailed| !mailed.sections.is_empty());
    first.into_iter().chain(series(part)).collect()
}

fn formatted(
    letter: &Letter,
    author: Person,
    date: String,
    subject: &str,
    harm: Alteration,
) -> Mailed {
    let (tag, title) = patch_series::split_tag(subject);
    let numbers = tag.rsplit(' ').next().and_then(|numbers| numbers.split_once('/'));
    let heading = Heading {
        sha: letter.sha.clone(),
        author,
        date,
        title: title.to_owned(),
        message: letter.message.to_owned(),
        place: numbers.and_then(|(own, all)| text::number(own).zip(text::number(all))),
    };
    let (sections, stat) = (sections(letter.rest), stat(letter.rest));
    Mailed { heading: Some(heading), sections, stat, harm, ..Mailed::default() }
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

/// The diff of a commit from git. `record` has all that is known of the commit: a mirror of one
/// project shows only that project's files.
pub fn of_git(record: &Record, commit: &Commit, origin: &str, diff: &[u8]) -> Mailed {
    let sections = sections(&from_git::patch(commit, origin, diff));
    let harm = Alteration { is_recoded: str::from_utf8(diff).is_err(), ..Alteration::default() };
    Mailed { sections, harm, listed: listed(record), ..Mailed::default() }
}
