//! A run of a GitHub Actions workflow.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Run {
    pub number: u32,
    pub workflow: String,
    pub triggers: Vec<String>,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Job {
    pub name: String,
    pub runner: String,
    /// Its failure does not fail the run.
    pub advisory: bool,
}
