//! Helpers that unit tests share.

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use crate::archive::{Archive, Intake};
use crate::mail::split::split;
use crate::sample;

/// A configuration with a fixed seed, so that a property test tries the same cases in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}

/// An archive of the demo's mail, and the folder that must outlive it.
pub fn sample_archive() -> (TempDir, Archive) {
    let folder = TempDir::new().unwrap();
    let (mbox, mut intake) = (sample::mbox(), Intake::new(folder.path()));
    split(mbox.as_bytes(), None).for_each(|mail| intake.push(mail.unwrap()).unwrap());
    intake.finish().unwrap();
    let archive = Archive::open(folder.path()).unwrap();
    (folder, archive)
}
