//! Finds other reports of the same failure: bots' results, and comments that quote the error.

use anyhow::Result;

use super::context::{Answer, Candidate, Context};
use super::report::Report;
use crate::change::ChangeId;
use crate::change::failure::{self, Trace};
use crate::present::wording;
use crate::query::{Filter, Node, Scope};
use crate::record::bot::{self, Failure};
use crate::search::Matched;
use crate::text;
use crate::words::{Pattern, TextField};

const MAX_LISTED: usize = 5;
const MAX_READ: usize = 20;
/// A message with fewer words, such as `expected ';'`, is that of many unrelated failures.
const FEWEST_WORDS: usize = 3;

/// Leaves out `reported_on`, the change from whose bots the report was taken.
pub(super) fn find(
    context: &Context<'_>,
    report: &Report,
    reported_on: Option<&ChangeId>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Answer>> {
    let test_keys = Vec::from_iter(report.tests.iter().map(|name| bot::test_key(name)));
    let traces = test_keys.iter().map(|key| Trace::Test(key));
    let traces = traces.chain(report.failure.telling_signature().map(Trace::Cause));
    let message = portable_message(&report.failure).and_then(|words| Pattern::new(words, false));
    let message = message.filter(|pattern| pattern.words.len() >= FEWEST_WORDS);
    let quotations = message.iter().flat_map(|pattern| {
        [TextField::Prose, TextField::Log].map(|it| Node::words(Scope::Only(it), pattern.clone()))
    });
    let alternatives = traces.map(|trace| Node::Filter(Filter::failure(trace))).chain(quotations);
    let matches = context.search(Node::Any(alternatives.collect()))?;

    let mut candidates = context.load(matches.nearest(None, MAX_READ)?)?;
    let left_out = candidates.extract_if(.., |it| Some(&it.change.id) == reported_on).count();
    let matched = matches.of_changes(candidates.iter().map(|it| it.number))?;
    let mut answers = Vec::from_iter(candidates.iter().filter_map(|candidate| {
        reported_by_bot(candidate, report, &test_keys)
            .or_else(|| quoted(candidate, report, matched.get(&candidate.number)?))
    }));
    answers.sort_by_key(|answer| !answer.likely);
    answers.truncate(MAX_LISTED);
    let total = matches.count()? - left_out;
    if total > answers.len() {
        warnings.push(format!("It was seen on {} in all.", text::counted(total, "change")));
    }
    Ok(answers)
}

/// The part of a failure's message that is the same on every platform, unless it is too generic.
fn portable_message(failure: &Failure) -> Option<&str> {
    let symptom = failure.symptom().filter(|it| !it.starts_with("crash in "))?;
    // FileCheck says the same of every test.
    let is_generic =
        symptom.contains("string not found in input") || symptom.contains("string found in input");
    let message = match failure.signature() {
        Some(signature) => signature.split_once(": ").map_or(signature, |(_, message)| message),
        None => symptom,
    };
    (!is_generic).then_some(message.trim_end_matches('…'))
}

/// The answer is likely only if a bot saw both the same test fail and the same error.
fn reported_by_bot(candidate: &Candidate, report: &Report, test_keys: &[String]) -> Option<Answer> {
    let symptom = report.failure.symptom();
    let same_test = |it: &Failure| test_keys.iter().any(|key| key.eq_ignore_ascii_case(&it.key));
    let same_error = |it: &Failure| symptom.is_some() && it.symptom() == symptom;
    let (record, bot, failure) = failure::reports(&candidate.change)
        .filter(|(.., it)| same_test(it) || same_error(it))
        .max_by_key(|(.., it)| (same_error(it), same_test(it)))?;
    let how = match symptom.and(failure.symptom()) {
        Some(_) if same_error(failure) => "with the same error",
        Some(_) => "with another error",
        None => "too",
    };
    let (platform, day) = (bot.place().unwrap_or(bot.tool.name()), wording::day(record.date));
    Some(Answer {
        likely: same_test(failure) && same_error(failure),
        lines: Vec::from_iter(failure.error.as_ref().map(ToString::to_string)),
        ..candidate.guess(vec![format!("{} failed {how} on {platform}, {day}", failure.name)])
    })
}

fn quoted(candidate: &Candidate, report: &Report, matched: &Matched) -> Option<Answer> {
    let record = candidate.change.records.iter().find(|record| matched.contains(record))?;
    let message = text::shorten(portable_message(&report.failure)?, 100);
    let (who, day) = (record.actor.label(), wording::day(record.date));
    Some(candidate.guess(vec![format!("{who} quoted \"{message}\" there, {day}")]))
}
