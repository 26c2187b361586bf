//! `listlens forget` removes one message from the archive for good.

use anyhow::Result;

use super::context::{Context, Outcome, note};
use crate::subscription::Subscribers;
use crate::{archive, text};

/// Remove a message for good
///
/// Every copy leaves the store and the index. Only a hash stays, so that sync and ingest do not
/// bring it back. Replies that quote it, digests that were sent and earlier backups still hold its
/// words. This rebuilds the index, and so takes as long as reindex.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  listlens forget '<1234.5678@example.org>'")]
pub struct Args {
    /// Its Message-ID header, or the id in the address of its /mail/ page
    #[arg(value_name = "MESSAGE-ID")]
    message: String,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let folder = context.folder()?;
    // A user who may not erase the queued digests gets this error before anything is removed.
    let subscribers = Subscribers::open_existing(&folder)?;
    let copies = archive::forget(&folder, &args.message)?;
    if let Some(erased @ 1..) = subscribers.map(|it| it.erase_digests()).transpose()? {
        note(format_args!("{} will be made again", text::counted(erased, "queued digest")));
    }
    note(format_args!(
        "forgot the message (copies removed: {copies}); quotations of it and earlier backups remain"
    ));
    Ok(Outcome::Done)
}
