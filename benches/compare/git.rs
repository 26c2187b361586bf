//! Times `ingest --git` on a checkout, and `git log -p` on the same commits.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::process;
use crate::report::{self, Target, megabytes};

#[derive(clap::Args)]
pub struct Args {
    /// A full clone
    checkout: PathBuf,
    /// The remote that is upstream
    #[arg(long, default_value = "origin")]
    remote: String,
    /// How many times to run each, of which the median counts
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub fn run(Args { checkout, remote, rounds }: &Args) -> Result<()> {
    let (mut log_times, mut first_times, mut repeat_times, mut heap) =
        (Vec::new(), Vec::new(), Vec::new(), 0);
    for _ in 0..*rounds {
        let branches = ["mai[n]", "maste[r]", "release[/_]*"];
        let mut log = Command::new("git");
        log.arg("-C").arg(checkout).args(["log", "-p"]);
        log.args(branches.map(|branch| format!("--remotes={remote}/{branch}")));
        log_times.push(process::measure(&mut log, |_| Ok(()))?.time);

        let archive = tempfile::tempdir()?;
        let mut ingest = process::listlens(archive.path());
        ingest.args(["ingest", "--remote", remote, "--git"]).arg(checkout).stderr(Stdio::null());
        let first = process::measure(&mut ingest, |_| Ok(()))?;
        heap = heap.max(first.heap.unwrap_or_default());
        first_times.push(first.time);
        repeat_times.push(process::measure(&mut ingest, |_| Ok(()))?.time);
    }
    let [log, first, again] = [log_times, first_times, repeat_times]
        .map(|mut times| report::percentile(&mut times, 50).as_secs_f64());
    println!("git log -p takes {log:.1} s, and ingest --git {first:.1} s.");
    report::targets(&[
        Target::AtMost(1.3).check("ingest --git / git log -p", first / log),
        Target::AtMost(512.0).check("Peak heap, MB", megabytes(heap)),
        Target::AtMost(0.2).check("With nothing new, s", again),
    ]);
    Ok(())
}
