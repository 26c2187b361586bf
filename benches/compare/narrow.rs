//! Measures whether a query with few matches costs the same in a small and in a large archive.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use fastrand::Rng;
use jiff::SignedDuration;
use serde_json::Value;

use crate::process;
use crate::report::{self, Target, milliseconds};
use crate::server::Server;
use crate::traffic::{END, Vocabulary};

/// A word counts as rare if it finds this many changes.
const HITS: std::ops::RangeInclusive<u64> = 8..=12;
/// How many rare words are tried.
const WORDS: usize = 12;
const RUNS: usize = 5;
const KINDS: [&str; 3] = ["A rare word", "A rare and a common word", "Any word in one day"];

#[derive(clap::Args)]
pub struct Args {
    /// An archive that `scale` built
    small: PathBuf,
    /// Another, with twenty times the mail
    large: PathBuf,
}

pub fn run(Args { small, large }: &Args) -> Result<()> {
    let archives = [Archive::open(small)?, Archive::open(large)?];
    [small, large].into_iter().try_for_each(|dir| process::warm_index(dir))?;
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for (kind, name) in KINDS.into_iter().enumerate() {
        for (interface, is_cli) in [("page", false), ("CLI", true)] {
            let mut times = [Vec::new(), Vec::new()];
            // The archives alternate, so that a slow moment of the machine affects both.
            for nth in (0..WORDS).cycle().take(WORDS * RUNS) {
                for (archive, times) in archives.iter().zip(&mut times) {
                    times.push(archive.time(&archive.queries[nth][kind], is_cli)?);
                }
            }
            let [small, large] = times.map(|mut it| milliseconds(report::percentile(&mut it, 50)));
            let name = format!("{name}, {interface}");
            targets
                .push(Target::AtMost(1.2).check(&format!("{name}: large / small"), large / small));
            rows.push([name, format!("{small:.1}"), format!("{large:.1}")]);
        }
    }
    report::table(["Median ms", "Small", "Large"], &rows);
    report::targets(&targets);
    Ok(())
}

struct Archive<'a> {
    dir: &'a Path,
    server: Server,
    /// For each rare word, one query of each of the `KINDS`.
    queries: Vec<[String; KINDS.len()]>,
}

impl<'a> Archive<'a> {
    fn open(dir: &'a Path) -> Result<Self> {
        let (server, vocabulary) = (Server::start(dir)?, Vocabulary::new());
        let (mut rng, mut rare) = (Rng::with_seed(1), BTreeSet::new());
        let mut names = std::iter::repeat_with(|| vocabulary.identifier(&mut rng)).take(100_000);
        while rare.len() < WORDS {
            let name = names.next().context("the archive has too few rare words")?;
            let answer = server.get(&format!("/api/v1/search?limit=1&q={name}"))?;
            let total = serde_json::from_str::<Value>(&answer)?["total"].as_u64();
            rare.extend(total.filter(|total| HITS.contains(total)).map(|_| name));
        }
        // Both archives end at about the same time, so both are asked about the same recent days.
        let mut rng = Rng::with_seed(2);
        let queries = rare.into_iter().zip(3..).map(|(rare, days)| {
            let day = END.checked_sub(SignedDuration::from_hours(24 * days))?.strftime("%F");
            let in_a_day = format!("{} date:{day}", vocabulary.word(&mut rng));
            Ok([rare.clone(), format!("{rare} the"), in_a_day])
        });
        Ok(Self { dir, server, queries: queries.collect::<Result<_>>()? })
    }

    fn time(&self, query: &str, is_cli: bool) -> Result<Duration> {
        if is_cli {
            process::search(self.dir, query)
        } else {
            self.server.time(&format!("/?q={query}"))
        }
    }
}
