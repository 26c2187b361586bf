//! How damage to the index is reported, from wherever it is found.
//!
//! Whoever finds it leaves a marker file in the index's folder. From then on that index does not
//! open, so the next command or the running server rebuilds it.

use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const MARKER: &str = "DAMAGED";

#[derive(Clone, Debug, thiserror::Error)]
#[error("its file {0} is damaged")]
pub struct DamagedFile(pub(super) String);

impl DamagedFile {
    /// Unwinds to the nearest [`catch_damage`], without printing anything.
    ///
    /// A search reads the tables millions of times, deep inside comparisons and iterators.
    /// Unwinding keeps a `Result` out of all of those.
    #[cold]
    pub(super) fn unwind(self) -> ! {
        panic::resume_unwind(Box::new(self))
    }
}

/// Runs `work`, which reads an index, and fails if the index's tables turn out to be damaged.
pub fn catch_damage<T>(work: impl FnOnce() -> T) -> Result<T, DamagedFile> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast() {
        Ok(damage) => *damage,
        Err(panic) => panic::resume_unwind(panic),
    })
}

/// Remembers that one index is damaged.
#[derive(Debug)]
pub(super) struct DamageMarker {
    path: PathBuf,
    /// A reader may not be allowed to write the marker file, and must still remember.
    found: OnceLock<DamagedFile>,
}

impl DamageMarker {
    pub fn new(folder: &Path) -> Self {
        Self { path: folder.join(MARKER), found: OnceLock::new() }
    }

    #[cold]
    pub fn set(&self, file: &str) -> DamagedFile {
        _ = File::create(&self.path);
        self.found.get_or_init(|| DamagedFile(file.to_owned())).clone()
    }

    /// Fails if this process or any other has found damage.
    pub fn ensure_unset(&self) -> anyhow::Result<()> {
        if let Some(damage) = self.found.get() {
            return Err(damage.clone().into());
        }
        anyhow::ensure!(!self.path.exists(), "it was found to be damaged");
        Ok(())
    }
}
