//! Builds an archive a few mails at a time, as `sync` does, and compares its size and search speed
//! with those of an archive built at once.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::report::{self, Target, milliseconds};
use crate::traffic::Spec;
use crate::{process, scale};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    traffic: Spec,
    /// How many mails each commit has
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..))]
    each: u32,
}

pub fn run(Args { traffic, each }: &Args) -> Result<()> {
    let (trickled, at_once) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (mut mails, mut times) = (traffic.mails().peekable(), Vec::new());
    while mails.peek().is_some() {
        times.push(scale::pipe(mails.by_ref().take(*each as usize), trickled.path())?.0.time);
    }
    scale::pipe(traffic.mails(), at_once.path())?;
    let [p50, p95, max] = [50, 95, 100].map(|p| milliseconds(report::percentile(&mut times, p)));
    println!("{} commits: median {p50:.0} ms, p95 {p95:.0} ms, longest {max:.0} ms", times.len());
    let search = |dir: &Path| -> Result<Duration> {
        let times = (0..30).map(|_| process::search(dir, "overflow"));
        Ok(report::percentile(&mut times.collect::<Result<Vec<_>>>()?, 50))
    };
    let slowdown = search(trickled.path())?.div_duration_f64(search(at_once.path())?);
    let disk =
        process::disk_use(trickled.path())? as f64 / process::disk_use(at_once.path())? as f64;
    println!("It takes {disk:.2} times the disk of the same mail ingested at once.");
    report::targets(&[Target::AtMost(1.5).check("CLI search / the same at once", slowdown)]);
    Ok(())
}
