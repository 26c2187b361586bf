//! Unsubscribing through the link in any mail that was sent. A link may be old or followed twice,
//! and the reader must be told truthfully whether anything ended.

use anyhow::Result;
use jiff::Timestamp;

use super::{Plan, Subscribers, Subscription, Token};

/// What the token in an unsubscribe link refers to.
pub enum UnsubscribeTarget {
    Subscription(Box<Subscription>),
    /// A sign-up that was not confirmed.
    Request(Plan),
    /// The subscription or request has ended already. Mail providers may post one click twice.
    Ended,
}

impl Subscribers {
    /// Returns None for a token that was never issued, or whose request has expired.
    pub fn unsubscribe_target(
        &self,
        token: &Token,
        now: Timestamp,
    ) -> Result<Option<UnsubscribeTarget>> {
        let to_target = |subscription| UnsubscribeTarget::Subscription(Box::new(subscription));
        if let Some(subscription) = self.by_unsubscribe_token(token)? {
            return Ok(Some(to_target(subscription)));
        }
        if let Some((recipient, plan)) = self.request(token, now)? {
            // Someone who signed up twice confirms by one mail, and may unsubscribe by the other.
            let confirmed = self.by_address_and_query(&recipient, &plan)?;
            return Ok(Some(confirmed.map_or(UnsubscribeTarget::Request(plan), to_target)));
        }
        let used = self.used_token(token)?;
        Ok(used.map(|used| used.subscription.map_or(UnsubscribeTarget::Ended, to_target)))
    }

    /// Ends the subscription or request that the token refers to, and returns which it was.
    pub fn unsubscribe(&self, token: &Token, now: Timestamp) -> Result<Option<UnsubscribeTarget>> {
        self.transaction(|| {
            let target = self.unsubscribe_target(token, now)?;
            if let Some(UnsubscribeTarget::Subscription(subscription)) = &target {
                self.delete(subscription)?;
            }
            if target.is_some() {
                self.close_request(token, None)?;
            }
            Ok(target)
        })
    }
}
