//! The public id of a message, as it appears in links and in output.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::hash::hash64;

/// A hash that is the same for all copies of a message. It is not the `Message-ID` header, which
/// the code calls `header_id`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct MessageId(pub u64);

impl MessageId {
    pub fn of(parts: &[&str]) -> Self {
        Self(hash64(parts))
    }

    /// Stands for every mail with this `Message-ID`, whatever its date.
    pub fn of_any_date(header_id: &str) -> Self {
        Self::of(&[header_id, ""])
    }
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
