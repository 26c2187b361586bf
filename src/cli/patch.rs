//! `listlens patch` prints a change's commits for `git am`, unless mail may have damaged them.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::context::{Context, Outcome, ReportFormat, note, note_each};
use super::input::here::Here;
use super::output::{ignore_closed_pipe, print_json_lines};
use crate::git::Checkout;
use crate::text;
use crate::triage::patch::{Choice, PatchJson, Series};

const EXAMPLES: &str = "\
Examples:
  listlens patch 179154 | git am
  listlens patch 179154 --push 2 | git am

Mail can damage a diff. Inside a checkout, what can be proved is mended. A patch that is still in doubt
is not printed, unless you allow that.

Exit status: 0 the patch is vouched for, 1 it has doubts, 2 error.";

/// Print a change's commits for `git am`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A pull request's number or URL, a sha, D123, r123 or a Message-ID
    #[arg(value_name = "REF")]
    reference: String,
    /// Which push, from 1 [default: what landed, or else the latest]
    #[arg(long, value_name = "N")]
    push: Option<usize>,
    /// Check and mend the patch by the files of this git repository [default: the one around here]
    #[arg(long, value_name = "GITDIR")]
    checkout: Option<PathBuf>,
    /// Print it even if it may not be what its author wrote
    #[arg(long)]
    allow_doubts: bool,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let here = Here::or_at(context, args.checkout.clone());
    let archive = context.archive()?;
    let view = archive.view()?;
    // Every repair is verified by blob hashes, so even an unrelated repository is safe to use.
    let surrounding = || Checkout::open(Path::new(".")).ok();
    let checkout = args.checkout.as_deref().map(Checkout::open).transpose()?.or_else(surrounding);
    let read = |name: &String| {
        let choice = Choice { change: &view.resolve_one(name)?, name, push: args.push };
        choice.series(&view, checkout.as_ref())
    };
    let all = here.names(&view, &args.reference)?.iter().map(read).collect::<Result<Vec<_>>>()?;
    let doubts = Vec::from_iter(all.iter().flat_map(Series::doubts));

    let may_print = doubts.is_empty() || args.allow_doubts;
    ignore_closed_pipe(if args.format == ReportFormat::Json {
        print_json_lines(all.iter().map(|series| PatchJson::new(series, may_print)))
    } else if may_print {
        print(&String::from_iter(all.iter().map(Series::mailbox)), context)
    } else {
        Ok(())
    })?;
    note_each("note", all.iter().flat_map(|series| &series.notes));
    if doubts.is_empty() {
        return Ok(Outcome::Done);
    }
    doubts.iter().for_each(note);
    let count = text::counted(doubts.len(), "doubt");
    note(format_args!("warning: this patch may not be what its author wrote ({count})."));
    if checkout.is_none() && doubts.iter().any(|doubt| doubt.line.is_some()) {
        note("In a checkout, or with --checkout, that may be settled.");
    }
    let doubted = all.iter().filter(|series| !series.doubts().is_empty());
    for url in doubted.filter_map(Series::intact_copy) {
        note(format_args!("An intact copy is at {url}"));
    }
    if !may_print {
        note("It is not printed. --allow-doubts prints it as it was mailed.");
    }
    Ok(Outcome::NothingFound)
}

/// A pipe gets the exact bytes. A terminal gets colour, with control characters replaced.
fn print(mailbox: &str, context: &Context) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return io::stdout().write_all(mailbox.as_bytes());
    }
    let mut terminal = context.terminal();
    terminal.diff(mailbox).and_then(|()| terminal.finish())
}
