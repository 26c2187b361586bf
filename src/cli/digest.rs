//! `listlens digest`

use std::io::{self, Write};

use anyhow::{Error, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::here::Here;
use super::terminal::Line;
use super::{Context, Outcome, note};
use crate::digest::{self, Editor, Length, Request, Window};
use crate::present::json;
use crate::query::{self, Query};
use crate::settings::Settings;

const EXAMPLES: &str = "\
Examples:
  listlens digest                                   the latest day that has mail
  listlens digest --date yesterday --tz Asia/Tokyo
  listlens digest --week --query 'path:llvm/lib/Transforms' --format markdown";

/// Sum up a day or a week, with what needs a look first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// 2026-02-02, today or yesterday [default: the latest day that has mail]
    #[arg(long)]
    date: Option<String>,
    /// Cover the seven days that end with that date
    #[arg(long)]
    week: bool,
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
    let query = Query::parse_in(typed, &local, &Here::new(context))?;
    query.notes.iter().for_each(|remark| note(format_args!("note: {remark}")));
    let day =
        args.date.map(|day| query::parse_day(&day, &local)).transpose().map_err(Error::msg)?;

    let archive = context.archive()?;
    let view = archive.view()?;
    let length = if args.week { Length::Week } else { Length::Day };
    let window = match day {
        Some(day) => Window::days(day, length, args.tz, now)?,
        None => Window::latest(&view, &query, length, args.tz, now)?,
    };
    let site = Settings::load(&context.folder()?)?.base_url;
    let request = Request { query: &query, typed, window: &window, all: args.all };
    let digest = Editor::new(&view, site.as_deref()).digest(&request)?;

    match args.format {
        Format::Text => {
            let mut terminal = context.terminal();
            for line in digest.to_text(false).lines() {
                terminal.print_whole(Line::new().plain(line))?;
            }
            terminal.finish()?;
        }
        Format::Markdown => write!(io::stdout(), "{}", digest.to_markdown())?,
        Format::Html => writeln!(io::stdout(), "{}", digest.to_html(None)?)?,
        Format::Json => writeln!(io::stdout(), "{}", json::line(&digest))?,
    }
    if digest.is_empty() {
        note(view.coverage()?);
    } else if digest.sections.iter().any(|section| section.more > 0) {
        note("--all lists the changes that are only counted");
    }
    Ok(Outcome::Done)
}
