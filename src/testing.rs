//! Helpers that unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// A configuration with a fixed seed, so that a property test tries the same cases in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
