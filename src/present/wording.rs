//! Short phrases for dates, records, bots' reports and failures, which all outputs share.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::change::failure::Occurrences;
use crate::change::{Basis, Change, ChangeId, Link};
use crate::record::bot::{Bot, Outcome, Tool};
use crate::record::{Body, Kind, Record};
use crate::{sorted, text};

pub fn day(date: Option<Timestamp>) -> String {
    date.map_or_else(|| "undated".to_owned(), |date| date.strftime("%F").to_string())
}

/// The evidence for a link, as a sentence.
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

/// One word for where a change stands, even if it has no status.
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

/// When a record was mailed. A saved web page has no such date, but may give its commit's day.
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
    match record.kind {
        Kind::Pr => "opened".to_owned(),
        Kind::Update => format!("pushed {}", text::counted(record.paths.len(), "file")),
        Kind::Review if record.actions == ["commented"] => "reviewed".to_owned(),
        Kind::Inline if let Some(file) = record.paths.first() => {
            let line = record.line.map(|line| format!(":{line}")).unwrap_or_default();
            let guessed = if file.guessed { " (file guessed)" } else { "" };
            format!("commented on {}{line}{guessed}", file.path)
        }
        Kind::Inline => "commented on a file that the mail does not name".to_owned(),
        Kind::Comment => "commented".to_owned(),
        Kind::Commit => {
            let commit = record.commit.as_ref().map(|commit| commit.short()).unwrap_or_default();
            let to = if record.branches.is_empty() { "" } else { " to " };
            format!("committed {commit}{to}{}", text::shorten(&record.branches.join(", "), 200))
        }
        Kind::Run => match &record.run {
            Some(run) => format!("run {} of {}", run.number, run.workflow),
            None => String::new(),
        },
        Kind::Message if record.ancestors.is_empty() => "wrote".to_owned(),
        Kind::Message => "replied".to_owned(),
        Kind::Action if record.actions.is_empty() => "changed its details".to_owned(),
        Kind::Review | Kind::Action | Kind::Ref | Kind::Bot => {
            let actions = record.actions.join(", ");
            actions.replace("changes_requested", "requested changes").replace('_', " ")
        }
    }
}

/// What a bot said: `premerge on Linux: 2 of 131,004 tests failed`.
pub fn report(bot: &Bot) -> String {
    let who = match (bot.tool, bot.place()) {
        (Tool::Format | Tool::Lint, Some(checker)) => checker.to_owned(),
        (Tool::Premerge | Tool::Buildbot, Some(host)) => format!("{} on {host}", bot.tool.name()),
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

/// Phrases that say when and where a failure was reported, and whether its changes share files.
pub fn facts(failure: &Occurrences) -> Vec<String> {
    let hits = &failure.hits;
    let tests = match failure.tests()[..] {
        _ if failure.signature().is_none() => String::new(),
        [only] => format!("in {only}"),
        ref tests => format!("in {}", text::counted(tests.len(), "test")),
    };
    let mut dates = period(failure.period());
    if failure.total > hits.len() {
        dates = format!("the latest {}: {dates}", hits.len());
    }
    let platforms = hits.iter().flat_map(|hit| &hit.places).map(String::as_str);
    let platforms = match sorted::in_order(platforms.collect())[..] {
        ref few if few.len() < 4 => few.join(", "),
        ref many => format!("{}, {} and {} more", many[0], many[1], many.len() - 2),
    };
    let errors = BTreeSet::from_iter(hits.iter().filter_map(|hit| hit.failure.symptom())).len();
    let errors = (errors > 1).then(|| format!("{errors} different errors"));
    let facts = [tests, dates, platforms, failure.overlap()].into_iter().chain(errors);
    facts.filter(|fact| !fact.is_empty()).collect()
}
