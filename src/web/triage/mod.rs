//! The routes that are built on `triage`.

pub(super) mod api;
mod given;
