//! What all commands share.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ColorChoice;

use super::terminal::Terminal;
use crate::archive::{Archive, Loss};
use crate::{settings, text};

/// How a command ended, short of an error that stopped it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Done = 0,
    NothingFound = 1,
    /// It went on past errors, which it has reported.
    Incomplete = 2,
    /// `EX_TEMPFAIL`, which makes a mail server deliver again later.
    TryAgain = 75,
}

/// The options that all commands share.
pub(super) struct Context {
    pub dir: Option<PathBuf>,
    pub color: ColorChoice,
    pub may_page: bool,
}

impl Context {
    pub fn folder(&self) -> Result<PathBuf> {
        self.dir.clone().map_or_else(settings::default_folder, Ok)
    }

    pub fn archive(&self) -> Result<Archive> {
        Archive::open(&self.folder()?)
    }

    /// Standard output, for a person to read.
    pub fn terminal(&self) -> Terminal {
        Terminal::new(self.color, self.may_page)
    }
}

/// The formats of commands that have no mail to give.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum ReportFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum ChangeFormat {
    #[default]
    Text,
    /// JSON Lines
    Json,
    /// The raw mail, for mutt -f
    Mbox,
    /// path:line:text for each inline comment, or each matching line of a diff, for vim -q
    Vimgrep,
}

/// Names the damaged mail, if there is any, and says how that bears on the command's result.
pub(super) fn report_loss(loss: &Loss, consequence: &str) -> Outcome {
    if loss.is_empty() {
        return Outcome::Done;
    }
    note(format_args!("error: {loss}\n{consequence}"));
    Outcome::Incomplete
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub(super) fn note(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "{}", text::inert(&message.to_string()));
}
