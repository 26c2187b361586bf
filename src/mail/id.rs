//! The public id of a message.

use std::fmt;
use std::str::FromStr;

use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Message;

/// The same for all copies of a message.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct MessageId(pub u64);

impl MessageId {
    pub fn of(parts: &[&str]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part.as_bytes()).update(b"\0");
        }
        let mut hash = [0; 8];
        hasher.finalize_xof().fill(&mut hash);
        Self(u64::from_be_bytes(hash))
    }

    /// The date is part of it, since some mailers use a `Message-ID` twice.
    pub(super) fn of_message(message: &Message) -> Self {
        let date = message.date.map(|date| date.as_second().to_string()).unwrap_or_default();
        if let Some(header_id) = &message.header_id {
            return Self::of(&[header_id, &date]);
        }
        let sender = message.sender.handle().unwrap_or_default();
        let mut content = vec![sender, &message.subject, &date, message.body.trim()];
        content.extend(message.attachments.iter().map(|attachment| &*attachment.text));
        Self::of(&content)
    }

    /// Stands for every mail with this `Message-ID`, whatever its date.
    pub fn of_any_date(header_id: &str) -> Self {
        Self::of(&[header_id, ""])
    }
}

impl Message {
    /// Whether one of `ids` is that of a copy of it, however that copy was dated.
    pub fn is_among(&self, ids: &HashSet<MessageId>) -> bool {
        let by_header = self.header_id.iter().flat_map(|header_id| {
            let in_other_zones = self.date.into_iter().flat_map(seconds_in_every_zone);
            let dated = in_other_zones.map(|at| MessageId::of(&[header_id, &at.to_string()]));
            dated.chain([MessageId::of_any_date(header_id)])
        });
        let mut own = [self.id].into_iter().chain(self.former_id).chain(by_header);
        !ids.is_empty() && own.any(|id| ids.contains(&id))
    }
}

/// What `date` becomes if its zone is dropped, or if it had lost one.
fn seconds_in_every_zone(date: Timestamp) -> impl Iterator<Item = i64> {
    const QUARTER_HOURS: i64 = 14 * 4;
    (-QUARTER_HOURS..=QUARTER_HOURS).map(move |quarters| date.as_second() + quarters * 15 * 60)
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for MessageId {
    type Err = ();

    fn from_str(hex: &str) -> Result<Self, ()> {
        u64::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 16).map(Self).ok_or(())
    }
}
