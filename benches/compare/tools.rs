//! Times listlens, notmuch, mu and ripgrep on the same Maildir, in one run.

use std::io::BufReader;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{array, fs};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::maildir::Maildir;
use crate::process::{self, Cost, listlens};
use crate::report::{self, Target, megabytes, milliseconds};

/// Queries that all three tools read alike, and that any commit list answers.
const QUERIES: [&str; 5] = ["test", "revert", "overflow", "fix crash", "\"pull request\""];
/// Regexes with a rare literal, with a common one, with anchors, and with no literal at all.
const REGEXES: [&str; 6] = [
    r"getResult\w*\(",
    r"(?i)\boverflow",
    r"the",
    r"^\s*return\b.*;$",
    r"[A-Z]{3}\d{2,}",
    r"\w+\s+\w+\s+\d{5}",
];
/// How many results each query asks for, newest first.
const LIMIT: &str = "50";
/// How often each tool indexes the mail from nothing.
const ROUNDS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A Maildir, or any other folder that `listlens ingest` reads
    folder: PathBuf,
    /// How often to run each query in each round
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mail = as_maildir(&args.folder, scratch.path())?;
    let (messages, bytes) = warm(&mail)?;
    ensure!(messages > 0, "{} holds no mail", args.folder.display());

    let round = |nth: usize| {
        eprintln!("Round {} of {ROUNDS}", nth + 1);
        let homes = tempfile::tempdir()?;
        // Set all three up first, so that a missing one is found before any waiting.
        let set_up = |tool| Indexer::set_up(tool, homes.path(), &mail);
        let all = [set_up(Tool::Listlens)?, set_up(Tool::Notmuch)?, set_up(Tool::Mu)?];
        let mut figures = [all[0].measure()?, all[1].measure()?, all[2].measure()?];
        // The tools alternate, so that a slow moment of the machine affects all equally.
        for _ in 0..args.runs {
            for (nth, query) in QUERIES.iter().enumerate() {
                for (indexer, figures) in all.iter().zip(&mut figures) {
                    figures.queries[nth].push(indexer.search(query)?);
                }
            }
        }
        Ok(figures)
    };
    let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    let all = [0, 1, 2].map(|tool| Figures::of(rounds.iter().map(|round| &round[tool])));

    println!("{messages} messages, {:.1} MB", megabytes(bytes));
    print_figures(&all);
    println!("\nThe disk figure of listlens includes the mail; the others need the Maildir too.");
    print_targets(&all, bytes);
    compare_with_ripgrep(&scratch.path().join("regex"), &mail, args.runs)
}

/// Times the counting of each regex's matches, by listlens and by ripgrep in the raw mail.
fn compare_with_ripgrep(archive: &Path, mail: &Path, runs: u32) -> Result<()> {
    process::output(listlens(archive).arg("ingest").arg(mail))?;
    let mut rows = Vec::new();
    for pattern in REGEXES {
        let mut commands = [listlens(archive), Command::new("rg")];
        commands[0].args(["count", &format!("re:\"{pattern}\"")]);
        commands[1].args(["--count", pattern]).arg(mail);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..runs {
            for (command, times) in commands.iter_mut().zip(&mut times) {
                let start = Instant::now();
                let status = command.output().context("install ripgrep")?.status;
                times.push(start.elapsed());
                ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} ended with {status}");
            }
        }
        let [ours, ripgrep] = times.map(|mut it| milliseconds(report::percentile(&mut it, 50)));
        let what = format!("`{pattern}`: {ours:.0} ms / ripgrep's {ripgrep:.0}");
        rows.push(Target::AtMost(1.0).check(&what, ours / ripgrep));
    }
    report::targets(&rows);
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

/// The measurements of one tool in one round.
struct Round {
    first: Cost,
    again: Cost,
    disk: u64,
    queries: [Vec<Duration>; QUERIES.len()],
}

/// The median times of one tool, and its greatest sizes.
struct Figures {
    first: Duration,
    again: Duration,
    disk: u64,
    heap: Option<u64>,
    queries: [Duration; QUERIES.len()],
}

impl Figures {
    fn of<'a>(rounds: impl Iterator<Item = &'a Round> + Clone) -> Self {
        let median = |times: &dyn Fn(&Round) -> Vec<Duration>| {
            report::percentile(&mut Vec::from_iter(rounds.clone().flat_map(times)), 50)
        };
        Self {
            first: median(&|round| vec![round.first.time]),
            again: median(&|round| vec![round.again.time]),
            queries: array::from_fn(|nth| median(&|round| round.queries[nth].clone())),
            disk: rounds.clone().map(|round| round.disk).max().unwrap_or(0),
            heap: rounds.filter_map(|round| round.first.heap).max(),
        }
    }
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

    fn measure(&self) -> Result<Round> {
        // A virtual machine may drop idle files from its cache, and the first tool would pay.
        warm(self.mail)?;
        let first = self.ingest()?;
        let disk = process::disk_use(&self.home)?;
        Ok(Round { first, disk, again: self.ingest()?, queries: Default::default() })
    }
}

fn print_figures(all: &[Figures; 3]) {
    let row = |what: &str, figure: &dyn Fn(&Figures) -> f64| {
        let [ours, notmuch, mu] = all.each_ref().map(|tool| format!("{:.2}", figure(tool)));
        [what.to_owned(), ours, notmuch, mu]
    };
    let mut rows = vec![
        row("First ingest, s", &|tool| tool.first.as_secs_f64()),
        row("Known mail, s", &|tool| tool.again.as_secs_f64()),
        row("Disk, MB", &|tool| megabytes(tool.disk)),
        row("Peak heap, MB", &|tool| tool.heap.map_or(f64::NAN, megabytes)),
    ];
    for (index, query) in QUERIES.iter().enumerate() {
        rows.push(row(&format!("Query `{query}`, ms"), &|tool| milliseconds(tool.queries[index])));
    }
    report::table(["", "listlens", "notmuch", "mu"], &rows);
}

fn print_targets([ours, notmuch, mu]: &[Figures; 3], mail: u64) {
    let speedup = |other: &Figures| other.first.div_duration_f64(ours.first);
    let again = ours.first.div_duration_f64(ours.again);
    let mut rows = vec![
        Target::AtLeast(25.0).check("Ingest speed / notmuch", speedup(notmuch)),
        Target::AtLeast(10.0).check("Ingest speed / mu", speedup(mu)),
        Target::AtLeast(5.0).check("Speed on known mail / first ingest", again),
    ];
    rows.extend(report::footprint(ours.disk, mail, ours.heap));
    for (index, query) in QUERIES.iter().enumerate() {
        let rival = notmuch.queries[index].min(mu.queries[index]);
        let what = format!("Speed of `{query}` / the faster rival");
        rows.push(Target::AtLeast(1.0).check(&what, rival.div_duration_f64(ours.queries[index])));
    }
    report::targets(&rows);
}
