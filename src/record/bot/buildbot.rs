//! Parses the comment that a buildbot leaves on a merged pull request when a build fails.

use foldhash::HashMap;

use super::{Bot, Build, Cause, Failure, Outcome, Tool, failure};
use crate::project::bots;
use crate::text;

pub(super) fn parse(comment: &str) -> Option<Bot> {
    let (sentence, rest) = text::split_line(comment.strip_prefix(bots::BUILDBOT_OPENING)?);
    let quoted = |before| text::between(sentence, before, "`").map(text::field).unwrap_or_default();
    let step = sentence.split_once(" at step ").map_or("", |(_, step)| step);
    let numbers = rest.split_once("/builders/").and_then(|(_, link)| {
        Some((text::leading_number(link)?, text::leading_number(link.split_once("/builds/")?.1)?))
    });
    let build = Build {
        builder: quoted("builder `"),
        worker: quoted("running on `"),
        projects: quoted("building `"),
        step_number: text::leading_number(step),
        step: text::between(step, "\"", "\".").map(text::field).unwrap_or_default(),
        numbers,
    };

    let log = failure::without_colour(rest);
    let failures = failures(&log);
    let timed_out = log.contains("command timed out") || log.contains("seconds without output");
    Some(Bot {
        outcome: Some(Outcome::Failed),
        cause: failures.first().map(Failure::cause).or(timed_out.then_some(Cause::Timeout)),
        platform: platform(&build.builder).map(str::to_owned),
        build: Some(build),
        failures,
        ..Bot::new(Tool::Buildbot)
    })
}

/// Guesses the platform from a builder's name, such as `clang-x64-windows-msvc`.
fn platform(builder: &str) -> Option<&'static str> {
    builder.split(['-', '_']).find_map(|word| match word {
        "linux" | "ubuntu" | "debian" | "rhel" | "sles" | "fedora" => Some("Linux"),
        "windows" | "win" | "msvc" => Some("Windows"),
        "darwin" | "mac" | "macos" => Some("macOS"),
        _ => None,
    })
}

/// Splits a build log into the name and the log of each failure.
pub(super) fn logs(log: &str) -> Vec<(&str, &str)> {
    let starts = text::lines_where(log, |_, line| failed_name(line).is_some());
    let pieces = text::pieces(log, &starts).map(text::split_line);
    pieces.filter_map(|(line, log)| Some((failed_name(line)?, log))).collect()
}

/// A log may report one failure several times. The report that shows a crash or an error is kept.
fn failures(log: &str) -> Vec<Failure> {
    let mut failures: Vec<Failure> = Vec::new();
    let mut seen = HashMap::default();
    for (name, log) in logs(log) {
        let failure = match name {
            test if test.contains(" :: ") => Failure::test(test, log),
            target if !failure::is_aggregate_target(target) => Failure::target(target, log),
            _ => continue,
        };
        let at = *seen.entry(failure.key.clone()).or_insert(failures.len());
        let has_crash = failure.crash.is_some();
        match failures.get_mut(at) {
            Some(known) if known.error.is_none() || known.crash.is_none() && has_crash => {
                *known = failure
            }
            Some(_) => {}
            None => failures.push(failure),
        }
    }
    failures
}

/// The test or build target whose failure `line` announces.
fn failed_name(line: &str) -> Option<&str> {
    if let Some(target) = line.strip_prefix("FAILED: ") {
        return Some(target.trim()).filter(|target| target.contains('/'));
    }
    let banner =
        line.starts_with("****").then(|| text::between(line, " TEST '", "' FAILED")).flatten();
    let results = ["FAIL: ", "UNRESOLVED: ", "TIMEOUT: "];
    let progress = results.iter().find_map(|result| line.strip_prefix(result)?.rsplit_once(" ("));
    // lldb's own runner also prints `FAIL:`, without lit's "(3 of 9)".
    let progress = progress.filter(|(_, count)| count.contains(" of "));
    banner.or(progress.map(|(test, _)| test)).filter(|test| test.contains(" :: "))
}
