//! `listlens unreviewed` prints a directory's unanswered changes and its review times.

use std::io::{self, Write};

use anyhow::Result;

use super::change_line;
use super::context::{Context, Outcome, ReportFormat, note};
use super::here::Here;
use super::query_args::LimitArgs;
use super::terminal::{BOLD, DIM, Line, Terminal};
use crate::present::{json, wording};
use crate::query::{self, QueryContext};
use crate::text;
use crate::triage::unreviewed::{self, Health};

/// List the open changes that nobody has answered, and how long a first review takes
#[derive(clap::Args)]
pub struct Args {
    /// A directory or a file [default: the whole tree]
    path: Option<String>,
    #[command(flatten)]
    limit: LimitArgs,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let path =
        args.path.map(|it| Here::new(context).path(&it).unwrap_or_else(|| query::in_tree(&it)));
    let path = path.as_deref().filter(|path| !path.is_empty());
    let health = unreviewed::of(&archive.view()?, path, args.limit.most())?;
    if args.format == ReportFormat::Json {
        writeln!(io::stdout(), "{}", json::line(&health))?;
    } else {
        print(&health, context.terminal())?;
    }
    health.warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
    Ok(Outcome::Done)
}

fn print(health: &Health, mut terminal: Terminal) -> io::Result<()> {
    let total = format!(" ({}), longest waiting first", text::grouped(health.total));
    terminal.print(Line::new().styled(BOLD, "Unreviewed").styled(DIM, total))?;
    for waiting in &health.unreviewed {
        terminal.print(change_line::line(&waiting.change))?;
        let who = match &waiting.reviewers[..] {
            [] => "nobody is known to review this code".to_owned(),
            people => format!("could go to {}", people.join(", ")),
        };
        terminal.print(
            Line::new()
                .padded(4)
                .styled(DIM, format!("since {}; {who}", wording::day(waiting.since))),
        )?;
    }
    if let rest @ 1.. = health.total.saturating_sub(health.unreviewed.len()) {
        terminal.print(Line::new().styled(DIM, format!("and {} more", text::grouped(rest))))?;
    }
    if !health.months.is_empty() {
        terminal.gap();
        terminal.print(
            Line::new().styled(BOLD, "Month    Opened  Reviewed  Median time to a first review"),
        )?;
    }
    for month in &health.months {
        let row = format!(
            "{}  {:6}  {:8}  {}",
            month.month,
            month.opened,
            month.reviewed,
            month.median()
        );
        terminal.print(Line::new().plain(row))?;
    }
    terminal.finish()
}
