//! `listlens subscriptions` lets the operator list, add and remove e-mail subscriptions.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::context::{Context, Outcome, ReportFormat, note, note_each};
use super::send;
use crate::archive::Archive;
use crate::present::json;
use crate::subscription::{
    Cadence, Checkpoint, Plan, Recipient, Schedule, Subscribers, Subscription,
};
use crate::{digest, text};

const EXAMPLES: &str = "\
Examples:
  listlens subscriptions add ada@example.org 'path:llvm/lib/Transforms' --tz Europe/Paris
  listlens subscriptions list
  listlens subscriptions remove ada@example.org";

/// List, add and remove e-mail subscriptions
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print each one's number, address, schedule, state and query
    List {
        #[arg(long, value_enum, default_value_t)]
        format: ReportFormat,
    },
    /// Subscribe an address without asking it, and lift its suspension
    Add(AddArgs),
    /// End one subscription, or all those of an address
    Remove {
        #[arg(value_name = "NUMBER|ADDRESS")]
        which: String,
    },
}

#[derive(clap::Args)]
struct AddArgs {
    address: Recipient,
    /// Put -- before a query that starts with a dash [default: everything]
    query: Option<String>,
    /// Send on Mondays, not every day
    #[arg(long)]
    weekly: bool,
    /// The hour to send at
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(i8).range(0..24))]
    hour: i8,
    /// The time zone of that hour
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = digest::parse_zone)]
    tz: TimeZone,
    /// Start with the mail dated from this time on, not with the next to arrive
    #[arg(long, value_name = "TIME", value_parser = send::parse_time)]
    since: Option<Timestamp>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    match args.action {
        Action::List { format } => list(format, context),
        Action::Add(add_args) => add(add_args, context),
        Action::Remove { which } => remove(&which, context),
    }?;
    Ok(Outcome::Done)
}

fn list(format: ReportFormat, context: &Context) -> Result<()> {
    let folder = context.folder()?;
    crate::archive::require(&folder)?;
    let Some(subscribers) = Subscribers::open_existing(&folder)? else { return Ok(()) };
    let mut out = io::stdout().lock();
    for subscription in subscribers.all()? {
        let Subscription { id, recipient, plan: Plan { query, schedule }, .. } = &subscription;
        let (state, reason) = state(&subscription);
        let line = match format {
            ReportFormat::Text => {
                let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
                format!("{id}\t{recipient}\t{schedule}\t{state}{reason}\t{}", text::inert(query))
            }
            ReportFormat::Json => json::line(&json!({
                "id": id,
                "address": recipient.as_str(),
                "query": query,
                "cadence": schedule.cadence.name(),
                "hour": schedule.hour,
                "zone": digest::zone_name(&schedule.zone),
                "state": state,
                "reason": reason,
                "next": subscription.next_due(),
            })),
        };
        writeln!(out, "{line}")?;
    }
    Ok(())
}

/// The subscription's state in a word, and the mail server's reply if that caused it.
fn state(subscription: &Subscription) -> (&'static str, Option<&str>) {
    match subscription {
        Subscription { suspension: Some(reply), .. } => ("suspended", Some(reply)),
        Subscription { is_paused: true, .. } => ("paused", None),
        Subscription { trouble: Some(trouble), .. } => ("retrying", Some(&trouble.message)),
        _ => ("active", None),
    }
}

fn add(args: AddArgs, context: &Context) -> Result<()> {
    let AddArgs { address, query, weekly, hour, tz: zone, since } = args;
    let (folder, now) = (context.folder()?, Timestamp::now());
    let cadence = if weekly { Cadence::Weekly } else { Cadence::Daily };
    let schedule = Schedule { cadence, hour, zone };
    let plan = Plan::new(&query.unwrap_or_default(), schedule, since.unwrap_or(now))?;
    note_each("note", &plan.parse(now)?.notes);
    let archive = Archive::open_or_create(&folder)?;
    let start = match since {
        Some(time) => Checkpoint::dated(time),
        None => Checkpoint::present(&archive.view()?, now),
    };
    Subscribers::open(&folder)?.add(&address, &plan, start)?;
    note(format_args!("{address} will get a digest {}", plan.schedule));
    Ok(())
}

fn remove(which: &str, context: &Context) -> Result<()> {
    let mut removed = 0;
    if let Some(subscribers) = Subscribers::open_existing(&context.folder()?)? {
        let is_meant = |one: &&Subscription| {
            text::number(which) == Some(one.id)
                || one.recipient.as_str().eq_ignore_ascii_case(which)
        };
        for subscription in subscribers.all()?.iter().filter(is_meant) {
            subscribers.remove(subscription)?;
            removed += 1;
        }
    }
    ensure!(removed > 0, "no subscription has the number or address {which}");
    note(format_args!("{} removed", text::counted(removed, "subscription")));
    Ok(())
}
