//! `listlens audit`

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::terminal::{BAD, BOLD, DIM, GOOD, Line, Terminal};
use super::{Context, Outcome, ReportFormat, brief, note, own_text};
use crate::present::json;
use crate::triage::audit::{self, Audit, Missing, listing};

const EXAMPLES: &str = "\
Examples:
  git rev-list upstream-base..HEAD | listlens audit -
  git log upstream-base..HEAD | listlens audit -      also follows cherry-pick -x
  listlens audit --release 22.x

Exit status: 0 every ref is known and nothing is missing, 1 otherwise, 2 error.";

/// List the reverts and fixes that some commits, or a release, lack
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Shas, revisions or pull requests, or - for a list or a git log on standard input
    #[arg(value_name = "REF", required_unless_present = "release")]
    refs: Vec<String>,
    /// Audit all that this release holds, and any refs as picked on top of it
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let mut listed = Vec::new();
    for given in &args.refs {
        let text = if given == "-" { &own_text::read(Path::new(given))? } else { given };
        listed.extend(listing::parse(text)?);
    }
    let archive = context.archive()?;
    let audit = audit::of(&archive.view()?, &listed, args.release.as_deref())?;
    // An answer that is cut short is not a clean one.
    let printed = if args.format == ReportFormat::Json {
        writeln!(io::stdout(), "{}", json::line(&audit))
    } else {
        print(&audit, context.terminal())
    };
    printed.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )?;
    audit.warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
    Ok(if audit.clean { Outcome::Done } else { Outcome::NothingFound })
}

fn print(audit: &Audit, mut terminal: Terminal) -> io::Result<()> {
    for (heading, entries) in [
        ("Missing, in the order to pick them", audit.missing_that(false)),
        ("Optional: reverted here, and brought back on main", audit.missing_that(true)),
        ("Proposed, and not known to have landed", audit.proposed.iter().collect()),
    ] {
        if !entries.is_empty() {
            terminal.gap();
            terminal.print(Line::new().styled(BOLD, heading))?;
            entries.iter().try_for_each(|missing| print_missing(missing, &mut terminal))?;
        }
    }
    if !audit.unknown.is_empty() {
        terminal.gap();
        terminal.print(Line::new().styled(BOLD, "Not checked"))?;
    }
    for unknown in &audit.unknown {
        terminal.print_whole(
            Line::new().plain(&unknown.name).styled(DIM, format!(": {}", unknown.why)),
        )?;
    }
    terminal.gap();
    terminal
        .print_whole(Line::new().styled(if audit.clean { GOOD } else { BAD }, audit.summary()))?;
    terminal.finish()
}

fn print_missing(missing: &Missing, terminal: &mut Terminal) -> io::Result<()> {
    terminal.print(brief::named(&missing.name(), &missing.change))?;
    for reason in &missing.reasons {
        let title = reason.title.as_ref().map(|title| format!(" {title}")).unwrap_or_default();
        terminal.print(Line::new().plain(format!("    {} {}{title}", reason.verb(), reason.of)))?;
        terminal.print(Line::new().styled(DIM, format!("      {}", reason.proof)))?;
    }
    Ok(())
}
