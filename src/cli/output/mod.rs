//! The ways of showing an answer that several commands share.

pub mod browser;
pub mod change_line;
pub mod terminal;
pub mod timeline;
pub mod vimgrep;

use std::io::{self, Write};

use serde::Serialize;

use self::terminal::Terminal;
use super::context::{Context, ReportFormat};
use crate::present::json;

impl ReportFormat {
    /// Prints `items` as JSON Lines, or else what `as_text` writes to the terminal.
    pub fn print(
        self,
        context: &Context,
        items: impl IntoIterator<Item: Serialize>,
        as_text: impl FnOnce(&mut Terminal) -> io::Result<()>,
    ) -> io::Result<()> {
        if self == Self::Json {
            return print_json_lines(items);
        }
        let mut terminal = context.terminal();
        as_text(&mut terminal)?;
        terminal.finish()
    }
}

pub fn print_json_lines(items: impl IntoIterator<Item: Serialize>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    items.into_iter().try_for_each(|item| writeln!(out, "{}", json::line(&item)))
}

/// Lets a command go on to its warnings and its exit status after a reader such as `head` has
/// closed the pipe. A closed pipe would otherwise end the command with status 0.
pub fn ignore_closed_pipe(printed: io::Result<()>) -> io::Result<()> {
    match printed {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
