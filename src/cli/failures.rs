//! `listlens failures` lists the failures that bots reported, with the changes that each one hit.

use std::io;

use anyhow::Result;

use super::context::{Context, Outcome, ReportFormat, note};
use super::input::query_args::{self, LimitArgs, QueryArgs};
use super::output::terminal::{BAD, BOLD, DIM, Line, PLAIN, Terminal};
use crate::change::failure::Occurrences;
use crate::present::{json, wording};
use crate::text;

/// How many changes are loaded for each failure. The text format prints only the latest few.
const MAX_LOADED_CHANGES: usize = 100;
const MAX_PRINTED_CHANGES: usize = 6;

const EXAMPLES: &str = "\
Examples:
  listlens failures date:7d
  listlens failures platform:windows path:llvm/lib/Transforms
  listlens failures test:TestThreadLocal.py         did it hit other pull requests?";

/// List the crashes, failing tests and failing build targets, the most widespread first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    query: QueryArgs,
    #[command(flatten)]
    limit: LimitArgs,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let query = args.query.parse(context)?;
    if args.query.explain {
        return query_args::explain(&query);
    }
    let archive = context.archive()?;
    let view = archive.view()?;
    query_args::warn(&view, &query)?;
    let (failures, total) = view.failures(&query, args.limit.most(), MAX_LOADED_CHANGES)?;
    args.format.print(context, failures.iter().map(json::FailureSpread::new), |terminal| {
        failures.iter().try_for_each(|failure| print(failure, terminal))
    })?;
    if total == 0 {
        note(format_args!("No failure was reported. {}", view.coverage()?));
        view.search().hints(&query)?.iter().for_each(note);
    } else if total > failures.len() {
        query_args::note_limit(failures.len(), total, "failure");
    }
    Ok(Outcome::Done)
}

fn print(failure: &Occurrences, terminal: &mut Terminal) -> io::Result<()> {
    terminal.gap();
    terminal.whole_line(BOLD, &failure.key)?;
    let style = if failure.total > 1 { BAD } else { PLAIN };
    let count = Line::new().plain("  ").styled(style, text::counted(failure.total, "change"));
    terminal.print_whole(count.plain(format!("; {}", wording::facts(failure).join("; "))))?;
    if let Some(error) = failure.latest_error() {
        terminal.line(DIM, format!("  {error}"))?;
    }
    for hit in failure.hits.iter().rev().take(MAX_PRINTED_CHANGES) {
        let name = Line::new().plain("  ").change_name(&hit.change).padded(11);
        let day = format!(" {} ", wording::day(hit.date));
        terminal.print(name.styled(DIM, day).plain(&hit.title))?;
    }
    if let more @ 1.. = failure.total.saturating_sub(MAX_PRINTED_CHANGES) {
        terminal.line(DIM, format!("  and {} more", text::grouped(more)))?;
    }
    Ok(())
}
