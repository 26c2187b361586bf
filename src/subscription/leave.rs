//! Unsubscribing by the link of any mail that was sent, with an answer that is true.

use anyhow::Result;
use jiff::Timestamp;

use super::{Plan, Subscribers, Subscription, Token};

/// What the token in an unsubscribe link stands for.
pub enum Exit {
    Subscription(Box<Subscription>),
    /// One that is not confirmed.
    Request(Plan),
    /// What it stood for is over. A provider may well post the same click twice.
    Past,
}

impl Subscribers {
    /// None for a token that was never given out, or whose request expired.
    pub fn exit(&self, token: &Token, now: Timestamp) -> Result<Option<Exit>> {
        let ending = |subscription| Some(Exit::Subscription(Box::new(subscription)));
        if let Some(subscription) = self.ended_by(token)? {
            return Ok(ending(subscription));
        }
        if let Some((recipient, plan)) = self.request(token, now)? {
            // Whoever sends the form twice confirms one mail, and may leave by the other.
            return Ok(self.held_by(&recipient, &plan)?.map_or(Some(Exit::Request(plan)), ending));
        }
        Ok(self.spent(token)?.and_then(|spent| spent.subscription.map_or(Some(Exit::Past), ending)))
    }

    /// Ends what the token stands for, and returns what that was.
    pub fn leave(&self, token: &Token, now: Timestamp) -> Result<Option<Exit>> {
        self.atomically(|| {
            let exit = self.exit(token, now)?;
            if let Some(Exit::Subscription(subscription)) = &exit {
                self.delete(subscription)?;
            }
            if exit.is_some() {
                self.retire_request(token, None)?;
            }
            Ok(exit)
        })
    }
}
