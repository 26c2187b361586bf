//! Keeps an archive current: from a Mailman 2 site, a git checkout and a Maildir.
//!
//! Mail is stored before the bookmark that says it was read. A crash between the two means that
//! some is read twice, and the store ignores repeats.

mod attachments;
mod catalog;
pub mod checkout;
mod download;
mod http;
mod ledger;
mod reply;
mod robots;
mod round;
mod schedule;
mod site;
mod version;
mod watch;

pub use self::round::{Round, Step};
pub use self::schedule::keep_syncing;
pub use self::site::{Reach, Report, Site};
pub use self::watch::Watcher;
