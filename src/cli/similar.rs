//! `listlens similar` lists the changes that overlap or repeat a change or a patch.

use std::io;
use std::path::PathBuf;

use anyhow::Result;

use super::context::{Context, Outcome, ReportFormat, note, note_each};
use super::input::here::Here;
use super::input::own_text;
use super::output::change_line;
use super::output::terminal::{DIM, PLAIN, Terminal};
use crate::triage::similar::{self, Similar};

const EXAMPLES: &str = "\
Examples:
  listlens similar 179154
  git diff main | listlens similar --patch -";

/// Find open changes to the same lines or functions, and earlier attempts at the same thing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    /// A pull request's number or URL, a sha, D123 or r123
    #[arg(value_name = "REF", group = "subject")]
    reference: Option<String>,
    /// A diff, or - for standard input
    #[arg(long, value_name = "FILE", group = "subject")]
    patch: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let view = archive.view()?;
    let target = match &args.patch {
        Some(file) => own_text::patch(file)?,
        None => Here::new(context).change_or_patch(&view, &args.reference.unwrap_or_default())?,
    };
    let similar = similar::find(&view, &target)?;
    args.format.print(context, &similar.results, |terminal| print(&similar, terminal))?;
    note_each("note", &similar.warnings);
    if similar.results.is_empty() {
        note(format_args!("Nothing like it was found. {}", view.coverage()?));
    }
    Ok(Outcome::Done)
}

fn print(similar: &Similar, terminal: &mut Terminal) -> io::Result<()> {
    let (open, attempts): (Vec<_>, _) = similar.results.iter().partition(|it| it.kind == "open");
    let groups = [("Open changes to the same code", open), ("Other attempts", attempts)];
    for (heading, changes) in groups {
        if !changes.is_empty() {
            terminal.heading(heading)?;
        }
        for found in changes {
            terminal.print(change_line::line(&found.change))?;
            found.outcome.iter().try_for_each(|it| terminal.paragraphs(4, PLAIN, it))?;
            found.evidence.iter().try_for_each(|it| terminal.paragraphs(4, DIM, it))?;
        }
    }
    Ok(())
}
