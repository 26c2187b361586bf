//! Times the making of one day's digests for many subscribers, each with a query of their own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::process::{self, listlens};
use crate::report::{self, Target};
use crate::traffic::Vocabulary;

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(clap::Args)]
pub struct Args {
    /// An archive that `scale` built
    #[arg(long)]
    dir: PathBuf,
    #[arg(long, default_value_t = 1000)]
    subscribers: usize,
}

pub fn run(Args { dir, subscribers }: &Args) -> Result<()> {
    let database = dir.join("subscribers.sqlite");
    ensure!(!database.exists(), "{} has subscribers already", dir.display());
    let measured = measure(dir, &database, *subscribers);
    if database.exists() {
        std::fs::remove_file(&database)?;
    }
    measured
}

fn measure(dir: &Path, database: &Path, subscribers: usize) -> Result<()> {
    let status = process::output(listlens(dir).args(["status", "--format", "json"]))?;
    let status: Value = serde_json::from_str(&status)?;
    let end: Timestamp = status["last_date"].as_str().context("the archive is empty")?.parse()?;
    let (start, cursor) = (end.checked_sub(DAY)?, status["copies"].as_i64().unwrap_or_default());

    let (vocabulary, mut rng, mut queries) =
        (Vocabulary::new(), Rng::with_seed(1), BTreeSet::new());
    queries.insert(String::new());
    while queries.len() < subscribers {
        queries.insert(subscription_query(&vocabulary, &mut rng));
    }
    for (nth, query) in queries.iter().enumerate() {
        let mut add = listlens(dir);
        add.args(["subscriptions", "add", "--since", &start.to_string(), "--"]);
        process::output(
            add.arg(format!("reader{nth}@example.org")).arg(query).stderr(Stdio::null()),
        )?;
    }
    // Only a subscription's first digest goes by date. The cursor is set about one day's mail back,
    // so that a later digest is timed.
    let db = rusqlite::Connection::open(database)?;
    db.execute("UPDATE subscriptions SET cursor = ?1", [(cursor - 1150).max(0)])?;

    let mut send = listlens(dir);
    send.args(["send", "--queue-only", "--as-of", &end.to_string()]);
    let seconds = process::measure(&mut send, |_| Ok(()))?.time.as_secs_f64();
    let sql = "SELECT count(*), coalesce(max(length(message)), 0) FROM outbox";
    let (mails, largest): (u32, u32) =
        db.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    println!("{mails} of {} subscribers had news. All digests took {seconds:.1} s.", queries.len());
    report::targets(&[Target::AtMost(80.0).check("Largest mail, KB", f64::from(largest) / 1e3)]);
    Ok(())
}

/// A query that a maintainer might subscribe to.
fn subscription_query(vocabulary: &Vocabulary, rng: &mut Rng) -> String {
    let (area, other, login) =
        (vocabulary.area(rng), vocabulary.area(rng), &vocabulary.person(rng).login);
    match rng.u8(..6) {
        0 => format!("path:{}", area.sources),
        1 => format!("path:{} OR path:{}", area.sources, other.sources),
        2 => format!("author:{login} OR reviewer:{login}"),
        3 => format!("tag:{} -is:nfc", area.name),
        4 => format!("{} OR {}", vocabulary.topic(rng), vocabulary.identifier(rng)),
        _ => format!("path:{} OR author:{login}", area.sources),
    }
}
