//! Digests: one entry for each change that was active in a window, in the order of what the reader
//! must do about it.
//!
//! [`activity`] says what happened to a change and [`choose`] where that puts it. Mail is read only
//! for the [`notes`] of entries that are shown, and for the few that the index shortlists as a
//! [`highlight`] or an [`alarm`]. A subscriber's digest also asks [`history`] what came to match.

mod activity;
mod alarm;
mod choose;
mod editor;
mod highlight;
mod history;
mod html;
mod lookups;
mod memo;
mod model;
mod notes;
mod plain;
mod sequels;
mod staleness;
mod window;

pub use self::editor::{Editor, Request};
pub use self::html::Footer;
pub use self::model::Digest;
pub use self::window::{Length, Window, neighbours, parse_zone, zone_name};
