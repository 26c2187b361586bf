//! `listlens interdiff` prints what changed between two pushes to a pull request.

use std::io;

use anyhow::Result;

use super::context::{Context, Outcome, ReportFormat};
use super::input::here::Here;
use super::output::terminal::{BAD, BOLD, DIM, Line, PLAIN, Terminal};
use crate::triage::patch::{Interdiff, Pushes};

const EXAMPLES: &str = "\
Examples:
  listlens interdiff 179154                 what the latest push changed
  listlens interdiff 179154 --pushes 1..    all that has changed since it was opened";

/// Show what changed between two pushes, less what a rebase brought
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A pull request's number or URL, D123 or a Message-ID
    #[arg(value_name = "REF")]
    reference: String,
    /// Which pushes, from 1 [default: the last two]
    #[arg(long, value_name = "A..B")]
    pushes: Option<Pushes>,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let view = archive.view()?;
    let change = view.resolve_one(&Here::new(context).name(&view, &args.reference)?)?;
    let interdiff = Interdiff::new(&view, &change, args.pushes.unwrap_or_default())?;
    args.format.print(context, [&interdiff], |terminal| print(&interdiff, terminal))?;
    Ok(Outcome::Done)
}

fn print(interdiff: &Interdiff, terminal: &mut Terminal) -> io::Result<()> {
    let Interdiff { change, from, to, pushes, notes, files, doubts } = interdiff;
    let span = format!(" from push {from} to push {to}, of {pushes}");
    terminal.print_whole(Line::new().change_name(change).styled(BOLD, span))?;
    notes.iter().try_for_each(|note| terminal.whole_line(PLAIN, note))?;
    for doubt in doubts {
        terminal.print_whole(Line::new().styled(BAD, "Doubt: ").plain(doubt.to_string()))?;
    }
    if files.is_empty() {
        terminal.line(PLAIN, interdiff.sameness())?;
    }
    for file in files {
        let path = &file.path;
        terminal.gap();
        for note in &file.notes {
            let note = format!(": {note}");
            terminal.print_whole(Line::new().styled(BOLD, path).styled(DIM, note))?;
        }
        if !file.hunks.is_empty() {
            terminal.diff(&format!("--- a/{path}\n+++ b/{path}\n{}", file.hunks))?;
        }
    }
    Ok(())
}
