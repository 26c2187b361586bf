//! `listlens send` makes the subscribers' digests that are due, and mails them.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::context::{Context, Outcome, note, note_each};
use crate::settings::Settings;
use crate::subscription::Mailer;

/// Send the digests that are due; `serve` does this by itself
#[derive(clap::Args)]
pub struct Args {
    /// Act as if it were this time, as in 2026-02-03T08:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    as_of: Option<Timestamp>,
    /// Make the digests, and leave them for the next run to deliver
    #[arg(long)]
    queue_only: bool,
}

/// A time with no offset is in UTC, and a bare date is its midnight.
pub fn parse_time(typed: &str) -> Result<Timestamp, &'static str> {
    let in_utc = || TimeZone::UTC.to_timestamp(typed.parse().ok()?).ok();
    typed.parse().ok().or_else(in_utc).ok_or("write it as 2026-02-03T08:00Z")
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (folder, archive) = (context.folder()?, context.archive()?);
    let mailer = Mailer::new(&folder, &Settings::load(&folder)?, None)?;
    let now = args.as_of.unwrap_or_else(Timestamp::now);
    let report =
        if args.queue_only { mailer.queue(archive, now) } else { mailer.send(archive, now) }?;
    note_each("warning", &report.problems);
    note(&report);
    Ok(if report.problems.is_empty() { Outcome::Done } else { Outcome::Incomplete })
}
