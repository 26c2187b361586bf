//! `listlens ingest` adds mail from files, or the commits of a git checkout, to the archive.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::context::{Context, Outcome, note, note_each};
use super::input::mail_files::MailFiles;
use crate::archive::Intake;
use crate::mail::posting::Private;
use crate::mail::walk::Input;
use crate::raw::RawItem;
use crate::settings::Settings;
use crate::sync::checkout::{self, CheckoutReport};
use crate::{query, text};

const EXAMPLES: &str = "\
Examples:
  listlens ingest --git ~/llvm-project           upstream's commits, from a checkout
  listlens ingest pipermail/                     a mirrored archive site
  listlens ingest ~/Maildir/.llvm-commits        a Maildir
  listlens ingest takeout.mbox.gz fix.eml
  listlens ingest --list llvm-commits --single - < mail";

/// Add mail, or the commits of a git checkout, to the archive
///
/// Takes pipermail volumes, mbox files (plain or gzipped), Maildirs, .eml files, MIME digests and
/// an archive's message pages, as HTML or as copied text. Mail that is already there is left alone.
///
/// Drafts and a list server's notices are skipped.
///
/// `ingest --single -` can be a mail server's delivery command. It takes only postings of the lists
/// that the archive follows, and exits with 75 if the archive cannot be written, so that the
/// delivery is tried again.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("paths", |paths| paths.required(false).required_unless_present("git")))]
pub struct Args {
    #[command(flatten)]
    inputs: MailFiles,
    /// Read upstream's main, release branches and release tags from this clone, and remember it
    #[arg(long, value_name = "DIR", conflicts_with_all = ["paths", "list", "single"])]
    git: Option<PathBuf>,
    /// The remote to take as upstream [default: the one at github.com/llvm/llvm-project]
    #[arg(long, value_name = "NAME", requires = "git", conflicts_with = "paths")]
    remote: Option<String>,
    /// Leave the commits before this date, such as 2026-02-02, 2025 or 30d
    #[arg(long, value_name = "DATE", requires = "git", conflicts_with = "paths", value_parser = query::parse_moment)]
    since: Option<Timestamp>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    if let Some(checkout) = &args.git {
        let style = ProgressStyle::with_template("{spinner} {human_pos} commits read")?;
        let (bar, folder) = (ProgressBar::no_length().with_style(style), context.folder()?);
        let read = checkout::ingest(checkout, args.remote.as_deref(), args.since, &folder, &bar);
        bar.finish_and_clear();
        return Ok(report(&read?));
    }
    ingest(&args.inputs, context).or_else(|error| {
        if !args.inputs.is_stdin() {
            return Err(error);
        }
        // The fault is the archive's and not the mail's, so a mail server should keep it queued.
        note(format_args!("error: {error:#}"));
        Ok(Outcome::TryAgain)
    })
}

fn ingest(inputs: &MailFiles, context: &Context) -> Result<Outcome> {
    let folder = context.folder()?;
    let settings = inputs.is_unchecked_delivery().then(|| Settings::load(&folder)).transpose()?;
    let followed_lists = settings.map(|settings| settings.lists());
    let reason_to_skip = |input: &Input, mail: &RawItem| match &followed_lists {
        Some(lists) => Private::of_live(mail, lists),
        None if input.is_draft() => Some(Private::Draft),
        None => Private::of(mail),
    };
    let mut intake = Intake::new(&folder);
    let mut skipped = inputs.read(true, reason_to_skip, |mail| intake.push(mail))?;
    let tally = intake.finish()?;
    skipped.add_forgotten(tally.forgotten);
    skipped.add_unindexable(tally.unindexable);
    let read = text::counted(tally.read, "message");
    let [new, known] = [tally.new, tally.known()].map(text::grouped);
    note(format_args!("{read} read: {new} new, {known} already known, {skipped}"));
    Ok(skipped.outcome())
}

/// Prints what was read from a checkout. `sync` uses this too.
pub fn report(read: &CheckoutReport) -> Outcome {
    note(read);
    note_each("warning", read.remarks());
    if read.unindexable > 0 { Outcome::Incomplete } else { Outcome::Done }
}
