//! The few lines of a long log that show what went wrong.

use foldhash::HashMap;
use regex::regex;

use super::failure::{ErrorLine, Failure};
use super::report::Tool;
use super::{buildbot, crash, premerge};
use crate::text;

const LINES_BEFORE: usize = 2;
const LINES: usize = 14;
const MOST_PARTS: usize = 8;

/// The text of a report.
pub struct Log<'a> {
    whole: &'a str,
    /// By the name of their failure, which a buildbot may report several times.
    parts: HashMap<String, Vec<&'a str>>,
}

pub struct Excerpt<'a> {
    pub lines: Vec<&'a str>,
    /// Which of them has the error. With none, they are the log's last.
    pub error: Option<usize>,
    /// How many lines are left out before and after them.
    pub above: usize,
    pub below: usize,
}

impl<'a> Log<'a> {
    pub fn new(tool: Tool, whole: &'a str) -> Self {
        let parts =
            if tool == Tool::Premerge { premerge::logs(whole) } else { buildbot::logs(whole) };
        let mut log = Self { whole, parts: HashMap::default() };
        for (name, part) in parts {
            log.parts.entry(text::field(name)).or_default().push(part);
        }
        log
    }

    /// Around the error of a report that names no failure.
    pub fn excerpt(&self) -> Excerpt<'a> {
        Excerpt::new(self.whole, ErrorLine::find(self.whole).as_ref())
    }

    /// All that the bot gave of a failure's log.
    pub fn whole_of(&self, failure: &Failure) -> String {
        self.parts.get(&failure.name).map(|parts| parts.join("\n")).unwrap_or_default()
    }

    /// None if the bot gave the failure no log.
    pub fn excerpt_of(&self, failure: &Failure) -> Option<Excerpt<'a>> {
        let parts = self.parts.get(&failure.name)?.iter().take(MOST_PARTS);
        let excerpts = parts.map(|log| Excerpt::new(log, failure.error.as_ref()));
        excerpts
            .filter(|excerpt| !excerpt.lines.is_empty())
            .min_by_key(|excerpt| (excerpt.error.is_none(), LINES - excerpt.lines.len()))
    }
}

impl<'a> Excerpt<'a> {
    fn new(log: &'a str, error: Option<&ErrorLine>) -> Self {
        let is_wrapping = |line: &&str| matches!(line.trim(), "" | "```" | "</details>");
        let mut lines = Vec::from_iter(log.lines().skip_while(is_wrapping));
        while lines.pop_if(|line| is_wrapping(line)).is_some() {}
        let find = |is_it: &dyn Fn(&str) -> bool| {
            lines.iter().position(|line| crash::output_line(line).is_some_and(is_it))
        };
        // The words for a crash without a message are not the log's own.
        let starts_crash = regex!(r"^(Stack dump:|Exception Code: |#0 +0x|SUMMARY: )");
        let at = error.and_then(|error| {
            find(&|line| error.is_from(line)).or_else(|| find(&|line| starts_crash.is_match(line)))
        });
        let last_start = lines.len().saturating_sub(LINES);
        let above = at.map_or(last_start, |at| at.saturating_sub(LINES_BEFORE).min(last_start));
        let end = lines.len().min(above + LINES);
        Self {
            error: at.map(|at| at - above),
            above,
            below: lines.len() - end,
            lines: lines[above..end].to_vec(),
        }
    }
}
