//! Subscribers, and the mail that goes to them. `docs/mail.md` is the operator's manual.
//!
//! A digest enters the outbox in the transaction that moves its subscription's cursor, and leaves
//! only once a server has taken it. So nothing is skipped, and a mail is repeated only if word of
//! that is lost. Nothing here reads the clock: every caller says what time it is.

mod backlog;
mod blame;
mod courier;
mod database;
mod dkim;
mod leave;
mod letter;
mod maildir;
mod outbox;
mod plan;
mod post;
mod report;
mod roster;
mod schedule;
mod signup;
mod smtp;
mod spent;
mod token;

pub use self::backlog::Backlog;
pub use self::database::{Subscribers, Trouble};
pub use self::leave::Exit;
pub use self::plan::{Plan, Recipient};
pub use self::post::Post;
pub use self::roster::{Mark, Subscription};
pub use self::schedule::{Cadence, Schedule};
pub use self::signup::Application;
pub use self::token::Token;
