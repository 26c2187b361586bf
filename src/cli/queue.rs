//! `listlens queue` prints a person's queue, and records the visit if it is the user's own.

use std::io;

use anyhow::{Result, ensure};

use super::context::{Context, Outcome, ReportFormat, note};
use super::input::here::Here;
use super::input::query_args::LimitArgs;
use super::output::change_line;
use super::output::terminal::{BOLD, DIM, GOOD, Line, PLAIN, Terminal};
use crate::archive::marks::Marks;
use crate::present::wording;
use crate::query::{self, Query};
use crate::text;
use crate::triage::queue::{self, Entry, Queue, QueueState};

const EXAMPLES: &str = "\
Examples:
  listlens queue --new                        yours: what came since you last looked
  listlens queue amoss
  listlens search waiting:amoss idle:7d       what has waited for a week

In your own queue, * marks what is new, and --all also shows what is done or snoozed.
Review requests made with GitHub's button are never mailed, so they are not in a queue.";

/// Show what waits for someone, what they wait for, and what followed their landings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A login, a whole name or an address [default: you]
    person: Option<String>,
    /// Show only what is new since you last looked at your queue
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    limit: LimitArgs,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let archive = context.archive()?;
    let view = archive.view()?;
    let here = Here::new(context);
    let person = here.person(&view, args.person.as_deref().unwrap_or("@me"))?;
    let user = here.user(&view).ok().flatten();
    let is_own = user.is_some() && user == view.index.known_as(person.trim_start_matches('@'))?;
    ensure!(is_own || !args.new, "--new works only for your own queue, with the setting me");
    let marks = is_own.then(|| Marks::open(archive.folder())).transpose().unwrap_or_else(|error| {
        note(format_args!("warning: what is new, done or snoozed is not known: {error:#}"));
        None
    });
    let mut own =
        marks.zip(user).map(|(marks, user)| QueueState::load(&view, marks, &user)).transpose()?;
    if let Some(own) = &mut own {
        (own.shows_hidden, own.shows_only_new) = (args.limit.all, args.new);
    }
    let Some(queue) = queue::of(&view, &person, args.limit.most(), own.as_ref())? else {
        note(format_args!("Nobody goes by {}. {}", person, view.coverage()?));
        if let Ok(query) = Query::parse(&query::term("by", &person), &query::now()) {
            let meant = view.search().hints(&query)?.into_iter().filter_map(|hint| hint.instead);
            for (term, _) in meant {
                note(format_args!("Did you mean {}?", term.trim_start_matches("by:")));
            }
        }
        return Ok(Outcome::NothingFound);
    };
    args.format.print(context, [&queue], |terminal| print(&queue, args.new, terminal))?;
    // The visit is recorded last, so that what could not be printed is still new next time.
    if let Some(Err(error)) = own.map(|own| own.record_visit()) {
        note(format_args!("warning: this look is not remembered: {error:#}"));
    }
    Ok(Outcome::Done)
}

fn print(queue: &Queue, is_only_new: bool, terminal: &mut Terminal) -> io::Result<()> {
    for section in queue.sections.iter().filter(|section| section.total > 0) {
        terminal.gap();
        let total = format!(" ({})", text::grouped(section.total));
        terminal.print(Line::new().styled(BOLD, section.topic.heading()).styled(DIM, total))?;
        section.entries.iter().try_for_each(|entry| print_entry(entry, terminal))?;
        if let rest @ 1.. = section.total - section.entries.len() {
            terminal.line(DIM, format!("and {} more; --all shows them", text::grouped(rest)))?;
        }
    }
    let hidden = queue.hidden.filter(|&hidden| hidden > 0);
    if queue.is_empty() {
        let what = match hidden {
            _ if is_only_new => "nothing new",
            Some(_) => "nothing else",
            None => "nothing",
        };
        let person = &queue.person;
        terminal.whole_line(PLAIN, format!("The mail shows {what} that waits for {person}."))?;
    }
    if let Some(hidden) = hidden {
        terminal.gap();
        terminal.whole_line(DIM, format!("{hidden} done or snoozed; --all shows them"))?;
    }
    terminal.gap();
    queue.warnings.iter().try_for_each(|warning| terminal.paragraphs(0, DIM, warning))
}

fn print_entry(entry: &Entry, terminal: &mut Terminal) -> io::Result<()> {
    let mark = entry.new.map_or("", |is_new| if is_new { "* " } else { "  " });
    let change = change_line::line(&entry.change);
    terminal.print(Line::new().styled(GOOD.bold(), mark).append(change))?;
    for event in &entry.evidence {
        let quote = event.quote.as_ref().map(|quote| format!(": \"{quote}\""));
        let day = Line::new().styled(DIM, format!("    {} ", wording::day(event.date)));
        terminal.print(day.plain(&event.words).plain(quote.unwrap_or_default()))?;
    }
    let pushed = entry.pushed_since_review.as_ref().map(|pushes| {
        let name = entry.change.id.short();
        format!("pushed since the review: listlens interdiff '{name}' --pushes {pushes}")
    });
    let done = (entry.done == Some(true)).then(|| "done".to_owned());
    let snoozed =
        entry.snoozed_until.map(|it| format!("snoozed until {}", wording::minute(Some(it))));
    let mut remarks = [pushed, done, snoozed].into_iter().flatten();
    remarks.try_for_each(|remark| terminal.print(Line::new().padded(4).styled(DIM, remark)))
}
