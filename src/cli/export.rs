//! `listlens export`

use std::io::{self, BufWriter, Write};

use anyhow::Result;

use super::{Context, Outcome};
use crate::archive;

pub fn run(context: &Context) -> Result<Outcome> {
    let mut out = BufWriter::new(io::stdout().lock());
    archive::export(&context.folder()?, &mut out)?;
    out.flush()?;
    Ok(Outcome::Done)
}
