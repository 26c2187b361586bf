//! `listlens status`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::{Context, Outcome, ReportFormat, note};
use crate::archive::{ListStatus, Status, checkouts};
use crate::coverage::Gap;
use crate::present::{json, wording};
use crate::subscription::Backlog;
use crate::text;

/// Say what the archive covers, where it has gaps, and what mail waits
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: Status,
    /// The folders that `sync` reads.
    checkouts: Vec<PathBuf>,
    outbox: Option<Backlog>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let status = context.archive()?.view()?.status()?;
    // Only its owner may read the subscribers' file, and anybody may ask about the archive.
    let outbox = Backlog::of(&context.folder()?, Timestamp::now()).unwrap_or_else(|error| {
        note(format_args!("warning: the outbox is left out: {error:#}"));
        None
    });
    let remembered = checkouts::load(&context.folder()?)?;
    let checkouts = Vec::from_iter(remembered.into_iter().map(|it| it.folder));
    let mut out = io::stdout().lock();
    if args.format == ReportFormat::Json {
        writeln!(out, "{}", json::line(&Report { status, checkouts, outbox }))?;
        return Ok(Outcome::Done);
    }
    writeln!(out, "archive       {} (format {})", context.folder()?.display(), status.format)?;
    writeln!(
        out,
        "messages      {} (copies stored: {})",
        text::grouped(status.messages as usize),
        text::grouped(status.copies)
    )?;
    if status.git_items > 0 {
        writeln!(
            out,
            "from git      {} commits and refs",
            text::grouped(status.git_items as usize)
        )?;
    }
    writeln!(out, "records       {}", text::grouped(status.records))?;
    writeln!(out, "changes       {}", text::grouped(status.changes))?;
    writeln!(out, "dates         {}", wording::period(status.first_date.zip(status.last_date)))?;
    let advice = if status.unrecognised > 0 {
        " (see them with `listlens search --records is:unrecognised`)"
    } else {
        ""
    };
    writeln!(out, "unrecognised  {}{advice}", text::grouped(status.unrecognised))?;
    write_coverage(&status, &mut out)?;
    for folder in &checkouts {
        writeln!(out, "checkout      {}", text::inert(&folder.to_string_lossy()))?;
    }
    outbox.map_or(Ok(()), |outbox| write_outbox(&outbox, &mut out))?;
    Ok(Outcome::Done)
}

fn write_coverage(status: &Status, out: &mut impl Write) -> io::Result<()> {
    let mut row = |name: &str, text: String| writeln!(out, "{name:14}{}", text::inert(&text));
    for ListStatus { name, records, first_date, last_date } in &status.lists {
        let records = text::counted(*records, "record");
        let (first, latest) = (wording::day(*first_date), wording::minute(*last_date));
        row("list", format!("{name}: {records}, the latest {latest}, from {first} on"))?;
    }
    if !status.lacking_lists.is_empty() {
        row("no mail of", status.lacking_lists.join(", ") + " (`listlens sync` gets them)")?;
    }
    for branch in &status.branches {
        let period = wording::period(branch.period());
        row("branch", format!("{}: {period}, from {}", branch.name(), branch.source))?;
    }
    status.gaps.iter().try_for_each(|gap| row("gap", gap.to_string()))?;
    row("gaps", Gap::advice(&status.gaps).unwrap_or_else(|| "none found".to_owned()))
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
