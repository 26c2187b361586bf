//! Answers three questions about a failure: is it fixed, has it been seen, and which commit broke it?
//!
//! `report.rs` parses the pasted text. `report_words.rs` asks the index for the changes with the most
//! of its rare words, and `overlap.rs` compares the stored text of each of them with the report.
//! `fix.rs`, `seen.rs` and `suspect.rs` each answer one question. For an error about a name that no
//! longer exists, `missing.rs` reads the name and `removal.rs` finds the commit that removed it.

mod context;
mod fix;
mod missing;
mod overlap;
mod removal;
mod report;
mod report_words;
mod score;
mod seen;
mod suspect;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

pub use self::context::Unanswerable;
use self::context::{Answer, Context};
use self::report::Report;
use self::report_words::ReportWords;
use super::ChangeLine;
use crate::archive::View;
use crate::change::Change;
use crate::present::verdict;
use crate::query::Query;
use crate::record::bot::{Log, Tool};
use crate::record::{CommitId, Record};
use crate::time::second_after;
use crate::{sorted, text};

/// How many changes are read in search of a fix.
const MAX_RELATED: usize = 80;

pub enum Input<'a> {
    /// A bug report, a stack dump or a log.
    Text(&'a str),
    /// The first failure that bots reported on a change, or the one with this key.
    Bots(&'a Change, Option<&'a str>),
}

pub struct Request<'a> {
    pub input: Input<'a>,
    /// The refs of the commits that may be the cause. If there are none, recent commits are tried.
    pub suspects: &'a [String],
    /// Mail from after this time is ignored.
    pub as_of: Option<Timestamp>,
}

#[derive(Serialize, ToSchema)]
pub struct Diagnosis {
    /// What the failure was taken to be: its crash, its error, or else the first line.
    pub failure: String,
    /// The best first within each role.
    pub results: Vec<Finding>,
    /// What the answer leaves out or cannot know.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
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
    /// The sha of the change's latest commit on main, or of the commit that is suspected.
    pub sha: Option<String>,
    pub revision: Option<u32>,
    /// False for a guess.
    pub likely: bool,
    pub evidence: Vec<String>,
    /// Lines of a diff or a log that back up the evidence.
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
    /// The findings grouped by role. Roles that have a likely finding come first.
    pub fn sections(&self) -> Vec<(Role, &[Finding])> {
        let sections = self.results.chunk_by(|a, b| a.role == b.role);
        let mut sections = Vec::from_iter(sections.map(|findings| (findings[0].role, findings)));
        sections.sort_by_key(|(_, findings)| !findings[0].likely);
        sections
    }

    /// One sentence on how far the diagnosis can be trusted.
    pub fn summary(&self) -> &'static str {
        if self.results.is_empty() {
            "Nothing in this archive is like it."
        } else if self.results.iter().any(|finding| finding.likely) {
            "Only what is marked as likely stands out. The rest are guesses."
        } else {
            "Nothing stands out, so these are guesses. The answer may not be in this archive."
        }
    }
}

pub fn diagnose(view: &View<'_>, request: Request<'_>) -> Result<Diagnosis> {
    let Request { input, suspects, as_of } = request;
    let (pasted, reported_on, reported_at) = match input {
        Input::Text(pasted) => (text::as_pasted(pasted), None, None),
        Input::Bots(change, key) => {
            let (log, record) = bot_log(view, change, key, as_of)?;
            (log, Some(&change.id), record.date)
        }
    };
    let has_words = pasted.contains(char::is_alphanumeric);
    ensure!(has_words, Unanswerable("there is nothing to diagnose".into()));
    let report = Report::parse(&pasted);
    let mut blamed = Vec::from_iter(reported_on.cloned());
    for reference in &report.references {
        blamed.extend(view.named(reference, None)?.into_iter().map(|change| change.id));
    }
    let mut context = Context { view, as_of, reported_at, blamed: Vec::new() };
    context.blamed = context.load(view.index.change_numbers(blamed.iter())?)?;

    let words = ReportWords::new(view, &report)?;
    let until = as_of.map_or(u64::MAX, |time| time.as_second().max(0).unsigned_abs());
    let mut numbers = words.related(view, until, MAX_RELATED)?;
    // A revert of a blamed change may share no word with the report.
    let amendments = context.blamed.iter().flat_map(|it| it.change.amendments());
    numbers.extend(view.index.change_numbers(amendments.filter_map(|link| link.change.as_ref()))?);
    let related = context.load(sorted::in_order(numbers))?;

    let (mut results, mut warnings) = (Vec::new(), Vec::new());
    for (role, answers) in [
        (Role::Fix, fix::find(&context, &words, &related)?),
        (Role::Seen, seen::find(&context, &report, reported_on, &mut warnings)?),
        (Role::Suspect, suspect::find(&context, &words, &related, suspects, &mut warnings)?),
    ] {
        for answer in answers {
            results.push(finding(&context, role, answer)?);
        }
    }
    let period = Timestamp::MIN..as_of.map_or(Timestamp::MAX, second_after);
    warnings.extend(view.search().caveats_within(&Query::everything(), period)?);
    warnings.extend(view.search().silence(as_of.unwrap_or_else(Timestamp::now)));
    let failure = text::masked(report.failure.symptom().unwrap_or(&report.title)).into_owned();
    Ok(Diagnosis { failure, results, warnings })
}

/// The log of one failure that a bot reported on `change`, and the record of the bot's comment.
fn bot_log<'c>(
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
            Some(it) if it.is_test => format!("FAIL: {}\n{}", it.name, log.whole_of(it)),
            Some(failure) => format!("FAILED: {}\n{}", failure.name, log.whole_of(failure)),
            None => format!("FAILED:\n{}", log.excerpt().lines.join("\n")),
        };
        return Ok((log, record));
    }
    Err(Unanswerable(format!("no bot has reported such a failure on {}", change.id.short())).into())
}

fn finding(context: &Context<'_>, role: Role, answer: Answer) -> Result<Finding> {
    let Answer { change, commit, likely, evidence, lines } = answer;
    // Of a change that landed on main twice, the later commit is the one to pick.
    let landed = change.commits().filter(|commit| commit.is_on_main()).last();
    let landed = landed.or(change.landings().first().map(|&(.., record)| record));
    let ids = Vec::from_iter(commit.as_ref().or(landed).into_iter().flat_map(Record::commit_ids));
    // Linked facts, such as the releases that have the change, are known only as they are today.
    let facts = context.as_of.is_none().then(|| context.view.linked_facts(&change)).transpose()?;
    let verdict = verdict::plain(&change, &facts.unwrap_or_default());
    let masked = |all: Vec<String>| {
        all.iter().map(|it| text::masked(&text::shorten(it, 300)).into_owned()).collect()
    };
    Ok(Finding {
        role,
        change: ChangeLine::of_commit(&change, commit.as_ref()),
        sha: ids.iter().find_map(|id| Some(id.sha()?.as_str().to_owned())),
        revision: ids.iter().find_map(|id| match id {
            CommitId::Svn(number) => Some(*number),
            _ => None,
        }),
        likely,
        evidence: masked(evidence),
        lines: masked(lines),
        verdict: text::masked(&verdict).into_owned(),
    })
}
