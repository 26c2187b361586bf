//! Reads a text file that the user names, such as a patch, a log or a list of commits.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::UTF_8;

use crate::limits::{MIB, OWN_TEXT_BYTES};
use crate::record::LocalPatch;
use crate::triage::ChangeOrPatch;

/// The path `-` means standard input.
pub fn read(path: &Path) -> Result<String> {
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path).with_context(|| path.display().to_string())?),
    };
    let mut bytes = Vec::new();
    let read = source.take(OWN_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.with_context(|| path.display().to_string())?;
    let limit = OWN_TEXT_BYTES / MIB;
    ensure!(bytes.len() <= OWN_TEXT_BYTES, "the input is over the limit of {limit} MiB");
    Ok(UTF_8.decode(&bytes).0.into_owned())
}

pub fn patch(path: &Path) -> Result<ChangeOrPatch> {
    Ok(ChangeOrPatch::of_patch(LocalPatch::parse(&read(path)?)?))
}
