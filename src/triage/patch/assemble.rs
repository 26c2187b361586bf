//! Makes commits from the diffs in one copy of a mail, and checks them against the mail's own patch
//! numbers, list of files and diffstat.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
use jiff::fmt::rfc2822;
use jiff::tz::TimeZone;
use regex::regex;

use super::blobs::Blobs;
use super::damage::PossibleDamage;
use super::doubt::Doubt;
use super::file::{Content, File, Sign};
use super::model::Commit;
use super::verify::Verifier;
use crate::change::Change;
use crate::git::Checkout;
use crate::mail::Person;
use crate::record::verbatim::VerbatimDiff;
use crate::record::{CommitId, Kind, Parsed, Record};
use crate::text;

/// One stored copy of the mail that has a record's diff.
pub(super) struct MailCopy<'a> {
    pub change: &'a Change,
    /// The record as merged from all its mails.
    pub record: &'a Record,
    /// The record as parsed from this copy alone.
    pub parsed: &'a Parsed,
    /// The change's description, for a diff that has no commit message of its own.
    pub description: &'a str,
    pub may_lack_unicode: bool,
}

pub(super) struct Assembled {
    pub commits: Vec<Commit>,
    pub doubts: Vec<Doubt>,
    pub is_archived: bool,
}

impl MailCopy<'_> {
    pub fn assemble(
        &self,
        mut diffs: Vec<VerbatimDiff>,
        checkout: Option<&Checkout>,
    ) -> Result<Assembled> {
        let mut doubts = Vec::from_iter(self.check_numbering(&mut diffs).map(Doubt::new));
        if self.parsed.body.details.is_truncated == Some(true) {
            doubts.push(Doubt::new("only the bot's summary has the diff, and it cut that short"));
        }
        if diffs.iter().any(|diff| diff.alteration.is_cut_short) {
            let reason = "the mail stops in the middle of a line; fetch its volume again";
            doubts.push(Doubt::new(reason));
        }
        let (mut verifier, mut commits) = (Verifier::new(Blobs::new(checkout)), Vec::new());
        let mut latest_blobs = HashMap::default();
        for diff in &diffs {
            let mut files = Vec::from_iter(diff.sections.iter().map(File::read));
            let damage = PossibleDamage {
                alteration: diff.alteration,
                may_lack_unicode: self.may_lack_unicode,
                is_trimmed: files.iter().any(|file| file.is_trimmed),
            };
            for file in &mut files {
                verifier.verify(file, damage)?;
                check_sequence(file, &mut latest_blobs);
            }
            let doubts = omissions(diff, &files);
            commits.push(Commit { doubts, files, ..self.commit_without_files(diff) });
        }
        let is_archived = diffs.iter().any(|it| it.alteration.is_archived);
        Ok(Assembled { commits, doubts, is_archived })
    }

    /// Returns a doubt if patches of the series are missing. Also drops any patches above a pull
    /// request's series, which were pasted into its description.
    fn check_numbering(&self, diffs: &mut Vec<VerbatimDiff>) -> Option<String> {
        let position = |diff: &VerbatimDiff| diff.heading.as_ref()?.position;
        let total = diffs.iter().rev().find_map(position).map_or(1, |(_, total)| total);
        if self.record.kind == Kind::Pr && diffs.len() > total {
            let above = text::counted(diffs.drain(..diffs.len() - total).count(), "earlier patch");
            return Some(format!("the description is taken to include {above} in the mail"));
        }
        let positions = Vec::from_iter(diffs.iter().filter_map(position).map(|(own, _)| own));
        // git sends each part of a series in a mail of its own.
        let is_one_of_a_series =
            self.record.kind == Kind::Message && self.record.title.contains(&format!("/{total}]"));
        let is_complete =
            positions.is_empty() || is_one_of_a_series || positions.iter().copied().eq(1..=total);
        (!is_complete)
            .then(|| format!("the series has {total} commits, and this mail has {positions:?}"))
    }

    /// The author, date, title and message of a commit.
    fn commit_without_files(&self, diff: &VerbatimDiff) -> Commit {
        let (Self { change, record, .. }, body) = (self, &self.parsed.body);
        let sent = record.date.map(|date| date.to_zoned_datetime(TimeZone::UTC));
        let sent = sent.and_then(|date| rfc2822::to_string(&date).ok());
        let (id, author, date, title, message) = match (&diff.heading, record.kind) {
            (Some(own), _) => {
                let date = Some(own.date.clone()).filter(|date| !date.is_empty());
                (own.sha.clone().map(CommitId::Git), &own.author, date, &own.title, &*own.message)
            }
            (None, Kind::Commit) => {
                // Subversion's date has no zone, so it is dropped. A git commit's date can be used
                // as it is.
                let date = body.details.commit_date.clone();
                let date = date.filter(|date| date.parse::<jiff::Timestamp>().is_ok());
                (record.commit.clone(), &record.actor, date, &self.parsed.record.title, &*body.text)
            }
            (None, Kind::Message) => (None, &record.actor, None, &record.title, &*body.text),
            (None, _) => {
                (record.commit.clone(), &change.author, None, &change.title, self.description)
            }
        };
        let message = match diff.alteration.is_archived {
            true => restore_addresses(message),
            false => message.to_owned(),
        };
        Commit {
            id,
            author: Person::clone(author),
            date: date.or(sent),
            title: title.clone(),
            // The sender of pull request mail escapes `From ` even outside a mailbox.
            message: regex!("(?m)^>From ").replace_all(&message, "From ").into_owned(),
            files: Vec::new(),
            doubts: Vec::new(),
        }
    }
}

/// Restores the `@` in addresses such as `<ada at example.org>`.
fn restore_addresses(message: &str) -> String {
    regex!(r"(?-u)<([\w.+-]+) at ([\w-]+(?:\.[\w-]+)*)>").replace_all(message, "<$1@$2>").into()
}

/// Checks that a file starts from the blob that the previous commit left. It may not, since a pull
/// request's mail leaves out merge commits.
fn check_sequence(file: &mut File, latest_blobs: &mut HashMap<String, String>) {
    let earlier = latest_blobs.remove(file.old_path());
    let Some((old, new)) = file.blobs.clone() else {
        // A plain rename keeps the content.
        let kept = earlier.filter(|_| file.hunks().is_empty());
        return latest_blobs.extend(kept.map(|blob| (file.change.path.clone(), blob)));
    };
    let is_copy = file.head.contains("\ncopy from ");
    if !is_copy && earlier.is_some_and(|blob| !blob.starts_with(&old) && !old.starts_with(&blob)) {
        file.doubt("a commit that was not mailed, such as a merge, has changed it since the last");
    }
    latest_blobs.insert(file.change.path.clone(), new);
}

/// Doubts about changes that the mail reports and its diffs lack, and the reverse.
fn omissions(diff: &VerbatimDiff, files: &[File]) -> Vec<Doubt> {
    let shown: BTreeSet<&str> =
        files.iter().flat_map(|it| [&*it.change.path, it.old_path()]).collect();
    let listed: BTreeSet<&str> = diff.listed.iter().map(String::as_str).collect();
    let mut doubts = Vec::from_iter(diff.not_in_diff.iter().map(|(path, what)| {
        Doubt::of_file(path, format!("{what}, which the patch does not convey"))
    }));
    doubts.extend(listed.difference(&shown).map(|it| Doubt::of_file(it, "its diff is missing")));
    let mut seen = BTreeSet::new();
    for file in files {
        let path = &*file.change.path;
        if !listed.is_empty() && !listed.contains(path) {
            doubts.push(Doubt::of_file(path, "the mail does not list it among the changed files"));
        }
        // git removes and adds a file whose type changes.
        if !seen.insert((path, file.change.status.letter())) {
            doubts.push(Doubt::of_file(path, "the mail has two diffs of it"));
        }
    }
    if files.is_empty() {
        doubts.push(Doubt::new("the commit is empty, or its diff is missing"));
    } else if let Some(stat) = diff.stat {
        let count = |sign| files.iter().flat_map(File::lines).filter(|it| it.sign == sign).count();
        let paths = BTreeSet::from_iter(files.iter().map(|file| &file.change.path));
        let is_readable = !files.iter().any(|file| matches!(file.content, Content::Broken(_)));
        let lines = (count(Sign::Added), count(Sign::Removed));
        if stat.files != paths.len() || is_readable && stat.lines.is_some_and(|it| it != lines) {
            let reason = "the diff does not agree with its diffstat: it may be cut short";
            doubts.push(Doubt::new(reason));
        }
    }
    doubts
}
