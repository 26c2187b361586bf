//! Generated comments.
//!
//! They are known by a marker at the start of the text, since bots change their logins, some
//! tools post under a person's, and people quote reports.

mod buildbot;
mod checker;
mod crash;
mod failure;
mod notice;
mod premerge;
mod summary;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

pub use self::failure::{ErrorLine, Failure, test_key};
use super::{Kind, Parsed};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bot {
    pub tool: Tool,
    /// What was first reported. A notice has none.
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub platform: Option<String>,
    pub arch: Option<String>,
    /// Which formatter or linter.
    pub checker: Option<String>,
    pub build: Option<Build>,
    pub counts: Option<Counts>,
    pub failures: Vec<Failure>,
    /// The files that a formatter or linter objects to.
    pub flagged: Vec<String>,
    /// The teams that a summary notifies.
    pub teams: Vec<String>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    Premerge,
    Buildbot,
    Format,
    Lint,
    Summary,
    Stack,
    Backport,
    Greeting,
    Merge,
    Policy,
    Copilot,
    Fuzzer,
    #[strum(serialize = "test-suite")]
    TestSuite,
    /// A person's bare instruction to a bot.
    Command,
    #[default]
    Other,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Test,
    Compile,
    Link,
    /// The build failed in a way that the log does not explain.
    Build,
    Timeout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: u32,
    pub skipped: u32,
    pub failed: u32,
}

/// A buildbot's build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub builder: String,
    pub worker: String,
    pub projects: String,
    pub step_number: Option<u32>,
    pub step: String,
    /// The builder's id and the build's number.
    pub numbers: Option<(u32, u32)>,
}

impl Build {
    pub fn url(&self) -> Option<String> {
        self.numbers.map(|(builder, build)| {
            format!("https://lab.llvm.org/buildbot/#/builders/{builder}/builds/{build}")
        })
    }
}

impl Tool {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Cause {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Self::Test => "test failure",
            Self::Compile => "compile error",
            Self::Link => "link error",
            Self::Build => "build failure",
            Self::Timeout => "time-out",
        }
    }
}

impl Bot {
    fn new(tool: Tool) -> Self {
        Self { tool, ..Self::default() }
    }

    pub fn has_failed(&self) -> bool {
        self.outcome == Some(Outcome::Failed)
    }

    /// Where it ran: a builder, a platform or a checker.
    pub fn place(&self) -> Option<&str> {
        self.build
            .as_ref()
            .map(|build| &*build.builder)
            .or(self.platform.as_deref())
            .or(self.checker.as_deref())
    }
}

/// Marks a comment or review as generated if it is, and reads what it reports.
pub(super) fn recognise(parsed: &mut Parsed) {
    let bot = match parsed.record.kind {
        Kind::Comment => (summary::parse(parsed))
            .or_else(|| premerge::parse(&parsed.body.text))
            .or_else(|| buildbot::parse(&parsed.body.text))
            .or_else(|| checker::parse(&parsed.body.text))
            .or_else(|| notice::parse(parsed)),
        Kind::Review | Kind::Inline => notice::automated_review(parsed),
        _ => None,
    };
    mark(parsed, bot);
}

/// The same for a comment on a saved page, which has lost its markers.
pub(super) fn recognise_rendered(parsed: &mut Parsed) {
    if parsed.record.kind != Kind::Comment {
        return;
    }
    let is_by_bot = parsed.record.actor.label().starts_with("github-actions");
    let report = || {
        premerge::parse_rendered(&parsed.body.text)
            .or_else(|| checker::parse_rendered(&parsed.body.text))
    };
    match is_by_bot.then(report).flatten() {
        Some(bot) => mark(parsed, Some(bot)),
        None => recognise(parsed),
    }
}

fn mark(Parsed { record, .. }: &mut Parsed, bot: Option<Bot>) {
    let Some(mut bot) = bot else { return };
    for failure in &mut bot.failures {
        failure.confine_to(record.pr);
    }
    if record.kind == Kind::Comment && bot.tool != Tool::Command {
        record.kind = Kind::Bot;
    }
    record.is_unrecognised = bot.tool == Tool::Other;
    record.bot = Some(Box::new(bot));
}
