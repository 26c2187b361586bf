//! Finds the open changes that edit the same lines or functions as a given change or patch, and the
//! other attempts at the same thing.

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
use crate::present::verdict;
use crate::query::Filter;
use crate::record::fingerprint::TELLING_LINES;
use crate::record::{Relation, title};
use crate::words::fold;
use crate::{project, text};

const MAX_FILES: usize = 64;
/// How many changes to the same files are compared, each of open, closed, reverted and all.
const MAX_COMPARED: usize = 100;
/// The most paths or functions that a result names.
const MAX_NAMED: usize = 5;

#[derive(Serialize, ToSchema)]
pub struct Similar {
    /// The open changes and then the attempts, each with the closest first.
    pub results: Vec<SimilarChange>,
    /// What the answer leaves out or cannot know.
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Likeness)]
pub struct SimilarChange {
    #[serde(flatten)]
    pub change: ChangeLine,
    /// `open` if it works on the same code now, `attempt` if it tried the same thing.
    pub kind: &'static str,
    /// Why the change is listed.
    pub evidence: Vec<String>,
    /// Some of the files and functions that both change.
    pub paths: Vec<String>,
    pub functions: Vec<String>,
    /// What became of an attempt.
    pub outcome: Option<String>,
}

/// What a candidate has in common with the target, which is the change or patch asked about.
struct Comparison {
    change: Change,
    /// How many changed lines both diffs have.
    same_lines: usize,
    /// `same_lines` as a share of the larger diff.
    line_share: f64,
    /// The share of their titles' words that both have.
    word_share: f64,
    /// The target relands this change.
    is_relanded: bool,
    overlap: Overlap,
}

pub fn find(view: &View<'_>, target: &ChangeOrPatch) -> Result<Similar> {
    let (candidates, warnings) = candidates(view, target)?;
    let (footprint, words) = (Footprint::of(target.files.iter()), title_words(&target.title));
    let compare = |change| {
        let mut comparison = Comparison::new(target, &words, change);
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
    let results = alike.into_iter().map(|it| it.into_result(view, target));
    Ok(Similar { results: results.collect::<Result<_>>()?, warnings })
}

/// The changes that are worth comparing with `target`, and warnings about what was left out.
fn candidates(view: &View<'_>, target: &ChangeOrPatch) -> Result<(Vec<Change>, Vec<String>)> {
    let paths = Vec::from_iter(target.paths.iter().take(MAX_FILES).map(String::as_str));
    let touching = view.search().touching(&paths)?;
    let open = touching.and(&Filter::is(Flag::Open))?;
    let [closed, reverted] = [Flag::Closed, Flag::Reverted].map(|it| touching.and(&Filter::is(it)));
    let mut numbers = BTreeSet::new();
    for matches in [&open, &closed?, &reverted?, &touching] {
        numbers.extend(matches.latest(Timestamp::MAX, MAX_COMPARED)?);
    }
    // The sampled line hashes find a similar diff of any age.
    let samples = Vec::from_iter(target.fingerprint.samples().iter().copied().map(Key));
    let sharing = view.index.named(&samples)?.into_iter().map(|at| view.index.change_number(at));
    numbers.extend(sharing.rev().take(MAX_COMPARED));
    let relanded = target.change.iter().flat_map(|own| own.links_of(Relation::Relands));
    numbers.extend(view.index.change_numbers(relanded.filter_map(|link| link.change.as_ref()))?);

    let mut warnings = Vec::new();
    if target.files.iter().all(|file| file.hunks.is_empty()) {
        warnings.push("It has no diff in the mail, so only titles were compared.".to_owned());
    } else if touching.count()? == 0 {
        warnings.push("No change in the archive touches these files.".to_owned());
    }
    if target.paths.len() > MAX_FILES {
        let all = text::counted(target.paths.len(), "file");
        warnings.push(format!("This goes by the first {MAX_FILES} of {all}, tests last."));
    }
    let open_count = open.count()?;
    if open_count > MAX_COMPARED {
        let all = text::grouped(open_count);
        warnings.push(format!(
            "Of {all} open changes to its files, the latest {MAX_COMPARED} were compared."
        ));
    }
    let mut changes = view.changes(numbers)?;
    changes.retain(|other| {
        other.status.is_some() && !target.is(other) && !is_revert_or_backport(target, other)
    });
    changes.sort_by(|a, b| a.id.cmp(&b.id));
    Ok((changes, warnings))
}

/// Whether `other` resembles `target` only because one of them is a revert or a backport, which
/// repeats the words and lines of its original.
fn is_revert_or_backport(target: &ChangeOrPatch, other: &Change) -> bool {
    let is_one_itself = |flag| target.change.as_ref().is_some_and(|own| own.has(flag));
    let is_one = |flag| other.has(flag) && !is_one_itself(flag);
    let mut links = target.change.iter().flat_map(|own| &own.links);
    let is_copying = |relation| matches!(relation, Relation::Reverts | Relation::Backports);
    let is_its_original =
        links.any(|it| is_copying(it.relation) && it.change.as_ref() == Some(&other.id));
    is_its_original
        || is_one(Flag::Backport)
        || is_one(Flag::Revert) && other.status != Some(Status::Open)
}

fn title_words(title: &str) -> BTreeSet<String> {
    const STOP_WORDS: &str = "a an the to in for of on and with from is be when nfc \
                         reland reapply recommit re apply commit land";
    let folded = fold(title::bare(title));
    let words = folded.split(|c: char| !c.is_alphanumeric() && c != '_');
    let significant =
        words.filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|it| it == *word));
    significant.map(|word| word.trim_end_matches('s').to_owned()).collect()
}

impl Comparison {
    fn new(target: &ChangeOrPatch, words: &BTreeSet<String>, change: Change) -> Self {
        // Only some of a change's records have a fingerprint.
        let compared = change.records.iter().map(|record| {
            let lines = target.fingerprint.lines().len().max(record.fingerprint.lines().len());
            (target.fingerprint.compare(&record.fingerprint).0.len(), lines.max(1))
        });
        let (same_lines, lines) = compared.max_by_key(|&(same, _)| same).unwrap_or((0, 1));
        let theirs = title_words(&change.title);
        let shared = words.intersection(&theirs).count();
        let shares_code =
            change.paths.iter().any(|path| !project::is_test(path) && target.paths.contains(path));
        // Two shared words, as in "Fix typo", mean nothing.
        let shared = if shares_code && shared > 2 { shared } else { 0 };
        let mut relanded = target.change.iter().flat_map(|own| own.links_of(Relation::Relands));
        Self {
            same_lines,
            line_share: same_lines as f64 / lines as f64,
            word_share: shared as f64 / words.union(&theirs).count().max(1) as f64,
            is_relanded: relanded.any(|link| link.change.as_ref() == Some(&change.id)),
            overlap: Overlap::default(),
            change,
        }
    }

    fn is_open(&self) -> bool {
        self.change.status == Some(Status::Open)
    }

    /// One or two lines can be the same by chance, unless they are also at the same site.
    fn has_similar_diff(&self) -> bool {
        self.same_lines >= TELLING_LINES && self.line_share >= 0.4
            || self.line_share == 1.0 && self.overlap.sites > 0
    }

    /// A landed change with a similar title is usually part of the same series, so its title must
    /// have exactly the same words.
    fn has_similar_title(&self) -> bool {
        let is_in_tree = matches!(self.change.status, Some(Status::Landed | Status::Relanded));
        self.word_share >= if is_in_tree { 1.0 } else { 0.5 }
    }

    /// A cheap test, made before the diff is read from the store.
    fn may_be_an_attempt(&self) -> bool {
        self.is_relanded || self.line_share >= 0.4 || self.has_similar_title()
    }

    fn is_an_attempt(&self) -> bool {
        let is_confirmed = self.word_share >= 0.8 || !self.overlap.is_empty();
        self.is_relanded || self.has_similar_diff() || self.has_similar_title() && is_confirmed
    }

    fn closeness(&self) -> f64 {
        let [sites, functions] = [self.overlap.sites, self.overlap.functions.len()];
        let saturating = |count: usize| count as f64 / (count as f64 + 2.0);
        4.0 * self.line_share + 2.0 * saturating(sites) + saturating(functions) + self.word_share
    }

    fn into_result(self, view: &View<'_>, target: &ChangeOrPatch) -> Result<SimilarChange> {
        let same = |share: f64, what| format!("{}% of {what} the same", (100.0 * share).floor());
        let Overlap { sites, functions, first_line } = &self.overlap;
        let mut by_file = BTreeMap::<&str, Vec<&str>>::new();
        for (path, function) in functions.iter().take(MAX_NAMED) {
            by_file.entry(text::file_name(path)).or_default().push(function);
        }
        let in_file = |(file, names): (_, Vec<&str>)| format!("{} in {file}", names.join(", "));
        let mut named = Vec::from_iter(by_file.into_iter().map(in_file));
        if functions.len() > MAX_NAMED {
            named.push(format!("{} more", functions.len() - MAX_NAMED));
        }
        let evidence = [
            self.is_relanded.then(|| "this relands it".to_owned()),
            self.has_similar_diff().then(|| same(self.line_share, "the diff is")),
            (self.word_share >= 0.4).then(|| same(self.word_share, "the title's words are")),
            first_line.as_ref().map(|(path, line)| {
                format!("both edit {}, first {path}:{line}", text::counted(*sites, "place"))
            }),
            (!functions.is_empty()).then(|| format!("both change {}", named.join("; "))),
        ];
        let outcome = |facts| text::masked(&verdict::plain(&self.change, &facts)).into_owned();
        let linked_facts = (!self.is_open()).then(|| view.linked_facts(&self.change));
        let shared = target.paths.iter().filter(|path| self.change.paths.contains(path));
        Ok(SimilarChange {
            change: ChangeLine::of(&self.change),
            kind: if self.is_open() { "open" } else { "attempt" },
            evidence: evidence.into_iter().flatten().collect(),
            paths: shared.take(MAX_NAMED).cloned().collect(),
            functions: functions.iter().take(MAX_NAMED).map(|(_, name)| name.clone()).collect(),
            outcome: linked_facts.transpose()?.map(outcome),
        })
    }
}
