//! Times the site's first page of results for regex queries.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

use crate::process;
use crate::report::{self, Target, milliseconds};
use crate::server::Server;
use crate::traffic::Vocabulary;

const PATTERNS: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// An archive that `scale` built
    #[arg(long)]
    dir: PathBuf,
}

pub fn run(Args { dir }: &Args) -> Result<()> {
    let (p95, refused) = measure(dir)?;
    let baseline = process::baseline_archive().map(measure).transpose()?.map(|(p95, _)| p95);
    let mut targets = vec![Target::AtMost(0.0).check("Refused", refused as f64)];
    targets.extend(report::against_baseline(
        "Those answered, p95 ms",
        Target::AtMost(0.1),
        p95,
        baseline,
    ));
    report::targets(&targets);
    Ok(())
}

/// The p95 of the regexes that were answered, in milliseconds, and how many were not.
fn measure(dir: &Path) -> Result<(f64, usize)> {
    process::warm_index(dir)?;
    let (vocabulary, mut rng) = (Vocabulary::new(), Rng::with_seed(1));
    let (server, mut times) = (Server::start(dir)?, Vec::new());
    for pattern in (0..PATTERNS).map(|nth| pattern(nth, &vocabulary, &mut rng)) {
        match server.time(&format!("/?q=re:\"{pattern}\"")) {
            Err(error) if matches!(error.downcast_ref(), Some(ureq::Error::StatusCode(_))) => {}
            time => times.push(time?),
        }
    }
    let refused = PATTERNS - times.len();
    let [p50, p95] = [50, 95].map(|share| milliseconds(report::percentile(&mut times, share)));
    println!(
        "{}: {refused} of {PATTERNS} refused; median {p50:.0} ms, p95 {p95:.0} ms",
        dir.display()
    );
    Ok((p95, refused))
}

/// A regex of one of five shapes, built from an identifier drawn as often as in the mail.
fn pattern(nth: usize, vocabulary: &Vocabulary, rng: &mut Rng) -> String {
    let name = vocabulary.identifier(rng);
    let last_part = name.rfind(char::is_uppercase).unwrap_or_default();
    let (start, end) = name.split_at(last_part);
    match nth % 5 {
        0 => format!(r"{name}\("),
        1 => format!(r"(?i)\b{name}\b"),
        2 => format!(r"{start}\w+\("),
        3 => format!(r"{start}.*{end}"),
        _ => format!(r"{name}|{}", vocabulary.identifier(rng)),
    }
}
