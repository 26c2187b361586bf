//! The one door to the store and the index.
//!
//! Readers never wait for the lock. One [`Writer`] at a time commits to the store first and to the index
//! second, so after a crash the index is at worst behind, and the next writer catches it up.

mod admission;
mod backlog;
mod backup;
pub mod bookmarks;
mod check;
pub mod checkouts;
mod export;
mod failures;
mod fault;
mod folder;
mod follower;
mod forget;
mod generation;
mod indexer;
mod intake;
mod linked_facts;
mod lock;
mod lookup;
mod loss;
pub mod marks;
mod omitted;
mod reach;
mod reader;
mod reindex;
mod status;
mod stores;
mod view;
pub mod worker;
mod writer;

pub use self::backup::{Contents, backup};
pub use self::check::check;
pub use self::export::export;
pub use self::fault::{Rebuilding, explain};
pub use self::folder::require;
pub use self::forget::forget;
pub use self::intake::Intake;
pub use self::lookup::Unresolved;
pub use self::loss::Loss;
pub use self::reader::Archive;
pub use self::reindex::{reindex, salvage};
pub use self::status::{ListStatus, Status};
pub use self::view::{View, copies_of};
pub use self::writer::Writer;
pub use crate::index::catch_damage;
pub use crate::store::Damaged;
