//! `listlens audit` prints the reverts and fixes that a list of commits, or a release, lacks.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::context::{Context, Outcome, ReportFormat, note_each};
use super::input::here::{self, Here};
use super::input::own_text;
use super::output::terminal::{BAD, DIM, GOOD, Line, NAME, Terminal};
use super::output::{change_line, ignore_closed_pipe};
use crate::triage::audit::listing::{self, ListedCommit};
use crate::triage::audit::{self, Audit, Missing, Request};
use crate::{query, text};

const EXAMPLES: &str = "\
Examples:
  listlens audit upstream-base..HEAD                  in a checkout: a fork's picks
  git log upstream-base..HEAD | listlens audit -      elsewhere: those made with -x
  listlens audit --release 22.x

Exit status: 0 nothing is missing and the archive can know that, 1 otherwise, 2 error.";

/// List the reverts and fixes that some commits, or a release, lack
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Shas, revisions, pull requests, ranges, or - for a list or a git log on standard input
    #[arg(value_name = "REF", required_unless_present = "release")]
    refs: Vec<String>,
    /// Audit all that this release or version holds, and any refs as picked on top of it
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    /// Ask about this moment, and leave out what landed later [default: now]
    #[arg(long, value_name = "TIME", value_parser = query::parse_moment)]
    as_of: Option<Timestamp>,
    /// Know picks by their content, and try the missing commits there [default: the one around here]
    #[arg(long, value_name = "DIR")]
    checkout: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let here = Here::or_at(context, args.checkout.clone());
    let checkout = here.checkout()?;
    let release = args.release.as_deref();
    let mut request = Request { release, as_of: args.as_of, checkout, ..Request::default() };
    for typed in &args.refs {
        if typed == "-" {
            request.listed.extend(listing::parse(&own_text::read(Path::new(typed))?)?);
            continue;
        }
        // A number or a sha means the same everywhere, so git is asked only about other names.
        let is_git_name = !listing::is_ref(typed) && !typed.contains(char::is_whitespace);
        let git = checkout.filter(|_| is_git_name);
        if let Some(shas) = git.map_or(Ok(None), |checkout| checkout.range(typed))? {
            request.listed.extend(shas.iter().map(|sha| ListedCommit::new(sha)));
            request.tip = Some(here::tip_of(typed));
        } else if let Some(commit) = git.map_or(Ok(None), |checkout| checkout.commit(typed))? {
            request.listed.push(ListedCommit::new(&commit.sha));
        } else {
            let why = if git.is_some() {
                "git knows no such range"
            } else {
                "a range needs a checkout of this project; see --checkout"
            };
            ensure!(!is_git_name || !typed.contains(".."), "{typed}: {why}");
            request.listed.extend(listing::parse(typed)?);
        }
    }
    let archive = context.archive()?;
    let audit = audit::of(&archive.view()?, request)?;
    ignore_closed_pipe(args.format.print(context, [&audit], |terminal| print(&audit, terminal)))?;
    note_each("warning", &audit.warnings);
    note_each("note", &audit.notes);
    Ok(if audit.clean { Outcome::Done } else { Outcome::NothingFound })
}

fn print(audit: &Audit, terminal: &mut Terminal) -> io::Result<()> {
    for (heading, entries) in audit.sections() {
        terminal.heading(heading)?;
        for (number, missing) in entries {
            print_missing(format!("{number:>2}. "), missing, terminal)?;
        }
    }
    if !audit.proposed.is_empty() {
        terminal.heading("Proposed, and not known to have landed")?;
    }
    for proposal in &audit.proposed {
        print_missing(String::new(), proposal, terminal)?;
    }
    if !audit.unknown.is_empty() {
        terminal.heading("Not checked")?;
    }
    for unknown in &audit.unknown {
        let why = format!(": {}", unknown.why);
        terminal.print_whole(Line::new().plain(&unknown.name).styled(DIM, why))?;
    }
    terminal.gap();
    if !audit.missing.is_empty() {
        let tried = audit.onto.as_ref().map(|onto| format!(" They were tried on {onto}."));
        let tried = tried.unwrap_or_default();
        terminal.whole_line(DIM, format!("The numbers give the order to pick them.{tried}"))?;
    }
    terminal.whole_line(if audit.clean { GOOD } else { BAD }, audit.summary())
}

/// Prints a missing commit, why it is needed, and whether it applies in the checkout.
fn print_missing(number: String, missing: &Missing, terminal: &mut Terminal) -> io::Result<()> {
    let change = change_line::named(&missing.name(), &missing.change);
    terminal.print(Line::new().styled(DIM, number).append(change))?;
    for reason in &missing.reasons {
        let title = reason.title.as_ref().map(|title| format!(" {title}")).unwrap_or_default();
        terminal.print(Line::new().plain(format!("    {} {}{title}", reason.verb(), reason.of)))?;
        terminal.line(DIM, format!("      {}", reason.proof))?;
    }
    let needs = missing.needs.as_deref().unwrap_or_default();
    let verdict = match (missing.applies, &missing.conflicts) {
        (_, Some(files)) => {
            let remedy = match missing.needs_suffice {
                Some(true) => "it applies after",
                _ if needs.is_empty() => "no upstream commit that is lacking changed those lines",
                _ => "picking more was not seen to help, but those lines are from",
            };
            let files = match &files[..] {
                [first, second, _, ..] => format!("{first}, {second} and {} more", files.len() - 2),
                few => few.join(", "),
            };
            Line::new().styled(BAD, format!("    conflicts in {files}")).plain("; ").plain(remedy)
        }
        _ if missing.empty.is_some() => Line::new().styled(GOOD, "    changes nothing there"),
        (Some(_), _) => Line::new().styled(GOOD, "    applies"),
        (None, _) => return Ok(()),
    };
    terminal.print_whole(verdict)?;
    needs.iter().try_for_each(|need| {
        let name = need.revision.as_deref().unwrap_or(text::head(&need.sha, 12));
        terminal.print(Line::new().padded(6).styled(NAME, name).plain(" ").plain(&need.title))
    })
}
