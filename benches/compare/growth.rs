//! Measures whether ingesting slows down as the archive grows.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process::{self, listlens};
use crate::report::{self, Target, megabytes};
use crate::tools;

const RUNS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A Maildir, or any other folder that `listlens ingest` reads
    small: PathBuf,
    /// Mail of the same kind, about ten times as much
    large: PathBuf,
}

pub fn run(Args { small, large }: &Args) -> Result<()> {
    let (small, large) = (rate(small)?, rate(large)?);
    report::targets(&[Target::AtLeast(0.8).check("Large rate / small rate", large / small)]);
    Ok(())
}

/// The rate of the median run, in MB/s.
fn rate(folder: &Path) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let mail = tools::as_maildir(folder, scratch.path())?;
    let (messages, bytes) = tools::warm(&mail)?;
    let ingest = |_| {
        let archive = tempfile::tempdir()?;
        Ok(process::measure(listlens(archive.path()).arg("ingest").arg(&mail), |_| Ok(()))?.time)
    };
    let mut times = (0..RUNS).map(ingest).collect::<Result<Vec<_>>>()?;
    let (size, seconds) = (megabytes(bytes), report::percentile(&mut times, 50).as_secs_f64());
    println!("{messages} messages, {size:.0} MB, in {seconds:.2} s: {:.1} MB/s", size / seconds);
    Ok(size / seconds)
}
