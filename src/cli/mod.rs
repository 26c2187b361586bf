//! The command line. This file parses the arguments and turns the result into an exit status. Each
//! command has a file of its own, and what commands share is in `context`, `input` and `output`.

mod audit;
mod backup;
mod check;
mod context;
mod count;
mod demo;
mod diagnose;
mod digest;
mod done;
mod export;
mod failures;
mod forget;
mod index_backlog;
mod ingest;
mod input;
mod interdiff;
mod mcp;
mod output;
mod parse;
mod patch;
mod queue;
mod reindex;
mod reviewers;
mod search;
mod send;
mod serve;
mod show;
mod similar;
mod status;
mod subscriptions;
mod sync;
mod unreviewed;
mod why;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::context::{Context, Outcome, note};
use crate::archive::{self, priority, worker};
use crate::text;

const EXAMPLES: &str = "\
Examples:
  listlens demo                                 look around in a sample
  listlens ingest --git ~/llvm-project          read the commits of a checkout
  listlens ingest ~/Mail/llvm-commits           read mail that you have
  listlens search KnownFPClass path:llvm/lib    find changes
  listlens show 179154                          one change's whole story
  listlens diagnose crash.txt                   is it fixed, and what caused it?
  listlens failures date:7d                     what is breaking
  listlens queue amoss                          what waits for someone
  listlens audit --release 22.x                 the reverts and fixes that it lacks

Exit status: 0 success, 1 nothing found or not all is well (see each command), 2 error.";

/// Search, follow and digest LLVM's commit mailing lists.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    /// The archive's folder [default: listlens in your data folder]
    #[arg(long, global = true, env = "LISTLENS_DIR", hide_env_values = true)]
    dir: Option<PathBuf>,
    /// When to use colour and hyperlinks
    #[arg(long, global = true, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
    /// Do not send long output through a pager
    #[arg(long, global = true)]
    no_pager: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Ingest(ingest::Args),
    Sync(sync::Args),
    Parse(parse::Args),
    Search(search::Args),
    Count(count::Args),
    Show(show::Args),
    Why(why::Args),
    Patch(patch::Args),
    Interdiff(interdiff::Args),
    Diagnose(diagnose::Args),
    Failures(failures::Args),
    Queue(queue::Args),
    Done(done::Args),
    Snooze(done::SnoozeArgs),
    Unreviewed(unreviewed::Args),
    Reviewers(reviewers::Args),
    Similar(similar::Args),
    Audit(audit::Args),
    Serve(serve::Args),
    /// Serve the archive to an assistant, read-only, over standard input and output
    Mcp,
    Digest(digest::Args),
    Subscriptions(subscriptions::Args),
    Send(send::Args),
    Status(status::Args),
    /// Verify the stored mail and the index, and rebuild the index if it is damaged
    Check,
    Backup(backup::Args),
    Forget(forget::Args),
    Reindex(reindex::Args),
    /// Write all the stored mail to standard output, as mboxrd
    Export,
    /// Print a completion script for your shell
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(name = worker::COMMAND, hide = true)]
    IndexBacklog(worker::Job),
}

impl Cli {
    /// The help of `search` is slow to lay out, so it is added only if the arguments ask for no work.
    fn read() -> Self {
        let with_help = |_| Self::from_arg_matches(&Self::with_help().get_matches());
        Self::try_parse().or_else(with_help).unwrap_or_else(|error| error.exit())
    }

    fn with_help() -> clap::Command {
        Self::command().mut_subcommands(|command| match command.get_name() {
            "search" => command.after_help(search::after_help()),
            _ => command,
        })
    }
}

impl Command {
    fn is_upkeep(&self) -> bool {
        use Command::{Backup, Check, Forget, Ingest, Reindex, Sync};
        matches!(self, Ingest(_) | Sync(_) | Reindex(_) | Forget(_) | Check | Backup(_))
    }
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let Cli { dir, color, no_pager, command } = Cli::read();
    start_logging();
    panic::set_hook(Box::new(report_panic));
    let context = Context { dir, color, may_page: !no_pager };
    let work = || archive::catch_damage(|| dispatch(command, &context))?;
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(outcome)) => ExitCode::from(outcome as u8),
        Ok(Err(error)) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            note(format_args!("error: {:#}", archive::explain(error)));
            ExitCode::from(2)
        }
        Err(_) => ExitCode::from(2),
    }
}

fn report_panic(panic: &panic::PanicHookInfo<'_>) {
    let message = text::shorten(panic.payload_as_str().unwrap_or_default(), 200).replace('\n', " ");
    let location = panic.location().map(ToString::to_string).unwrap_or_default();
    note(format_args!("error: an internal fault ({message}, at {location})"));
    note("this is a bug in listlens");
    let backtrace = std::backtrace::Backtrace::capture();
    if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
        note(backtrace);
    }
}

fn dispatch(command: Command, context: &Context) -> Result<Outcome> {
    if command.is_upkeep() && context.folder().is_ok_and(|folder| priority::is_claimed(&folder)) {
        priority::give_way();
    }
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Serve(args) => serve::run(args, context),
        Command::Ingest(args) => ingest::run(args, context),
        Command::Sync(args) => sync::run(args, context),
        Command::Parse(args) => parse::run(args),
        Command::Search(args) => search::run(args, context),
        Command::Count(args) => count::run(args, context),
        Command::Show(args) => show::run(args, context),
        Command::Why(args) => why::run(args, context),
        Command::Patch(args) => patch::run(args, context),
        Command::Interdiff(args) => interdiff::run(args, context),
        Command::Diagnose(args) => diagnose::run(args, context),
        Command::Failures(args) => failures::run(args, context),
        Command::Queue(args) => queue::run(args, context),
        Command::Done(args) => done::run(args, context),
        Command::Snooze(args) => done::snooze(args, context),
        Command::Unreviewed(args) => unreviewed::run(args, context),
        Command::Reviewers(args) => reviewers::run(args, context),
        Command::Similar(args) => similar::run(args, context),
        Command::Audit(args) => audit::run(args, context),
        Command::Mcp => mcp::run(context),
        Command::Digest(args) => digest::run(args, context),
        Command::Subscriptions(args) => subscriptions::run(args, context),
        Command::Send(args) => send::run(args, context),
        Command::Status(args) => status::run(args, context),
        Command::Check => check::run(context),
        Command::Backup(args) => backup::run(args, context),
        Command::Forget(args) => forget::run(args, context),
        Command::Reindex(args) => reindex::run(args, context),
        Command::IndexBacklog(job) => Ok(index_backlog::run(&job)),
        Command::Export => export::run(context),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "listlens", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Outcome::Done)
        }
    }
}

/// Logs only listlens's own events, because tantivy logs every commit to the index.
fn start_logging() {
    use tracing_subscriber::prelude::*;
    let ours =
        tracing_subscriber::filter::Targets::new().with_target("listlens", tracing::Level::INFO);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .without_time()
        .with_target(false)
        .with_level(false);
    tracing_subscriber::registry().with(lines).with(ours).init();
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
