//! Times regexes on the site, and a few of them against ripgrep on the raw mail.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::process;
use crate::report::{self, Target, milliseconds};
use crate::server::Server;
use crate::traffic::World;

const PATTERNS: usize = 200;
/// How many of them ripgrep is given.
const RACED: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// An archive that `scale` built
    #[arg(long)]
    dir: PathBuf,
    /// The same mail, as `traffic` writes it
    #[arg(long)]
    mbox: Option<PathBuf>,
}

pub fn run(Args { dir, mbox }: &Args) -> Result<()> {
    let (world, mut rng) = (World::new(), Rng::with_seed(1));
    let patterns = Vec::from_iter((0..PATTERNS).map(|nth| pattern(nth, &world, &mut rng)));
    let (server, mut times) = (Server::start(dir)?, Vec::new());
    for pattern in &patterns {
        match server.time(&format!("/?q=re:\"{pattern}\"")) {
            Err(error) if matches!(error.downcast_ref(), Some(ureq::Error::StatusCode(400))) => {}
            time => times.push(time?),
        }
    }
    let refused = PATTERNS - times.len();
    let [p50, p95] = [50, 95].map(|share| milliseconds(report::percentile(&mut times, share)));
    println!(
        "{refused} of {PATTERNS} were refused as too broad. The median of the rest was {p50:.0} ms."
    );
    let mut targets = vec![Target::AtMost(300.0).judge("Those answered, p95 ms", p95)];
    for (pattern, mbox) in patterns.iter().take(RACED).flat_map(|it| Some((it, mbox.as_ref()?))) {
        let ours = process::search(dir, &format!("re:\"{pattern}\""))?;
        let start = Instant::now();
        let mut ripgrep = Command::new("rg");
        ripgrep.args(["--count", pattern]).arg(mbox).stdout(Stdio::null());
        ripgrep.status().context("install ripgrep")?;
        let speedup = start.elapsed().div_duration_f64(ours);
        targets
            .push(Target::AtLeast(1.0).judge(&format!("Speed of `{pattern}` / ripgrep"), speedup));
    }
    report::targets(&targets);
    Ok(())
}

/// About names as popular as they are in the mail.
fn pattern(nth: usize, world: &World, rng: &mut Rng) -> String {
    let name = world.identifier(rng);
    let last_part = name.rfind(char::is_uppercase).unwrap_or_default();
    let (start, end) = name.split_at(last_part);
    match nth % 5 {
        0 => format!(r"{name}\("),
        1 => format!(r"(?i)\b{name}\b"),
        2 => format!(r"{start}\w+\("),
        3 => format!(r"{start}.*{end}"),
        _ => format!(r"{name}|{}", world.identifier(rng)),
    }
}
