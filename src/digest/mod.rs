//! Builds digests. A digest has one entry for each change that was active in a [`Window`] of time,
//! with what the reader must act on first.
//!
//! [`activity`] says what happened to a change, and [`choose`] gives it a section. Reading mail is
//! the slow step, so it is read only for the [`notes`] of entries that are shown, and for the few
//! changes that the index shortlists as a [`highlight`] or for a [`fault_report`]. [`history`]
//! finds the changes that came to match a query with no new mail of their own.

mod activity;
mod choose;
mod editor;
mod fault_report;
mod highlight;
mod history;
mod html;
mod idleness;
mod later_changes;
mod links;
mod lookups;
mod memo;
mod model;
mod notes;
mod plain;
mod range;
mod release_notes;
mod staleness;
mod window;
mod zone;

pub use self::editor::{Editor, Request};
pub use self::html::Footer;
pub use self::idleness::idle_lengths;
pub use self::model::Digest;
pub use self::window::{Length, Window, neighbours};
pub use self::zone::{parse_zone, zone_name, zone_names};
