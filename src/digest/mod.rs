//! Digests: one entry for each change that was active in a window, in the order of what the reader
//! must do about it.
//!
//! [`activity`] says what happened to a change and [`choose`] where that puts it. Mail is read only
//! for the [`notes`] of entries that are shown, and for the few that the index shortlists as a
//! [`highlight`] or an [`alarm`]. A subscriber's digest also asks [`history`] what came to match,
//! as does any that asks for [`idleness`].

mod activity;
mod alarm;
mod choose;
mod editor;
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
pub use self::range::CommitRange;
pub use self::window::{Length, Window, neighbours};
pub use self::zone::{parse_zone, zone_name, zone_names};
