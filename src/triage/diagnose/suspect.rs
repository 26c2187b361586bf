//! Ranks the commits that may have caused a failure.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::case::{Answer, Case, Loaded, just_after};
use super::overlap::{Clues, Overlap, found_in};
use super::score::{self, Score};
use crate::change::Change;
use crate::project;
use crate::query::{Attribute, Filter, NamePattern, Node};
use crate::record::{Kind, PathChange, Record};

const MOST_LISTED: usize = 5;
/// Where no suspects are given: how far back they are looked for, and how many of the very latest
/// and of those that touch a file of the report are read.
pub(super) const RECENT: SignedDuration = SignedDuration::from_hours(14 * 24);
const MOST_RECENT: usize = 20;
/// About the best total of a commit that has nothing to do with the failure.
const NO_CULPRIT: f32 = 5.0;

/// A commit, or a change that has not landed.
#[derive(Clone)]
pub(super) struct Suspect {
    pub loaded: Loaded,
    pub record: Record,
}

impl Suspect {
    /// By its latest commit, or else by what it proposes.
    pub fn of(loaded: &Loaded) -> Option<Self> {
        let record = on_main(&loaded.change).last().or(loaded.change.latest_patch())?.clone();
        Some(Self { loaded: loaded.clone(), record })
    }
}

fn on_main(change: &Change) -> impl Iterator<Item = &Record> {
    change.commits().filter(|commit| commit.branches.iter().any(|branch| project::is_main(branch)))
}

/// Of the commits to main shortly before `time`: the latest, those that touch a file of the report,
/// and the `related`.
pub(super) fn recent(
    case: &Case<'_>,
    clues: &Clues<'_>,
    time: Timestamp,
    related: &[Loaded],
) -> Result<Vec<Suspect>> {
    let period = time.checked_sub(RECENT).unwrap_or(Timestamp::MIN)..just_after(time);
    let commits = [
        Filter::Date(period.clone()),
        Filter::exact(Attribute::Kind, Kind::Commit.name()),
        Filter::exact(Attribute::Branch, project::MAIN),
    ];
    let commits = case.find(Node::All(commits.map(Node::Filter).into()))?;
    let mut numbers = commits.latest(Timestamp::MAX, MOST_RECENT)?;
    for file in clues.report.files.iter().take(MOST_LISTED) {
        let touching =
            commits.and(&Filter::Path(NamePattern::Exact(file_name(file).to_owned())))?;
        numbers.extend(touching.latest(Timestamp::MAX, MOST_RECENT / 2)?);
    }
    let mut changes = [&case.load(numbers)?, related].concat();
    changes.sort_by_key(|loaded| loaded.number);
    changes.dedup_by_key(|loaded| loaded.number);
    let suspects = changes.iter().flat_map(|loaded| {
        let timely =
            on_main(&loaded.change).filter(|it| it.date.is_some_and(|it| period.contains(&it)));
        timely.map(|commit| Suspect { loaded: loaded.clone(), record: commit.clone() })
    });
    Ok(suspects.collect())
}

/// Unless they `are_given`, the culprit may well be none of `suspects`, so more is asked of each.
pub(super) fn rank(
    case: &Case<'_>,
    clues: &Clues<'_>,
    mut suspects: Vec<Suspect>,
    are_given: bool,
) -> Result<Vec<Answer>> {
    suspects.sort_by(|a, b| b.record.order().cmp(&a.record.order()));
    suspects.dedup_by(|a, b| a.record.id == b.record.id);
    let scored =
        |(age, suspect): (usize, Suspect)| Ok((score(case, clues, &suspect, age)?, suspect));
    let mut scored =
        suspects.into_par_iter().enumerate().map(scored).collect::<Result<Vec<_>>>()?;
    scored.sort_by(|a, b| b.0.total.total_cmp(&a.0.total));
    let totals = Vec::from_iter(scored.iter().map(|(score, _)| score.total));
    let is_likely = |place, suspect: &Suspect| {
        let is_named = are_given || case.is_blamed(&suspect.loaded.change);
        place == 0 && is_named && score::is_likely(&totals, NO_CULPRIT)
    };
    let answers = scored.into_iter().enumerate().filter_map(|(place, (score, suspect))| {
        (score.has_evidence() && (are_given || score.total > NO_CULPRIT)).then(|| Answer {
            likely: is_likely(place, &suspect),
            commit: Some(suspect.record).filter(|record| record.kind == Kind::Commit),
            ..Answer::new(&suspect.loaded.change, score.evidence())
        })
    });
    Ok(answers.take(MOST_LISTED).collect())
}

/// `age` is how many of the suspects are later.
fn score(case: &Case<'_>, clues: &Clues<'_>, suspect: &Suspect, age: usize) -> Result<Score> {
    use found_in::{ANY, MESSAGE, PATH, TITLE};
    let Suspect { loaded, record } = suspect;
    let overlap =
        Overlap::new(case.view, clues, (&loaded.change, loaded.number), &[record], Some(record))?;
    let mut score = Score::default();
    for (weight, words, places, doubt, what) in [
        (12.0, &clues.text, ANY, 10.0, "it shares"),
        (6.0, &clues.prose, TITLE | MESSAGE | PATH, 10.0, "its description or paths share"),
        (6.0, &clues.frames, TITLE | PATH, 10.0, "its paths or title and the top frames share"),
        (4.0, &clues.passes, TITLE | PATH, 3.0, "it is about the pass that ran:"),
    ] {
        let evidence = || format!("{what} {}", overlap.shared_words(words, places).join(", "));
        score.add(weight * overlap.share(words, places, doubt), evidence);
    }
    let is_named =
        |path: &&PathChange| clues.report.files.iter().any(|it| is_same_file(it, &path.path));
    if let Some(path) = record.paths.iter().find(is_named) {
        score.add(5.0, || format!("it touches {}, which the report names", path.path));
    }
    if let Some((frame, worth)) = overlap.named_frame() {
        score.add(4.0 * worth, || format!("it names {frame}, which is on the stack"));
    }
    if case.is_blamed(&loaded.change) {
        score.add(3.0, || "the report names it, or was made on it".to_owned());
    }
    score.add_prior(2.0 * f32::from(overlap.changes_code));
    // A failure is mostly noticed soon.
    score.add_prior(-0.5 * (age as f32).ln_1p());
    score.add_prior(-0.5 * (1.0 + overlap.size as f32 / 300.0).ln());
    Ok(score)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether two paths agree in their names and, if both have one, in the folder above.
fn is_same_file(a: &str, b: &str) -> bool {
    let mut parts = a.rsplit('/').zip(b.rsplit('/')).take(2);
    parts.all(|(a, b)| a == b || a.starts_with('.') || a.is_empty())
}
