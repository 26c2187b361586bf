//! `listlens patch`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::here::Here;
use super::{Context, Outcome, ReportFormat, note};
use crate::present::json;
use crate::text;
use crate::triage::patch::{Choice, PatchJson, Series};

const EXAMPLES: &str = "\
Examples:
  listlens patch 179154 | git am
  listlens patch 179154 --push 2 --checkout . > pr.mbox && git am pr.mbox

Exit status: 0 the patch is vouched for, 1 it was printed with doubts, 2 error.";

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
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let here = Here::or_at(context, args.checkout.clone());
    let archive = context.archive()?;
    let view = archive.view()?;
    let mut outcome = Outcome::Done;
    for name in here.names(&view, &args.reference)? {
        let choice = Choice { change: &view.resolve_one(&name)?, name: &name, push: args.push };
        let series = choice.series(&view, here.checkout()?)?;
        outcome = outcome.max(print(&series, args.format, here.checkout()?.is_some(), context)?);
    }
    Ok(outcome)
}

fn print(
    series: &Series,
    format: ReportFormat,
    has_checkout: bool,
    context: &Context,
) -> Result<Outcome> {
    let printed = if format == ReportFormat::Json {
        writeln!(io::stdout(), "{}", json::line(&PatchJson::new(series)))
    } else if io::stdout().is_terminal() {
        let mut terminal = context.terminal();
        terminal.diff(&series.mailbox("")).and_then(|()| terminal.finish())
    } else {
        io::stdout().write_all(series.mailbox("").as_bytes())
    };
    // A reader that has left early must still hear of the doubts.
    if !printed.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        printed?;
    }
    series.notes.iter().for_each(|remark| note(format_args!("note: {remark}")));
    let doubts = series.doubts();
    if doubts.is_empty() {
        return Ok(Outcome::Done);
    }
    doubts.iter().for_each(note);
    let may_help = !has_checkout && doubts.iter().any(|doubt| doubt.line.is_some());
    let advice = if may_help { " --checkout may settle them." } else { "" };
    let count = text::counted(doubts.len(), "doubt");
    note(format_args!("warning: this patch may not be what its author wrote ({count}).{advice}"));
    Ok(Outcome::NothingFound)
}
