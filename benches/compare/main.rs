//! Benchmarks of the `listlens` binary, run as `cargo bench --bench compare -- COMMAND`.

mod digests;
mod git;
mod growth;
mod load;
mod maildir;
mod narrow;
mod process;
mod regex;
mod report;
mod scale;
mod server;
#[path = "../../src/sample/templates/mod.rs"]
mod templates;
mod tools;
mod traffic;
mod trickle;

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// The generator allocates for every mail, and shares the processor with what it feeds.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures listlens against other mail indexers, and at the size of LLVM's whole archive.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench compare --")]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Measure this listlens, such as an earlier release, on an archive of its own
    #[arg(long, global = true)]
    binary: Option<PathBuf>,
    /// In `scale`, `regex` and `load`, measure this listlens too, on its own archive of the same mail
    #[arg(long, global = true, num_args = 2, value_names = ["BINARY", "ARCHIVE"])]
    baseline: Vec<PathBuf>,
    /// Cargo adds this to every benchmark's arguments.
    #[arg(long = "bench", global = true, hide = true)]
    _bench: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Write seeded LLVM-shaped mail to standard output as an mbox
    Traffic(traffic::Args),
    /// Time listlens, notmuch and mu on one folder of mail
    Tools(tools::Args),
    /// Time the reading of a git checkout, and `git log -p` on it
    Git(git::Args),
    /// Compare the rates at which a small and a large folder of mail are ingested
    Growth(growth::Args),
    /// Build a large archive from seeded mail, and time its pages
    Scale(scale::Args),
    /// Compare narrow queries on two archives that `scale` built
    Narrow(narrow::Args),
    /// Time regexes on an archive that `scale` built
    Regex(regex::Args),
    /// Build an archive by many small commits
    Trickle(trickle::Args),
    /// Run wrk against an archive that `scale` built, while adding mail to it
    Load(load::Args),
    /// Time the digests of many subscribers, on an archive that `scale` built
    Digests(digests::Args),
}

fn main() -> Result<()> {
    let Args { command, binary, baseline, .. } = Args::parse();
    baseline.try_into().into_iter().for_each(process::use_baseline);
    binary.into_iter().for_each(process::use_binary);
    match command {
        Some(Command::Traffic(args)) => traffic::run(&args),
        Some(Command::Tools(args)) => tools::run(&args),
        Some(Command::Git(args)) => git::run(&args),
        Some(Command::Growth(args)) => growth::run(&args),
        Some(Command::Narrow(args)) => narrow::run(&args),
        Some(Command::Regex(args)) => regex::run(&args),
        Some(Command::Trickle(args)) => trickle::run(&args),
        Some(Command::Load(args)) => load::run(&args),
        Some(Command::Scale(args)) => scale::run(&args),
        Some(Command::Digests(args)) => digests::run(&args),
        // A bare `cargo bench` should not start hours of work.
        None => Ok(Args::command().write_help(&mut io::stdout())?),
    }
}
