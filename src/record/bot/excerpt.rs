//! Picks the few lines of a bot's log that show what went wrong.

use foldhash::HashMap;
use regex::regex;

use super::failure::{ErrorLine, Failure};
use super::report::Tool;
use super::{buildbot, crash, premerge};
use crate::text;

const LINES_BEFORE: usize = 2;
const EXCERPT_LINES: usize = 14;
const MAX_LOGS_PER_FAILURE: usize = 8;

/// The text of a bot's report, split by failure.
pub struct Log<'a> {
    report: &'a str,
    /// A buildbot may report the same failure several times, so a name can have several logs.
    failure_logs: HashMap<String, Vec<&'a str>>,
}

pub struct Excerpt<'a> {
    pub lines: Vec<&'a str>,
    /// The index of the line with the error. If there is none, `lines` is the end of the log.
    pub error: Option<usize>,
    /// How many lines of the log are left out above and below.
    pub above: usize,
    pub below: usize,
}

impl<'a> Log<'a> {
    pub fn new(tool: Tool, report: &'a str) -> Self {
        let failure_logs =
            if tool == Tool::Premerge { premerge::logs(report) } else { buildbot::logs(report) };
        let mut log = Self { report, failure_logs: HashMap::default() };
        for (name, failure_log) in failure_logs {
            log.failure_logs.entry(text::field(name)).or_default().push(failure_log);
        }
        log
    }

    /// The lines around the first error, for a report that names no failure.
    pub fn excerpt(&self) -> Excerpt<'a> {
        Excerpt::new(self.report, ErrorLine::find(self.report).as_ref())
    }

    pub fn whole_of(&self, failure: &Failure) -> String {
        self.failure_logs.get(&failure.name).map(|logs| logs.join("\n")).unwrap_or_default()
    }

    /// Returns `None` if the report has no log for this failure.
    pub fn excerpt_of(&self, failure: &Failure) -> Option<Excerpt<'a>> {
        let failure_logs = self.failure_logs.get(&failure.name)?.iter().take(MAX_LOGS_PER_FAILURE);
        let excerpts = failure_logs.map(|log| Excerpt::new(log, failure.error.as_ref()));
        let excerpts = excerpts.filter(|excerpt| !excerpt.lines.is_empty());
        excerpts.min_by_key(|it| (it.error.is_none(), EXCERPT_LINES - it.lines.len()))
    }
}

impl<'a> Excerpt<'a> {
    fn new(log: &'a str, error: Option<&ErrorLine>) -> Self {
        let is_markup = |line: &&str| matches!(line.trim(), "" | "```" | "</details>");
        let mut lines = Vec::from_iter(log.lines().skip_while(is_markup));
        while lines.pop_if(|line| is_markup(line)).is_some() {}
        let find = |is_wanted: &dyn Fn(&str) -> bool| {
            lines.iter().position(|line| crash::output_line(line).is_some_and(is_wanted))
        };
        // The error line of a crash that printed no message is our own text, so it is not in the
        // log.
        let starts_crash = regex!(r"^(Stack dump:|Exception Code: |#0 +0x|SUMMARY: )");
        let at = error.and_then(|error| {
            find(&|line| error.is_from(line)).or_else(|| find(&|line| starts_crash.is_match(line)))
        });
        let last_start = lines.len().saturating_sub(EXCERPT_LINES);
        let above = at.map_or(last_start, |at| at.saturating_sub(LINES_BEFORE).min(last_start));
        let end = lines.len().min(above + EXCERPT_LINES);
        let below = lines.len() - end;
        Self { error: at.map(|at| at - above), above, below, lines: lines[above..end].to_vec() }
    }
}
