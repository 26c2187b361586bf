//! `listlens queue`

use std::io::{self, Write};

use anyhow::Result;

use super::query_args::LimitArgs;
use super::terminal::{BOLD, DIM, Line, Terminal};
use super::{Context, Outcome, ReportFormat, brief, note};
use crate::present::{json, wording};
use crate::query::{self, Query};
use crate::text;
use crate::triage::queue::{self, Queue};

const EXAMPLES: &str = "\
Examples:
  listlens queue amoss
  listlens search waiting:amoss idle:7d       what has waited for a week

Review requests made with GitHub's button are never mailed, so they are not in a queue.";

/// Show what waits for someone, what they wait for, and what followed their landings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A login, a whole name or an address
    person: String,
    #[command(flatten)]
    limit: LimitArgs,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let view = archive.view()?;
    let Some(queue) = queue::of(&view, &args.person, args.limit.most())? else {
        note(format_args!("Nobody goes by {}. {}", args.person, view.coverage()?));
        let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
        if let Ok(query) = Query::parse(&query::term("by", &args.person), &now) {
            let meant = view.search().hints(&query)?.into_iter().filter_map(|hint| hint.instead);
            meant.for_each(|(term, _)| {
                note(format_args!("Did you mean {}?", term.trim_start_matches("by:")))
            });
        }
        return Ok(Outcome::NothingFound);
    };
    if args.format == ReportFormat::Json {
        writeln!(io::stdout(), "{}", json::line(&queue))?;
    } else {
        print(&queue, context.terminal())?;
    }
    Ok(Outcome::Done)
}

fn print(queue: &Queue, mut terminal: Terminal) -> io::Result<()> {
    for section in queue.sections.iter().filter(|section| section.total > 0) {
        terminal.gap();
        let total = format!(" ({})", text::grouped(section.total));
        terminal.print(Line::new().styled(BOLD, section.topic.heading()).styled(DIM, total))?;
        for entry in &section.entries {
            terminal.print(brief::line(&entry.change))?;
            for event in &entry.evidence {
                let quote = event.quote.as_ref().map(|quote| format!(": \"{quote}\""));
                let day = Line::new().styled(DIM, format!("    {} ", wording::day(event.date)));
                terminal.print(day.plain(&event.words).plain(quote.unwrap_or_default()))?;
            }
        }
        if let rest @ 1.. = section.total - section.entries.len() {
            let rest = format!("and {} more; --all shows them", text::grouped(rest));
            terminal.print(Line::new().styled(DIM, rest))?;
        }
    }
    if queue.is_empty() {
        terminal.print_whole(
            Line::new().plain(format!("The mail shows nothing that waits for {}.", queue.person)),
        )?;
    }
    terminal.gap();
    queue.warnings.iter().try_for_each(|warning| terminal.paragraphs(0, DIM, warning))?;
    terminal.finish()
}
