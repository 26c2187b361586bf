//! Finds earlier reports of the same failure, by bots and by people.

use anyhow::Result;

use super::case::{Answer, Case, Loaded};
use super::report::Report;
use crate::change::failure::{self, Trace};
use crate::present::wording;
use crate::query::{Filter, Node, Scope};
use crate::record::Record;
use crate::record::bot::{self, Failure};
use crate::search::Matched;
use crate::text;
use crate::words::{Pattern, TextField};

const MOST_LISTED: usize = 5;
const MOST_READ: usize = 20;
/// A message with fewer words, such as `expected ';'`, is that of many unrelated failures.
const FEWEST_WORDS: usize = 3;

/// Also gives how many changes have such a report. `own` tells the change that it was made on.
pub(super) fn find(
    case: &Case<'_>,
    report: &Report,
    is_own: impl Fn(&Loaded) -> bool,
) -> Result<(Vec<Answer>, usize)> {
    let tests = Vec::from_iter(report.tests.iter().map(|name| bot::test_key(name)));
    let traces = tests.iter().map(|key| Trace::Test(key));
    let traces = traces.chain(report.failure.telling_signature().map(Trace::Cause));
    let quoted = telling_words(&report.failure).and_then(|words| Pattern::new(words, false));
    let quoted = quoted.filter(|pattern| pattern.words.len() >= FEWEST_WORDS);
    let quotes = quoted.iter().flat_map(|pattern| {
        [TextField::Prose, TextField::Log]
            .map(|place| Node::words(Scope::Only(place), pattern.clone()))
    });
    let ways = traces.map(|trace| Node::Filter(Filter::failure(trace))).chain(quotes);
    let matches = case.find(Node::Any(ways.collect()))?;

    let mut loaded = case.load(matches.nearest(None, MOST_READ)?)?;
    let total = matches.count()? - loaded.extract_if(.., |it| is_own(it)).count();
    let matched = matches.of_changes(loaded.iter().map(|it| it.number))?;
    let answer = |it: &Loaded| {
        by_a_bot(it, report, &tests).or_else(|| in_words(it, report, matched.get(&it.number)?))
    };
    let mut answers = Vec::from_iter(loaded.iter().filter_map(answer));
    answers.sort_by_key(|answer| !answer.likely);
    answers.truncate(MOST_LISTED);
    Ok((answers, total))
}

/// The words of a failure that are the same on every platform.
fn telling_words(failure: &Failure) -> Option<&str> {
    let symptom = failure.symptom().filter(|it| !it.starts_with("crash in "))?;
    // FileCheck says the same of every test.
    let is_generic =
        symptom.contains("string not found in input") || symptom.contains("string found in input");
    let words = match failure.signature() {
        Some(signature) => signature.split_once(": ").map_or(signature, |(_, words)| words),
        None => symptom,
    };
    (!is_generic).then_some(words.trim_end_matches('…'))
}

fn by_a_bot(loaded: &Loaded, report: &Report, tests: &[String]) -> Option<Answer> {
    let is_same_test =
        |failure: &Failure| tests.iter().any(|it| it.eq_ignore_ascii_case(&failure.key));
    let is_same_error = |failure: &Failure| {
        report.failure.symptom().is_some_and(|symptom| failure.symptom() == Some(symptom))
    };
    let likeness = |failure: &Failure| (is_same_test(failure), is_same_error(failure));
    let reports =
        failure::reports(&loaded.change).filter(|(.., it)| likeness(it) != (false, false));
    let (record, bot, failure) = reports.max_by_key(|(.., it)| {
        let (test, error) = likeness(it);
        (test && error, error)
    })?;
    let how = match likeness(failure) {
        (_, true) => "with the same error",
        _ if report.failure.symptom().and(failure.symptom()).is_some() => "with another error",
        _ => "too",
    };
    let (place, day) = (bot.place().unwrap_or(bot.tool.name()), wording::day(record.date));
    let evidence = format!("{} failed {how} on {place}, {day}", failure.name);
    Some(Answer {
        likely: likeness(failure) == (true, true),
        lines: Vec::from_iter(failure.error.as_ref().map(ToString::to_string)),
        ..Answer::new(&loaded.change, vec![evidence])
    })
}

fn in_words(loaded: &Loaded, report: &Report, matched: &Matched) -> Option<Answer> {
    let record: &Record = loaded.change.records.iter().find(|record| matched.contains(record))?;
    let words = text::shorten(telling_words(&report.failure)?, 100);
    let (who, day) = (record.actor.label(), wording::day(record.date));
    Some(Answer::new(&loaded.change, vec![format!("{who} quoted \"{words}\" there, {day}")]))
}
