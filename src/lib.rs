//! listlens makes LLVM's commit mailing lists searchable, and joins their mail into changes.
//!
//! The library exists for the binary, and offers only [`run`]. `docs/architecture.md` has the map:
//! each module below imports only from those above it.

mod files;
mod limits;
mod settings;
mod text;

mod mail;

mod record;

mod change;

mod store;

mod search;

mod archive;

mod sync;

mod present;

mod digest;

mod subscription;

mod sample;

mod web;

mod cli;

#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;

pub use cli::run;
