//! Writes all the stored mail as an mbox. This works without an index.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::archive::folder;
use crate::archive::recovery::loss::{self, Loss};
use crate::mail::mbox;
use crate::store::Store;

/// Writes every intact copy of mail as mboxrd, in order of arrival, and returns the damaged ones.
pub fn export(folder: &Path, out: &mut impl Write) -> Result<Loss> {
    folder::require(folder)?;
    // A store that is behind its index still exports what it has, and the error comes afterwards.
    let completeness = loss::open_store(folder).map(drop);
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
    completeness.map(|()| Loss::of(&lost, folder))
}
