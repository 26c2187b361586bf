//! `listlens show`

use std::io::{self, BufWriter, Write};

use anyhow::Result;

use super::story::Story;
use super::{Context, MailFormat, Outcome, note};
use crate::archive;
use crate::present::json;

/// How many failures are looked up on other changes.
const TRACED_FAILURES: usize = 200;

const EXAMPLES: &str = "\
Examples:
  listlens show 179154
  listlens show 7baf1e603 --diff
  listlens show https://reviews.llvm.org/D156184
  listlens show '#179154' --format mbox > pr.mbox && mutt -f pr.mbox";

/// Tell the whole story of one change
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A pull request's number or URL, a sha, D123, r123 or a Message-ID
    #[arg(value_name = "REF")]
    reference: String,
    /// End with the latest diff
    #[arg(long, short = 'p')]
    diff: bool,
    #[arg(long, value_enum, default_value_t)]
    format: MailFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let view = archive.view()?;
    let changes = view.resolve(&args.reference)?;
    if changes.is_empty() {
        note(format_args!("Nothing goes by {}. {}", args.reference, view.coverage()?));
        return Ok(Outcome::NothingFound);
    }
    if args.format == MailFormat::Text {
        let mut terminal = context.terminal();
        for change in &changes {
            terminal.gap();
            let spreads = view.spreads_of(change, TRACED_FAILURES)?;
            Story { view: &view, change, spreads, terminal: &mut terminal }.tell(args.diff)?;
        }
        terminal.finish()?;
    } else {
        let (mut out, mut written) = (BufWriter::new(io::stdout().lock()), Default::default());
        for change in &changes {
            if args.format == MailFormat::Mbox {
                let copies = archive::copies_of(&change.records, &mut written);
                copies.into_iter().try_for_each(|copy| view.write_copy(copy, &mut out))?;
            } else {
                let spreads = view.spreads_of(change, TRACED_FAILURES)?.into_values();
                let whole = json::Change::whole(change, spreads, |record| view.body(record))?;
                let diff = change.latest_diff().filter(|_| args.diff).map(|it| view.body(it));
                writeln!(out, "{}", json::line(&whole.with_diff(diff.transpose()?)))?;
            }
        }
        out.flush()?;
    }
    Ok(Outcome::Done)
}
