//! `listlens check`

use std::io::{self, Write};

use anyhow::Result;

use super::{Context, Outcome, note};
use crate::{archive, text};

pub fn run(context: &Context) -> Result<Outcome> {
    let checked = archive::check(&context.folder()?)?;
    if let Some(fault) = checked.repaired {
        note(format_args!("the index was faulty and has been rebuilt from the store: {fault:#}"));
    }
    writeln!(
        io::stdout(),
        "ok: the store and the index agree on {} (copies stored: {})",
        text::counted(checked.messages, "message"),
        text::grouped(checked.copies)
    )?;
    Ok(Outcome::Done)
}
