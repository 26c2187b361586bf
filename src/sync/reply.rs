//! Interprets the HTTP response to a conditional request for a file, or for the end of one.

use std::io::{self, Read};

use ureq::Body;
use ureq::http::{Response, StatusCode, header};

use super::validators;
use crate::archive::bookmarks::Version;
use crate::text;

pub enum Reply {
    Content(Content),
    Unchanged,
    /// The file ends before the offset that was asked for, or the server sent another range.
    TooShort,
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the server says {0}")]
    Absent(StatusCode),
    #[error("the server says {0}")]
    Denied(StatusCode),
    #[error("the site's robots.txt forbids it")]
    Robots,
}

pub struct Content {
    /// Where in the file the body starts. A server may ignore the offset that was asked for.
    pub start: u64,
    pub length: Option<u64>,
    /// Whether the body has a length or is chunked. If not, a broken connection looks like its end.
    pub is_framed: bool,
    pub version: Version,
    pub body: Transfer,
}

/// A body whose errors are all `ConnectionAborted`, which sets them apart from damage in the file.
pub struct Transfer(ureq::BodyReader<'static>);

impl Read for Transfer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::new(io::ErrorKind::ConnectionAborted, error),
        })
    }
}

impl Reply {
    /// `offset` and `known` are the start of the range and the version that the request named.
    pub fn new(response: Response<Body>, offset: u64, known: &Version) -> Self {
        let start = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if runs_to_the_end(&response, offset) => offset,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if offset > 0 => {
                return Self::TooShort;
            }
            StatusCode::NOT_MODIFIED if known.is_known() => return Self::Unchanged,
            status @ (StatusCode::NOT_FOUND | StatusCode::GONE) => {
                return Self::Refused(Refusal::Absent(status));
            }
            status => return Self::Refused(Refusal::Denied(status)),
        };
        let length = response.body().content_length();
        // A file that changed in this very second may change again under the same date.
        let modified = header_value(&response, header::LAST_MODIFIED)
            .filter(|&modified| Some(modified) != header_value(&response, header::DATE));
        let version = Version {
            etag: header_value(&response, header::ETAG).map(str::to_owned),
            modified: modified.map(str::to_owned),
        };
        // Some servers ignore the condition. The body is then left unread.
        if validators::has_changed(known, &version) == Some(false) {
            return Self::Unchanged;
        }
        let is_chunked = header_value(&response, header::TRANSFER_ENCODING).is_some();
        let is_framed = length.is_some() || is_chunked;
        let body = Transfer(response.into_body().into_reader());
        Self::Content(Content { start, length, is_framed, version, body })
    }
}

pub fn header_value(response: &Response<Body>, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// Whether `Content-Range` says that the body is all of the file from `offset` on.
fn runs_to_the_end(response: &Response<Body>, offset: u64) -> bool {
    let range = header_value(response, header::CONTENT_RANGE)
        .and_then(|range| range.strip_prefix(&format!("bytes {offset}-"))?.split_once('/'));
    let Some((last, length)) = range else { return false };
    text::number::<u64>(last).and_then(|last| last.checked_add(1)) == text::number(length)
}
