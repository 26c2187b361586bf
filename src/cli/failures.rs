//! `listlens failures`

use std::io::{self, Write};

use anyhow::Result;

use super::query_args::{self, LimitArgs, QueryArgs};
use super::terminal::{BAD, BOLD, DIM, Line, NAME, PLAIN, Terminal};
use super::{Context, Outcome, ReportFormat, note};
use crate::change::failure::Occurrences;
use crate::present::{json, wording};
use crate::text;

/// How many of a failure's changes are looked at, and how many of those are printed as text.
const GATHERED: usize = 100;
const PRINTED: usize = 6;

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
        write!(io::stdout(), "{}", text::inert(&query.to_string()))?;
        return Ok(Outcome::Done);
    }
    let archive = context.archive()?;
    let view = archive.view()?;
    query_args::warn(&view, &query)?;
    let (spreads, total) = view.failures(&query, args.limit.most(), GATHERED)?;
    if args.format == ReportFormat::Json {
        spreads.iter().try_for_each(|spread| {
            writeln!(io::stdout(), "{}", json::line(&json::FailureSpread::new(spread)))
        })?;
    } else {
        let mut terminal = context.terminal();
        spreads.iter().try_for_each(|spread| print(spread, &mut terminal))?;
        terminal.finish()?;
    }
    if total == 0 {
        note(format_args!("No failure was reported. {}", view.coverage()?));
        view.search().hints(&query)?.iter().for_each(note);
    } else if total > spreads.len() {
        note(format_args!(
            "{} of {}; --all shows the rest",
            spreads.len(),
            text::counted(total, "failure")
        ));
    }
    Ok(Outcome::Done)
}

fn print(spread: &Occurrences, terminal: &mut Terminal) -> io::Result<()> {
    terminal.gap();
    terminal.print_whole(Line::new().styled(BOLD, &spread.key))?;
    let count = Line::new()
        .plain("  ")
        .styled(if spread.total > 1 { BAD } else { PLAIN }, text::counted(spread.total, "change"));
    terminal.print_whole(count.plain(format!("; {}", wording::facts(spread).join("; "))))?;
    if let Some(error) = spread.latest_error() {
        terminal.print(Line::new().styled(DIM, format!("  {error}")))?;
    }
    for hit in spread.hits.iter().rev().take(PRINTED) {
        let name = Line::new()
            .plain("  ")
            .link(NAME, hit.change.short(), hit.change.upstream_url())
            .padded(11);
        terminal
            .print(name.styled(DIM, format!(" {} ", wording::day(hit.date))).plain(&hit.title))?;
    }
    match spread.total.saturating_sub(PRINTED) {
        0 => Ok(()),
        more => {
            terminal.print(Line::new().styled(DIM, format!("  and {} more", text::grouped(more))))
        }
    }
}
