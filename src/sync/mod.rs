//! Keeps an archive current: from a Mailman 2 site, and from a Maildir.
//!
//! Mail is stored before the bookmark that says it was read. A crash between the two means that
//! some is read twice, and the store ignores repeats.

mod catalog;
mod download;
mod http;
mod ledger;
mod reply;
mod robots;
mod schedule;
mod site;
mod version;
mod watch;

pub use self::schedule::keep_syncing;
pub use self::site::{Reach, Site};
pub use self::watch::Watcher;
