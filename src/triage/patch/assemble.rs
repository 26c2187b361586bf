//! Makes commits of one version of a mail's diffs, and holds them against what the mail promises.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
use jiff::fmt::rfc2822;
use jiff::tz::TimeZone;
use regex::regex;

use super::blobs::Blobs;
use super::doubt::Doubt;
use super::file::{Content, File, Sign};
use super::model::Commit;
use super::settle::Settler;
use super::suspect::Suspicion;
use crate::change::Change;
use crate::git::Checkout;
use crate::mail::Person;
use crate::record::verbatim::Mailed;
use crate::record::{CommitId, Kind, Parsed, Record};
use crate::text;

/// One copy of the mail of a change's record.
pub(super) struct Carrier<'a> {
    pub change: &'a Change,
    /// As all its mails tell of it.
    pub record: &'a Record,
    /// As this copy does.
    pub parsed: &'a Parsed,
    /// The change's, for a diff that has no message of its own.
    pub description: &'a str,
    pub may_lack_unicode: bool,
}

pub(super) struct Assembled {
    pub commits: Vec<Commit>,
    pub doubts: Vec<Doubt>,
    pub is_archived: bool,
}

impl Carrier<'_> {
    pub fn assemble(&self, mut all: Vec<Mailed>, checkout: Option<&Checkout>) -> Result<Assembled> {
        let mut doubts = Vec::from_iter(self.check_numbering(&mut all).map(Doubt::new));
        if self.parsed.body.details.is_truncated == Some(true) {
            doubts.push(Doubt::new("only the bot's summary has the diff, and it cut that short"));
        }
        if all.iter().any(|mailed| mailed.harm.is_cut_short) {
            doubts
                .push(Doubt::new("the mail stops in the middle of a line; fetch its volume again"));
        }
        let (mut settler, mut commits) = (Settler::new(Blobs::new(checkout)), Vec::new());
        let mut latest_blobs = HashMap::default();
        for mailed in &all {
            let mut files = Vec::from_iter(mailed.sections.iter().map(File::read));
            let suspicion = Suspicion {
                harm: mailed.harm,
                may_lack_unicode: self.may_lack_unicode,
                is_trimmed: files.iter().any(|file| file.is_trimmed),
            };
            for file in &mut files {
                settler.settle(file, suspicion)?;
                check_sequence(file, &mut latest_blobs);
            }
            commits.push(Commit { doubts: omissions(mailed, &files), files, ..self.words(mailed) });
        }
        Ok(Assembled { commits, doubts, is_archived: all.iter().any(|it| it.harm.is_archived) })
    }

    /// Drops the patches that stand above a pull request's series, in its description.
    fn check_numbering(&self, all: &mut Vec<Mailed>) -> Option<String> {
        let place = |mailed: &Mailed| mailed.heading.as_ref()?.place;
        let total = all.iter().rev().find_map(place).map_or(1, |(_, total)| total);
        if self.record.kind == Kind::Pr && all.len() > total {
            let above = text::counted(all.drain(..all.len() - total).count(), "earlier patch");
            return Some(format!("{above} in the mail was taken for part of the description"));
        }
        let places = Vec::from_iter(all.iter().filter_map(place).map(|(own, _)| own));
        // git sends each part of a series in a mail of its own.
        let is_a_part =
            self.record.kind == Kind::Message && self.record.title.contains(&format!("/{total}]"));
        let is_whole = places.is_empty() || is_a_part || places.iter().copied().eq(1..=total);
        (!is_whole).then(|| format!("the series has {total} commits, and this mail has {places:?}"))
    }

    /// A commit with no files yet.
    fn words(&self, mailed: &Mailed) -> Commit {
        let (Self { change, record, .. }, body) = (self, &self.parsed.body);
        let sent = record.date.map(|date| date.to_zoned_datetime(TimeZone::UTC));
        let sent = sent.and_then(|date| rfc2822::to_string(&date).ok());
        let (id, author, date, title, message) = match (&mailed.heading, record.kind) {
            (Some(own), _) => {
                let date = Some(own.date.clone()).filter(|date| !date.is_empty());
                (own.sha.clone().map(CommitId::Git), &own.author, date, &own.title, &*own.message)
            }
            (None, Kind::Commit) => {
                // Subversion's date has no zone. git reads the other as it stands.
                let date = body.details.commit_date.clone();
                let date = date.filter(|date| date.parse::<jiff::Timestamp>().is_ok());
                (record.commit.clone(), &record.actor, date, &self.parsed.record.title, &*body.text)
            }
            (None, Kind::Message) => (None, &record.actor, None, &record.title, &*body.text),
            (None, _) => {
                (record.commit.clone(), &change.author, None, &change.title, self.description)
            }
        };
        let message = match mailed.harm.is_archived {
            true => with_addresses(message),
            false => message.to_owned(),
        };
        Commit {
            id,
            author: Person::clone(author),
            date: date.or(sent),
            title: title.clone(),
            // The bridge's mail library escapes such a line even where no mailbox asks for it.
            message: regex!("(?m)^>From ").replace_all(&message, "From ").into_owned(),
            files: Vec::new(),
            doubts: Vec::new(),
        }
    }
}

fn with_addresses(message: &str) -> String {
    regex!(r"(?-u)<([\w.+-]+) at ([\w-]+(?:\.[\w-]+)*)>").replace_all(message, "<$1@$2>").into()
}

/// A pull request's series leaves its merges out, and with them what they did to its files.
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

/// What the mail says that the commit does, and its diffs do not.
fn omissions(mailed: &Mailed, files: &[File]) -> Vec<Doubt> {
    let shown: BTreeSet<&str> =
        files.iter().flat_map(|it| [&*it.change.path, it.old_path()]).collect();
    let listed: BTreeSet<&str> = mailed.listed.iter().map(String::as_str).collect();
    let mut doubts = Vec::from_iter(mailed.unsaid.iter().map(|(path, what)| {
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
    } else if let Some(stat) = mailed.stat {
        let count = |sign| files.iter().flat_map(File::lines).filter(|it| it.sign == sign).count();
        let paths = BTreeSet::from_iter(files.iter().map(|file| &file.change.path));
        let is_readable = !files.iter().any(|file| matches!(file.content, Content::Broken(_)));
        let lines = (count(Sign::Added), count(Sign::Removed));
        if stat.files != paths.len() || is_readable && stat.lines.is_some_and(|it| it != lines) {
            doubts
                .push(Doubt::new("the diff does not agree with its diffstat: it may be cut short"));
        }
    }
    doubts
}
