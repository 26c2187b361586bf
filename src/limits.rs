//! The sizes past which input is refused or cut. Each is well above what the lists carry.

use std::time::Duration;

pub const MIB: usize = 1 << 20;

/// One message, as received.
pub const MESSAGE_BYTES: usize = 128 * MIB;
/// Different words in one message, counting the parts of identifiers. The index holds them all in
/// memory at once.
pub const MESSAGE_WORDS: usize = 1_000_000;
/// A patch that `sync` fetches for a mail.
pub const ATTACHMENT_BYTES: usize = 16 * MIB;

/// The diff of one commit from git. Of a larger one, only the paths are kept.
pub const GIT_DIFF_BYTES: usize = 8 * MIB;

/// How many pushes to personal branches are kept as sources of one commit.
pub const SIDE_PUSHES: usize = 32;
/// MIME parts inside MIME parts.
pub const MIME_DEPTH: usize = 64;
/// What one gzip file may unpack to.
pub const UNPACKED_BYTES: u64 = 4 << 30;
/// A subject, name, id or path. Longer ones are cut, not refused: the raw mail has the rest.
pub const FIELD_BYTES: usize = 1024;
/// The text of a query.
pub const QUERY_BYTES: usize = 4096;
/// Parentheses inside parentheses in a query.
pub const QUERY_DEPTH: usize = 32;
/// A compiled regular expression.
pub const REGEX_BYTES: usize = 4 * MIB;
/// Words, qualifiers and globs in a query.
pub const QUERY_TERMS: usize = 128;
/// Results on one page of the site or the API.
pub const PAGE_SIZE: usize = 200;
/// Results in one mbox from the site.
pub const DOWNLOADED_RESULTS: usize = 10_000;

/// The time that the site spends on one request.
pub const WORK_TIME: Duration = Duration::from_secs(10);
/// Connections that the site has open at once. The server asks the system for twice as many open
/// files. If it gets fewer, it uses half of those for connections.
pub const CONNECTIONS: usize = 512;

/// The total of large responses that their clients have not yet read.
pub const UNREAD_BYTES: usize = 256 * MIB;
/// The body of an HTTP request.
pub const REQUEST_BYTES: usize = 16 * 1024;
/// A patch or a list of commits that is given on the command line.
pub const OWN_TEXT_BYTES: usize = 128 * MIB;
/// A patch or a list of commits that is posted to the site.
pub const POSTED_TEXT_BYTES: usize = 2 * MIB;
/// Commits in one audit.
pub const AUDITED_COMMITS: usize = 100_000;

/// Suspects in one diagnosis.
pub const SUSPECTS: usize = 5_000;

/// Lines in one `why`.
pub const EXPLAINED_LINES: usize = 500;
