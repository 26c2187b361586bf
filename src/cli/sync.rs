//! `listlens sync` fetches new mail from the lists' archives, and new commits from checkouts.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::context::{Context, Outcome, note};
use super::ingest;
use super::input::mail_files::list_name;
use crate::coverage::Gap;
use crate::query::{self, parse_period};
use crate::settings::Settings;
use crate::sync::{Report, Site, SyncEvent, SyncRun, SyncScope};
use crate::text;

const EXAMPLES: &str = "\
Examples:
  listlens sync                     what is new; at first, the last two weeks
  listlens sync --since 2026-01
  listlens sync cfe-commits
  listlens sync announce --from https://lists.example.org/pipermail/";

/// Download the lists' mail, and read what remembered checkouts have gained
///
/// It takes the newest volumes first, asks only for what is new, and goes on from where it was
/// interrupted. It then looks for the mail of any gap.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// [default: the sync_lists setting, or the lists of the projects setting, or all of LLVM's commit lists]
    #[arg(value_name = "LIST", value_parser = list_name)]
    lists: Vec<String>,
    /// The folder above the lists [default: the sync_url setting, or https://lists.llvm.org/pipermail/]
    #[arg(long, value_name = "URL")]
    from: Option<String>,
    /// Go back to this date, such as 2026-02-02, 2026-01, 2025 or 30d
    #[arg(long, value_name = "DATE", value_parser = first_day)]
    since: Option<Date>,
}

fn first_day(written: &str) -> Result<Date, String> {
    let period = parse_period(written, &query::now())?;
    Ok(TimeZone::UTC.to_datetime(period.start).date())
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let folder = context.folder()?;
    let mut settings = Settings::load(&folder)?;
    settings.sync_url = args.from.or(settings.sync_url);
    if !args.lists.is_empty() {
        settings.sync_lists = args.lists;
    }
    let site = Site::new(&settings)?;
    let scope = args.since.map_or(SyncScope::AsBefore, SyncScope::Since);

    let (mut outcome, mut has_older) = (Outcome::Done, false);
    SyncRun { site: &site, scope, folder: &folder, bar: progress_bar }.run(|event| {
        let problems = match event {
            SyncEvent::Read(checkout) => return outcome = outcome.max(ingest::report(&checkout)),
            SyncEvent::Failed(error) => vec![error],
            SyncEvent::Synced(list, report) => {
                print_report(list, &report);
                has_older |= report.left_older;
                report.problems
            }
        };
        for problem in problems {
            note(format_args!("error: {problem:#}"));
            outcome = Outcome::Incomplete;
        }
    })?;
    if let Ok(archive) = context.archive()
        && let Some(warning) = Gap::warning(&archive.view()?.search().gaps()?)
    {
        note(format_args!("warning: {warning}"));
    }
    if has_older {
        note("A first sync takes the last two weeks. For more, run `listlens sync --since DATE`.");
    }
    Ok(outcome)
}

fn print_report(list: &str, report: &Report) {
    if report.volumes > 0 {
        let new = text::counted(report.new, "new message");
        let patches = match report.patches {
            0 => String::new(),
            count => format!(", and {} fetched", text::counted(count, "patch file")),
        };
        note(format_args!("{list}: {new} in {}{patches}", text::counted(report.volumes, "volume")));
    }
}

/// The bar is hidden unless standard error is a terminal.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
