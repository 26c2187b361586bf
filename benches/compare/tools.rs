//! Times listlens, notmuch and mu on the same Maildir, in one run.

use std::fs;
use std::io::BufReader;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::maildir::Maildir;
use crate::process::{self, Cost, listlens};
use crate::report::{self, Target, megabytes, milliseconds};

/// Queries that all three tools read alike, and that any commit list answers.
const QUERIES: [&str; 5] = ["test", "revert", "overflow", "fix crash", "\"pull request\""];
/// How many results each query asks for, newest first.
const LIMIT: &str = "50";

#[derive(clap::Args)]
pub struct Args {
    /// A Maildir, or any other folder that `listlens ingest` reads
    folder: PathBuf,
    /// How often to run each query
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mail = as_maildir(&args.folder, scratch.path())?;
    let (messages, bytes) = warm(&mail)?;
    ensure!(messages > 0, "{} holds no mail", args.folder.display());

    // Set all three up first, so that a missing one is found before any waiting.
    let set_up = |tool| Indexer::set_up(tool, scratch.path(), &mail);
    let (ours, notmuch, mu) = (set_up(Tool::Listlens)?, set_up(Tool::Notmuch)?, set_up(Tool::Mu)?);
    let all = [ours.measure(args.runs)?, notmuch.measure(args.runs)?, mu.measure(args.runs)?];

    println!("{messages} messages, {:.1} MB", megabytes(bytes));
    print_figures(&all);
    println!("\nThe disk figure of listlens includes the mail; the others need the Maildir too.");
    print_targets(&all, bytes);
    Ok(())
}

/// `folder` if it is a Maildir, or else a Maildir in `scratch` with the same mail.
pub fn as_maildir(folder: &Path, scratch: &Path) -> Result<PathBuf> {
    if folder.join("cur").is_dir() {
        return Ok(path::absolute(folder)?);
    }
    let (archive, maildir) = (scratch.join("convert"), scratch.join("mail"));
    process::output(listlens(&archive).arg("ingest").arg(folder))?;
    let mut export = process::spawn(listlens(&archive).arg("export").stdout(Stdio::piped()))?;
    let mbox = BufReader::new(export.stdout.take().context("no pipe from listlens export")?);
    let delivered = Maildir::create(&maildir).and_then(|mut maildir| maildir.deliver(mbox));
    let status = export.wait()?;
    delivered?;
    ensure!(status.success(), "listlens export ended with {status}");
    Ok(maildir)
}

/// Reads every message, so that no tool pays for a cold cache. Returns their count and bytes.
pub fn warm(maildir: &Path) -> Result<(u64, u64)> {
    let (mut messages, mut bytes) = (0, 0);
    for entry in WalkDir::new(maildir) {
        let entry = entry?;
        let in_box = |folder: &Path| folder.ends_with("cur") || folder.ends_with("new");
        if entry.path().is_file() && entry.path().parent().is_some_and(in_box) {
            messages += 1;
            bytes += fs::read(entry.path())?.len() as u64;
        }
    }
    Ok((messages, bytes))
}

#[derive(Clone, Copy, Debug)]
enum Tool {
    Listlens,
    Notmuch,
    Mu,
}

/// A tool with an index of its own, which leaves the mail and the user's settings alone.
struct Indexer<'a> {
    tool: Tool,
    home: PathBuf,
    mail: &'a Path,
}

struct Figures {
    first: Cost,
    again: Cost,
    disk: u64,
    /// The median time of each of [`QUERIES`].
    queries: Vec<Duration>,
}

impl<'a> Indexer<'a> {
    fn set_up(tool: Tool, scratch: &Path, mail: &'a Path) -> Result<Self> {
        let indexer = Self { tool, home: scratch.join(format!("{tool:?}")), mail };
        fs::create_dir(&indexer.home)?;
        match tool {
            Tool::Listlens => {}
            Tool::Notmuch => {
                let (home, mail) = (indexer.home.display(), mail.display());
                let config = format!(
                    "[database]\npath={home}\nmail_root={mail}\nhook_dir={home}\n\
                     [maildir]\nsynchronize_flags=false\n"
                );
                fs::write(indexer.home.join("config"), config)?;
                process::output(&mut indexer.command("--version")).context("install notmuch")?;
            }
            Tool::Mu => {
                process::output(indexer.command("init").arg("--maildir").arg(mail))
                    .context("install mu, which Debian calls maildir-utils")?;
            }
        }
        Ok(indexer)
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = match self.tool {
            Tool::Listlens => listlens(&self.home),
            Tool::Notmuch => Command::new("notmuch"),
            Tool::Mu => Command::new("mu"),
        };
        command.arg(verb).stdin(Stdio::null());
        match self.tool {
            Tool::Listlens => &mut command,
            Tool::Notmuch => command.env("NOTMUCH_CONFIG", self.home.join("config")),
            Tool::Mu => command.arg("--muhome").arg(&self.home),
        };
        command
    }

    fn ingest(&self) -> Result<Cost> {
        let (verb, argument) = match self.tool {
            Tool::Listlens => ("ingest", self.mail.as_os_str()),
            Tool::Notmuch => ("new", "--quiet".as_ref()),
            Tool::Mu => ("index", "--quiet".as_ref()),
        };
        process::measure(self.command(verb).arg(argument), |_| Ok(()))
    }

    fn search(&self, query: &str) -> Result<Duration> {
        // mu changed its status for "no matches" from 4 to 2 in version 1.10.
        let (verb, options, no_matches): (_, &[&str], &[i32]) = match self.tool {
            Tool::Listlens => ("search", &["--sort", "newest", "--limit", LIMIT], &[1]),
            Tool::Notmuch => ("search", &["--sort=newest-first", "--limit", LIMIT], &[]),
            Tool::Mu => ("find", &["--sortfield=date", "--reverse", "--maxnum", LIMIT], &[2, 4]),
        };
        let mut command = self.command(verb);
        command.args(options).arg(query);
        let start = Instant::now();
        let output = command.output()?;
        let time = start.elapsed();
        ensure!(
            output.status.code().is_some_and(|code| code == 0 || no_matches.contains(&code)),
            "{command:?} failed: {}",
            String::from_utf8_lossy(&output.stderr),
        );
        Ok(time)
    }

    fn measure(&self, runs: u32) -> Result<Figures> {
        eprintln!("Measuring {:?}", self.tool);
        let first = self.ingest()?;
        let disk = process::disk_use(&self.home)?;
        let again = self.ingest()?;
        let mut queries = Vec::new();
        for query in QUERIES {
            let mut times = (0..runs).map(|_| self.search(query)).collect::<Result<Vec<_>>>()?;
            queries.push(report::percentile(&mut times, 50));
        }
        Ok(Figures { first, again, disk, queries })
    }
}

fn print_figures(all: &[Figures; 3]) {
    let row = |what: &str, figure: &dyn Fn(&Figures) -> f64| {
        let [ours, notmuch, mu] = all.each_ref().map(|tool| format!("{:.2}", figure(tool)));
        [what.to_owned(), ours, notmuch, mu]
    };
    let mut rows = vec![
        row("First ingest, s", &|tool| tool.first.time.as_secs_f64()),
        row("Known mail, s", &|tool| tool.again.time.as_secs_f64()),
        row("Disk, MB", &|tool| megabytes(tool.disk)),
        row("Peak heap, MB", &|tool| tool.first.heap.map_or(f64::NAN, megabytes)),
    ];
    for (index, query) in QUERIES.iter().enumerate() {
        rows.push(row(&format!("Query `{query}`, ms"), &|tool| milliseconds(tool.queries[index])));
    }
    report::table(["", "listlens", "notmuch", "mu"], &rows);
}

fn print_targets([ours, notmuch, mu]: &[Figures; 3], mail: u64) {
    let speedup = |other: &Figures| other.first.time.div_duration_f64(ours.first.time);
    let again = ours.first.time.div_duration_f64(ours.again.time);
    let mut rows = vec![
        Target::AtLeast(20.0).judge("Ingest speed / notmuch", speedup(notmuch)),
        Target::AtLeast(10.0).judge("Ingest speed / mu", speedup(mu)),
        Target::AtLeast(5.0).judge("Speed on known mail / first ingest", again),
    ];
    rows.extend(report::footprint(ours.disk, mail, ours.first.heap));
    for (index, query) in QUERIES.iter().enumerate() {
        let rival = notmuch.queries[index].min(mu.queries[index]);
        let what = format!("Speed of `{query}` / the faster rival");
        rows.push(Target::AtLeast(1.0).judge(&what, rival.div_duration_f64(ours.queries[index])));
    }
    report::targets(&rows);
}
