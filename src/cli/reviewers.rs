//! `listlens reviewers` suggests reviewers for a change, a patch or some paths.

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use super::context::{Context, Outcome, ReportFormat, note, note_each};
use super::input::here::Here;
use super::input::own_text;
use super::output::change_line;
use super::output::terminal::{BOLD, DIM, Line, Terminal};
use crate::query::{self, QueryContext};
use crate::triage::ChangeOrPatch;
use crate::triage::reviewers::{self, Suggestion};

const EXAMPLES: &str = "\
Examples:
  listlens reviewers 179154
  git diff main | listlens reviewers --patch - --author amoss
  listlens reviewers --path llvm/lib/Analysis/ValueTracking.cpp";

/// Suggest reviewers: who reviewed and wrote this code lately
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    /// A pull request's number or URL, a sha, D123 or r123
    #[arg(value_name = "REF", group = "subject")]
    reference: Option<String>,
    /// A diff, or - for standard input
    #[arg(long, value_name = "FILE", group = "subject")]
    patch: Option<PathBuf>,
    /// A file or directory; repeat it for each
    #[arg(long, group = "subject", num_args = 1..)]
    path: Vec<String>,
    /// Who wrote it: never suggested, and their usual reviewers count more
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// Look only at mail before this day or time
    #[arg(long, value_name = "TIME", value_parser = query::parse_moment)]
    as_of: Option<Timestamp>,
    /// The most people to suggest
    #[arg(long, short = 'n', value_name = "N", default_value = "5")]
    limit: NonZeroUsize,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let view = archive.view()?;
    let here = Here::new(context);
    let in_tree = |typed: &String| here.path(typed).unwrap_or_else(|| typed.clone());
    let target = match (&args.reference, &args.patch) {
        (Some(name), _) => here.change_or_patch(&view, name)?,
        (_, Some(file)) => own_text::patch(file)?,
        _ => ChangeOrPatch::of_paths(&Vec::from_iter(args.path.iter().map(in_tree))),
    };
    let author = args.author.map(|typed| here.person(&view, &typed)).transpose()?;
    let target = target.also_by(author.as_deref());
    let found = reviewers::suggest(&view, &target, args.as_of, args.limit.get())?;
    args.format.print(context, &found.results, |terminal| {
        found.results.iter().try_for_each(|suggestion| print(suggestion, terminal))
    })?;
    note_each("note", &found.warnings);
    if found.results.is_empty() {
        note(format_args!("Nobody else is known to have worked there. {}", view.coverage()?));
        return Ok(Outcome::NothingFound);
    }
    Ok(Outcome::Done)
}

fn print(suggestion: &Suggestion, terminal: &mut Terminal) -> io::Result<()> {
    terminal.gap();
    let record = format!("  {}", suggestion.record());
    terminal.print(Line::new().styled(BOLD, &suggestion.person).styled(DIM, record))?;
    suggestion.evidence.iter().try_for_each(|evidence| {
        let role = Line::new().plain(format!("  {}", evidence.role)).padded(11);
        terminal.print(role.append(change_line::line(&evidence.change)))?;
        let shared = evidence.path.as_deref().unwrap_or("by the same author");
        terminal.print(Line::new().padded(11).styled(DIM, shared))
    })
}
