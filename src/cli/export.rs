//! `listlens export` writes all the stored mail to standard output as an mbox.

use std::io::{self, BufWriter};

use anyhow::Result;

use super::context::{Context, Outcome, report_loss};
use crate::archive;

pub fn run(context: &Context) -> Result<Outcome> {
    let mut out = BufWriter::new(io::stdout().lock());
    let loss = archive::export(&context.folder()?, &mut out)?;
    Ok(report_loss(&loss, "all other mail was exported; run `listlens check`"))
}
