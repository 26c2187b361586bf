//! `listlens parse` prints the records in some mail as JSON, without using an archive.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use foldhash::HashMap;

use super::context::{Outcome, note};
use super::input::mail_files::MailFiles;
use crate::present::json;
use crate::{change, record};

/// Print the records in some mail as JSON Lines, touching no archive
///
/// Each mail is read alone, so a commit appears once for each mail that carried it.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  listlens parse 2026-April.txt.gz | jq -r 'select(.kind == \"commit\") | .sha'"
)]
pub struct Args {
    #[command(flatten)]
    inputs: MailFiles,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut out = BufWriter::new(io::stdout().lock());
    let print = |mail| {
        let parsed = record::Item::decode(&mail).records();
        let changes = change::join(parsed.iter().map(|parsed| parsed.record.clone()).collect());
        let mut change_ids = HashMap::default();
        for change in &changes {
            change_ids.extend(change.records.iter().map(|record| (&record.id, &change.id)));
        }
        for record::Parsed { record, body } in &parsed {
            let record = json::Record::new(record, body, change_ids[&record.id]);
            writeln!(out, "{}", json::line(&record))?;
        }
        Ok(())
    };
    let skipped = args.inputs.read(false, |_, _| None, print)?;
    out.flush()?;
    if !skipped.is_empty() {
        note(&skipped);
    }
    Ok(skipped.outcome())
}
