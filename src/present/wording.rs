//! The words that several outputs share, so that they say it alike, and say only what mail shows.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::change::failure::Occurrences;
use crate::change::{Basis, Change, ChangeId, Link};
use crate::record::bot::{Bot, Outcome, Tool};
use crate::record::{Body, Kind, Record};
use crate::text;

/// A piece of a sentence, and the change or commit that it names, if any.
pub type Piece = (String, Option<ChangeId>);

pub fn day(date: Option<Timestamp>) -> String {
    date.map_or_else(|| "undated".to_owned(), |date| date.strftime("%F").to_string())
}

/// What shows that two changes are related.
pub fn proof(Link { basis, evidence, .. }: &Link) -> String {
    match basis {
        Basis::Words => format!("\"{evidence}\""),
        Basis::Both => format!("\"{evidence}\" The diff agrees."),
        Basis::Diff => format!("Only the diff shows it: {evidence}."),
    }
}

pub fn minute(date: Option<Timestamp>) -> String {
    date.map_or_else(|| "undated".to_owned(), |date| date.strftime("%F %R").to_string())
}

/// `2026-03-02 to 2026-03-05`, or one day.
pub fn period(period: Option<(Timestamp, Timestamp)>) -> String {
    let (first, last) = period.unzip();
    if day(first) == day(last) { day(first) } else { format!("{} to {}", day(first), day(last)) }
}

/// One word for where a change stands, also for those that have no status.
pub fn state(change: &Change) -> &'static str {
    match (change.status, &change.id) {
        (Some(status), _) => status.name(),
        (None, ChangeId::Thread(_)) => "thread",
        (None, ChangeId::Ref(_)) => "ref",
        (None, _) if is_only_run(change) => "run",
        (None, _) => "pushed",
    }
}

pub fn is_only_run(change: &Change) -> bool {
    change.records.iter().all(|record| record.kind == Kind::Run)
}

/// When a record was mailed. A saved page does not say, but may give its commit's own day.
pub fn when(record: &Record, body: &Body) -> String {
    match (record.date, &body.details.commit_date) {
        (None, Some(written)) => format!("written {}", text::head(written, 10)),
        (date, _) => minute(date),
    }
}

/// What the actor did: `approved`, `pushed 2 files`, `commented on Cog.cpp:41`.
pub fn action(record: &Record) -> String {
    if let Some(bot) = record.bot.as_deref().filter(|_| record.kind != Kind::Inline) {
        return report(bot);
    }
    let actions = || {
        record
            .actions
            .join(", ")
            .replace("changes_requested", "requested changes")
            .replace('_', " ")
    };
    match record.kind {
        Kind::Pr => "opened".to_owned(),
        Kind::Update => format!("pushed {}", text::counted(record.paths.len(), "file")),
        Kind::Review if record.actions == ["commented"] => "reviewed".to_owned(),
        Kind::Inline => match (record.paths.first(), record.line) {
            (None, _) => "commented on a file that the mail does not name".to_owned(),
            (Some(file), line) => {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                format!(
                    "commented on {}{line}{}",
                    file.path,
                    if file.guessed { " (file guessed)" } else { "" }
                )
            }
        },
        Kind::Comment => "commented".to_owned(),
        Kind::Commit => {
            let to = if record.branches.is_empty() {
                String::new()
            } else {
                format!(" to {}", text::shorten(&record.branches.join(", "), 200))
            };
            format!(
                "committed {}{to}",
                record.commit.as_ref().map(|commit| commit.short()).unwrap_or_default()
            )
        }
        Kind::Run => record
            .run
            .as_ref()
            .map(|run| format!("run {} of {}", run.number, run.workflow))
            .unwrap_or_default(),
        Kind::Message if record.ancestors.is_empty() => "wrote".to_owned(),
        Kind::Message => "replied".to_owned(),
        Kind::Action if record.actions.is_empty() => "changed its details".to_owned(),
        Kind::Review | Kind::Action | Kind::Ref | Kind::Bot => actions(),
    }
}

/// What a bot said: `premerge on Linux: 2 of 131,004 tests failed`.
pub fn report(bot: &Bot) -> String {
    let who = match (bot.tool, bot.place()) {
        (Tool::Format | Tool::Lint, Some(checker)) => checker.to_owned(),
        (Tool::Premerge | Tool::Buildbot, Some(place)) => format!("{} on {place}", bot.tool.name()),
        (Tool::Format, None) => "formatter".to_owned(),
        (Tool::Summary, _) => return "summarised it".to_owned(),
        (Tool::Stack, _) => return "listed its stack".to_owned(),
        (Tool::Greeting, _) => return "greeted the author".to_owned(),
        (Tool::Command, _) => return "gave a bot a command".to_owned(),
        (Tool::Copilot, _) => return "reviewed automatically".to_owned(),
        (Tool::Other, _) => return "left a generated comment".to_owned(),
        (tool, _) => format!("{} notice", tool.name()),
    };
    if bot.outcome.is_some() { format!("{who}: {}", result(bot)) } else { who }
}

/// `passed`, `2 of 131,004 tests failed`, `link error`.
pub fn result(bot: &Bot) -> String {
    let counts = bot.counts.unwrap_or_default();
    let [passed, failed] = [counts.passed, counts.failed].map(|count| count as usize);
    let tests = text::counted(passed + failed, "test");
    match (bot.outcome, bot.cause) {
        (Some(Outcome::Passed), _) if passed > 0 => format!("{tests} passed"),
        (Some(Outcome::Passed), _) => "passed".to_owned(),
        _ if failed > 0 => format!("{} of {tests} failed", text::grouped(failed)),
        (_, Some(cause)) if passed > 0 => format!("{}, though {tests} passed", cause.phrase()),
        (_, Some(cause)) => cause.phrase().to_owned(),
        (_, None) => "failed".to_owned(),
    }
}

/// When and where a failure struck, and whether the changes share files.
pub fn facts(spread: &Occurrences) -> Vec<String> {
    let places: BTreeSet<&str> =
        spread.hits.iter().flat_map(|hit| &hit.places).map(String::as_str).collect();
    let places = match Vec::from_iter(places)[..] {
        [first, second, ref more @ ..] if more.len() > 1 => {
            format!("{first}, {second} and {} more", more.len())
        }
        ref few => few.join(", "),
    };
    let is_sample = spread.total > spread.hits.len();
    let sample =
        if is_sample { format!("the latest {}: ", spread.hits.len()) } else { String::new() };
    let errors: BTreeSet<&str> =
        spread.hits.iter().filter_map(|hit| hit.failure.symptom()).collect();
    let errors =
        if errors.len() > 1 { format!("{} different errors", errors.len()) } else { String::new() };
    let tests = match spread.tests()[..] {
        _ if spread.signature().is_none() => String::new(),
        [only] => format!("in {only}"),
        ref tests => format!("in {}", text::counted(tests.len(), "test")),
    };
    [tests, sample + &period(spread.period()), places, spread.overlap(), errors]
        .into_iter()
        .filter(|fact| !fact.is_empty())
        .collect()
}
