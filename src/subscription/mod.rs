//! Subscriptions to digests by e-mail. `docs/mail.md` is the operator's manual. [`Mailer`] is the
//! entry point for sending, and [`Subscribers`] is the database.
//!
//! A digest enters the outbox in the transaction that moves its subscription's checkpoint, and
//! leaves only once a server has accepted it. So no digest is skipped, and one is repeated only if
//! the server's acknowledgement is lost. The current time is always a parameter, so that tests can
//! set it.

mod bounce;
mod compose;
mod database;
mod dkim;
mod maildir;
mod mailer;
mod outbox;
mod outbox_status;
mod plan;
mod report;
mod schedule;
mod sender;
mod signup;
mod smtp;
mod subscriptions;
mod token;
mod unsubscribe;
mod used_token;

pub use self::database::{DeliveryError, Subscribers};
pub use self::mailer::Mailer;
pub use self::outbox_status::OutboxStatus;
pub use self::plan::{Plan, Recipient};
pub use self::schedule::{Cadence, Schedule};
pub use self::signup::SignupOutcome;
pub use self::subscriptions::{Checkpoint, Subscription};
pub use self::token::Token;
pub use self::unsubscribe::UnsubscribeTarget;
