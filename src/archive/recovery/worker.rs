//! The second process that indexes a backlog for a writer, so that no mail can crash the writer
//! itself.
//!
//! Before each risky step the worker prints how many copies it is working on, which tells the
//! writer how many to suspect after a crash. If the writer has died, printing fails and ends the
//! worker. Until then the worker keeps the archive locked, since it gets the lock file as its
//! standard input.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::omitted::Omitted;
use crate::archive::write::indexer::{BATCH_BYTES, CHUNK_BYTES, Indexer};
use crate::archive::write::parsing;
use crate::index;
use crate::raw::RawItem;
use crate::store::{Damaged, Store};

/// The hidden command that calls [`Job::run`].
pub const COMMAND: &str = "index-backlog";
/// The worker's exit status if the machine is at fault and not the mail.
const MACHINE_FAULT: i32 = 75;

#[derive(clap::Args)]
pub struct Job {
    pub(super) store: PathBuf,
    pub(super) generation: PathBuf,
    /// How many of the pending copies to index. With 0, the job only tests that an index can be
    /// written.
    pub(super) copies: usize,
}

pub(super) struct Failure {
    /// How many copies the worker was working on, or 0 if no mail is to blame.
    pub suspects: usize,
    pub cause: String,
}

impl Job {
    pub fn run(&self, progress_out: &mut impl Write) -> Result<()> {
        if self.copies == 0 {
            let scratch = tempfile::tempdir_in(self.generation.with_file_name(""))?;
            return index::Writer::create(scratch.path(), 0);
        }
        let mut store = Store::open_file(&self.store)?;
        let former_ids = store.former_ids()?;
        let mut indexer = Indexer::open(&self.generation, Store::open_file(&self.store)?)?;
        let pending =
            Omitted::load(&self.generation)?.pending(&store, indexer.progress().cursor)?;
        let mut pending = pending.into_iter().take(self.copies).peekable();
        while pending.peek().is_some() {
            let (mut readings, mut weight) = (Vec::new(), 0);
            while weight < BATCH_BYTES && pending.peek().is_some() {
                let (mut chunk, full) = (Vec::new(), weight + CHUNK_BYTES);
                while let Some(arrival) = pending.next_if(|_| weight < full) {
                    let raw = store.read(arrival)?.ok_or(Damaged::Copy)?;
                    weight += raw.weight();
                    chunk.push((arrival, raw));
                }
                writeln!(progress_out, "{}", readings.len() + chunk.len())?;
                let read = |(arrival, raw): (u64, RawItem)| {
                    let hash = raw.hash();
                    let item = former_ids.decode(&raw, hash);
                    parsing::check_limits(&item)?;
                    parsing::parse(&item, hash, arrival)
                };
                let chunk: Vec<_> = chunk.into_par_iter().map(read).collect::<Result<_>>()?;
                weight += chunk.iter().map(parsing::extra_weight).sum::<usize>();
                readings.extend(chunk);
            }
            indexer.add(readings)?;
            writeln!(progress_out, "0")?;
        }
        indexer.close()
    }

    /// Runs the job in a process of its own. None if it succeeds.
    pub(super) fn run_in_subprocess(&self, lock: &File) -> Result<Option<Failure>> {
        let output = Command::new(own_executable()?)
            .args([COMMAND, "--"])
            .args([&self.store, &self.generation])
            .arg(self.copies.to_string())
            .env("RUST_BACKTRACE", "0")
            .stdin(lock.try_clone()?)
            .output()
            .context("cannot start a second listlens to write the index")?;
        if output.status.success() {
            return Ok(None);
        }
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        let in_progress = stdout.lines().last().and_then(|line| line.parse().ok());
        let suspects = in_progress.filter(|_| may_be_due_to_mail(output.status)).unwrap_or(0);
        let cause = match stderr.lines().next() {
            Some(line) => line.trim_start_matches("error: ").to_owned(),
            None => format!("the indexer ended with {}", output.status),
        };
        Ok(Some(Failure { suspects, cause }))
    }
}

fn own_executable() -> io::Result<PathBuf> {
    // An upgrade may have replaced the file of a running server, but Linux still has it.
    let running = Path::new("/proc/self/exe");
    let path = std::env::current_exe()?;
    Ok(if path.exists() { path } else { running.to_owned() })
}

fn may_be_due_to_mail(status: ExitStatus) -> bool {
    #[cfg(unix)]
    {
        /// SIGHUP, SIGINT, SIGTERM, and SIGXFSZ for a file that may not grow.
        const FROM_OUTSIDE: [i32; 4] = [1, 2, 15, 25];
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        if signal.is_some_and(|signal| FROM_OUTSIDE.contains(&signal)) {
            return false;
        }
    }
    status.code() != Some(MACHINE_FAULT)
}

/// Whether an error comes from the files or the disk, so that any mail would have met it.
pub fn is_machine_fault(error: &anyhow::Error) -> bool {
    use tantivy::TantivyError as Tantivy;
    // Running out of threads or memory can be the fault of the mail.
    let is_of_files = |error: &io::Error| {
        !matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory)
    };
    let is_fault = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref() {
        Some(Tantivy::IoError(error)) => is_of_files(error),
        Some(Tantivy::OpenDirectoryError(_) | Tantivy::LockFailure(..)) => true,
        Some(Tantivy::OpenReadError(_) | Tantivy::OpenWriteError(_)) => true,
        _ if cause.is::<rusqlite::Error>() || cause.is::<Damaged>() => true,
        _ => cause.downcast_ref().is_some_and(is_of_files),
    };
    error.chain().any(is_fault)
}
