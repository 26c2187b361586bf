//! Parses the comments of code formatters and linters. A diff in such a comment is only a
//! suggestion, so its paths are kept as flagged files and not as part of the change.

use super::{Bot, Outcome, Tool};
use crate::project::bots;
use crate::record::diff;
use crate::{sorted, text};

pub(super) fn parse(comment: &str) -> Option<Bot> {
    let (marker, report) = comment.strip_prefix(bots::MARKER)?.split_once("-->")?;
    let (tool, checker) = match marker.split_once(": ").unwrap_or((marker, "")) {
        ("CODE FORMAT COMMENT", checker) => (Tool::Format, checker.trim_matches(['{', '}'])),
        ("CODE LINT COMMENT", checker) => (Tool::Lint, checker),
        ("IDS CHECK COMMENT", _) => (Tool::Lint, "ids-check"),
        _ => return None,
    };
    Some(Bot { checker: Some(text::field(checker)), ..read_report(tool, report) })
}

/// Parses a comment on a saved web page, where only the headline names the tool.
pub(super) fn parse_rendered(comment: &str) -> Option<Bot> {
    let headline = text::split_line(comment).0;
    let is_formatter = text::contains_any(headline, &["code formatter", "undef deprecator"]);
    let tool = if is_formatter { Tool::Format } else { Tool::Lint };
    (is_formatter || headline.contains("linter")).then(|| read_report(tool, comment))
}

fn read_report(tool: Tool, report: &str) -> Bot {
    let has_passed = text::split_line(report.trim_start()).0.contains("this PR passed the");
    let proposed = diff::parse(report).into_iter().map(|file| file.change.path);
    let warned =
        report.lines().filter(|line| text::contains_any(line, &[": warning: ", ": error: "]));
    let warned = warned.filter_map(|line| line.split(':').next()).map(text::field);
    Bot {
        outcome: Some(if has_passed { Outcome::Passed } else { Outcome::Failed }),
        flagged: sorted::in_order(proposed.chain(warned).collect()),
        ..Bot::new(tool)
    }
}
