//! `listlens status`

use std::io::{self, Write};

use anyhow::Result;

use super::{Context, Outcome, ReportFormat};
use crate::present::{json, wording};
use crate::text;

/// Say what the archive holds, and how fresh each list is
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let status = context.archive()?.view()?.status()?;
    let mut out = io::stdout().lock();
    if args.format == ReportFormat::Json {
        writeln!(out, "{}", json::line(&status))?;
        return Ok(Outcome::Done);
    }
    writeln!(out, "archive       {} (format {})", context.folder()?.display(), status.format)?;
    writeln!(
        out,
        "messages      {} (copies stored: {})",
        text::grouped(status.messages as usize),
        text::grouped(status.copies)
    )?;
    writeln!(out, "records       {}", text::grouped(status.records))?;
    writeln!(out, "changes       {}", text::grouped(status.changes))?;
    writeln!(out, "dates         {}", wording::period(status.first_date.zip(status.last_date)))?;
    let advice = if status.unrecognised > 0 {
        " (see them with `listlens search --records is:unrecognised`)"
    } else {
        ""
    };
    writeln!(out, "unrecognised  {}{advice}", text::grouped(status.unrecognised))?;
    for list in &status.lists {
        let (records, latest) =
            (text::counted(list.records, "record"), wording::minute(list.last_date));
        writeln!(out, "list          {}: {records}, the latest {latest}", text::inert(&list.name))?;
    }
    Ok(Outcome::Done)
}
