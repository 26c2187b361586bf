//! Decides from a file's HTTP validators, `ETag` and `Last-Modified`, whether it has changed.

use ureq::http::{HeaderName, header};

use crate::archive::bookmarks::Version;

/// The header that asks for a file only if it is no longer the `known` version.
///
/// A server that gets both ignores the date, so only one is sent.
pub fn condition(known: &Version) -> Option<(HeaderName, &str)> {
    let by_tag = |etag| (header::IF_NONE_MATCH, etag);
    (reliable_etag(known).map(by_tag))
        .or_else(|| Some((header::IF_MODIFIED_SINCE, known.modified.as_deref()?)))
        .or_else(|| known.etag.as_deref().map(by_tag))
}

/// None if the two versions have no reliable validator in common.
pub fn has_changed(old: &Version, new: &Version) -> Option<bool> {
    let differ = |old: Option<&str>, new: Option<&str>| Some(old? != new?);
    differ(reliable_etag(old), reliable_etag(new))
        .or_else(|| differ(old.modified.as_deref(), new.modified.as_deref()))
        // Weak tags may differ for one file, but are never the same for two.
        .or_else(|| differ(old.etag.as_deref(), new.etag.as_deref()).filter(|differs| !differs))
}

/// The `ETag`, unless compression has altered it. A server that compresses a file makes its tag
/// weak or adds a suffix, and then does not recognize that tag in `If-None-Match`.
fn reliable_etag(version: &Version) -> Option<&str> {
    let is_altered =
        |etag: &str| etag.starts_with("W/") || etag.ends_with("-gzip\"") || etag.ends_with("-br\"");
    version.etag.as_deref().filter(|etag| !is_altered(etag))
}
