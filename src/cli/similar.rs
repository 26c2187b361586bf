//! `listlens similar`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::here::Here;
use super::terminal::{BOLD, DIM, Line, PLAIN, Terminal};
use super::{Context, Outcome, ReportFormat, change_line, note, own_text};
use crate::present::json;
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
    let subject = match &args.patch {
        Some(file) => own_text::patch(file)?,
        None => Here::new(context).subject(&view, &args.reference.unwrap_or_default())?,
    };
    let similar = similar::find(&view, &subject)?;
    if args.format == ReportFormat::Json {
        similar.results.iter().try_for_each(|it| writeln!(io::stdout(), "{}", json::line(it)))?;
    } else {
        print(&similar, context.terminal())?;
    }
    similar.warnings.iter().for_each(|warning| note(format_args!("note: {warning}")));
    if similar.results.is_empty() {
        note(format_args!("Nothing like it was found. {}", view.coverage()?));
    }
    Ok(Outcome::Done)
}

fn print(similar: &Similar, mut terminal: Terminal) -> io::Result<()> {
    for (heading, alike) in [
        ("Open changes to the same code", Vec::from_iter(similar.open())),
        ("Other attempts", Vec::from_iter(similar.attempts())),
    ] {
        if !alike.is_empty() {
            terminal.gap();
            terminal.print(Line::new().styled(BOLD, heading))?;
        }
        for likeness in alike {
            terminal.print(change_line::line(&likeness.change))?;
            likeness.outcome.iter().try_for_each(|it| terminal.paragraphs(4, PLAIN, it))?;
            likeness.evidence.iter().try_for_each(|it| terminal.paragraphs(4, DIM, it))?;
        }
    }
    terminal.finish()
}
