//! `listlens done` and `listlens snooze` hide changes from the user's own queue.

use anyhow::Result;
use jiff::Timestamp;

use super::context::{Context, Outcome, note};
use super::input::here::Here;
use crate::archive::marks::Marks;
use crate::change::ChangeId;
use crate::present::wording;
use crate::query;
use crate::triage::queue::QueueState;

/// Hide changes from your queue until someone acts on them again
#[derive(clap::Args)]
pub struct Args {
    /// Pull requests' numbers or URLs, shas, D123 or r123
    #[arg(value_name = "REF", required = true)]
    refs: Vec<String>,
    /// Show them again, whether they are done or snoozed
    #[arg(long)]
    undo: bool,
}

/// Hide changes from your queue until a time
#[derive(clap::Args)]
pub struct SnoozeArgs {
    /// Pull requests' numbers or URLs, shas, D123 or r123
    #[arg(value_name = "REF", required = true)]
    refs: Vec<String>,
    /// 12h, 3d, 2w, tomorrow, a day or a time. Without an offset, in your own time zone
    #[arg(long, value_name = "TIME|DURATION", value_parser = query::parse_deadline)]
    until: Timestamp,
}

pub fn run(Args { refs, undo }: Args, context: &Context) -> Result<Outcome> {
    let (mut own, changes) = open(&refs, context)?;
    if undo {
        let unmarked = changes.iter().filter(|id| !own.is_marked(id));
        unmarked
            .for_each(|id| note(format_args!("note: {} was neither done nor snoozed", id.short())));
        own.unmark(&changes)?;
    } else {
        own.mark(&changes, None)?;
        note(format_args!("Hidden until someone acts there again: {}", names(&changes)));
    }
    Ok(Outcome::Done)
}

pub fn snooze(SnoozeArgs { refs, until }: SnoozeArgs, context: &Context) -> Result<Outcome> {
    let (mut own, changes) = open(&refs, context)?;
    own.mark(&changes, Some(until))?;
    note(format_args!("Hidden until {} UTC: {}", wording::minute(Some(until)), names(&changes)));
    Ok(Outcome::Done)
}

/// Fails before anything is marked if one of `refs` names no change.
fn open(refs: &[String], context: &Context) -> Result<(QueueState, Vec<ChangeId>)> {
    let archive = context.archive()?;
    let (view, here) = (archive.view()?, Here::new(context));
    let user = here.person(&view, "@me")?;
    let change = |name: &String| view.resolve_one(&here.name(&view, name)?);
    let changes = refs.iter().map(change).collect::<Result<Vec<_>>>()?;
    let own = QueueState::load(&view, Marks::open(archive.folder())?, &user)?;
    for change in changes.iter().filter(|change| own.has_unseen_acts(change)) {
        let name = change.id.short();
        note(format_args!("warning: someone has acted on {name} since you last ran `queue`"));
    }
    Ok((own, changes.into_iter().map(|change| change.id).collect()))
}

fn names(changes: &[ChangeId]) -> String {
    Vec::from_iter(changes.iter().map(ChangeId::short)).join(", ")
}
