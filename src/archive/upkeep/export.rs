//! Gives back the stored mail. It needs no index.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::folder;
use super::loss::{self, Loss};
use crate::mail::mbox;
use crate::store::Store;

/// Writes every sound copy of mail as mboxrd, in order of arrival, and returns the others.
pub fn export(folder: &Path, out: &mut impl Write) -> Result<Loss> {
    folder::require(folder)?;
    // A store that lacks mail still gives what it has, before that is told.
    let verdict = loss::open_store(folder).map(drop);
    let mut store = Store::open(folder)?;
    let mut from_git = 0;
    let lost = store.scan(|mut copies| {
        from_git += copies.extract_if(.., |(_, raw)| raw.is_from_git()).count();
        Ok(copies.iter().try_for_each(|(_, raw)| mbox::write(raw, out))?)
    })?;
    if from_git > 0 {
        tracing::info!(
            "What was read from git is not mail, and is left out. `listlens backup` keeps it."
        );
    }
    out.flush()?;
    verdict.map(|()| Loss::of(&lost, folder))
}
