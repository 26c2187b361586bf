//! The URLs of this site. Users' text enters them only through here, encoded.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::change::Change;
use crate::record::Record;

/// A longer discussion is cut into pages.
pub(super) const PAGE_RECORDS: usize = 150;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// `path` with those parameters added that have a value.
pub(super) fn with(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        encoded if encoded.is_empty() => path.to_owned(),
        encoded => format!("{path}{}{encoded}", if path.contains('?') { '&' } else { '?' }),
    }
}

pub(super) fn search(query: &str) -> String {
    with("/", &[("q", query)])
}

pub(super) fn failure(key: &str) -> String {
    // A browser would resolve dot segments before asking.
    let path = utf8_percent_encode(key, IN_PATH).to_string();
    format!(
        "/failures/{}",
        if key.split('/').any(|part| part == "." || part == "..") {
            path.replace('/', "%2F")
        } else {
            path
        }
    )
}

pub(super) fn anchor(record_id: &str) -> String {
    format!("r-{}", record_id.rsplit('@').next().unwrap_or(record_id))
}

/// A record's place on its change's page. In a long discussion it also says which page.
pub(super) fn record(change: &Change, record: &Record) -> String {
    let at = if change.records.len() > PAGE_RECORDS { &*record.id } else { "" };
    format!("{}#{}", with(&change.id.route(), &[("at", at)]), anchor(&record.id))
}
