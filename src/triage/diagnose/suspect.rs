//! Chooses and ranks the commits that may have caused a failure.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::context::{Answer, Candidate, Context, Unanswerable};
use super::overlap::{Overlap, WordSignal, field};
use super::report::{Report, is_same_file};
use super::report_words::ReportWords;
use super::score::{self, Score};
use super::{missing, removal};
use crate::present::wording;
use crate::query::{Attribute, Filter, NamePattern, Node};
use crate::record::{Kind, Record, Reference};
use crate::time::second_after;
use crate::{limits, project, text};

const MAX_LISTED: usize = 5;
/// How far back suspects are looked for when none are given.
const RECENT_DAYS: i64 = 14;
/// About the best total of a commit that has nothing to do with the failure.
const NO_CULPRIT: f32 = 5.0;

struct Suspect {
    candidate: Candidate,
    /// A commit, or the latest patch of a change that has not landed.
    record: Record,
}

impl Suspect {
    fn latest_of(candidate: &Candidate) -> Option<Self> {
        let record = candidate.commits_on_main().last().or(candidate.change.latest_with_paths())?;
        Some(Self::new(candidate, record))
    }

    fn new(candidate: &Candidate, record: &Record) -> Self {
        Self { candidate: candidate.clone(), record: record.clone() }
    }
}

/// Ranks the commits that `refs` name, or the recent commits if `refs` is empty.
pub(super) fn find(
    context: &Context<'_>,
    words: &ReportWords<'_>,
    related: &[Candidate],
    refs: &[String],
    warnings: &mut Vec<String>,
) -> Result<Vec<Answer>> {
    let are_given = !refs.is_empty();
    let mut suspects = resolve(context, refs, warnings)?;
    let is_suspect =
        |commit: &Record| !are_given || suspects.iter().any(|it| it.record.id == commit.id);
    let mut removals = Vec::new();
    for name in missing::names_in(&words.report.prose) {
        removals.extend(removal::find(context, &name, is_suspect)?);
    }
    removals.sort_by_key(|answer| !answer.likely);
    if removals.iter().any(|answer| answer.likely) {
        return Ok(removals);
    }
    if !are_given && let Some((_, last_mail)) = context.view.search().period() {
        let end = context.reported_at.or(context.as_of).map_or(last_mail, |it| it.min(last_mail));
        suspects = recent(context, words.report, end, related)?;
        suspects.extend(context.blamed.iter().filter_map(Suspect::latest_of));
        let period = format!("the {RECENT_DAYS} days up to {}", wording::day(Some(end)));
        warnings.push(format!("No suspects were given, so they are from {period}."));
    }
    let mut ranked = rank(context, words, suspects, are_given)?;
    removals.retain(|removal| ranked.iter().all(|it| it.change.id != removal.change.id));
    ranked.append(&mut removals);
    Ok(ranked)
}

/// Looks up the suspects that the user gave, and warns of those that the archive lacks.
fn resolve(context: &Context, refs: &[String], warnings: &mut Vec<String>) -> Result<Vec<Suspect>> {
    let limit = format!("that is over the limit of {} suspects", text::grouped(limits::SUSPECTS));
    ensure!(refs.len() <= limits::SUSPECTS, Unanswerable(limit));
    let (mut suspects, mut unknown) = (Vec::new(), Vec::new());
    for name in refs {
        let changes = context.view.resolve(name)?;
        let numbers = context.view.index.change_numbers(changes.iter().map(|it| &it.id))?;
        let named = |candidate: &Candidate| match Reference::parse(name) {
            Some(Reference::Commit(id)) => (candidate.change.commits())
                .find(|commit| commit.goes_by(&id))
                .map(|commit| Suspect::new(candidate, commit)),
            _ => Suspect::latest_of(candidate),
        };
        let found = Vec::from_iter(context.load(numbers)?.iter().filter_map(named));
        unknown.extend(found.is_empty().then_some(name));
        suspects.extend(found);
    }
    warnings.extend(unknown.first().map(|first| {
        let count = text::counted(unknown.len(), "suspect");
        format!("Not weighed, since the archive had no such commit: {count}, such as {first}.")
    }));
    Ok(suspects)
}

/// Chooses among the commits to main in the days before `end`, which are too many to read: the
/// latest, those that touch a file of the report or a failed test's folder, and the `related`.
fn recent(
    context: &Context<'_>,
    report: &Report,
    end: Timestamp,
    related: &[Candidate],
) -> Result<Vec<Suspect>> {
    const LATEST: usize = 20;
    const LATEST_FOR_EACH_PATH: usize = 10;
    const MAX_FILES: usize = 5;
    const MAX_FOLDERS: usize = 2;
    let start = end.checked_sub(SignedDuration::from_hours(24 * RECENT_DAYS));
    let period = start.unwrap_or(Timestamp::MIN)..second_after(end);
    let filters = [
        Filter::Date(period.clone()),
        Filter::exact(Attribute::Kind, Kind::Commit.name()),
        Filter::exact(Attribute::Branch, project::MAIN),
    ];
    let commits = context.search(Node::All(filters.map(Node::Filter).into()))?;
    let mut numbers = commits.latest(Timestamp::MAX, LATEST)?;
    let files = report.files.iter().map(|file| text::file_name(file)).take(MAX_FILES);
    for path in files.chain(report.test_folders().take(MAX_FOLDERS)) {
        let touching = commits.and(&Filter::Path(NamePattern::Exact(path.to_owned())))?;
        numbers.extend(touching.latest(Timestamp::MAX, LATEST_FOR_EACH_PATH)?);
    }
    let candidates = context.load(crate::sorted::in_order(numbers))?;
    let is_recent = |commit: &&Record| commit.date.is_some_and(|date| period.contains(&date));
    let suspects = candidates.iter().chain(related).flat_map(|candidate| {
        candidate.commits_on_main().filter(is_recent).map(move |it| Suspect::new(candidate, it))
    });
    Ok(suspects.collect())
}

/// Unless the suspects `are_given`, the culprit may well be none of them. A weak suspect is then
/// left out, and only a change that the report blames can be likely.
fn rank(
    context: &Context<'_>,
    words: &ReportWords<'_>,
    mut suspects: Vec<Suspect>,
    are_given: bool,
) -> Result<Vec<Answer>> {
    suspects.sort_by(|a, b| b.record.order().cmp(&a.record.order()));
    suspects.dedup_by(|a, b| a.record.id == b.record.id);
    let scored = suspects.into_par_iter().enumerate().map(|(later_suspects, suspect)| {
        Ok((score(context, words, &suspect, later_suspects)?, suspect))
    });
    let mut scored = scored.collect::<Result<Vec<_>>>()?;
    scored.sort_by(|a, b| b.0.total.total_cmp(&a.0.total));
    let stands_out = score::is_first_likely(scored.iter().map(|it| it.0.total), NO_CULPRIT);
    let answers = scored.into_iter().enumerate().filter_map(|(rank, (score, suspect))| {
        let is_expected = are_given || context.is_blamed(&suspect.candidate.change.id);
        (score.has_evidence() && (are_given || score.total > NO_CULPRIT)).then(|| Answer {
            likely: rank == 0 && stands_out && is_expected,
            commit: Some(suspect.record).filter(|record| record.kind == Kind::Commit),
            ..suspect.candidate.guess(score.into_evidence())
        })
    });
    Ok(answers.take(MAX_LISTED).collect())
}

fn score(
    context: &Context<'_>,
    words: &ReportWords<'_>,
    Suspect { candidate, record }: &Suspect,
    later_suspects: usize,
) -> Result<Score> {
    use field::{ANY, DESCRIPTION, PATH, TITLE};
    let report = words.report;
    let overlap = Overlap::new(context.view, words, candidate, &[record], Some(record))?;
    let mut score = Score::default();
    let signal = WordSignal::new;
    let signals = [
        signal(12.0, &words.prose_and_ir, ANY, "it shares"),
        signal(6.0, &words.prose, TITLE | DESCRIPTION | PATH, "its description or paths share"),
        signal(6.0, &words.top_frames, TITLE | PATH, "its paths or title and the top frames share"),
        signal(4.0, &words.passes, TITLE | PATH, "it is about the pass that ran:").smoothed_by(3.0),
        signal(4.0, &words.tests, TITLE | PATH, "its paths or title and the failed tests share"),
    ];
    overlap.score_words(&signals, &mut score);
    overlap.score_frames(4.0, &mut score);

    let paths = || record.paths.iter().map(|it| &*it.path);
    let is_named = |path: &&str| report.files.iter().any(|file| is_same_file(file, path));
    let is_beside_failed_test = |path: &&str| {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let mut failed = report.test_folders();
        project::is_test(path) && failed.any(|it| folder.ends_with(&format!("/{it}")))
    };
    if let Some(path) = paths().find(|path| report.is_failed_test(path)) {
        score.add(5.0, format!("it touches {path}, which failed"));
    } else if let Some(path) = paths().find(is_named) {
        score.add(5.0, format!("it touches {path}, which the report names"));
    } else if let Some(path) = paths().find(is_beside_failed_test) {
        score.add(1.5, format!("it touches {path}, in the folder of a test that failed"));
    }
    if context.is_blamed(&candidate.change.id) {
        score.add(3.0, "the report names it, or was made on it".to_owned());
    }
    score.add_silently(2.0 * f32::from(overlap.changes_code));
    // Most failures are noticed soon after their cause.
    score.add_silently(-0.5 * (later_suspects as f32).ln_1p());
    // A large commit has some of any report's words.
    score.add_silently(-0.5 * (1.0 + overlap.size as f32 / 300.0).ln());
    Ok(score)
}
