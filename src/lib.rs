//! listlens makes LLVM's commit mailing lists searchable, and joins their mail into changes.
//!
//! The library exists for the binary, and offers only [`run`]. `docs/architecture.md` has the map:
//! each module below imports only from those above it.

mod files;
mod hash;
mod limits;
mod once;
mod sorted;
mod text;
mod time;

mod project;

mod settings;

mod raw;

mod mail;

mod git;

mod record;

mod change;

mod coverage;

mod store;

mod words;

mod query;

mod index;

mod search;

mod present;

mod archive;

mod triage;

mod sync;

mod digest;

mod subscription;

mod sample;

mod web;

mod mcp;

mod cli;

#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;

#[cfg(test)]
mod layering_tests;
#[cfg(test)]
mod testing;

pub use cli::run;
