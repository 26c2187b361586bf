//! `listlens status`

use std::io::{self, Write};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::{Context, Outcome, ReportFormat, note};
use crate::archive::Status;
use crate::present::{json, wording};
use crate::subscription::Backlog;
use crate::text;

/// Say what the archive holds, how fresh each list is, and what mail waits
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: Status,
    outbox: Option<Backlog>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let status = context.archive()?.view()?.status()?;
    // Only its owner may read the subscribers' file, and anybody may ask about the archive.
    let outbox = Backlog::of(&context.folder()?, Timestamp::now()).unwrap_or_else(|error| {
        note(format_args!("warning: the outbox is left out: {error:#}"));
        None
    });
    let mut out = io::stdout().lock();
    if args.format == ReportFormat::Json {
        writeln!(out, "{}", json::line(&Report { status, outbox }))?;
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
    outbox.map_or(Ok(()), |outbox| write_outbox(&outbox, &mut out))?;
    Ok(Outcome::Done)
}

fn write_outbox(outbox: &Backlog, out: &mut impl Write) -> io::Result<()> {
    write!(out, "outbox        {} waiting", text::counted(outbox.waiting, "mail"))?;
    if let Some(seconds) = outbox.age_seconds {
        let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
        let since = wording::minute(outbox.oldest);
        write!(out, ", the oldest for {hours} h {minutes} min, since {since}")?;
    }
    writeln!(out)?;
    if outbox.suspended > 0 {
        let count = text::grouped(outbox.suspended);
        writeln!(out, "suspended     {count} (see them with `listlens subscriptions list`)")?;
    }
    if let Some(error) = &outbox.last_error {
        writeln!(out, "last error    {}: {}", wording::minute(Some(error.date)), error.message)?;
    }
    Ok(())
}
