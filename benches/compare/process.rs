//! Runs whole processes, and measures their time, memory and disk.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

static BINARY: OnceLock<PathBuf> = OnceLock::new();

/// Measures `binary` in place of the listlens that Cargo built.
pub fn use_binary(binary: PathBuf) {
    BINARY.get_or_init(|| binary);
}

static BASELINE: OnceLock<[PathBuf; 2]> = OnceLock::new();

/// Sets a second listlens to compare with, and its own archive of the same mail.
pub fn use_baseline(binary_and_archive: [PathBuf; 2]) {
    BASELINE.get_or_init(|| binary_and_archive);
}

pub fn baseline_archive() -> Option<&'static Path> {
    BASELINE.get().map(|[_, archive]| &**archive)
}

/// A listlens command with `--dir archive`. The baseline's archive gets the baseline's binary.
pub fn listlens(archive: &Path) -> Command {
    let mut command = Command::new(match BASELINE.get() {
        Some([binary, own]) if own == archive => binary,
        _ => BINARY.get_or_init(|| env!("CARGO_BIN_EXE_listlens").into()),
    });
    command.arg("--dir").arg(archive);
    command
}

/// How long `listlens search` takes, whether or not it finds anything.
pub fn search(archive: &Path, query: &str) -> Result<Duration> {
    let start = Instant::now();
    let output = listlens(archive).args(["search", "--", query]).output()?;
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{query} ended with {}", output.status);
    Ok(start.elapsed())
}

/// What one process cost, from start to exit.
pub struct Cost {
    pub time: Duration,
    /// Peak anonymous memory in bytes, which leaves out mapped files. None except on Linux.
    pub heap: Option<u64>,
}

/// Runs `command` to success, while `feed` writes its input if it takes any.
pub fn measure(command: &mut Command, feed: impl FnOnce(&mut Child) -> Result<()>) -> Result<Cost> {
    let start = Instant::now();
    let mut child = spawn(command.stdout(Stdio::null()))?;
    let pid = child.id();
    thread::scope(|scope| {
        let (running, exited) = mpsc::channel::<()>();
        // The kernel keeps no high-water mark for anonymous memory alone, so it is sampled.
        let watcher = scope.spawn(move || {
            let mut peak = None;
            while exited.recv_timeout(Duration::from_millis(5)) == Err(RecvTimeoutError::Timeout) {
                peak = peak.max(anonymous_memory(pid));
            }
            peak
        });
        let fed = feed(&mut child);
        let status = child.wait()?;
        let time = start.elapsed();
        drop(running);
        ensure!(status.success(), "{command:?} ended with {status}");
        fed?;
        Ok(Cost { time, heap: watcher.join().expect("sampling does not panic") })
    })
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot start {command:?}"))
}

/// The standard output of `command`, which must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = spawn(command.stdout(Stdio::piped()))?.wait_with_output()?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

pub fn anonymous_memory(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    let kibibytes: u64 = field.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes * 1024)
}

/// Reads an archive's index into the file cache, since a virtual machine may drop idle files from it.
pub fn warm_index(archive: &Path) -> Result<()> {
    for entry in WalkDir::new(archive.join("search")) {
        let entry = entry?;
        if entry.file_type().is_file() {
            io::copy(
                &mut io::BufReader::with_capacity(1 << 20, fs::File::open(entry.path())?),
                &mut io::sink(),
            )?;
        }
    }
    Ok(())
}

/// The bytes in all the files under `folder`.
pub fn disk_use(folder: &Path) -> Result<u64> {
    let mut bytes = 0;
    for entry in WalkDir::new(folder) {
        let metadata = entry?.metadata()?;
        if metadata.is_file() {
            bytes += metadata.len();
        }
    }
    Ok(bytes)
}
