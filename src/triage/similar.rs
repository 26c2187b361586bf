//! The open changes that touch the same lines or functions, and earlier attempts at the same thing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::footprint::{Footprint, Overlap};
use super::{ChangeLine, ChangeOrPatch};
use crate::archive::View;
use crate::change::{Change, Flag, Key, Status};
use crate::present::verdict::{self, LinkedFacts};
use crate::query::Filter;
use crate::record::fingerprint::TELLING_LINES;
use crate::record::{Relation, title};
use crate::words::fold;
use crate::{project, text};

const MOST_FILES: usize = 64;
/// Of the changes to its files, how many are compared of the open, the closed, the reverted and all.
const MOST_COMPARED: usize = 100;
const MOST_NAMED: usize = 5;

#[derive(Serialize, ToSchema)]
pub struct Similar {
    /// The open changes and then the attempts, each with the closest first.
    pub results: Vec<Likeness>,
    /// What the answer leaves out or cannot know.
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Likeness {
    #[serde(flatten)]
    pub change: ChangeLine,
    /// `open` if it works on the same code now, `attempt` if it tried the same thing.
    pub kind: &'static str,
    /// Why it is listed.
    pub evidence: Vec<String>,
    /// Some of the files and functions that both change.
    pub paths: Vec<String>,
    pub functions: Vec<String>,
    /// What became of an attempt.
    pub outcome: Option<String>,
}

impl Similar {
    pub fn open(&self) -> impl Iterator<Item = &Likeness> {
        self.results.iter().filter(|likeness| likeness.kind == "open")
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Likeness> {
        self.results.iter().filter(|likeness| likeness.kind == "attempt")
    }
}

/// What another change has in common with the subject.
struct Comparison {
    change: Change,
    /// How many changed lines both have, and that as a share of the larger diff.
    same_lines: usize,
    same_share: f64,
    /// The share of their titles' words that both have.
    same_words: f64,
    is_relanded_by_it: bool,
    overlap: Overlap,
}

pub fn find(view: &View<'_>, subject: &ChangeOrPatch) -> Result<Similar> {
    let (candidates, warnings) = candidates(view, subject)?;
    let (footprint, words) = (Footprint::of(subject.files.iter()), title_words(&subject.title));
    let compare = |change| {
        let mut comparison = Comparison::new(subject, &words, change);
        if comparison.is_open() || comparison.may_be_an_attempt() {
            let diff = comparison.change.latest_diff().map(|record| view.body(record));
            comparison.overlap = footprint.overlap(diff.transpose()?.unwrap_or_default().files());
        }
        Ok(comparison)
    };
    let mut alike: Vec<_> = candidates.into_par_iter().map(compare).collect::<Result<_>>()?;
    alike.retain(|it| it.is_an_attempt() || it.is_open() && !it.overlap.is_empty());
    alike.sort_by(|a, b| {
        (b.is_open().cmp(&a.is_open()))
            .then(b.closeness().total_cmp(&a.closeness()))
            .then(b.change.last_date().cmp(&a.change.last_date()))
    });
    let results = alike.into_iter().map(|it| it.described(view, subject));
    Ok(Similar { results: results.collect::<Result<_>>()?, warnings })
}

fn candidates(view: &View<'_>, subject: &ChangeOrPatch) -> Result<(Vec<Change>, Vec<String>)> {
    let paths = Vec::from_iter(subject.paths.iter().take(MOST_FILES).map(String::as_str));
    let touching = view.search().touching(&paths)?;
    let open = touching.and(&Filter::is(Flag::Open))?;
    let [closed, reverted] = [Flag::Closed, Flag::Reverted].map(|it| touching.and(&Filter::is(it)));
    let mut numbers = BTreeSet::new();
    for matches in [&open, &closed?, &reverted?, &touching] {
        numbers.extend(matches.latest(Timestamp::MAX, MOST_COMPARED)?);
    }
    // These find a like diff of any age.
    let samples = Vec::from_iter(subject.print.samples().iter().copied().map(Key));
    let sharing = view.index.named(&samples)?.into_iter().map(|at| view.index.change_number(at));
    numbers.extend(sharing.rev().take(MOST_COMPARED));
    let relanded = subject.change.iter().flat_map(|own| own.links_of(Relation::Relands));
    numbers.extend(view.index.change_numbers(relanded.filter_map(|link| link.change.as_ref()))?);

    let mut warnings = Vec::new();
    if subject.files.iter().all(|file| file.hunks.is_empty()) {
        warnings.push("It has no diff in the mail, so only titles were compared.".to_owned());
    } else if touching.count()? == 0 {
        warnings.push("No change in the archive touches these files.".to_owned());
    }
    if subject.paths.len() > MOST_FILES {
        let all = text::counted(subject.paths.len(), "file");
        warnings.push(format!("This goes by the first {MOST_FILES} of {all}, tests last."));
    }
    if let all = open.count()?
        && all > MOST_COMPARED
    {
        let all = text::grouped(all);
        warnings.push(format!(
            "Of {all} open changes to its files, the latest {MOST_COMPARED} were compared."
        ));
    }
    let mut changes = view.changes(numbers)?;
    changes
        .retain(|other| other.status.is_some() && !subject.is(other) && !is_a_copy(subject, other));
    changes.sort_by(|a, b| a.id.cmp(&b.id));
    Ok((changes, warnings))
}

/// A revert or a backport has the words and lines of its original, and attempts nothing itself.
fn is_a_copy(subject: &ChangeOrPatch, other: &Change) -> bool {
    let is_one_itself = |what| subject.change.as_ref().is_some_and(|own| own.has(what));
    let is_one = |what| other.has(what) && !is_one_itself(what);
    let mut links = subject.change.iter().flat_map(|own| &own.links);
    let is_its_original = links.any(|link| {
        matches!(link.relation, Relation::Reverts | Relation::Backports)
            && link.change.as_ref() == Some(&other.id)
    });
    is_its_original
        || is_one(Flag::Backport)
        || is_one(Flag::Revert) && other.status != Some(Status::Open)
}

fn title_words(title: &str) -> BTreeSet<String> {
    const EMPTY: &str = "a an the to in for of on and with from is be when nfc \
                         reland reapply recommit re apply commit land";
    let folded = fold(title::bare(title));
    let words = folded.split(|c: char| !c.is_alphanumeric() && c != '_');
    let telling = words.filter(|word| !word.is_empty() && !EMPTY.split(' ').any(|it| it == *word));
    telling.map(|word| word.trim_end_matches('s').to_owned()).collect()
}

impl Comparison {
    fn new(subject: &ChangeOrPatch, words: &BTreeSet<String>, change: Change) -> Self {
        // Only some of a change's records have a fingerprint.
        let compared = change.records.iter().map(|record| {
            let lines = subject.print.lines().len().max(record.fingerprint.lines().len());
            (subject.print.compare(&record.fingerprint).0.len(), lines.max(1))
        });
        let (same_lines, lines) = compared.max_by_key(|&(same, _)| same).unwrap_or((0, 1));
        let theirs = title_words(&change.title);
        let shared = words.intersection(&theirs).count();
        let shares_code =
            change.paths.iter().any(|path| !project::is_test(path) && subject.paths.contains(path));
        // Two words are a title such as "Fix typo".
        let shared = if shares_code && shared > 2 { shared } else { 0 };
        let mut relanded = subject.change.iter().flat_map(|own| own.links_of(Relation::Relands));
        Self {
            same_lines,
            same_share: same_lines as f64 / lines as f64,
            same_words: shared as f64 / words.union(&theirs).count().max(1) as f64,
            is_relanded_by_it: relanded.any(|link| link.change.as_ref() == Some(&change.id)),
            overlap: Overlap::default(),
            change,
        }
    }

    fn is_open(&self) -> bool {
        self.change.status == Some(Status::Open)
    }

    /// A line or two are alike by chance, unless they are at the same spot.
    fn has_a_like_diff(&self) -> bool {
        self.same_lines >= TELLING_LINES && self.same_share >= 0.4
            || self.same_share == 1.0 && self.overlap.lines > 0
    }

    /// Of what is in the tree, like titles are those of a series, and not of attempts.
    fn has_a_like_title(&self) -> bool {
        let is_in = matches!(self.change.status, Some(Status::Landed | Status::Relanded));
        self.same_words >= if is_in { 1.0 } else { 0.5 }
    }

    /// As far as can be told before its mail is read.
    fn may_be_an_attempt(&self) -> bool {
        self.is_relanded_by_it || self.same_share >= 0.4 || self.has_a_like_title()
    }

    fn is_an_attempt(&self) -> bool {
        let is_borne_out = self.same_words >= 0.8 || !self.overlap.is_empty();
        self.is_relanded_by_it || self.has_a_like_diff() || self.has_a_like_title() && is_borne_out
    }

    fn closeness(&self) -> f64 {
        let [lines, functions] = [self.overlap.lines, self.overlap.functions.len()];
        let some = |count: usize| count as f64 / (count as f64 + 2.0);
        4.0 * self.same_share + 2.0 * some(lines) + some(functions) + self.same_words
    }

    fn described(self, view: &View<'_>, subject: &ChangeOrPatch) -> Result<Likeness> {
        let percent = |share: f64| (100.0 * share).floor();
        let Overlap { lines, functions, first_line } = &self.overlap;
        let mut by_file = BTreeMap::<&str, Vec<&str>>::new();
        for (path, function) in functions.iter().take(MOST_NAMED) {
            by_file.entry(path.rsplit('/').next().unwrap_or(path)).or_default().push(function);
        }
        let in_files =
            by_file.iter().map(|(file, names)| format!("{} in {file}", names.join(", ")));
        let rest =
            functions.len().checked_sub(MOST_NAMED + 1).map(|rest| format!("{} more", rest + 1));
        let evidence = [
            self.is_relanded_by_it.then(|| "this relands it".to_owned()),
            self.has_a_like_diff()
                .then(|| format!("{}% of the diff is the same", percent(self.same_share))),
            (self.same_words >= 0.4).then(|| {
                format!("{}% of the title's words are the same", percent(self.same_words))
            }),
            first_line.as_ref().map(|(path, line)| {
                format!("both edit {}, first {path}:{line}", text::counted(*lines, "place"))
            }),
            (!functions.is_empty()).then(|| {
                format!("both change {}", Vec::from_iter(in_files.chain(rest)).join("; "))
            }),
        ];
        let outcome = |linked_facts: LinkedFacts| {
            let words = verdict::verdict(&self.change, &linked_facts).into_iter();
            text::masked(&String::from_iter(words.map(|(words, _)| words))).into_owned()
        };
        let linked_facts = (!self.is_open()).then(|| view.linked_facts(&self.change));
        let shared = subject.paths.iter().filter(|path| self.change.paths.contains(path));
        Ok(Likeness {
            change: ChangeLine::of(&self.change),
            kind: if self.is_open() { "open" } else { "attempt" },
            evidence: evidence.into_iter().flatten().collect(),
            paths: shared.take(MOST_NAMED).cloned().collect(),
            functions: functions.iter().take(MOST_NAMED).map(|(_, name)| name.clone()).collect(),
            outcome: linked_facts.transpose()?.map(outcome),
        })
    }
}
