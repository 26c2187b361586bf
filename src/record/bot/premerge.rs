//! Parses the test results that GitHub Actions posts before a merge, one comment for each platform.

use super::{Bot, Cause, Counts, Failure, Outcome, Tool};
use crate::text;

const MARKER: &str = "<!--PREMERGE ADVISOR COMMENT: ";
const DETAILS: &str = "<details>\n<summary>";
const ALREADY_FAILING: &str = " (Likely Already Failing)";

/// The text above the first failure, and each failure's name and log.
type Sections<'a> = (&'a str, Vec<(&'a str, &'a str)>);

pub(super) fn parse(comment: &str) -> Option<Bot> {
    let (platform, report) = comment.strip_prefix(MARKER)?.split_once("-->")?;
    Some(results(platform, sections(report)))
}

/// Parses a report on a saved web page, which has lost its marker and its markup.
pub(super) fn parse_rendered(comment: &str) -> Option<Bot> {
    let platform = text::split_line(comment).0.strip_suffix(" Test Results")?.rsplit(' ').nth(1)?;
    Some(results(platform, rendered_sections(comment)))
}

/// Splits a report into the name and the log of each failure.
pub(super) fn logs(comment: &str) -> Vec<(&str, &str)> {
    let (_, logs) =
        if comment.starts_with(MARKER) { sections(comment) } else { rendered_sections(comment) };
    logs.into_iter().map(|(name, log)| (name.trim_end_matches(ALREADY_FAILING), log)).collect()
}

fn sections(report: &str) -> Sections<'_> {
    // Logs are not escaped, so only the text above the first is sure to be the bot's own.
    let (head, mut rest) = text::split_at_line(report, DETAILS);
    let mut logs = Vec::new();
    while let Some(start) = text::lines_starting(rest, DETAILS).next() {
        let block = &rest[start + DETAILS.len()..];
        let (block, after) = block.split_once("\n```\n</details>").unwrap_or((block, ""));
        logs.push(block.split_once("</summary>").unwrap_or((block, "")));
        rest = after;
    }
    (head, logs)
}

/// On a saved page, a failure starts with a paragraph of one word.
fn rendered_sections(comment: &str) -> Sections<'_> {
    let is_name = |at: usize, line: &str| {
        let name = line.trim_end_matches(ALREADY_FAILING);
        comment[..at].ends_with("\n\n") && name.contains('/') && !name.contains(' ')
    };
    let starts = text::lines_where(comment, is_name);
    let logs = text::pieces(comment, &starts).map(text::split_line).collect();
    (text::before_first(comment, &starts), logs)
}

fn failure(summary: &str, log: &str, head: &str) -> Failure {
    let already_failing = summary.strip_suffix(ALREADY_FAILING);
    let name = already_failing.unwrap_or(summary);
    let is_test = head.contains("Failed Tests");
    let failure = if is_test { Failure::test(name, log) } else { Failure::target(name, log) };
    let verdict = match text::split_line(log.trim_start()).0 {
        reason if reason.contains("flaky in main") => "flaky in main",
        reason if reason.contains("at the base commit") => "already failing at the base commit",
        _ => "likely already failing",
    };
    Failure { verdict: already_failing.map(|_| verdict.to_owned()), ..failure }
}

fn results(platform: &str, (head, logs): Sections<'_>) -> Bot {
    let failures = Vec::from_iter(logs.into_iter().map(|(name, log)| failure(name, log, head)));
    let count = |outcome: &str| {
        head.lines().find_map(|line| match line.split(' ').take(5).collect::<Vec<_>>()[..] {
            [_bullet, number, "test" | "tests", word] if word == outcome => text::number(number),
            _ => None,
        })
    };
    let counted = [count("passed"), count("skipped"), count("failed")];
    let [passed, skipped, failed] = counted.map(Option::unwrap_or_default);
    let cause = if failed > 0 {
        Some(Cause::Test)
    } else {
        let build_failed = head.replace('*', "").contains("build failed");
        failures.first().map(Failure::cause).or(build_failed.then_some(Cause::Build))
    };
    let says_passed =
        text::contains_any(head, &["The build succeeded", "passed the premerge checks"]);
    let success = (says_passed || passed > 0).then_some(Outcome::Passed);
    let heading = head.lines().find_map(|line| line.strip_suffix(" Test Results"));
    Bot {
        outcome: cause.map(|_| Outcome::Failed).or(success),
        cause,
        platform: Some(text::field(platform)),
        arch: heading.and_then(|heading| heading.rsplit(' ').next()).map(text::field),
        counts: counted.iter().any(Option::is_some).then_some(Counts { passed, skipped, failed }),
        failures,
        ..Bot::new(Tool::Premerge)
    }
}
