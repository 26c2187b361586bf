//! A polite HTTP client: one request at a time, patient with a busy server, and bound to one site.

use std::io::{self, Read};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::archive::bookmarks::Version;
use crate::{mail, text};

const USER_AGENT: &str = concat!("listlens/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the server may stay silent. A download as a whole may take any time.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 5;
/// The pauses before each further attempt.
pub const BACK_OFF: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];
/// A server that asks for a longer pause ends the run.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// The site as a whole cannot be had, so asking it for other files would only add to its load.
#[derive(Debug, thiserror::Error)]
#[error("cannot get {url}: {reason}")]
pub struct Unavailable {
    url: String,
    reason: String,
    pub retry_after: Option<Duration>,
}

pub struct Client(Agent);

pub enum Reply {
    Content(Content),
    Unchanged,
    /// The file ends before the offset that was asked for.
    TooShort,
    Refused(StatusCode),
}

pub struct Content {
    /// Where in the file the body starts. A server may ignore the offset that was asked for.
    pub start: u64,
    pub length: Option<u64>,
    /// Whether a body that stops early gives an error, rather than looking whole.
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

impl Client {
    /// It honours the proxy variables and the system's certificates.
    pub fn new() -> Self {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange; the mail is public")]
        let crypto = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(crypto));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(USER_AGENT)
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(1)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT))
            .timeout_per_write(Some(SILENCE_TIMEOUT));
        Self(config.build().new_agent())
    }

    /// Gets a file from `offset` on, unless it is still the `known` version.
    pub fn get(&self, url: &str, offset: u64, known: &Version) -> Result<Reply> {
        let mut uri: Uri = url.parse()?;
        for _ in 0..=MOST_REDIRECTS {
            let response = self.get_patiently(&uri, offset, known)?;
            match value(&response, header::LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    let Some(next) = on_same_site(&uri, location) else {
                        bail!("{url} redirects off the site, to {}", text::field(location));
                    };
                    uri = next;
                }
                _ => return Ok(Reply::new(response, offset)),
            }
        }
        bail!("{url} redirects more than {MOST_REDIRECTS} times")
    }

    fn get_patiently(
        &self,
        uri: &Uri,
        offset: u64,
        known: &Version,
    ) -> Result<Response<Body>, Unavailable> {
        let mut pauses = BACK_OFF.into_iter();
        loop {
            let (reason, retry_after, may_pass) = match self.get_once(uri, offset, known) {
                Ok(response) if !is_busy(response.status()) => return Ok(response),
                Ok(response) => {
                    (format!("the server says {}", response.status()), retry_after(&response), true)
                }
                Err(ureq::Error::Io(error)) => (error.to_string(), None, is_passing(&error)),
                Err(error) => (error.to_string(), None, matches!(error, ureq::Error::Timeout(_))),
            };
            match pauses.next().map(|pause| pause.max(retry_after.unwrap_or_default())) {
                Some(pause) if may_pass && pause <= LONGEST_PAUSE => {
                    tracing::info!("{uri}: {reason}; trying again in {pause:?}");
                    thread::sleep(pause);
                }
                _ => {
                    let wish = retry_after
                        .map(|pause| format!(", and asks for a pause of {} s", pause.as_secs()));
                    let reason = reason + &wish.unwrap_or_default();
                    return Err(Unavailable { url: uri.to_string(), reason, retry_after });
                }
            }
        }
    }

    fn get_once(
        &self,
        uri: &Uri,
        offset: u64,
        known: &Version,
    ) -> Result<Response<Body>, ureq::Error> {
        let mut request = self.0.get(uri).header(header::ACCEPT_ENCODING, "identity");
        if offset > 0 {
            request = request.header(header::RANGE, format!("bytes={offset}-"));
        }
        match (&known.etag, &known.modified) {
            (Some(etag), _) => request.header(header::IF_NONE_MATCH, etag).call(),
            (None, Some(modified)) => request.header(header::IF_MODIFIED_SINCE, modified).call(),
            (None, None) => request.call(),
        }
    }
}

impl Reply {
    fn new(response: Response<Body>, offset: u64) -> Self {
        let start = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if runs_to_the_end(&response, offset) => offset,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if offset > 0 => {
                return Self::TooShort;
            }
            StatusCode::NOT_MODIFIED => return Self::Unchanged,
            status => return Self::Refused(status),
        };
        let length = response.body().content_length();
        // A file that changed in this very second may change again under the same date.
        let modified = value(&response, header::LAST_MODIFIED)
            .filter(|&modified| Some(modified) != value(&response, header::DATE));
        Self::Content(Content {
            start,
            length,
            is_framed: length.is_some() || value(&response, header::TRANSFER_ENCODING).is_some(),
            version: Version {
                etag: value(&response, header::ETAG).map(str::to_owned),
                modified: modified.map(str::to_owned),
            },
            body: Transfer(response.into_body().into_reader()),
        })
    }
}

fn value(response: &Response<Body>, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// Whether `Content-Range` says that the body is all of the file from `offset` on.
fn runs_to_the_end(response: &Response<Body>, offset: u64) -> bool {
    let range = value(response, header::CONTENT_RANGE)
        .and_then(|range| range.strip_prefix(&format!("bytes {offset}-"))?.split_once('/'));
    range.is_some_and(|(last, length)| {
        text::number::<u64>(last).and_then(|last| last.checked_add(1)) == text::number(length)
    })
}

fn is_busy(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

/// A connection that broke may work next time, unlike one that could not be made.
fn is_passing(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    matches!(
        error.kind(),
        ConnectionReset | ConnectionAborted | BrokenPipe | UnexpectedEof | TimedOut | Interrupted
    )
}

/// The header gives seconds or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let wish = value(response, header::RETRY_AFTER)?;
    let until_date = || mail::parse_date(wish)?.duration_since(Timestamp::now()).try_into().ok();
    text::number(wish).map(Duration::from_secs).or_else(until_date)
}

/// Where a redirect leads, if that is the same server or its HTTPS twin.
fn on_same_site(from: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority) = (from.scheme_str()?, from.authority()?);
    let absolute = match location {
        _ if location.contains("://") => location.to_owned(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{authority}{location}"),
        _ => format!("{scheme}://{authority}{}/{location}", from.path().rsplit_once('/')?.0),
    };
    let to: Uri = absolute.parse().ok()?;
    let is_no_downgrade = [Some(scheme), Some("https")].contains(&to.scheme_str());
    (to.authority() == Some(authority) && is_no_downgrade).then_some(to)
}

#[cfg(test)]
mod tests {
    #[test]
    fn redirects_stay_on_the_site() {
        let from = "http://example.org/a/b.txt".parse().unwrap();
        for (location, expected) in [
            ("c.txt", Some("http://example.org/a/c.txt")),
            ("/c.txt", Some("http://example.org/c.txt")),
            ("https://example.org/c.txt", Some("https://example.org/c.txt")),
            ("//mirror.example.org/c.txt", None),
            ("http://example.org:81/c.txt", None),
            ("http://example.org@mirror.example.org/c.txt", None),
            ("ftp://example.org/c.txt", None),
        ] {
            let to = super::on_same_site(&from, location).map(|to| to.to_string());
            assert_eq!(to.as_deref(), expected, "{location}");
        }
    }
}
