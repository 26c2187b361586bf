//! A bot's report as JSON.

use serde::Serialize;
use utoipa::ToSchema;

use super::non_empty;
use crate::record::bot;

#[derive(Serialize, ToSchema)]
pub(super) struct Bot {
    tool: &'static str,
    /// passed or failed, as first reported. A notice has none.
    outcome: Option<&'static str>,
    /// test, compile, link, build or timeout.
    cause: Option<&'static str>,
    platform: Option<String>,
    arch: Option<String>,
    checker: Option<String>,
    builder: Option<String>,
    worker: Option<String>,
    building: Option<String>,
    step: Option<String>,
    step_number: Option<u32>,
    url: Option<String>,
    passed: Option<u32>,
    skipped: Option<u32>,
    failed: Option<u32>,
    failures: Vec<Failure>,
    flagged: Option<Vec<String>>,
    teams: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct Failure {
    name: String,
    key: String,
    /// The first real error line. `file`, `line`, `message` and `flag` are its parts.
    error: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    message: Option<String>,
    flag: Option<String>,
    /// Its assertion, fatal error or top frames, free of paths, addresses and platform.
    signature: Option<String>,
    verdict: Option<String>,
}

impl Bot {
    pub fn new(bot: &bot::Bot) -> Self {
        let build = bot.build.as_ref();
        Self {
            tool: bot.tool.name(),
            outcome: bot.outcome.map(bot::Outcome::name),
            cause: bot.cause.map(Into::into),
            platform: bot.platform.clone(),
            arch: bot.arch.clone(),
            checker: bot.checker.clone(),
            builder: build.map(|build| build.builder.clone()),
            worker: build.map(|build| build.worker.clone()),
            building: build.map(|build| build.projects.clone()),
            step: build.map(|build| build.step.clone()),
            step_number: build.and_then(|build| build.step_number),
            url: build.and_then(bot::Build::url),
            passed: bot.counts.map(|counts| counts.passed),
            skipped: bot.counts.map(|counts| counts.skipped),
            failed: bot.counts.map(|counts| counts.failed),
            failures: bot.failures.iter().map(Failure::new).collect(),
            flagged: non_empty(bot.flagged.clone()),
            teams: non_empty(bot.teams.clone()),
        }
    }
}

impl Failure {
    fn new(failure: &bot::Failure) -> Self {
        let error = failure.error.as_ref();
        Self {
            name: failure.name.clone(),
            key: failure.key.clone(),
            error: error.map(ToString::to_string),
            file: error.and_then(|error| error.file.clone()),
            line: error.and_then(|error| error.line),
            message: error.map(|error| error.message.clone()),
            flag: error.and_then(|error| error.flag.clone()),
            signature: failure.signature().map(str::to_owned),
            verdict: failure.verdict.clone(),
        }
    }
}
