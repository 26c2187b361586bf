//! Ranks the changes that may repair a failure.
//!
//! The weights come from a regression on real bug reports and their fixes, and are rounded.
//! `docs/quality.md` has the scores.

use anyhow::Result;
use rayon::prelude::*;
use regex::regex;

use super::context::{Answer, Candidate, Context};
use super::overlap::{Overlap, WordSignal, field};
use super::report::Report;
use super::report_words::ReportWords;
use super::score::{self, Score};
use crate::change::{Change, Link, Status};
use crate::record::{PathStatus, Relation};
use crate::text::file_name;

const MAX_LISTED: usize = 10;
/// About the best total that any change gets when the archive has no fix.
const NO_FIX: f32 = 9.0;

struct Fix<'a> {
    candidate: &'a Candidate,
    score: Score,
    may_be_likely: bool,
}

pub(super) fn find(
    context: &Context<'_>,
    words: &ReportWords<'_>,
    related: &[Candidate],
) -> Result<Vec<Answer>> {
    let candidates = related.par_iter().filter(|it| may_fix(context, words.report, &it.change));
    let mut fixes = candidates.map(|it| score(context, words, it)).collect::<Result<Vec<_>>>()?;
    fixes.retain(|fix| fix.score.has_evidence());
    fixes.sort_by(|a, b| {
        let by_id = || b.candidate.change.id.cmp(&a.candidate.change.id);
        b.score.total.total_cmp(&a.score.total).then_with(by_id)
    });
    let stands_out = score::is_first_likely(fixes.iter().map(|fix| fix.score.total), NO_FIX);
    let answers = fixes.into_iter().take(MAX_LISTED).enumerate().map(|(rank, fix)| Answer {
        likely: rank == 0 && stands_out && fix.may_be_likely,
        ..fix.candidate.guess(fix.score.into_evidence())
    });
    Ok(answers.collect())
}

fn may_fix(context: &Context<'_>, report: &Report, change: &Change) -> bool {
    // The verdict on the original names its backports.
    let is_backport = change.links_of(Relation::Backports).any(|link| link.change.is_some());
    // A build in which a test failed already had the change that added the test.
    let mut paths = change.latest_with_paths().into_iter().flat_map(|patch| &patch.paths);
    let adds_failed_test =
        paths.any(|it| it.status == PathStatus::Added && report.is_failed_test(&it.path));
    change.status.is_some() && !is_backport && !adds_failed_test && !context.is_blamed(&change.id)
}

fn score<'a>(context: &Context, words: &ReportWords, candidate: &'a Candidate) -> Result<Fix<'a>> {
    use field::{ANY, DESCRIPTION, PATH, TITLE};
    let (change, report) = (&*candidate.change, words.report);
    let mut descriptions =
        Vec::from_iter(change.description().into_iter().chain(change.commits().next()));
    descriptions.dedup_by_key(|record| &record.id);
    let patch = change.latest_diff().or(change.latest_with_paths());
    let overlap = Overlap::new(context.view, words, candidate, &descriptions, patch)?;

    let mut score = Score::default();
    let signal = WordSignal::new;
    let with_frames = "its paths or title and the top frames share";
    let signals = [
        signal(13.0, &words.prose, TITLE | DESCRIPTION, "its description shares").smoothed_by(30.0),
        signal(13.0, &words.title, PATH, "its paths and the report's title share"),
        signal(10.0, &words.top_frames, TITLE | PATH, with_frames),
        signal(9.0, &words.prose_and_ir, ANY, "it shares"),
        signal(7.0, &words.passes, TITLE | PATH, "it is about the pass that ran:").smoothed_by(3.0),
        signal(6.0, &words.title, TITLE, "the titles share"),
    ];
    overlap.score_words(&signals, &mut score);
    overlap.score_frames(3.0, &mut score);
    overlap.score_ir(16.0, 9.0, &mut score);
    let is_blamed = |link: &&Link| link.change.as_ref().is_some_and(|id| context.is_blamed(id));
    let to_blamed = |relation| change.links_of(relation).find(is_blamed);
    let amendment = to_blamed(Relation::Reverts).or_else(|| to_blamed(Relation::FollowsUp));
    if let Some(link) = amendment {
        score.add(12.0, format!("it {} {}, which the report blames", link.phrase(), link.label()));
    }
    let mut test_files = report.test_paths().map(file_name).filter(|name| name.contains('.'));
    let named_test = test_files.find(|name| overlap.description.contains(name));
    if let Some(test) = named_test {
        score.add(8.0, format!("its description names {test}, which failed"));
    }

    let fix_words =
        regex!(r"(?i-u)\b(fix|crash|assert|miscompil|bug|clos|resolve|regress|incorrect|wrong)");
    let reads_as_fix =
        fix_words.is_match(&change.title) || fix_words.is_match(&overlap.description);
    score.add_silently(1.5 * f32::from(reads_as_fix));
    score.add_silently(4.0 * f32::from(overlap.changes_code && !overlap.tests.is_empty()));
    score.add_silently(-2.0 * f32::from(change.status == Some(Status::Closed)));
    // A large change has some of any report's words.
    score.add_silently(-1.5 * (20.0 + overlap.size as f32).ln());

    // The commit that broke a build or a test shares as many words with the log as the fix does.
    // So for a log, a likely fix must say what it repairs, and must not predate the failure.
    let is_log = context.reported_at.is_some() || !report.tests.is_empty();
    let landed_at = candidate.commits_on_main().last().and_then(|commit| commit.date);
    let predates = landed_at.is_some() && landed_at < context.reported_at;
    let may_be_likely = !is_log || !predates && (amendment.is_some() || named_test.is_some());
    Ok(Fix { candidate, score, may_be_likely })
}
