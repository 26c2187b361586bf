//! The "Bots" section of a change's page: each CI report, and all their failures grouped by cause.

use askama::Template;
use foldhash::HashMap;

use crate::archive::View;
use crate::change::Change;
use crate::change::failure::{Hit, Occurrences, Trace};
use crate::present::wording;
use crate::record::Record;
use crate::record::bot::{self, Bot, Failure, Log, Tool};
use crate::text;
use crate::web::{Result, link, privacy};

const MAX_REPORTS: usize = 100;
/// How many different tests and targets are listed.
const MAX_FAILED: usize = 60;
/// How many tests or targets of one cause are shown before the fold.
const UNFOLDED_FAILED: usize = 3;
const OTHER_CHANGES: usize = 3;
/// Log lines are cut to this length, since a longer one is usually a compiler's command line.
const LINE_CHARS: usize = 300;
const ERROR_CHARS: usize = 1000;

#[derive(Template)]
#[template(path = "web/change/bots.html")]
pub(super) struct Bots<'a> {
    change: &'a Change,
    reports: Vec<Report<'a>>,
    causes: Vec<Cause<'a>>,
    /// How many failures were left out for lack of room.
    unlisted: usize,
}

struct Report<'a> {
    record: &'a Record,
    bot: &'a Bot,
    /// The log of a build that failed without naming a test or a target.
    log: Option<Excerpt>,
}

/// The failures that share a crash signature, or else an error message.
struct Cause<'a> {
    heading: &'a str,
    /// The other changes with this crash. If the cause is not a crash, each test has its own list.
    other_changes: Option<OtherChanges>,
    failed: Vec<FailedTest<'a>>,
}

/// A test or a build target that failed.
struct FailedTest<'a> {
    failure: &'a Failure,
    /// The platforms or builders on which it failed.
    platforms: Vec<&'a str>,
    advice: Option<&'a str>,
    other_changes: Option<OtherChanges>,
    log: Option<Excerpt>,
}

#[derive(Template)]
#[template(path = "web/change/evidence.html")]
struct OtherChanges {
    others: Vec<(Hit, String)>,
    more: usize,
    url: String,
}

#[derive(Template)]
#[template(path = "web/change/excerpt.html")]
struct Excerpt {
    /// Each line, and whether it is the error.
    lines: Vec<(String, bool)>,
    above: usize,
    below: usize,
    whole_url: String,
}

impl<'a> Bots<'a> {
    /// None if no bot reported a result.
    pub fn of(view: &View<'_>, change: &'a Change) -> Result<Option<Self>> {
        let spreads = view.spreads_of(change, MAX_FAILED)?.into_iter();
        let failures = HashMap::from_iter(spreads.map(|(key, it)| (key, privacy::occurrences(it))));
        let mut bots = Self { change, reports: Vec::new(), causes: Vec::new(), unlisted: 0 };
        let mut results = change.bots().filter(|(_, bot)| bot.outcome.is_some());
        for (record, bot) in results.by_ref().take(MAX_REPORTS) {
            let has_log = bot.has_failed() && matches!(bot.tool, Tool::Premerge | Tool::Buildbot);
            let text = if has_log { privacy::body(view, record)?.text } else { String::new() };
            let log = Log::new(bot.tool, &text);
            for failure in &bot.failures {
                let excerpt = || Some(Excerpt::new(log.excerpt_of(failure)?, record));
                bots.add(failure, bot, &failures, excerpt);
            }
            let log =
                (has_log && bot.failures.is_empty()).then(|| Excerpt::new(log.excerpt(), record));
            bots.reports.push(Report { record, bot, log });
        }
        bots.unlisted += results.map(|(_, bot)| bot.failures.len()).sum::<usize>();
        bots.causes.sort_by_key(|cause| std::cmp::Reverse(cause.failed.len()));
        Ok((!bots.reports.is_empty()).then_some(bots))
    }

    pub fn failed_reports(&self) -> usize {
        self.reports.iter().filter(|report| report.bot.has_failed()).count()
    }

    /// Lists a failure under its cause, or merges it with an earlier report of the same test.
    fn add(
        &mut self,
        failure: &'a Failure,
        bot: &'a Bot,
        failures: &HashMap<String, Occurrences>,
        log: impl Fn() -> Option<Excerpt>,
    ) {
        let heading =
            failure.signature().or(failure.symptom()).unwrap_or("No error line was found");
        let count: usize = self.causes.iter().map(|cause| cause.failed.len()).sum();
        let cause = self.causes.iter().position(|cause| cause.heading == heading);
        let mut listed = cause.into_iter().flat_map(|at| &self.causes[at].failed);
        let known = listed.position(|failed| failed.failure.key == failure.key);
        if count == MAX_FAILED && known.is_none() {
            self.unlisted += 1;
            return;
        }
        let trace = Trace::of(failure);
        let other_changes = || Some(OtherChanges::new(failures.get(trace.key())?, self.change));
        let is_crash = matches!(trace, Trace::Cause(_));
        let cause = cause.unwrap_or_else(|| {
            let other_changes = is_crash.then(other_changes).flatten();
            self.causes.push(Cause { heading, other_changes, failed: Vec::new() });
            self.causes.len() - 1
        });
        let all = &mut self.causes[cause].failed;
        let known = known.unwrap_or_else(|| {
            let other_changes = (!is_crash).then(other_changes).flatten();
            let platforms = Vec::new();
            all.push(FailedTest { failure, platforms, advice: None, other_changes, log: None });
            all.len() - 1
        });
        let failed = &mut all[known];
        let platform = bot.place().filter(|platform| !failed.platforms.contains(platform));
        failed.platforms.extend(platform);
        failed.advice = failed.advice.or(failure.verdict.as_deref());
        failed.log = failed.log.take().or_else(log);
    }
}

impl Cause<'_> {
    fn count(&self) -> String {
        let are_tests = self.failed.iter().all(|failed| failed.failure.is_test);
        text::counted(self.failed.len(), if are_tests { "test" } else { "target" })
    }
}

impl FailedTest<'_> {
    /// What this failure's error adds to the heading of its cause.
    fn details(&self) -> Option<String> {
        let error = self.failure.error.as_ref()?;
        match (&error.file, error.line, &self.failure.crash) {
            (Some(file), Some(line), _) => Some(format!("at {file}:{line}")),
            (.., Some(crash)) if crash.is_vague => Some(error.message.clone()),
            _ => None,
        }
    }
}

impl OtherChanges {
    fn new(occurrences: &Occurrences, change: &Change) -> Self {
        let nearest = occurrences.others(&change.id).into_iter().take(OTHER_CHANGES);
        let others = Vec::from_iter(nearest.map(|hit| (hit.clone(), hit.remarks(change))));
        let more = occurrences.total.saturating_sub(1 + others.len());
        Self { others, more, url: link::failure(&occurrences.key) }
    }
}

impl Excerpt {
    fn new(excerpt: bot::Excerpt<'_>, record: &Record) -> Self {
        let line = |(nth, line): (usize, &str)| {
            let is_error = excerpt.error == Some(nth);
            let length = if is_error { ERROR_CHARS } else { LINE_CHARS };
            (text::shorten(line, length).into_owned(), is_error)
        };
        let lines = excerpt.lines.iter().copied().enumerate().map(line).collect();
        Self { lines, above: excerpt.above, below: excerpt.below, whole_url: link::mail(record) }
    }
}
