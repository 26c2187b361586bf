//! `listlens reindex`

use anyhow::Result;

use super::{Context, Outcome, note};
use crate::archive::{Archive, Writer};
use crate::text;

pub fn run(context: &Context) -> Result<Outcome> {
    let folder = context.folder()?;
    Archive::require(&folder)?;
    let spinner = indicatif::ProgressBar::new_spinner().with_message("reindexing");
    spinner.enable_steady_tick(std::time::Duration::from_millis(200));
    Writer::reindex(&folder)?.close()?;
    spinner.finish_and_clear();
    let messages = context.archive()?.view()?.index.progress.messages;
    note(format_args!("{} reindexed", text::counted(messages as usize, "message")));
    Ok(Outcome::Done)
}
