//! `listlens diagnose`: reads a failure and its suspects, and prints the diagnosis.

use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::context::{Context, Outcome, ReportFormat, note_each};
use super::input::here::Here;
use super::input::own_text;
use super::output::change_line;
use super::output::terminal::{BAD, DIM, GOOD, Line, PLAIN, Terminal};
use crate::archive::View;
use crate::query;
use crate::triage::audit::listing;
use crate::triage::diagnose::{self, Diagnosis, Input, Request};

/// How many guesses of each role are printed as text. JSON has them all.
const MAX_GUESSES: usize = 3;

const EXAMPLES: &str = "\
Examples:
  listlens diagnose crash.txt                      a bug report or a stack dump
  ninja 2>&1 | listlens diagnose -                 what removed that member?
  listlens diagnose lit.log --suspects good..bad   in a checkout: which commit broke it?
  listlens diagnose 179154                         the first failure that its bots reported

Exit status: 0 something was found, 1 nothing was, 2 error.";

/// From a crash, a log or a red bot to its fix, earlier reports, and the commit that caused it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, - for standard input, or a change whose bots failed
    #[arg(value_name = "FILE|REF")]
    failure: String,
    /// A file with a ref on each line, or a range of a checkout [default: the recent commits]
    #[arg(long, value_name = "FILE|A..B")]
    suspects: Option<String>,
    /// Use nothing later than this
    #[arg(long, value_name = "TIME", value_parser = query::parse_moment)]
    as_of: Option<Timestamp>,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let (view, here) = (archive.view()?, Here::new(context));
    let is_file = |name: &str| name == "-" || Path::new(name).exists();
    let (pasted, change);
    let input = if is_file(&args.failure) {
        pasted = own_text::read(Path::new(&args.failure))?;
        Input::Text(&pasted)
    } else {
        let found = view.resolve_one(&here.name(&view, &args.failure)?);
        change = found.map_err(|error| error.context(format!("{} is no file", args.failure)))?;
        Input::Bots(&change, None)
    };
    let suspects = match args.suspects.as_deref() {
        None => Vec::new(),
        Some(file) if is_file(file) => {
            let listed = listing::parse(&own_text::read(Path::new(file))?)?;
            Vec::from_iter(listed.into_iter().map(|listed| listed.name))
        }
        Some(range) => {
            let names = here.names(&view, range)?;
            let is_known = names != [range] || !view.resolve(range)?.is_empty();
            ensure!(is_known, "{range} is no file, and no range of a checkout here");
            names
        }
    };
    ensure!(args.suspects.is_none() || !suspects.is_empty(), "--suspects names no commit");
    let request = Request { input, suspects: &suspects, as_of: args.as_of };
    let diagnosis = diagnose::diagnose(&view, request)?;
    report(&diagnosis, args.format, context)?;
    Ok(if diagnosis.results.is_empty() { Outcome::NothingFound } else { Outcome::Done })
}

/// Prints a diagnosis for `search`, when its query turns out to be a pasted report.
pub fn instead_of_search(pasted: &str, view: &View<'_>, context: &Context) -> Result<()> {
    let request = Request { input: Input::Text(pasted), suspects: &[], as_of: None };
    report(&diagnose::diagnose(view, request)?, ReportFormat::Text, context)
}

fn report(diagnosis: &Diagnosis, format: ReportFormat, context: &Context) -> Result<()> {
    format.print(context, &diagnosis.results, |terminal| print(diagnosis, terminal))?;
    note_each("note", &diagnosis.warnings);
    Ok(())
}

fn print(diagnosis: &Diagnosis, terminal: &mut Terminal) -> io::Result<()> {
    terminal.print(Line::new().styled(DIM, "Read as: ").plain(&diagnosis.failure))?;
    for (role, findings) in diagnosis.sections() {
        terminal.heading(role.heading())?;
        let likely = findings.iter().filter(|finding| finding.likely).count();
        for finding in findings.iter().take(likely + MAX_GUESSES) {
            let (style, mark) =
                if finding.likely { (GOOD.bold(), "likely ") } else { (DIM, "guess  ") };
            let change = change_line::line(&finding.change);
            terminal.print(Line::new().styled(style, mark).append(change))?;
            terminal.paragraphs(7, PLAIN, &finding.verdict)?;
            finding.evidence.iter().try_for_each(|it| terminal.paragraphs(7, DIM, it))?;
            for line in &finding.lines {
                let style = if line.starts_with('+') { GOOD } else { BAD };
                terminal.print(Line::new().padded(9).styled(style, line))?;
            }
        }
        if let Some(more @ 1..) = findings.len().checked_sub(likely + MAX_GUESSES) {
            terminal.line(DIM, format!("and {more} more, which --format json has"))?;
        }
    }
    terminal.gap();
    terminal.paragraphs(0, PLAIN, diagnosis.summary())
}
