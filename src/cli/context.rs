//! What every command uses: global options, exit statuses, formats, and messages to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ColorChoice;

use super::output::terminal::Terminal;
use crate::archive::{Archive, Loss};
use crate::{settings, text};

/// The exit status of a command that was not stopped by an error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Done = 0,
    NothingFound = 1,
    /// The command reported some errors, and carried on.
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

    /// A search takes a few milliseconds, so even threads and destructors count. This thread joins the
    /// workers in place of waking one, and the archive is left for the end of the process to close.
    pub fn archive(&self) -> Result<&'static Archive> {
        std::mem::forget(rayon::ThreadPoolBuilder::new().use_current_thread().build());
        Ok(Box::leak(Box::new(Archive::open(&self.folder()?)?)))
    }

    /// Standard output, for a person to read.
    pub fn terminal(&self) -> Terminal {
        Terminal::new(self.color, self.may_page)
    }
}

/// The values of `--format` for commands that cannot print raw mail.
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

/// Reports any damaged mail, followed by what that means for the command.
pub(super) fn report_loss(loss: &Loss, consequence: &str) -> Outcome {
    if loss.is_empty() {
        return Outcome::Done;
    }
    note(format_args!("error: {loss}\n{consequence}"));
    Outcome::Incomplete
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub(super) fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", text::inert(&message.to_string()));
}

/// Writes each message to standard error after a label, which is `warning` or `note`.
pub(super) fn note_each(label: &str, messages: impl IntoIterator<Item: Display>) {
    messages.into_iter().for_each(|message| note(format_args!("{label}: {message}")));
}
