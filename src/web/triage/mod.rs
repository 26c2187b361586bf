//! The routes that are built on `triage`: its API, and the pages of people, releases and paths.

pub(super) mod api;
pub(super) mod diagnose;
mod given;
mod parts;
pub(super) mod people;
pub(super) mod person;
pub(super) mod release;
pub(super) mod tree;
