//! Builds an archive of any size from seeded traffic, then times its pages over HTTP.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;
use std::{fs, iter};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use crate::process::{self, Cost, listlens};
use crate::report::{self, Target, megabytes, milliseconds};
use crate::server::Server;
use crate::templates::{Mail, after};
use crate::traffic::{self, END, FIRST_PR, Spec, Vocabulary};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    traffic: Spec,
    /// The archive. If it is not empty, it is taken to hold this traffic already
    #[arg(long)]
    dir: PathBuf,
    /// Also print the time of every page, to find what to profile
    #[arg(long)]
    each: bool,
    /// Time only the kinds of page whose name has this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
}

const RELEASE: &str = "22.x";
/// LLVM keeps a release branch for about this long.
const RELEASE_DAYS: i64 = 180;

pub fn run(Args { traffic, dir, each, only }: &Args) -> Result<()> {
    let mut targets = Vec::new();
    if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        println!("Reusing {}, {:.0} MB", dir.display(), megabytes(process::disk_use(dir)?));
    } else {
        targets = ingest(traffic, dir)?;
    }

    // The traffic has backports, but no mail that cuts their branch.
    let cut = after(END, -RELEASE_DAYS * 86_400);
    let dirs = Vec::from_iter([&**dir].into_iter().chain(process::baseline_archive()));
    for settings in dirs.iter().map(|dir| dir.join("listlens.toml")).filter(|it| !it.exists()) {
        fs::write(settings, format!("[branch_points]\n\"{RELEASE}\" = \"{cut}\"\n"))?;
    }
    let mut workloads = workloads(traffic, newest_pr(dir)?, &files(dir)?);
    workloads.retain(|it| only.as_ref().is_none_or(|only| it.name.contains(only)));
    if only.is_none() {
        targets.push(Target::AtMost(2.0).check("An audit of 5,000 commits, s", audit(dir)?));
    }
    let first_search = |dir: &&Path| {
        process::warm_index(dir)?;
        let times = (0..5).map(|_| Server::start(dir)?.time("/?q=path:llvm the"));
        Ok(milliseconds(report::percentile(&mut times.collect::<Result<Vec<_>>>()?, 50)))
    };
    let first = dirs.iter().map(first_search).collect::<Result<Vec<_>>>()?;
    println!("The first search after a start takes {:.0} ms.", first[0]);
    let (half, what) = (Target::AtMost(0.5), "The first search after a start, ms");
    targets.extend(report::against_baseline(what, half, first[0], first.get(1).copied()));

    let servers = dirs.iter().map(|dir| Server::start(dir)).collect::<Result<Vec<_>>>()?;
    let (server, mut rows) = (&servers[0], Vec::new());
    for Workload { name, pages, method, limit } in workloads {
        let measured = if matches!(limit, Limit::ShareOfBaseline(..)) { dirs.len() } else { 1 };
        dirs[..measured].iter().try_for_each(|dir| process::warm_index(dir))?;
        let mut times = vec![Vec::new(); measured];
        // The two binaries alternate, so that a slow moment of the machine affects both equally.
        for page in &pages {
            for (nth, times) in times.iter_mut().enumerate() {
                times.push(match method {
                    Method::Get => servers[nth].time(page)?,
                    Method::Diagnose => servers[nth].time_post("/api/v1/diagnose", page)?,
                    Method::Command => process::search(dirs[nth], page)?,
                });
            }
        }
        let at =
            |times: &Vec<_>, percent| milliseconds(report::percentile(&mut times.clone(), percent));
        targets.extend(match limit {
            Limit::P95(most) => {
                Some(Target::AtMost(most).check(&format!("{name}, p95 ms"), at(&times[0], 95)))
            }
            Limit::ShareOfBaseline(percent, share) => {
                let (what, theirs) = (format!("{name}, p{percent} ms"), times.get(1));
                report::against_baseline(
                    &what,
                    Target::AtMost(share),
                    at(&times[0], percent),
                    theirs.map(|it| at(it, percent)),
                )
            }
        });
        let mut times = times.swap_remove(0);
        for (time, page) in iter::zip(&times, &pages).filter(|_| *each) {
            println!("{:.1}\t{page}", milliseconds(*time));
        }
        let slowest = iter::zip(&times, &pages)
            .max()
            .map(|(_, page)| format!("`{:.60}`", page.lines().next().unwrap_or_default()));
        let [p50, p95, max] =
            [50, 95, 100].map(|p| milliseconds(report::percentile(&mut times, p)));
        let [p50, p95, max] = [p50, p95, max].map(|time| format!("{time:.1}"));
        let count = pages.len().to_string();
        rows.push([name.to_owned(), count, p50, p95, max, slowest.unwrap_or_default()]);
    }
    report::table(["Pages", "Requests", "p50 ms", "p95 ms", "Max ms", "Slowest"], &rows);
    if let Some(heap) = server.heap() {
        println!("\nThe server's heap is now {:.0} MB.", megabytes(heap));
    }
    report::targets(&targets);
    Ok(())
}

/// The first `count` records that `query` finds, in the order of `sort`.
fn records(dir: &Path, query: &str, sort: &str, count: usize) -> Result<Vec<Value>> {
    let options = ["--records", "--sort", sort, "--limit", &count.to_string(), "--format", "json"];
    let lines =
        process::output(listlens(dir).args(["search", query]).args(options).stderr(Stdio::null()))?;
    Ok(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

/// The first path of each of the latest commits, so a busy file is listed more often.
fn files(dir: &Path) -> Result<Vec<String>> {
    let commits = records(dir, "kind:commit", "newest", 1000)?;
    let paths = commits.iter().filter_map(|commit| commit["paths"][0]["path"].as_str());
    Ok(paths.map(str::to_owned).collect())
}

/// The seconds that it takes to audit the oldest commits, which have had the most time to be undone.
fn audit(dir: &Path) -> Result<f64> {
    let mut command = listlens(dir);
    command.arg("audit");
    for commit in records(dir, "kind:commit branch:main", "oldest", 5000)? {
        command.arg(commit["sha"].as_str().context("no sha")?);
    }
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(matches!(status.code(), Some(0 | 1)), "the audit failed");
    Ok(start.elapsed().as_secs_f64())
}

/// Pipes `mails` into an archive. Returns what that cost, and their size in bytes.
pub fn pipe(mails: impl Iterator<Item = Mail>, dir: &Path) -> Result<(Cost, u64)> {
    let mut bytes = 0;
    let cost =
        process::measure(listlens(dir).args(["ingest", "-"]).stdin(Stdio::piped()), |child| {
            let pipe = child.stdin.take().context("no pipe to listlens ingest")?;
            bytes = traffic::write_mbox(mails, pipe)?;
            Ok(())
        })?;
    Ok((cost, bytes))
}

/// Builds a new archive, and returns the rows for its disk and memory targets.
fn ingest(traffic: &Spec, dir: &Path) -> Result<Vec<[String; 4]>> {
    let (cost, bytes) = pipe(traffic.mails(), dir)?;
    let (seconds, disk) = (cost.time.as_secs_f64(), process::disk_use(dir)?);
    println!(
        "Ingested {} messages, {:.0} MB, in {seconds:.1} s, sharing the processor with the \
         generator:\n{:.0} messages/s, {:.1} MB/s, {:.0} MB on disk",
        traffic.messages,
        megabytes(bytes),
        f64::from(traffic.messages) / seconds,
        megabytes(bytes) / seconds,
        megabytes(disk),
    );
    Ok(report::footprint(disk, bytes, cost.heap))
}

/// The traffic numbers its pull requests without gaps, so the newest one bounds them all.
pub fn newest_pr(dir: &Path) -> Result<u32> {
    let newest = records(dir, "kind:pr", "newest", 1)?;
    let number = newest.first().and_then(|record| record["pr"].as_u64());
    Ok(number.context("the archive has no pull request")?.try_into()?)
}

/// Pages of one kind, as paths whose queries are not yet escaped.
struct Workload {
    name: &'static str,
    pages: Vec<String>,
    method: Method,
    limit: Limit,
}

#[derive(Clone, Copy)]
enum Method {
    Get,
    /// The pages are crash reports, which are posted to the API.
    Diagnose,
    /// The pages are queries for `listlens search`.
    Command,
}

#[derive(Clone, Copy)]
enum Limit {
    /// The most that the 95th percentile may be, in milliseconds.
    P95(f64),
    /// A percentile, and what share of the baseline's it may be.
    ShareOfBaseline(usize, f64),
}

type Generator<'a> = &'a dyn Fn(&mut Rng) -> String;

fn workloads(traffic: &Spec, newest_pr: u32, files: &[String]) -> Vec<Workload> {
    let (vocabulary, rng) = (Vocabulary::new(), &mut Rng::with_seed(traffic.seed));
    let search = |query: &str| format!("/?q={query}");
    let broad = ["", "the", "to", "test", "llvm", "return", "const", "if"].map(search);
    let mut workloads = vec![
        Workload {
            name: "Search, realistic mix",
            pages: distinct(1000, rng, |rng| search(&query(&vocabulary, traffic, rng))),
            method: Method::Get,
            limit: Limit::ShareOfBaseline(95, 0.5),
        },
        Workload {
            name: "Search, empty or common word",
            pages: broad.into_iter().cycle().take(80).collect(),
            method: Method::Get,
            limit: Limit::ShareOfBaseline(95, 0.33),
        },
        Workload {
            name: "Change",
            pages: distinct(500, rng, |rng| format!("/pr/{}", rng.u32(FIRST_PR..=newest_pr))),
            method: Method::Get,
            limit: Limit::P95(20.0),
        },
        Workload {
            name: "Digest",
            pages: distinct(100, rng, |rng| format!("/digest/{}", traffic.day(rng))),
            method: Method::Get,
            limit: Limit::P95(100.0),
        },
        Workload {
            name: "CLI search, realistic mix",
            pages: distinct(100, rng, |rng| query(&vocabulary, traffic, rng)),
            method: Method::Command,
            limit: Limit::ShareOfBaseline(50, 0.5),
        },
        Workload {
            name: "Diagnosis",
            pages: distinct(100, rng, |rng| crash_report(&vocabulary, rng)),
            method: Method::Diagnose,
            limit: Limit::P95(300.0),
        },
    ];
    let person = |rng: &mut Rng| vocabulary.person(rng).login.clone();
    let pr = |rng: &mut Rng| rng.u32(FIRST_PR..=newest_pr).to_string();
    let path = |rng: &mut Rng| {
        let parts = Vec::from_iter(files[rng.usize(..files.len())].split('/'));
        parts[..rng.usize(1..=parts.len())].join("/")
    };
    let release = |rng: &mut Rng| format!("{RELEASE}?{}", rng.u32(..));
    let triage: [(_, _, Generator<'_>, _); 6] = [
        ("Queue", "/api/v1/queue?person=", &person, 200.0),
        ("Reviewers", "/api/v1/reviewers?ref=", &pr, 200.0),
        ("Similar", "/api/v1/similar?ref=", &pr, 200.0),
        ("A person's page", "/people/", &person, 100.0),
        ("A path's page", "/tree/", &path, 100.0),
        ("A release's page", "/release/", &release, 100.0),
    ];
    workloads.extend(triage.map(|(name, route, argument, p95)| Workload {
        name,
        pages: distinct(200, rng, |rng| format!("{route}{}", argument(rng))),
        method: Method::Get,
        limit: Limit::P95(p95),
    }));
    workloads
}

/// Up to `count` different pages; a small archive may not have that many.
fn distinct(count: usize, rng: &mut Rng, mut page: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let pages = iter::repeat_with(|| page(rng)).take(count * 10);
    pages.filter(|page| seen.insert(page.clone())).take(count).collect()
}

/// A query that a maintainer might type, with names drawn as often as in the mail.
fn query(vocabulary: &Vocabulary, traffic: &Spec, rng: &mut Rng) -> String {
    let (area, login) = (vocabulary.area(rng), &vocabulary.person(rng).login);
    let (word, other) = (vocabulary.topic(rng), vocabulary.topic(rng));
    let (directory, identifier) = (&area.sources, vocabulary.identifier(rng));
    match rng.u8(..18) {
        0 | 1 => word.to_owned(),
        2 => format!("{word} {other}"),
        3 => format!("\"{} {word}\"", vocabulary.word(rng)),
        4 | 5 => identifier,
        6 => format!("{identifier:.7}*"),
        7 => format!("path:{directory}"),
        8 => format!("path:{} {word}", vocabulary.source(area, rng)),
        9 => format!("path:{directory} is:open"),
        10 => format!("author:{login}"),
        11 => format!("by:{login} kind:inline path:{directory}"),
        12 => format!("test:{}", vocabulary.failure(rng).path),
        13 => format!("added:{identifier}"),
        14 => format!("function:{identifier}"),
        15 => format!("is:reverted date:{}", traffic.day(rng).strftime("%Y-%m")),
        16 => format!("bot:premerge result:failed platform:windows date:{}", traffic.day(rng)),
        _ => format!("tag:{} ({word} OR {other}) -is:nfc", area.name),
    }
}

/// A crash report as long as a real one: some prose, a reproducer, an assertion and a deep stack.
fn crash_report(vocabulary: &Vocabulary, rng: &mut Rng) -> String {
    let area = vocabulary.area(rng);
    let mut report = format!(
        "[{}] Crash in {} with {}\n\n",
        area.name,
        vocabulary.topic(rng),
        vocabulary.topic(rng)
    );
    (0..80).for_each(|_| report.extend([vocabulary.word(rng), " "]));
    for nth in 0..30 {
        let operation = ["add", "mul", "shl", "xor"][nth % 4];
        report +=
            &format!("\n  %{} = {operation} i32 %v{nth}, {}", vocabulary.word(rng), rng.u8(..));
    }
    let (source, condition) = (vocabulary.source(area, rng), vocabulary.identifier(rng));
    report += &format!(
        "\nopt: {source}:{}: Assertion `{condition} && \"{}\"' failed.",
        rng.u16(..),
        vocabulary.topic(rng)
    );
    for nth in 0..25 {
        report += &format!(
            "\n#{nth} 0x{:016x} llvm::{}(int) (opt+0x1)",
            rng.u32(..),
            vocabulary.identifier(rng)
        );
    }
    report
}
