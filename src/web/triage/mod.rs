//! The routes for `crate::triage`: its API, and the pages for diagnoses, people, releases and
//! paths.

pub(super) mod api;
pub(super) mod diagnose;
mod parts;
pub(super) mod people;
pub(super) mod person;
pub(super) mod release;
mod request;
pub(super) mod tree;
