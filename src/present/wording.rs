//! The words for what happened, so that every output says it alike, and says only what mail shows.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::change::failure::Spread;
use crate::change::{Change, ChangeId, Status, Trait};
use crate::record::bot::{Bot, Outcome, Tool};
use crate::record::{Kind, Record, Relation};
use crate::text;

/// A piece of a sentence, and the change or commit that it names, if any.
pub type Piece = (String, Option<ChangeId>);

pub fn day(date: Option<Timestamp>) -> String {
    date.map_or_else(|| "undated".to_owned(), |date| date.strftime("%F").to_string())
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
        (None, _) => "pushed",
    }
}

/// The line that settles a change: landed as what and where, reverted, relanded, in which releases.
pub fn verdict(change: &Change) -> Vec<Piece> {
    const MOST: usize = 8;
    let mut pieces = Vec::new();
    let mut say = |words: String, named: Option<(String, Option<ChangeId>)>| {
        pieces.push((words, None));
        pieces.extend(named);
    };
    let landings = change.landings();
    for (nth, (commit, branches, record)) in landings.iter().take(MOST).enumerate() {
        let id = change
            .repo()
            .map(|repo| ChangeId::Commit { repo: repo.to_owned(), commit: (*commit).clone() });
        say(
            if nth == 0 { "Landed as " } else { ", and as " }.to_owned(),
            Some((commit.short(), id)),
        );
        let when = record.date.map(|date| format!(" on {}", day(Some(date))));
        say(format!(" in {}{}", branches.join(" and "), when.unwrap_or_default()), None);
    }
    if landings.is_empty() {
        say(without_landing(change), None);
    }
    let tellings = [Relation::RevertedBy, Relation::RelandedBy];
    for link in change.links.iter().filter(|link| tellings.contains(&link.relation)).take(MOST) {
        say(format!("; {} ", link.phrase()), Some((link.label(), link.change.clone())));
    }
    if change.status == Some(Status::Reverted)
        && change.links_of(Relation::RelandedBy).any(|link| link.is_on_main())
    {
        say("; since reverted again".to_owned(), None);
    }
    for link in change.links_of(Relation::BackportedBy).take(MOST) {
        let words = if link.branches.is_empty() {
            format!("; {} ", link.phrase())
        } else {
            format!("; in {} through ", link.branches.join(" and "))
        };
        say(words, Some((link.label(), link.change.clone())));
    }
    say(".".to_owned(), None);
    pieces
}

fn without_landing(change: &Change) -> String {
    let last = |action| change.records.iter().rfind(|record| record.did(action));
    match (change.status, &change.id) {
        (Some(Status::Open), _) => {
            let opened = change
                .records
                .iter()
                .find(|record| record.kind == Kind::Pr)
                .and_then(|record| record.date);
            let since =
                opened.map(|date| format!(" since {}", day(Some(date)))).unwrap_or_default();
            format!(
                "Open{since}{}",
                if change.has(Trait::Approved) { ", and approved" } else { "" }
            )
        }
        (Some(Status::Closed), _) if last("abandoned").is_some() => "Abandoned".to_owned(),
        (Some(Status::Closed), _) => "Closed, with no landing in this archive".to_owned(),
        (Some(_), _) => "Its landing is not in this archive".to_owned(),
        (None, ChangeId::Thread(_)) => {
            format!("A thread of {}", text::counted(change.records.len(), "message"))
        }
        (None, ChangeId::Ref(_)) => {
            format!("Last {}", change.records.last().map(deed).unwrap_or_default())
        }
        (None, _) => match Vec::from_iter(change.branches())[..] {
            [] => "Committed to a branch that the mail does not name".to_owned(),
            [branch] => format!("Pushed to {branch}, not landed"),
            ref branches => format!("Pushed to {} branches, not landed", branches.len()),
        },
    }
}

/// What the actor did: `approved`, `pushed 2 files`, `commented on Cog.cpp:41`.
pub fn deed(record: &Record) -> String {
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
pub fn facts(spread: &Spread) -> Vec<String> {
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
        spread.hits.iter().filter_map(|hit| Some(&*hit.failure.error.as_ref()?.message)).collect();
    let errors =
        if errors.len() > 1 { format!("{} different errors", errors.len()) } else { String::new() };
    [sample + &period(spread.period()), places, spread.overlap(), errors]
        .into_iter()
        .filter(|fact| !fact.is_empty())
        .collect()
}
