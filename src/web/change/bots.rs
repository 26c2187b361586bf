//! What the bots reported on a change, with the failures of all reports grouped by cause.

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

const MOST_REPORTS: usize = 100;
/// How many different tests and targets are listed.
const MOST_FAILED: usize = 60;
/// How many of one cause stand outside its fold.
const UNFOLDED_FAILED: usize = 3;
const OTHER_CHANGES: usize = 3;
/// A compiler's command line is longer, and is not what failed.
const LINE_CHARS: usize = 300;
const ERROR_CHARS: usize = 1000;

#[derive(Template)]
#[template(path = "web/change/bots.html")]
pub(super) struct Bots<'a> {
    change: &'a Change,
    reports: Vec<Report<'a>>,
    causes: Vec<Cause<'a>>,
    /// How many reports of a failure there was no room for.
    unlisted: usize,
}

struct Report<'a> {
    record: &'a Record,
    bot: &'a Bot,
    /// Of a build that failed without naming a test or a target.
    log: Option<Excerpt>,
}

/// The failures with one crash, or else with one error.
struct Cause<'a> {
    words: &'a str,
    /// Where else the crash struck. Without one, each test has evidence of its own.
    evidence: Option<Evidence>,
    failed: Vec<Failed<'a>>,
}

/// A test or a target.
struct Failed<'a> {
    failure: &'a Failure,
    places: Vec<&'a str>,
    advice: Option<&'a str>,
    evidence: Option<Evidence>,
    log: Option<Excerpt>,
}

/// The other changes that a failure hit.
#[derive(Template)]
#[template(path = "web/change/evidence.html")]
struct Evidence {
    others: Vec<(Hit, String)>,
    more: usize,
    url: String,
}

#[derive(Template)]
#[template(path = "web/change/excerpt.html")]
struct Excerpt {
    /// Each with whether it is the error.
    lines: Vec<(String, bool)>,
    above: usize,
    below: usize,
    whole_url: String,
}

impl<'a> Bots<'a> {
    /// None if no bot reported a result.
    pub fn of(view: &View<'_>, change: &'a Change) -> Result<Option<Self>> {
        let spreads = view.spreads_of(change, MOST_FAILED)?.into_iter();
        let spreads = HashMap::from_iter(spreads.map(|(key, it)| (key, privacy::spread(it))));
        let mut bots = Self { change, reports: Vec::new(), causes: Vec::new(), unlisted: 0 };
        let results = change.bots().filter(|(_, bot)| bot.outcome.is_some());
        for (record, bot) in results.take(MOST_REPORTS) {
            let has_log = bot.has_failed() && matches!(bot.tool, Tool::Premerge | Tool::Buildbot);
            let text = if has_log { privacy::body(view, record)?.text } else { String::new() };
            let log = Log::new(bot.tool, &text);
            for failure in &bot.failures {
                bots.add(failure, bot, &spreads, || {
                    Some(Excerpt::new(log.excerpt_of(failure)?, record))
                });
            }
            let log =
                (has_log && bot.failures.is_empty()).then(|| Excerpt::new(log.excerpt(), record));
            bots.reports.push(Report { record, bot, log });
        }
        let unread = change.bots().filter(|(_, bot)| bot.outcome.is_some()).skip(MOST_REPORTS);
        bots.unlisted += unread.map(|(_, bot)| bot.failures.len()).sum::<usize>();
        bots.causes.sort_by_key(|cause| std::cmp::Reverse(cause.failed.len()));
        Ok((!bots.reports.is_empty()).then_some(bots))
    }

    pub fn failed_reports(&self) -> usize {
        self.reports.iter().filter(|report| report.bot.has_failed()).count()
    }

    fn add(
        &mut self,
        failure: &'a Failure,
        bot: &'a Bot,
        spreads: &HashMap<String, Occurrences>,
        log: impl Fn() -> Option<Excerpt>,
    ) {
        let words = failure.signature().or(failure.symptom()).unwrap_or("No error line was found");
        let is_full =
            self.causes.iter().map(|cause| cause.failed.len()).sum::<usize>() == MOST_FAILED;
        let cause = self.causes.iter().position(|cause| cause.words == words);
        let mut listed = cause.into_iter().flat_map(|at| &self.causes[at].failed);
        let known = listed.position(|failed| failed.failure.key == failure.key);
        if is_full && known.is_none() {
            self.unlisted += 1;
            return;
        }
        let (change, trace) = (self.change, Trace::of(failure));
        let evidence = || spreads.get(trace.key()).map(|spread| Evidence::new(spread, change));
        let is_crash = matches!(trace, Trace::Cause(_));
        let cause = cause.unwrap_or_else(|| {
            let evidence = is_crash.then(evidence).flatten();
            self.causes.push(Cause { words, evidence, failed: Vec::new() });
            self.causes.len() - 1
        });
        let all = &mut self.causes[cause].failed;
        let known = known.unwrap_or_else(|| {
            let evidence = (!is_crash).then(evidence).flatten();
            all.push(Failed { failure, places: Vec::new(), advice: None, evidence, log: None });
            all.len() - 1
        });
        let failed = &mut all[known];
        let place = bot.place().filter(|place| !failed.places.contains(place));
        failed.places.extend(place);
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

impl Failed<'_> {
    /// What its error says that the words for its cause do not.
    fn particulars(&self) -> Option<String> {
        let error = self.failure.error.as_ref()?;
        match (&error.file, error.line, &self.failure.crash) {
            (Some(file), Some(line), _) => Some(format!("at {file}:{line}")),
            (.., Some(crash)) if crash.is_vague => Some(error.message.clone()),
            _ => None,
        }
    }
}

impl Evidence {
    fn new(spread: &Occurrences, change: &Change) -> Self {
        let nearest = spread.others(&change.id).into_iter().take(OTHER_CHANGES);
        let others = Vec::from_iter(nearest.map(|hit| (hit.clone(), hit.remarks(change))));
        let more = spread.total.saturating_sub(1 + others.len());
        Self { others, more, url: link::failure(&spread.key) }
    }
}

impl Excerpt {
    fn new(excerpt: bot::Excerpt<'_>, record: &Record) -> Self {
        let line = |(nth, line): (usize, &str)| {
            let is_error = excerpt.error == Some(nth);
            (
                text::shorten(line, if is_error { ERROR_CHARS } else { LINE_CHARS }).into_owned(),
                is_error,
            )
        };
        Self {
            lines: excerpt.lines.iter().copied().enumerate().map(line).collect(),
            above: excerpt.above,
            below: excerpt.below,
            whole_url: link::mail(record),
        }
    }
}
