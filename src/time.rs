//! Arithmetic on the dates of mail and commits, which are whole seconds.

use jiff::Timestamp;

/// The exclusive end of a range that includes `time`.
pub fn second_after(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() + 1).unwrap_or(Timestamp::MAX)
}
