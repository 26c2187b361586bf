//! The facts that are read from a bot's comment. They are stored in the index with the record.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::{Cause, Failure};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bot {
    pub tool: Tool,
    /// The result when the comment was first posted, since edits are not mailed. A notice has none.
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub platform: Option<String>,
    pub arch: Option<String>,
    /// The name of the formatter or linter.
    pub checker: Option<String>,
    pub build: Option<Build>,
    pub counts: Option<Counts>,
    pub failures: Vec<Failure>,
    /// The files that a formatter or linter objects to.
    pub flagged: Vec<String>,
    /// The teams that a summary notifies.
    pub teams: Vec<String>,
}

/// The kinds of bot. The index stores a variant's position, so new ones go at the end.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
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
    TestSuite,
    /// A person's comment that is only a command to a bot, such as `/cherry-pick`.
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
        let (builder, build) = self.numbers?;
        Some(format!("https://lab.llvm.org/buildbot/#/builders/{builder}/builds/{build}"))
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

impl Bot {
    pub(in crate::record) fn new(tool: Tool) -> Self {
        Self { tool, ..Self::default() }
    }

    pub fn has_failed(&self) -> bool {
        self.outcome == Some(Outcome::Failed)
    }

    /// The name of the builder, platform or checker.
    pub fn place(&self) -> Option<&str> {
        let builder = self.build.as_ref().map(|build| &*build.builder);
        builder.or(self.platform.as_deref()).or(self.checker.as_deref())
    }
}
