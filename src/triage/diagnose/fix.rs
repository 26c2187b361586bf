//! Ranks the changes that may repair a failure.
//!
//! The weights come from a regression on real bug reports and their fixes, and are rounded.
//! `docs/quality.md` has the scores.

use anyhow::Result;
use rayon::prelude::*;
use regex::regex;

use super::case::{Answer, Case, Loaded};
use super::overlap::{Clues, Overlap, found_in};
use super::score::{self, Score};
use crate::change::Status;
use crate::record::Relation;

const MOST_LISTED: usize = 10;
/// About the best total that a change gets when the archive has no fix.
const NO_FIX: f32 = 9.0;

pub(super) fn find(case: &Case<'_>, clues: &Clues<'_>, related: &[Loaded]) -> Result<Vec<Answer>> {
    let may_fix = |it: &&Loaded| {
        // A backport is told of with its original.
        let is_copy = it.change.links_of(Relation::Backports).any(|link| link.change.is_some());
        it.change.status.is_some() && !is_copy && !case.is_blamed(&it.change)
    };
    let scored = |it: &Loaded| Ok((it.clone(), score(case, clues, it)?));
    let mut fixes = related.par_iter().filter(may_fix).map(scored).collect::<Result<Vec<_>>>()?;
    fixes.retain(|(_, score)| score.has_evidence());
    fixes.sort_by(|a, b| b.1.total.total_cmp(&a.1.total).then(b.0.change.id.cmp(&a.0.change.id)));
    let is_likely = score::is_likely(&Vec::from_iter(fixes.iter().map(|it| it.1.total)), NO_FIX);
    let answer = |(place, (loaded, score)): (usize, (Loaded, Score))| Answer {
        likely: is_likely && place == 0,
        ..Answer::new(&loaded.change, score.evidence())
    };
    Ok(fixes.into_iter().take(MOST_LISTED).enumerate().map(answer).collect())
}

fn score(case: &Case<'_>, clues: &Clues<'_>, loaded: &Loaded) -> Result<Score> {
    use found_in::{ANY, MESSAGE, PATH, TITLE};
    let change = &*loaded.change;
    let mut messages =
        Vec::from_iter(change.description().into_iter().chain(change.commits().next()));
    messages.dedup_by_key(|record| &record.id);
    let patch = change.latest_diff().or(change.latest_patch());
    let overlap = Overlap::new(case.view, clues, (change, loaded.number), &messages, patch)?;

    let mut score = Score::default();
    for (weight, words, places, doubt, what) in [
        (13.0, &clues.prose, TITLE | MESSAGE, 30.0, "its description shares"),
        (13.0, &clues.title, PATH, 10.0, "its paths and the report's title share"),
        (10.0, &clues.frames, TITLE | PATH, 10.0, "its paths or title and the top frames share"),
        (9.0, &clues.text, ANY, 10.0, "it shares"),
        (7.0, &clues.passes, TITLE | PATH, 3.0, "it is about the pass that ran:"),
        (6.0, &clues.title, TITLE, 10.0, "the titles share"),
    ] {
        let evidence = || format!("{what} {}", overlap.shared_words(words, places).join(", "));
        score.add(weight * overlap.share(words, places, doubt), evidence);
    }
    let ir = overlap.shared_ir();
    score.add(16.0 * ir.share + 9.0 * ir.share_in_order, || {
        let (shared, all) = ir.lines;
        format!("its tests gain {shared} of the report's {all} lines of IR, as in {}", ir.test)
    });
    if let Some((frame, worth)) = overlap.named_frame() {
        score.add(3.0 * worth, || format!("it names {frame}, which is on the stack"));
    }
    let amends = |relation| change.links_of(relation).find(|link| case.blames(link));
    if let Some(link) = amends(Relation::Reverts).or_else(|| amends(Relation::FollowsUp)) {
        score.add(12.0, || {
            format!("it {} {}, which the report blames", link.phrase(), link.label())
        });
    }

    let repairs =
        regex!(r"(?i-u)\b(fix|crash|assert|miscompil|bug|clos|resolve|regress|incorrect|wrong)");
    let says_so = repairs.is_match(&change.title) || repairs.is_match(&overlap.message);
    score.add_prior(1.5 * f32::from(says_so));
    score.add_prior(4.0 * f32::from(overlap.changes_code && overlap.changes_tests()));
    score.add_prior(-2.0 * f32::from(change.status == Some(Status::Closed)));
    // A large change has some of any report's words.
    score.add_prior(-1.5 * (20.0 + overlap.size as f32).ln());
    Ok(score)
}
