//! Writes mail in the shapes that LLVM's mailers and bots give it.
//!
//! The sample and the benchmark's traffic both come from here. The benchmark includes this folder
//! by path, so it names nothing else in the crate, and both must use every item.

use std::fmt::Write as _;

use jiff::tz::{self, TimeZone};
use jiff::{SignedDuration, Timestamp};

const HOME: &str = "https://github.com/llvm/llvm-project";
const RFC_2822: &str = "%a, %d %b %Y %H:%M:%S %z";
const FENCE: &str = "``````````";

/// The branch whose mail goes to llvm-commits.
pub const MAIN: &str = "main";

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = write!($out, $($format)*);
    }};
}

mod commit;
mod diff;
mod mail;
mod pull;

pub use self::commit::{Commit, push};
pub use self::diff::{FileDiff, Hunk, Status};
pub use self::mail::{Mail, Person};
pub use self::pull::{Outcome, Platform, PullRequest, TestFailure, Verdict};

/// Forty hex digits that depend on nothing but `parts`.
pub fn sha<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(b"\0");
    }
    hasher.finalize().to_hex()[..40].to_owned()
}

/// The time at which a program reacts to something that happened at `time`.
pub fn after(time: Timestamp, seconds: i64) -> Timestamp {
    time + SignedDuration::from_secs(seconds)
}

/// Formats `time` in the list server's zone.
fn pacific(time: Timestamp, format: &str) -> String {
    let local = time.to_zoned_datetime(TimeZone::fixed(tz::offset(-8)));
    local.strftime(format).to_string()
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Header text, as an RFC 2047 word if it is not ASCII.
fn encoded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut word = String::from("=?utf-8?q?");
    for byte in text.bytes() {
        match byte {
            b' ' => word.push('_'),
            _ if byte.is_ascii_alphanumeric() => word.push(byte.into()),
            _ => put!(word, "={byte:02X}"),
        }
    }
    word + "?="
}
