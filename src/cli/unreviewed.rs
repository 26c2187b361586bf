//! `listlens unreviewed` prints a directory's unanswered changes and its review times.

use std::io;

use anyhow::Result;

use super::context::{Context, Outcome, ReportFormat, note_each};
use super::input::here::Here;
use super::input::query_args::LimitArgs;
use super::output::change_line;
use super::output::terminal::{BOLD, DIM, Line, PLAIN, Terminal};
use crate::present::wording;
use crate::query::{self, QueryContext};
use crate::text;
use crate::triage::unreviewed::{self, Health, Month};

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
    let here = Here::new(context);
    let path = args.path.map(|typed| here.path(&typed).unwrap_or_else(|| query::in_tree(&typed)));
    let health = unreviewed::of(&archive.view()?, path.as_deref(), args.limit.most())?;
    args.format.print(context, [&health], |terminal| print(&health, terminal))?;
    note_each("warning", &health.warnings);
    Ok(Outcome::Done)
}

fn print(health: &Health, terminal: &mut Terminal) -> io::Result<()> {
    let total = format!(" ({}), longest waiting first", text::grouped(health.total));
    terminal.print(Line::new().styled(BOLD, "Unreviewed").styled(DIM, total))?;
    for waiting in &health.unreviewed {
        terminal.print(change_line::line(&waiting.change))?;
        let who = match &waiting.reviewers[..] {
            [] => "nobody is known to review this code".to_owned(),
            people => format!("could go to {}", people.join(", ")),
        };
        let since = format!("since {}; {who}", wording::day(waiting.since));
        terminal.print(Line::new().padded(4).styled(DIM, since))?;
    }
    if let rest @ 1.. = health.total.saturating_sub(health.unreviewed.len()) {
        terminal.line(DIM, format!("and {} more", text::grouped(rest)))?;
    }
    if !health.months.is_empty() {
        terminal.heading("Month    Opened  Reviewed  Median time to a first review")?;
    }
    for row in &health.months {
        let Month { month, opened, reviewed, .. } = row;
        terminal.line(PLAIN, format!("{month}  {opened:6}  {reviewed:8}  {}", row.median()))?;
    }
    Ok(())
}
