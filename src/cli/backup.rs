//! `listlens backup` copies the archive to a new folder.

use std::path::PathBuf;

use anyhow::Result;

use super::context::{Context, Outcome, note, report_loss};
use crate::archive::{self, Contents};

const EXAMPLES: &str = "\
Examples:
  listlens backup /backups/listlens-2026-03-02
  listlens backup --no-subscribers /media/stick/llvm";

/// Copy the archive, even while it is in use
///
/// The copy is an archive too: use it with --dir, or move it into place to restore it. Every
/// message is verified as it is copied; damaged ones are named, and the exit status is then 2.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A new or empty folder
    #[arg(value_name = "DEST")]
    destination: PathBuf,
    /// Leave out subscribers and settings, for a copy that can be handed to others
    #[arg(long)]
    no_subscribers: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let contents = if args.no_subscribers { Contents::MailOnly } else { Contents::Everything };
    let loss = archive::backup(&context.folder()?, &args.destination, contents)?;
    note(format_args!("copied the archive to {}", args.destination.display()));
    let consequence =
        "the copy lacks that mail, so keep your earlier backups; run `listlens check`";
    Ok(report_loss(&loss, consequence))
}
