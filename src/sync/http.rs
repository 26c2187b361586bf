//! A polite HTTP client: one request at a time and not too many, obedient to robots.txt, patient
//! with a busy server, and bound to one site.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::reply::{Refusal, Reply, value};
use super::robots::Robots;
use super::version;
use crate::archive::bookmarks::Version;
use crate::{mail, text};

const USER_AGENT: &str = concat!("listlens/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the server may stay silent. A download as a whole may take any time.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 5;
/// The least time between two requests, unless robots.txt asks for more.
const PACE: Duration = Duration::from_millis(200);
/// RFC 9309 sets both.
const ROBOTS_LIFE: Duration = Duration::from_hours(24);
const ROBOTS_BYTES: u64 = 500 * 1024;
/// The pauses before each further attempt.
pub const BACK_OFF: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];
/// A server that asks for a longer pause ends the run.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// The server keeps failing, so asking it for more of the same list would only add to its load.
#[derive(Debug, thiserror::Error)]
#[error("cannot get {url}: {reason}")]
pub struct Unavailable {
    pub url: String,
    pub reason: String,
    pub retry_after: Option<Duration>,
    /// It cannot be reached, or wants to be left alone. Otherwise another list may still work.
    pub is_whole_site: bool,
}

pub struct Client {
    agent: Agent,
    manners: Mutex<Manners>,
}

/// What is remembered in order to be polite.
#[derive(Default)]
struct Manners {
    robots: Robots,
    robots_read: Option<Instant>,
    last_request: Option<Instant>,
}

impl Manners {
    fn await_turn(&mut self) {
        let gap = PACE.max(self.robots.crawl_delay);
        thread::sleep(
            self.last_request.map_or(Duration::ZERO, |last| gap.saturating_sub(last.elapsed())),
        );
        self.last_request = Some(Instant::now());
    }
}

impl Client {
    /// It honours the proxy variables and the system's certificates.
    pub fn new() -> Result<Self> {
        check_proxy_variables()?;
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
        Ok(Self { agent: config.build().new_agent(), manners: Mutex::default() })
    }

    /// Gets a file from `offset` on, unless it is still the `known` version.
    pub fn get(&self, url: &str, offset: u64, known: &Version) -> Result<Reply> {
        let manners = &mut *self.manners.lock().unwrap_or_else(PoisonError::into_inner);
        if manners.robots_read.is_none_or(|read| read.elapsed() >= ROBOTS_LIFE) {
            manners.robots = Robots::default();
            manners.robots = self.robots(url, manners)?;
            manners.robots_read = Some(Instant::now());
        }
        self.follow(url, offset, known, manners, on_same_site)
    }

    /// Those of the site that `url` is on. A site that is too busy to send them is not asked for more.
    fn robots(&self, url: &str, manners: &mut Manners) -> Result<Robots, Unavailable> {
        let unavailable = |reason, retry_after| Unavailable {
            url: url.to_owned(),
            reason,
            retry_after,
            is_whole_site: true,
        };
        let place = url.parse().ok().and_then(|uri| on_same_site(&uri, "/robots.txt"));
        let place = place.map(|uri| uri.to_string()).unwrap_or_default();
        let mut text = Vec::new();
        // RFC 9309 has this one file followed to any host.
        let reply = self.follow(&place, 0, &Version::default(), manners, resolve);
        match reply.map_err(anyhow::Error::downcast) {
            Ok(Reply::Content(content)) => {
                let read = content.body.take(ROBOTS_BYTES).read_to_end(&mut text);
                read.map_err(|error| unavailable(format!("robots.txt: {error}"), None))?;
            }
            Err(Ok(Unavailable { reason, retry_after, .. })) => {
                return Err(unavailable(format!("robots.txt: {reason}"), retry_after));
            }
            // A file that is refused, or redirects without end, sets no rules.
            Ok(_) | Err(Err(_)) => {}
        }
        let robots = Robots::parse(&String::from_utf8_lossy(&text));
        let wish = format!("robots.txt asks for {:?} between requests", robots.crawl_delay);
        if robots.crawl_delay > LONGEST_PAUSE {
            return Err(unavailable(wish, None));
        } else if robots.crawl_delay > PACE {
            tracing::info!("{wish}");
        }
        Ok(robots)
    }

    fn follow(
        &self,
        url: &str,
        offset: u64,
        known: &Version,
        manners: &mut Manners,
        redirect: fn(&Uri, &str) -> Option<Uri>,
    ) -> Result<Reply> {
        let mut uri: Uri = url.parse()?;
        for _ in 0..=MOST_REDIRECTS {
            if !manners.robots.allows(uri.path()) {
                return Ok(Reply::Refused(Refusal::Robots));
            }
            let response = self.get_patiently(&uri, offset, known, manners)?;
            match value(&response, header::LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    let Some(next) = redirect(&uri, location) else {
                        bail!("{url} redirects off the site, to {}", text::field(location));
                    };
                    uri = next;
                }
                _ => return Ok(Reply::new(response, offset, known)),
            }
        }
        bail!("{url} redirects more than {MOST_REDIRECTS} times")
    }

    fn get_patiently(
        &self,
        uri: &Uri,
        offset: u64,
        known: &Version,
        manners: &mut Manners,
    ) -> Result<Response<Body>, Unavailable> {
        let mut pauses = BACK_OFF.into_iter();
        loop {
            manners.await_turn();
            let answer = self.get_once(uri, offset, known);
            let is_throttled =
                answer.as_ref().is_ok_and(|it| it.status() == StatusCode::TOO_MANY_REQUESTS);
            let (reason, retry_after, may_pass) = match answer {
                Ok(response) if !is_busy(&response) => return Ok(response),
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
                    let is_whole_site = is_throttled || retry_after.is_some() || !may_pass;
                    return Err(Unavailable {
                        url: uri.to_string(),
                        reason,
                        retry_after,
                        is_whole_site,
                    });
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
        let mut request = self.agent.get(uri).header(header::ACCEPT_ENCODING, "identity");
        if offset > 0 {
            request = request.header(header::RANGE, format!("bytes={offset}-"));
        }
        if let Some((name, value)) = version::condition(known) {
            request = request.header(name, value);
        }
        request.call()
    }
}

/// ureq would pass over a value that it cannot use, and connect directly.
fn check_proxy_variables() -> Result<()> {
    for name in ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]
    {
        if let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) {
            // The value is not shown, since it may hold a password.
            ensure!(
                Proxy::new(&value.to_string_lossy()).is_ok(),
                "{name} must be an http, https, socks4, socks4a, socks5 or socks5h URL"
            );
            break;
        }
    }
    Ok(())
}

/// Rate limiters also answer 403, and show what they mean by `Retry-After`.
fn is_busy(response: &Response<Body>) -> bool {
    let status = response.status();
    status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
        || status.is_client_error() && response.headers().contains_key(header::RETRY_AFTER)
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
    let to = resolve(from, location)?;
    let is_no_downgrade = [from.scheme_str(), Some("https")].contains(&to.scheme_str());
    (to.authority() == from.authority() && is_no_downgrade).then_some(to)
}

fn resolve(from: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority) = (from.scheme_str()?, from.authority()?);
    let absolute = match location {
        _ if location.contains("://") => location.to_owned(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{authority}{location}"),
        _ => format!("{scheme}://{authority}{}/{location}", from.path().rsplit_once('/')?.0),
    };
    absolute.parse().ok()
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
