//! `listlens digest` prints the digest of a day, a week or a longer span.

use std::io::{self, Write};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::context::{Context, Outcome, note, note_each};
use super::input::here::Here;
use super::output::print_json_lines;
use super::output::terminal::PLAIN;
use crate::digest::{self, Editor, Length, Request, Window};
use crate::query::Query;
use crate::settings::Settings;

const EXAMPLES: &str = "\
Examples:
  listlens digest                                   the latest day that has mail
  listlens digest --date yesterday --tz Asia/Tokyo
  listlens digest --range 22.1.0..22.1.3 --format markdown   a draft of release notes
  listlens digest --week --query 'path:llvm/lib/Transforms' --format markdown";

/// Sum up a day or a week, with what needs a look first, or draft the release notes of a longer span
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// 2026-02-02, today, yesterday, a month, or days A..B [default: the latest day that has mail]
    #[arg(long)]
    date: Option<String>,
    /// Cover the seven days that end with that date
    #[arg(long)]
    week: bool,
    /// Cover the commits between two commits, releases or versions
    #[arg(long, value_name = "OLD..NEW", conflicts_with_all = ["date", "week"])]
    range: Option<String>,
    /// The time zone whose days are meant
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = digest::parse_zone)]
    tz: TimeZone,
    /// Cover only what this query finds
    #[arg(long, short, allow_hyphen_values = true)]
    query: Option<String>,
    /// List every change, however many there are
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    Html,
    Json,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let now = Timestamp::now();
    let local = now.to_zoned_datetime(args.tz.clone());
    let typed = args.query.as_deref().unwrap_or_default();
    let here = Here::new(context);
    let query = Query::parse_in(typed, &local, &here)?;
    note_each("note", &query.notes);
    let archive = context.archive()?;
    let view = archive.view()?;
    let window = match (&args.range, &args.date) {
        (Some(range), _) => Window::between(&view, range, |it| here.name(&view, it), args.tz, now)?,
        (_, Some(days)) => Window::written(days, args.week, args.tz, now)?,
        _ => Window::latest(&view, &query, Length::of_week(args.week), args.tz, now)?,
    };
    let site = Settings::load(&context.folder()?)?.base_url;
    let request = Request { query: &query, typed, window: &window, all: args.all };
    let digest = Editor::new(&view, site.as_deref()).digest(&request)?;

    match args.format {
        Format::Text => {
            let mut terminal = context.terminal();
            digest.to_text(false).lines().try_for_each(|line| terminal.whole_line(PLAIN, line))?;
            terminal.finish()?;
        }
        Format::Markdown => write!(io::stdout(), "{}", digest.to_markdown())?,
        Format::Html => writeln!(io::stdout(), "{}", digest.to_html(None)?)?,
        Format::Json => print_json_lines([&digest])?,
    }
    if digest.is_empty() {
        note(view.coverage()?);
    } else if digest.sections.iter().any(|section| section.more > 0) {
        note("--all lists the changes that are only counted");
    }
    Ok(Outcome::Done)
}
