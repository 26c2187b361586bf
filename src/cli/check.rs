//! `listlens check` verifies the store and the index, and says how to repair what is lost.

use std::io::{self, Write};

use anyhow::Result;

use super::context::{Context, Outcome, note, report_loss};
use crate::{archive, text};

pub fn run(context: &Context) -> Result<Outcome> {
    let checked = archive::check(&context.folder()?)?;
    checked.remarks.iter().for_each(note);
    let copies = text::grouped(checked.copies);
    if !checked.loss.is_empty() {
        let lost = text::grouped(checked.loss.len());
        let remedy = if checked.is_mendable {
            "`listlens sync` or `listlens ingest` of the same mail mends them, and for commits from git `listlens reindex` before that; failing that, restore it from a backup, or give them up with `listlens reindex --accept-loss`"
        } else {
            "restore it from a backup, or run `listlens reindex --accept-loss` and then sync or ingest the same mail"
        };
        let consequence = format!("the store has lost {lost} of {copies} copies: {remedy}");
        return Ok(report_loss(&checked.loss, &consequence));
    }
    let messages = text::counted(checked.messages, "message");
    let agreement = format!("the store and the index agree on {messages}");
    writeln!(io::stdout(), "ok: {agreement} (copies stored: {copies})")?;
    Ok(Outcome::Done)
}
