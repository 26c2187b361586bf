//! Indexes the mail that is stored but not yet searchable, and sets aside any that cannot be
//! indexed.
//!
//! A [`Job`] does the work in another process. After a failure the next job gets half as many
//! copies, until one copy has failed alone. The parent module has an example.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};

use super::omitted::{Description, Omission, Omitted, Reason};
use super::worker::{Failure, Job};
use crate::archive::generation;
use crate::index::Reader;
use crate::limits::MIB;
use crate::record::Item;
use crate::store::{Damaged, Store};

pub struct Backlog<'a> {
    pub store: &'a Path,
    pub generation: &'a Path,
    pub lock: &'a File,
}

/// The index cannot be added to, but a new one can be built.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NeedsRebuild(&'static str);

impl Backlog<'_> {
    /// Works through the backlog, and returns the last arrival number that is now indexed or
    /// omitted.
    pub fn clear(&self) -> Result<u64> {
        let (mut store, mut omitted) =
            (Store::open_file(self.store)?, Omitted::load(self.generation)?);
        let (mut copies, mut has_failed) = (usize::MAX, false);
        loop {
            let (last, cursor) = (store.cursor()?, generation::progress(self.generation)?.cursor);
            let Some(&next) = omitted.pending(&store, cursor)?.first() else {
                return Ok(last.max(cursor));
            };
            let Some(Failure { suspects, cause }) = self.run_job(copies)? else {
                // A worker that succeeds without doing its job would be started for ever.
                let cursor = generation::progress(self.generation)?.cursor;
                ensure!(cursor >= next, "the second listlens did not write the index");
                copies = copies.saturating_mul(2);
                continue;
            };
            if !std::mem::replace(&mut has_failed, true) {
                self.rule_out_damage(&mut store, &omitted)?;
            }
            if suspects == 0 {
                bail!(cause);
            } else if copies > 1 {
                copies = suspects.div_ceil(2);
            } else if generation::progress(self.generation)?.cursor < next {
                // If even an empty index cannot be written, this mail is not to blame.
                self.run_job(0)?.map_or(Ok(()), |failure| Err(anyhow!(failure.cause)))?;
                self.set_aside(next, cause, &mut store, &mut omitted)?;
                copies = 2;
            }
        }
    }

    fn run_job(&self, copies: usize) -> Result<Option<Failure>> {
        Job { store: self.store.into(), generation: self.generation.into(), copies }
            .run_in_subprocess(self.lock)
    }

    fn rule_out_damage(&self, store: &mut Store, omitted: &Omitted) -> Result<()> {
        let is_intact = Reader::open(self.generation)?.check_files().is_ok();
        ensure!(is_intact, NeedsRebuild("it is damaged"));
        let is_known = store.damaged_copies()?.iter().all(|lost| omitted.contains(lost.arrival));
        ensure!(is_known, NeedsRebuild("some of its mail is damaged"));
        Ok(())
    }

    fn set_aside(
        &self,
        arrival: u64,
        cause: String,
        store: &mut Store,
        omitted: &mut Omitted,
    ) -> Result<()> {
        let mut raw = store.read(arrival)?.ok_or(Damaged::Copy)?;
        // The start of the mail is enough to describe it, and is small enough to decode in this
        // process.
        raw.bytes.truncate(MIB);
        let name =
            std::panic::catch_unwind(|| Description::of(&Item::decode(&raw))).unwrap_or_default();
        tracing::warn!("set aside {name}: {cause}; it is stored, but cannot be searched");
        omitted.0.insert(arrival, Omission { name, reason: Reason::SetAside(cause) });
        omitted.save(self.generation)
    }
}
