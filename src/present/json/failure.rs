//! A failure across changes, as JSON.

use serde::Serialize;
use utoipa::ToSchema;

use super::date;
use crate::change;
use crate::change::failure::Occurrences;

/// One failure, and the changes that it hit.
#[derive(Serialize, ToSchema)]
pub struct FailureSpread {
    /// The test or target. For a crash, the first of `tests`.
    pub(super) key: String,
    /// The crash, and the tests that it failed.
    pub(super) signature: Option<String>,
    tests: Option<Vec<String>>,
    /// How many changes it hit. The other keys describe only those listed in `changes`.
    count: usize,
    first_date: Option<String>,
    last_date: Option<String>,
    /// How many of them can be picked so that no two share a file.
    unrelated: usize,
    common_files: Vec<String>,
    changes: Vec<FailureHit>,
}

#[derive(Serialize, ToSchema)]
struct FailureHit {
    change: String,
    pr: Option<u32>,
    title: String,
    date: Option<String>,
    /// Platforms and builders.
    places: Vec<String>,
    error: Option<String>,
    signature: Option<String>,
}

impl FailureSpread {
    pub fn new(failure: &Occurrences) -> Self {
        let (first, last) = failure.period().unzip();
        let hit = |hit: &change::failure::Hit| FailureHit {
            change: hit.change.to_string(),
            pr: hit.change.pr(),
            title: hit.title.clone(),
            date: date(hit.date),
            places: hit.places.iter().cloned().collect(),
            error: hit.failure.error.as_ref().map(ToString::to_string),
            signature: hit.failure.signature().map(str::to_owned),
        };
        let tests: Option<Vec<String>> =
            failure.signature().map(|_| failure.tests().into_iter().map(str::to_owned).collect());
        let common_files = if failure.hits.len() > 1 { failure.common_files() } else { Vec::new() };
        Self {
            key: tests.iter().flatten().next().unwrap_or(&failure.key).clone(),
            signature: failure.signature().map(str::to_owned),
            tests,
            count: failure.total,
            first_date: date(first),
            last_date: date(last),
            unrelated: failure.unrelated(),
            common_files: common_files.into_iter().map(str::to_owned).collect(),
            changes: failure.hits.iter().map(hit).collect(),
        }
    }
}
