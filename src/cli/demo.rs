//! `listlens demo`: ingests the invented sample into a scratch archive, and serves it.

use anyhow::Result;

use super::{Outcome, note, serve};
use crate::archive::{Archive, Intake};
use crate::mail::split;
use crate::sample;
use crate::settings::{self, Settings};
use crate::web::App;

/// Serve a bundled sample of invented mail from a scratch archive
#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on [default: 127.0.0.1:8080, or any free port]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let listener = match &args.listen {
        Some(address) => serve::bind(address)?,
        None => serve::bind(serve::DEFAULT_ADDRESS).or_else(|_| serve::bind("127.0.0.1:0"))?,
    };
    let scratch = tempfile::Builder::new().prefix("listlens-demo-").tempdir()?;
    let mut intake = Intake::new(scratch.path());
    for input in [&sample::mbox(), sample::WORKFLOW_PAGE] {
        split::split(input.as_bytes(), None).try_for_each(|mail| intake.push(mail?))?;
    }
    intake.finish()?;
    std::fs::write(scratch.path().join(settings::FILE), sample::SETTINGS)?;

    note(sample::NOTICE);
    note("While this runs, try:");
    for command in sample::TOUR {
        note(format_args!("  listlens --dir {} {command}", scratch.path().display()));
    }
    let base_url = Some(format!("http://{}", listener.local_addr()?));
    // The user's own settings stay out, so that the demo can mail nobody.
    let settings = Settings { base_url, ..Settings::default() };
    let app = App::new(Archive::open(scratch.path())?, settings, Some(sample::NOTICE));
    serve::until_stopped(app, listener)
}
