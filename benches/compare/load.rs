//! Runs wrk against the site while mail is ingested, and checks answers meanwhile.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, anyhow};
use jiff::SignedDuration;
use serde_json::Value;

use crate::process::{self, listlens};
use crate::report::{self, Target};
use crate::server::Server;
use crate::{scale, traffic};

/// These are limited to records older than all the new mail, so their answers must not change.
const FIXED_QUERIES: [&str; 4] =
    ["", "overflow", "kind:inline path:llvm", "result:failed -platform:linux"];

/// A Lua script for wrk, which adds a counter to each URL.
const DISTINCT_URLS_SCRIPT: &str = "local nth = 0
request = function() nth = nth + 1; return wrk.format(nil, wrk.path .. '&nth=' .. nth) end";

#[derive(clap::Args)]
pub struct Args {
    /// An archive that `scale` built. It keeps the mail that is added
    #[arg(long)]
    dir: PathBuf,
    /// What wrk asks for
    #[arg(long, default_value = "/?q=path:llvm/lib+overflow")]
    page: String,
    /// Make each URL differ, so that no two requests share a page
    #[arg(long)]
    distinct: bool,
    #[arg(long, default_value_t = 60)]
    seconds: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let rate = measure(&args.dir, args)?;
    let baseline = process::baseline_archive().map(|dir| measure(dir, args)).transpose()?;
    report::targets(&Vec::from_iter(report::against_baseline(
        "Pages a second",
        Target::AtLeast(5.0),
        rate,
        baseline,
    )));
    Ok(())
}

/// Returns the pages a second.
fn measure(dir: &Path, Args { page, distinct, seconds, .. }: &Args) -> Result<f64> {
    process::warm_index(dir)?;
    let (server, last_pr) = (Server::start(dir)?, scale::newest_pr(dir)?);
    let mut checker = Checker::new(&server)?;
    let before = checker.records;
    let mut wrk = Command::new("wrk");
    wrk.args(["--threads=1", "--connections=64", "--timeout=30s", "--latency"]);
    let script = tempfile::NamedTempFile::new()?;
    if *distinct {
        std::fs::write(&script, DISTINCT_URLS_SCRIPT)?;
        wrk.arg("--script").arg(script.path());
    }
    wrk.arg(format!("--duration={seconds}s")).arg(server.url.clone() + page);

    let report = thread::scope(|scope| {
        let wrk = scope.spawn(|| process::output(&mut wrk).context("install wrk"));
        thread::scope(|scope| {
            let mails = || traffic::continuation(last_pr).take_while(|_| !wrk.is_finished());
            let ingest = scope.spawn(move || scale::pipe(mails(), dir));
            while !ingest.is_finished() {
                checker.check()?;
            }
            ingest.join().map_err(|_| anyhow!("the generator panicked"))?
        })?;
        wrk.join().map_err(|_| anyhow!("the wait for wrk panicked"))?
    })?;
    checker.check()?;
    let indexed = process::output(listlens(dir).args(["count", "--records"]))?;
    checker.count_answer(indexed.trim().parse() == Ok(checker.records));

    print!("{report}");
    println!(
        "{} records were added, and {} answers checked.",
        checker.records - before,
        checker.answers
    );
    // wrk prints these lines only if it has something to count.
    let faults = |label: &str| -> f64 {
        let counts = report.lines().filter_map(|line| line.trim().strip_prefix(label));
        counts
            .flat_map(|counts| counts.split([' ', ',']))
            .flat_map(str::parse::<f64>)
            .fold(0.0, |a, b| a + b)
    };
    let figure = |label: &str| report.lines().find_map(|line| line.trim().strip_prefix(label));
    let rate = figure("Requests/sec:").context("wrk gave no rate")?.trim().parse()?;
    let p99: SignedDuration = figure("99%").context("wrk gave no p99")?.trim().parse()?;
    report::targets(&[
        Target::AtMost(2.0).check("p99, s", p99.as_secs_f64()),
        Target::AtMost(0.0).check("Wrong answers", checker.wrong.into()),
        Target::AtMost(0.0).check("Error statuses", faults("Non-2xx or 3xx responses:")),
        Target::AtMost(0.0).check("Dropped connections", faults("Socket errors:")),
    ]);
    Ok(rate)
}

/// Checks that the server's answers stay right while it is under load.
struct Checker<'a> {
    server: &'a Server,
    /// Each page's URL, with its answer from before the load began.
    fixed_answers: Vec<(String, Value)>,
    /// The latest count of all records, which may only grow.
    records: u64,
    answers: u32,
    wrong: u32,
}

impl<'a> Checker<'a> {
    fn new(server: &'a Server) -> Result<Self> {
        let ask = |query| {
            let page = format!("{RECORDS}{query} date:<{}", traffic::END.strftime("%F"));
            answer(server, &page).map(|answer| (page, answer))
        };
        let fixed_answers = FIXED_QUERIES.into_iter().map(ask).collect::<Result<_>>()?;
        Ok(Self { server, fixed_answers, records: records(server)?, answers: 0, wrong: 0 })
    }

    fn check(&mut self) -> Result<()> {
        for nth in 0..self.fixed_answers.len() {
            let (page, expected) = &self.fixed_answers[nth];
            self.count_answer(answer(self.server, page)? == *expected);
        }
        let earlier = std::mem::replace(&mut self.records, records(self.server)?);
        self.count_answer(earlier <= self.records);
        Ok(())
    }

    fn count_answer(&mut self, is_right: bool) {
        self.answers += 1;
        self.wrong += u32::from(!is_right);
    }
}

const RECORDS: &str = "/api/v1/search?records=1&q=";

/// The API's JSON for a search, which has the total, the results and the facet counts.
fn answer(server: &Server, page: &str) -> Result<Value> {
    Ok(serde_json::from_str(&server.get(page)?)?)
}

fn records(server: &Server) -> Result<u64> {
    answer(server, RECORDS)?["total"].as_u64().context("the answer has no total")
}
