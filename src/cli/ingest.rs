//! `listlens ingest`

use anyhow::Result;

use super::inputs::Inputs;
use super::{Context, Outcome, note};
use crate::archive::Intake;
use crate::text;

const EXAMPLES: &str = "\
Examples:
  listlens ingest pipermail/                     a mirrored archive site
  listlens ingest ~/Maildir/.llvm-commits        a Maildir
  listlens ingest takeout.mbox.gz fix.eml
  listlens ingest --list llvm-commits --single - < mail";

/// Add mail to the archive
///
/// Takes pipermail volumes, mbox files (plain or gzipped), Maildirs, .eml files, MIME digests and
/// an archive's message pages, as HTML or as copied text. Mail that is already there is left alone.
///
/// `ingest --single -` can be a mail server's delivery command: it exits with 75 if the archive
/// cannot be written, so that the delivery is tried again.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    ingest(&args.inputs, context).or_else(|error| {
        if !args.inputs.is_a_delivery() {
            return Err(error);
        }
        // The fault is the archive's and not the mail's, so a mail server should keep it queued.
        note(format_args!("error: {error:#}"));
        Ok(Outcome::TryAgain)
    })
}

fn ingest(inputs: &Inputs, context: &Context) -> Result<Outcome> {
    let mut intake = Intake::new(&context.folder()?);
    let mut skipped = inputs.read(true, |mail| intake.push(mail))?;
    let tally = intake.finish()?;
    skipped.add_forgotten(tally.forgotten);
    skipped.add_unindexable(tally.unindexable);
    let (read, new, known) = (
        text::counted(tally.read, "message"),
        text::grouped(tally.new),
        text::grouped(tally.known()),
    );
    note(format_args!("{read} read: {new} new, {known} already known, {skipped}"));
    Ok(skipped.outcome())
}
