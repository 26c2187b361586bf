//! `listlens status` prints the archive's size, coverage and gaps, and the state of the outbox.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::context::{Context, Outcome, ReportFormat, note};
use super::output::print_json_lines;
use crate::archive::{ListStatus, Status, checkouts};
use crate::coverage::Gap;
use crate::present::wording;
use crate::subscription::OutboxStatus;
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
    outbox: Option<OutboxStatus>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let status = context.archive()?.view()?.status()?;
    // Only the owner may read the subscribers' file, but anyone may see the rest of the status.
    let outbox = OutboxStatus::of(&context.folder()?, Timestamp::now()).unwrap_or_else(|error| {
        note(format_args!("warning: the outbox is left out: {error:#}"));
        None
    });
    let remembered = checkouts::load(&context.folder()?)?;
    let checkouts = Vec::from_iter(remembered.into_iter().map(|it| it.folder));
    if args.format == ReportFormat::Json {
        print_json_lines([Report { status, checkouts, outbox }])?;
        return Ok(Outcome::Done);
    }
    row("archive", format!("{} (format {})", context.folder()?.display(), status.format))?;
    print_counts(&status)?;
    print_coverage(&status)?;
    checkouts.iter().try_for_each(|folder| row("checkout", folder.to_string_lossy()))?;
    outbox.iter().try_for_each(print_outbox)?;
    Ok(Outcome::Done)
}

fn row(name: &str, value: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{name:14}{}", text::inert(value.as_ref()))
}

fn print_counts(status: &Status) -> io::Result<()> {
    let [messages, copies] = [status.messages as usize, status.copies].map(text::grouped);
    row("messages", format!("{messages} (copies stored: {copies})"))?;
    if status.git_items > 0 {
        row("from git", text::grouped(status.git_items as usize) + " commits and refs")?;
    }
    row("records", text::grouped(status.records))?;
    row("changes", text::grouped(status.changes))?;
    row("dates", wording::period(status.first_date.zip(status.last_date)))?;
    let advice = match status.unrecognised {
        0 => "",
        _ => " (see them with `listlens search --records is:unrecognised`)",
    };
    row("unrecognised", text::grouped(status.unrecognised) + advice)
}

fn print_coverage(status: &Status) -> io::Result<()> {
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

fn print_outbox(outbox: &OutboxStatus) -> io::Result<()> {
    let mut waiting = text::counted(outbox.waiting, "mail") + " waiting";
    if let Some(seconds) = outbox.age_seconds {
        let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
        let since = wording::minute(outbox.oldest);
        waiting += &format!(", the oldest for {hours} h {minutes} min, since {since}");
    }
    row("outbox", waiting)?;
    if outbox.suspended > 0 {
        let count = text::grouped(outbox.suspended);
        row("suspended", count + " (see them with `listlens subscriptions list`)")?;
    }
    if let Some(error) = &outbox.last_error {
        row("last error", format!("{}: {}", wording::minute(Some(error.date)), error.message))?;
    }
    Ok(())
}
