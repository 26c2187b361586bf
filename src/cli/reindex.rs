//! `listlens reindex` rebuilds the index from the store.

use anyhow::Result;

use super::context::{Context, Outcome, note, report_loss};
use crate::{archive, text};

/// Rebuild the index from the stored mail
///
/// Mail that was set aside is tried again. Damaged mail is named and left out.
#[derive(clap::Args)]
pub struct Args {
    /// Rebuild a damaged store too, giving up the mail that cannot be read
    #[arg(long)]
    accept_loss: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let spinner = indicatif::ProgressBar::new_spinner().with_message("reindexing");
    spinner.enable_steady_tick(std::time::Duration::from_millis(200));
    let rebuild = if args.accept_loss { archive::salvage } else { archive::reindex };
    let reindexed = rebuild(&context.folder()?)?;
    spinner.finish_and_clear();
    note(format_args!("{} reindexed", text::counted(reindexed.messages, "message")));
    if let Some(path) = reindexed.old_store {
        let path = path.display();
        note(format_args!("the old store is kept as {path}; delete it when you are sure"));
    }
    let consequence = if args.accept_loss {
        "that mail is given up, until sync or ingest brings it again"
    } else {
        "the index lacks that mail; `listlens sync` or `listlens ingest` of it mends the archive"
    };
    let outcome = report_loss(&reindexed.loss, consequence);
    Ok(if args.accept_loss { Outcome::Done } else { outcome })
}
