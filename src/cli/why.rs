//! `listlens why` prints the changes and review comments behind some lines of a checkout.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use regex::regex;

use super::context::{Context, Outcome, ReportFormat, note};
use super::input::here::Here;
use super::output::terminal::{BAD, BOLD, DIM, Line, NAME, PERSON, PLAIN, Terminal};
use crate::git::Checkout;
use crate::present::wording;
use crate::text;
use crate::triage::why::{self, Explanation, Role};

const EXAMPLES: &str = "\
Examples:
  listlens why llvm/lib/Analysis/ValueTracking.cpp:1200
  listlens why ValueTracking.cpp:1200-1210       in that directory

It looks through relands, picks, reverts, moves and formatting to the change that wrote the line.

Exit status: 0 success, 1 the lines are not committed or the archive lacks their commits, 2 error.";

/// Go from a line of code to the change and the review that decided it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file of the work tree, and a line or a range of lines
    #[arg(value_name = "PATH:LINE[-LINE]", value_parser = parse_location)]
    location: Location,
    /// The git checkout [default: the one around here]
    #[arg(long, value_name = "DIR")]
    checkout: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Clone)]
struct Location {
    file: String,
    lines: RangeInclusive<u32>,
}

/// Also accepts a compiler's `PATH:LINE:COLUMN:`.
fn parse_location(typed: &str) -> Result<Location, &'static str> {
    let usage = "give a file and a line from 1, as in Loom.cpp:120 or Loom.cpp:120-130";
    let pattern = regex!(r"^(.+?):([0-9]+)(?:[-,]([0-9]+)|:[0-9]+)?:?$");
    let found = pattern.captures(typed.trim()).ok_or(usage)?;
    let first = text::number(&found[2]).filter(|&first| first > 0).ok_or(usage)?;
    let last = found.get(3).map_or(Some(first), |last| text::number(last.as_str()));
    let last = last.filter(|&last| first <= last).ok_or(usage)?;
    Ok(Location { file: found[1].to_owned(), lines: first..=last })
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let here = Here::or_at(context, args.checkout);
    let checkout = here.checkout()?.context(
        "this is not inside a checkout of the archive's project; go there, or name one with --checkout",
    )?;
    let path = path_in(checkout, &args.location.file)?;
    let (explanations, uncommitted) =
        why::explain(&archive.view()?, checkout, &path, args.location.lines)?;
    args.format.print(context, &explanations, |terminal| {
        explanations.iter().try_for_each(|it| print(it, terminal))
    })?;
    if uncommitted > 0 {
        note(format_args!("Not committed yet: {}.", text::counted(uncommitted, "line")));
    }
    if explanations.iter().any(|it| it.change.is_none()) {
        note(
            "A commit that is not in the archive may be your own. `listlens ingest --git DIR` reads upstream's.",
        );
    }
    let is_known = explanations.iter().any(|it| it.change.is_some());
    Ok(if is_known { Outcome::Done } else { Outcome::NothingFound })
}

/// The file's path from the root of the checkout. `typed` may be relative to the working directory
/// or to the root, or be the path that the archive uses.
fn path_in(checkout: &Checkout, typed: &str) -> Result<String> {
    let from_root = [Some(typed), typed.strip_prefix(&checkout.prefix()?)].into_iter().flatten();
    let from_root = from_root.filter(|path| Path::new(path).is_relative()).map(str::to_owned);
    let mut candidates = checkout.path_of(Path::new(typed)).into_iter().chain(from_root);
    let found = candidates.find(|path| checkout.has_path(path));
    found.with_context(|| format!("the checkout has no {typed}"))
}

fn print(step: &Explanation, terminal: &mut Terminal) -> io::Result<()> {
    let runs = step.lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let commit = step.revision.as_deref().unwrap_or(text::head(&step.sha, 12));
    let location = format!(" {}:{} in {commit}", step.path, Vec::from_iter(runs).join(","));
    terminal.gap();
    let name = Line::new().link(NAME, &step.name, step.url.clone());
    let title = name.plain(" ").styled(BOLD, &step.title);
    let day = format!(" {}", wording::day(Some(step.date)));
    terminal.print(title.styled(PERSON, format!("  {}", step.author)).styled(DIM, day))?;
    let role = Line::new().padded(2).styled(BOLD, <&str>::from(step.role));
    terminal.print_whole(role.styled(DIM, location))?;
    if step.role == Role::Wrote {
        let verdict = step.verdict.as_deref().unwrap_or("It is not in this archive.");
        terminal.paragraphs(2, PLAIN, verdict)?;
        step.warning.iter().try_for_each(|warning| terminal.paragraphs(2, BAD, warning))?;
        terminal.gap();
        terminal.paragraphs(4, PLAIN, &step.description)?;
    }
    for comment in &step.comments {
        terminal.gap();
        let when = format!(" {}, on these lines:", wording::day(comment.date));
        terminal.print(Line::new().padded(2).styled(PERSON, &comment.by).styled(DIM, when))?;
        terminal.paragraphs(4, PLAIN, &comment.text)?;
    }
    Ok(())
}
