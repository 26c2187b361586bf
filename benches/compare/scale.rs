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
use crate::traffic::{self, END, FIRST_PR, Spec, World};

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
    let settings = dir.join("listlens.toml");
    if !settings.exists() {
        fs::write(settings, format!("[branch_points]\n\"{RELEASE}\" = \"{cut}\"\n"))?;
    }
    let mut workloads = workloads(traffic, newest_pr(dir)?, &files(dir)?);
    workloads.retain(|it| only.as_ref().is_none_or(|only| it.name.contains(only)));
    if only.is_none() {
        targets.push(Target::AtMost(2.0).judge("An audit of 5,000 commits, s", audit(dir)?));
    }
    let server = Server::start(dir)?;
    let first = server.time("/?q=path:llvm the")?;
    targets.push(
        Target::AtMost(200.0).judge("The first search after a start, ms", milliseconds(first)),
    );
    let mut rows = Vec::new();
    for Workload { name, pages, is_cli, limits } in workloads {
        let time =
            |page: &String| if is_cli { process::search(dir, page) } else { server.time(page) };
        let mut times = pages.iter().map(time).collect::<Result<Vec<_>>>()?;
        for (time, page) in iter::zip(&times, &pages).filter(|_| *each) {
            println!("{:.1}\t{page}", milliseconds(*time));
        }
        let slowest = iter::zip(&times, &pages).max().map(|(_, page)| format!("`{page}`"));
        let [p50, p95, max] =
            [50, 95, 100].map(|p| milliseconds(report::percentile(&mut times, p)));
        for (limit, (what, time)) in iter::zip(limits, [("median", p50), ("p95", p95)]) {
            targets.extend(
                limit.map(|it| Target::AtMost(it).judge(&format!("{name}, {what} ms"), time)),
            );
        }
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

/// Those of the latest commits, so a busy file is here more often.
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

/// Builds a new archive, and returns the targets that this can be judged by.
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
    /// They are queries for `listlens search` instead.
    is_cli: bool,
    /// For the median and for p95, in milliseconds.
    limits: [Option<f64>; 2],
}

type Draw<'a> = &'a dyn Fn(&mut Rng) -> String;

fn workloads(traffic: &Spec, newest_pr: u32, files: &[String]) -> Vec<Workload> {
    let (world, rng) = (World::new(), &mut Rng::with_seed(traffic.seed));
    let search = |query: &str| format!("/?q={query}");
    let broad = ["", "the", "to", "test", "llvm", "return", "const", "if"].map(search);
    let mut workloads = vec![
        Workload {
            name: "Search, realistic mix",
            pages: distinct(1000, rng, |rng| search(&query(&world, traffic, rng))),
            is_cli: false,
            limits: [Some(10.0), Some(40.0)],
        },
        Workload {
            name: "Search, empty or common word",
            pages: broad.into_iter().cycle().take(80).collect(),
            is_cli: false,
            limits: [None, Some(80.0)],
        },
        Workload {
            name: "Change",
            pages: distinct(500, rng, |rng| format!("/pr/{}", rng.u32(FIRST_PR..=newest_pr))),
            is_cli: false,
            limits: [None, Some(20.0)],
        },
        Workload {
            name: "Digest",
            pages: distinct(100, rng, |rng| format!("/digest/{}", traffic.day(rng))),
            is_cli: false,
            limits: [None, Some(100.0)],
        },
        Workload {
            name: "CLI search, realistic mix",
            pages: distinct(100, rng, |rng| query(&world, traffic, rng)),
            is_cli: true,
            limits: [Some(50.0), None],
        },
    ];
    let person = |rng: &mut Rng| world.person(rng).login.clone();
    let pr = |rng: &mut Rng| rng.u32(FIRST_PR..=newest_pr).to_string();
    let path = |rng: &mut Rng| {
        let parts = Vec::from_iter(files[rng.usize(..files.len())].split('/'));
        parts[..rng.usize(1..=parts.len())].join("/")
    };
    let release = |rng: &mut Rng| format!("{RELEASE}?{}", rng.u32(..));
    let triage: [(_, _, Draw<'_>, _); 6] = [
        ("Queue", "/api/v1/queue?person=", &person, 200.0),
        ("Reviewers", "/api/v1/reviewers?ref=", &pr, 200.0),
        ("Similar", "/api/v1/similar?ref=", &pr, 200.0),
        ("A person's page", "/people/", &person, 100.0),
        ("A path's page", "/tree/", &path, 100.0),
        ("A release's page", "/release/", &release, 100.0),
    ];
    workloads.extend(triage.map(|(name, route, subject, p95)| Workload {
        name,
        pages: distinct(200, rng, |rng| format!("{route}{}", subject(rng))),
        is_cli: false,
        limits: [None, Some(p95)],
    }));
    workloads
}

/// Up to `count` different pages; a small archive may not have that many.
fn distinct(count: usize, rng: &mut Rng, mut page: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let pages = iter::repeat_with(|| page(rng)).take(count * 10);
    pages.filter(|page| seen.insert(page.clone())).take(count).collect()
}

/// Something a maintainer might ask, about names as popular as they are in the mail.
fn query(world: &World, traffic: &Spec, rng: &mut Rng) -> String {
    let (area, login) = (world.area(rng), &world.person(rng).login);
    let (word, other) = (world.topic(rng), world.topic(rng));
    let (directory, identifier) = (&area.sources, world.identifier(rng));
    match rng.u8(..18) {
        0 | 1 => word.to_owned(),
        2 => format!("{word} {other}"),
        3 => format!("\"{} {word}\"", world.word(rng)),
        4 | 5 => identifier,
        6 => format!("{identifier:.7}*"),
        7 => format!("path:{directory}"),
        8 => format!("path:{} {word}", world.source(area, rng)),
        9 => format!("path:{directory} is:open"),
        10 => format!("author:{login}"),
        11 => format!("by:{login} kind:inline path:{directory}"),
        12 => format!("test:{}", world.failure(rng).path),
        13 => format!("added:{identifier}"),
        14 => format!("function:{identifier}"),
        15 => format!("is:reverted date:{}", traffic.day(rng).strftime("%Y-%m")),
        16 => format!("bot:premerge result:failed platform:windows date:{}", traffic.day(rng)),
        _ => format!("tag:{} ({word} OR {other}) -is:nfc", area.name),
    }
}
