//! Keeps an archive up to date from a Mailman 2 site (`site`), a git checkout (`checkout`) and a
//! Maildir (`watch`).
//!
//! A bookmark records how far each file of the site has been read. Mail is stored before its
//! bookmark, so a crash between the two only means that some is read twice, and the store ignores
//! repeats.

mod attachments;
mod batch;
pub mod checkout;
mod download;
mod http;
mod reply;
mod run;
mod schedule;
mod site;
mod validators;
mod volumes;
mod watch;

pub use self::run::{SyncEvent, SyncRun};
pub use self::schedule::keep_syncing;
pub use self::site::{Report, Site, SyncScope};
pub use self::watch::Watcher;
