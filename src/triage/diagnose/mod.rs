//! From a pasted failure to its cause: is it fixed, has it been seen, and which commit broke it?
//!
//! `report.rs` reads the text. The index then gives the changes with the most of its rare words, and
//! `overlap.rs` holds the stored text of each against it. `fix.rs`, `seen.rs` and `suspect.rs` each
//! give one kind of answer, and `removal.rs` gives the suspects for a name that no longer exists.

mod case;
mod fix;
mod missing;
mod overlap;
mod removal;
mod report;
mod score;
mod seen;
mod suspect;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;
use strum::IntoStaticStr;
use utoipa::ToSchema;

use self::case::{Answer, Case, Loaded, just_after};
use self::overlap::Clues;
use self::report::Report;
use self::suspect::Suspect;
use super::ChangeLine;
use crate::archive::View;
use crate::change::Change;
use crate::present::{verdict, wording};
use crate::query::Query;
use crate::record::bot::{Log, Tool};
use crate::record::{CommitId, Record, Reference};
use crate::{limits, text};

/// How many changes are read in search of a fix.
const MOST_RELATED: usize = 80;

pub enum Input<'a> {
    /// A bug report, a stack dump or a log.
    Text(&'a str),
    /// The first failure that bots reported on a change, or the one with this key.
    Bots(&'a Change, Option<&'a str>),
}

pub struct Request<'a> {
    pub input: Input<'a>,
    /// The refs among which the culprit is. Without any, the recent commits are tried.
    pub suspects: &'a [String],
    pub as_of: Option<Timestamp>,
}

/// The request cannot be answered as it is.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswerable(String);

#[derive(Serialize, ToSchema)]
pub struct Diagnosis {
    /// What the failure was taken to be: its crash, its error, or else the first line.
    pub failure: String,
    /// The best first within each role.
    pub results: Vec<Finding>,
    /// What the answer leaves out or cannot know.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[schema(as = DiagnosisRole)]
pub enum Role {
    Fix,
    Seen,
    Suspect,
}

#[derive(Serialize, ToSchema)]
pub struct Finding {
    pub role: Role,
    #[serde(flatten)]
    pub change: ChangeLine,
    /// Of its commit, if it has landed.
    pub sha: Option<String>,
    pub revision: Option<u32>,
    /// False for a guess.
    pub likely: bool,
    pub evidence: Vec<String>,
    /// Lines of a diff or a log that show it.
    pub lines: Vec<String>,
    /// What became of the change, and which releases have it.
    pub verdict: String,
}

impl Role {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Fix => "May fix it",
            Self::Seen => "Seen before",
            Self::Suspect => "May have caused it",
        }
    }
}

impl Diagnosis {
    /// The findings of each role that has any. A role with a likely one comes first.
    pub fn sections(&self) -> Vec<(Role, &[Finding])> {
        let sections = self.results.chunk_by(|a, b| a.role == b.role);
        let mut sections = Vec::from_iter(sections.map(|findings| (findings[0].role, findings)));
        sections.sort_by_key(|(_, findings)| !findings[0].likely);
        sections
    }

    /// One sentence on how far it can be trusted.
    pub fn summary(&self) -> &'static str {
        match self.results.iter().any(|finding| finding.likely) {
            true => "Only what is marked as likely stands out. The rest are guesses.",
            false if self.results.is_empty() => "Nothing in this archive is like it.",
            false => {
                "Nothing stands out, so these are guesses. The answer may not be in this archive."
            }
        }
    }
}

pub fn diagnose(
    view: &View<'_>,
    Request { input, suspects, as_of }: Request<'_>,
) -> Result<Diagnosis> {
    let (pasted, own, reported) = match input {
        Input::Text(pasted) => (text::as_pasted(pasted), None, None),
        Input::Bots(change, key) => {
            let (log, record) = log_of_bots(view, change, key, as_of)?;
            (log, Some(change), record.date)
        }
    };
    ensure!(
        pasted.contains(char::is_alphanumeric),
        Unanswerable("there is nothing to diagnose".into())
    );
    let report = Report::read(&pasted);
    let mut case = Case { view, as_of, blamed: Vec::new() };
    let mut blamed = Vec::from_iter(own.cloned());
    for reference in &report.references {
        blamed.extend(view.named(reference, None)?);
    }
    case.blamed = case.load(view.index.change_numbers(blamed.iter().map(|change| &change.id))?)?;

    let clues = Clues::new(view, &report)?;
    let until = as_of.map_or(u64::MAX, |time| time.as_second().max(0).unsigned_abs());
    let mut numbers = clues.related(view, until, MOST_RELATED)?;
    let amendments = case.blamed.iter().flat_map(|it| it.change.amendments());
    numbers.extend(view.index.change_numbers(amendments.filter_map(|link| link.change.as_ref()))?);
    let related = case.load(crate::sorted::in_order(numbers))?;

    let mut warnings = Vec::new();
    let fixes = fix::find(&case, &clues, &related)?;
    let is_own = |it: &Loaded| own.is_some_and(|own| own.id == it.change.id);
    let (seen, seen_on) = seen::find(&case, &report, is_own)?;
    if seen_on > seen.len() {
        warnings.push(format!("It was seen on {} in all.", text::counted(seen_on, "change")));
    }
    let last = view.search().period().map(|(_, last)| last);
    let time = reported.or(as_of).into_iter().chain(last).min().unwrap_or(Timestamp::UNIX_EPOCH);
    let culprits = culprits(&case, &clues, &related, (suspects, time), &mut warnings)?;

    let period = Timestamp::MIN..as_of.map_or(Timestamp::MAX, just_after);
    warnings.extend(view.search().caveats_within(&Query::everything(), period)?);
    warnings.extend(view.search().silence(as_of.unwrap_or_else(Timestamp::now)));
    let answers = [(Role::Fix, fixes), (Role::Seen, seen), (Role::Suspect, culprits)].into_iter();
    let results = answers.flat_map(|(role, all)| all.into_iter().map(move |answer| (role, answer)));
    Ok(Diagnosis {
        failure: text::masked(report.failure.symptom().unwrap_or(&report.title)).into_owned(),
        results: results
            .map(|(role, answer)| finding(&case, role, answer))
            .collect::<Result<_>>()?,
        warnings,
    })
}

/// The suspects among the `refs`, or else among the commits shortly before `time`.
fn culprits(
    case: &Case<'_>,
    clues: &Clues<'_>,
    related: &[Loaded],
    (refs, time): (&[String], Timestamp),
    warnings: &mut Vec<String>,
) -> Result<Vec<Answer>> {
    let given = given_suspects(case, refs, warnings)?;
    let is_suspect =
        |commit: &Record| refs.is_empty() || given.iter().any(|it| it.record.id == commit.id);
    let mut answers = Vec::new();
    for missing in missing::find(&clues.report.prose) {
        answers.extend(removal::find(case, &missing, is_suspect)?);
    }
    answers.sort_by_key(|answer| !answer.likely);
    if answers.iter().any(|answer| answer.likely) {
        return Ok(answers);
    }
    let mut suspects = given;
    if refs.is_empty() {
        suspects = suspect::recent(case, clues, time, related)?;
        suspects.extend(case.blamed.iter().filter_map(Suspect::of));
        let (days, day) = (suspect::RECENT.as_hours() / 24, wording::day(Some(time)));
        warnings
            .push(format!("No suspects were given, so they are from the {days} days up to {day}."));
    }
    let mut ranked = suspect::rank(case, clues, suspects, !refs.is_empty())?;
    answers.retain(|removal| ranked.iter().all(|it| it.change.id != removal.change.id));
    ranked.append(&mut answers);
    Ok(ranked)
}

fn given_suspects(
    case: &Case<'_>,
    refs: &[String],
    warnings: &mut Vec<String>,
) -> Result<Vec<Suspect>> {
    let limit = format!("that is over the limit of {} suspects", text::grouped(limits::SUSPECTS));
    ensure!(refs.len() <= limits::SUSPECTS, Unanswerable(limit));
    let (mut suspects, mut unknown) = (Vec::new(), Vec::new());
    for name in refs {
        let changes = case.view.resolve(name)?;
        let loaded = case.load(case.view.index.change_numbers(changes.iter().map(|it| &it.id))?)?;
        let named = |loaded: &Loaded| {
            let Some(Reference::Commit(id)) = Reference::parse(name) else {
                return Suspect::of(loaded);
            };
            let commit = loaded.change.commits().find(|commit| commit.goes_by(&id));
            commit.map(|commit| Suspect { loaded: loaded.clone(), record: commit.clone() })
        };
        let found = Vec::from_iter(loaded.iter().filter_map(named));
        unknown.extend(found.is_empty().then_some(name));
        suspects.extend(found);
    }
    warnings.extend(unknown.first().map(|first| {
        let count = text::counted(unknown.len(), "suspect");
        format!("Not weighed, since the archive had no such commit: {count}, such as {first}.")
    }));
    Ok(suspects)
}

/// The log of one failure that a bot reported on `change`, and the bot's report.
fn log_of_bots<'c>(
    view: &View<'_>,
    change: &'c Change,
    key: Option<&str>,
    as_of: Option<Timestamp>,
) -> Result<(String, &'c Record)> {
    let reports = change.bots().filter(|(record, bot)| {
        let has_log = bot.has_failed() && matches!(bot.tool, Tool::Premerge | Tool::Buildbot);
        has_log && as_of.is_none_or(|time| record.date <= Some(time))
    });
    for (record, bot) in reports {
        let failure = bot.failures.iter().find(|failure| key.is_none_or(|key| failure.key == key));
        if failure.is_none() && key.is_some() {
            continue;
        }
        let body = view.body(record)?;
        let log = Log::new(bot.tool, &body.text);
        let log = match failure {
            Some(it) if it.is_test => format!("-- \nFAIL: {}\n{}", it.name, log.whole_of(it)),
            Some(failure) => format!("FAILED: {}\n{}", failure.name, log.whole_of(failure)),
            None => format!("FAILED:\n{}", log.excerpt().lines.join("\n")),
        };
        return Ok((log, record));
    }
    Err(Unanswerable(format!("no bot has reported such a failure on {}", change.id.short())).into())
}

fn finding(case: &Case<'_>, role: Role, answer: Answer) -> Result<Finding> {
    let Answer { change, commit, likely, evidence, lines } = answer;
    let landed = change.landings().first().map(|&(.., record)| record);
    let ids = Vec::from_iter(commit.as_ref().or(landed).into_iter().flat_map(Record::commit_ids));
    // The releases that have it are those of today.
    let linked_facts = case.as_of.is_none().then(|| case.view.linked_facts(&change)).transpose()?;
    let verdict = verdict::verdict(&change, &linked_facts.unwrap_or_default());
    let masked = |all: Vec<String>| {
        all.iter().map(|it| text::masked(&text::shorten(it, 300)).into_owned()).collect()
    };
    Ok(Finding {
        role,
        change: commit.map_or_else(
            || ChangeLine::of(&change),
            |commit| ChangeLine::of_commit(&change, &commit),
        ),
        sha: ids.iter().find_map(|id| Some(id.sha()?.as_str().to_owned())),
        revision: ids
            .iter()
            .find_map(|id| if let CommitId::Svn(number) = id { Some(*number) } else { None }),
        likely,
        evidence: masked(evidence),
        lines: masked(lines),
        verdict: text::masked(&String::from_iter(verdict.into_iter().map(|(words, _)| words)))
            .into_owned(),
    })
}
