//! `listlens show` prints everything that is known about one change.

use std::io::{self, BufWriter, Write};

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::context::{ChangeFormat, Context, Outcome, note};
use super::input::here::Here;
use super::output::terminal::{BAD, BOLD, Line, Terminal};
use super::output::timeline::Timeline;
use super::output::{browser, vimgrep};
use crate::change::Change;
use crate::present::json;
use crate::settings::Settings;
use crate::triage::patch::{Choice, Doubt, Series, Unavailable};
use crate::{archive, text};

/// How many of a change's failures are looked up on other changes.
const MAX_FAILURES: usize = 200;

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
    /// A pull request's number or URL, a sha, D123, r123 or a Message-ID; in a checkout, also HEAD~3 or A..B
    #[arg(value_name = "REF")]
    reference: String,
    /// End with the diff that `patch` gives
    #[arg(long, short = 'p')]
    diff: bool,
    /// Open it in a browser: on the site if base_url is set, and else on GitHub or Phabricator
    #[arg(long, conflicts_with_all = ["diff", "format"])]
    web: bool,
    #[arg(long, value_enum, default_value_t)]
    format: ChangeFormat,
}

#[derive(Serialize)]
struct ChangeWithDoubts {
    #[serde(flatten)]
    change: json::Change,
    /// The ways in which mail may have damaged the diff.
    doubts: Option<Vec<Doubt>>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let view = archive.view()?;
    let (mut changes, mut outcome) = (Vec::new(), Outcome::Done);
    let here = Here::new(context);
    for name in here.names(&view, &args.reference)? {
        let found = view.resolve(&name)?;
        if found.is_empty() {
            note(format_args!("Nothing goes by {name}. {}", view.coverage()?));
            outcome = Outcome::NothingFound;
        }
        changes.extend(found.into_iter().map(|change| (change, name.clone())));
    }
    if changes.is_empty() {
        return Ok(Outcome::NothingFound);
    }
    if args.web {
        let site = Settings::load(archive.folder())?.base_url;
        for (Change { id, .. }, _) in &changes {
            let on_site = site.as_ref().map(|site| format!("{site}{}", id.route()));
            let no_page = || format!("{} has no page, since base_url is not set", id.short());
            browser::open(&on_site.or(id.upstream_url()).with_context(no_page)?)?;
        }
        return Ok(outcome);
    }
    if args.format == ChangeFormat::Vimgrep {
        let comments = changes.iter().flat_map(|(change, _)| &change.records);
        let lines = comments.map(|record| vimgrep::comment_line(&view, record));
        let lines = lines.collect::<Result<Vec<_>>>()?;
        lines.iter().flatten().try_for_each(|line| writeln!(io::stdout(), "{line}"))?;
        return Ok(outcome);
    }
    let diff = |change, name| {
        let choice = Choice { change, name, push: None };
        match args.diff.then(|| choice.series(&view, here.checkout()?)).transpose() {
            Err(error) if error.is::<Unavailable>() => {
                note(error);
                Ok(None)
            }
            series => series,
        }
    };
    if args.format == ChangeFormat::Text {
        let mut terminal = context.terminal();
        for (change, name) in &changes {
            terminal.gap();
            let occurrences = view.spreads_of(change, MAX_FAILURES)?;
            Timeline { view: &view, change, occurrences, terminal: &mut terminal }.print()?;
            diff(change, name)?.iter().try_for_each(|series| print_diff(series, &mut terminal))?;
        }
        terminal.finish()?;
        return Ok(outcome);
    }
    let (mut out, mut written) = (BufWriter::new(io::stdout().lock()), Default::default());
    for (change, name) in &changes {
        if args.format == ChangeFormat::Mbox {
            let copies = archive::copies_of(&change.records, &mut written);
            copies.into_iter().try_for_each(|copy| view.write_copy(copy, &mut out))?;
            continue;
        }
        let occurrences = view.spreads_of(change, MAX_FAILURES)?.into_values();
        let linked_facts = view.linked_facts(change)?;
        let full = json::Change::whole(change, linked_facts, occurrences, |it| view.body(it))?;
        let series = diff(change, name)?;
        let change = full.with_diff(series.as_ref().map(Series::body));
        let doubts = series.map(|series| series.doubts());
        writeln!(out, "{}", json::line(&ChangeWithDoubts { change, doubts }))?;
    }
    out.flush()?;
    Ok(outcome)
}

fn print_diff(series: &Series, terminal: &mut Terminal) -> io::Result<()> {
    let mut doubts = Vec::from_iter(series.doubts().iter().map(Doubt::to_string));
    if series.commits.iter().map(|commit| commit.diff()).any(|diff| text::inert(&diff) != diff) {
        doubts.push("its control characters are replaced here; `listlens patch` keeps them".into());
    }
    terminal.gap();
    for doubt in doubts {
        terminal.print_whole(Line::new().styled(BAD, "Doubt: ").plain(doubt))?;
    }
    for (number, commit) in (1..).zip(&series.commits) {
        terminal.gap();
        if series.commits.len() > 1 {
            terminal.whole_line(BOLD, format!("Commit {number}: {}", commit.title))?;
        }
        terminal.diff(&commit.diff())?;
    }
    Ok(())
}
