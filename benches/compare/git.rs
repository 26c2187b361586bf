//! Times the reading of a git checkout, beside git's own printing of the same commits.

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
    let (mut logs, mut firsts, mut agains, mut heap) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for _ in 0..*rounds {
        let branches = ["mai[n]", "maste[r]", "release[/_]*"];
        let mut log = Command::new("git");
        log.arg("-C").arg(checkout).args(["log", "-p"]);
        log.args(branches.map(|branch| format!("--remotes={remote}/{branch}")));
        logs.push(process::measure(&mut log, |_| Ok(()))?.time);

        let archive = tempfile::tempdir()?;
        let mut ingest = process::listlens(archive.path());
        ingest.args(["ingest", "--remote", remote, "--git"]).arg(checkout).stderr(Stdio::null());
        let first = process::measure(&mut ingest, |_| Ok(()))?;
        heap = heap.max(first.heap.unwrap_or_default());
        firsts.push(first.time);
        agains.push(process::measure(&mut ingest, |_| Ok(()))?.time);
    }
    let [log, first, again] =
        [logs, firsts, agains].map(|mut times| report::percentile(&mut times, 50).as_secs_f64());
    println!("git log -p takes {log:.1} s, and ingest --git {first:.1} s.");
    report::targets(&[
        Target::AtMost(1.3).judge("ingest --git / git log -p", first / log),
        Target::AtMost(512.0).judge("Peak heap, MB", megabytes(heap)),
        Target::AtMost(0.2).judge("With nothing new, s", again),
    ]);
    Ok(())
}
