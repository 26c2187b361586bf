//! A polite HTTP client for one site. It sends one request at a time with a pause between them,
//! obeys robots.txt, waits for a busy server, and follows no redirect to another host.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use regex::bytes::regex;
use robotxt::Robots;
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};
use url::Url;

use super::reply::{Refusal, Reply, header_value};
use super::validators;
use crate::archive::bookmarks::Version;
use crate::limits::MIB;
use crate::once::lock;
use crate::{mail, text};

const USER_AGENT: &str = concat!("listlens/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the server may stay silent. A download as a whole may take any time.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
/// The least time between two requests, unless robots.txt asks for more.
const REQUEST_INTERVAL: Duration = Duration::from_millis(200);
/// RFC 9309 lets a robots.txt be cached for this long.
const ROBOTS_MAX_AGE: Duration = Duration::from_hours(24);
/// RFC 9309 asks that at least this much of it be read.
const ROBOTS_BYTES: u64 = 500 * 1024;
/// The pause before each retry.
pub const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];
/// A server that asks for a longer pause ends the run.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// The server keeps failing, so more requests for the same list would only add to its load.
#[derive(Debug, thiserror::Error)]
#[error("cannot get {url}: {reason}")]
pub struct Unavailable {
    pub url: String,
    pub reason: String,
    pub retry_after: Option<Duration>,
    /// Whether the site is down or has asked for a pause. Otherwise another list may still work.
    pub is_whole_site: bool,
}

pub struct Client(Mutex<Session>);

/// The connection, and what is remembered in order to obey robots.txt and space out requests.
struct Session {
    agent: Agent,
    robots: Robots,
    robots_read: Option<Instant>,
    last_request: Option<Instant>,
}

/// Asks for a file from `offset` on, unless it is still the `known` version.
struct Request<'a> {
    url: Url,
    offset: u64,
    known: &'a Version,
}

impl Client {
    /// Makes a client that uses the proxy variables and the system's certificates.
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
        let (agent, robots) = (config.build().new_agent(), Robots::allow_all());
        Ok(Self(Mutex::new(Session { agent, robots, robots_read: None, last_request: None })))
    }

    /// Gets a file from `offset` on, unless it is still the `known` version.
    pub fn get(&self, url: &str, offset: u64, known: &Version) -> Result<Reply> {
        let (url, mut session) = (Url::parse(url)?, lock(&self.0));
        if session.robots_read.is_none_or(|read| read.elapsed() >= ROBOTS_MAX_AGE) {
            session.robots = Robots::allow_all();
            session.robots = session.get_robots(&url)?;
            session.robots_read = Some(Instant::now());
        }
        session.follow(Request { url, offset, known }, is_same_site)
    }

    /// Reads a whole file into memory, and fails if it has `limit` bytes or more. If the site
    /// refuses to send it, the error has the [`Refusal`].
    pub fn get_whole(&self, url: &str, limit: usize) -> Result<Vec<u8>> {
        let context = || format!("cannot get {url}");
        let body = match self.get(url, 0, &Version::default())? {
            Reply::Content(content) => content.body,
            Reply::Refused(refusal) => return Err(refusal).with_context(context),
            Reply::Unchanged | Reply::TooShort => bail!("the server did not send {url}"),
        };
        let mut file = Vec::new();
        body.take(limit as u64).read_to_end(&mut file).with_context(context)?;
        ensure!(file.len() < limit, "{url} is over the limit of {} MiB", limit / MIB);
        Ok(file)
    }
}

impl Session {
    /// Downloads the robots.txt of the site that `url` is on. Fails if the site is too busy to send
    /// it, since RFC 9309 then forbids every other request.
    fn get_robots(&mut self, url: &Url) -> Result<Robots> {
        let unavailable = |reason, retry_after| {
            let url = url.to_string();
            Unavailable { url, reason, retry_after, is_whole_site: true }
        };
        let mut text = Vec::new();
        let request =
            Request { url: url.join("/robots.txt")?, offset: 0, known: &Version::default() };
        // RFC 9309 says to follow this file's redirects even to another host.
        match self.follow(request, |_, _| true).map_err(anyhow::Error::downcast) {
            Ok(Reply::Content(content)) => {
                let read = content.body.take(ROBOTS_BYTES).read_to_end(&mut text);
                read.map_err(|error| unavailable(format!("robots.txt: {error}"), None))?;
            }
            Err(Ok(Unavailable { reason, retry_after, .. })) => {
                bail!(unavailable(format!("robots.txt: {reason}"), retry_after));
            }
            // A file that is refused, or redirects without end, sets no rules.
            Ok(_) | Err(Err(_)) => {}
        }
        let robots = parse_robots(&text);
        let delay = robots.crawl_delay().unwrap_or_default();
        let remark = format!("robots.txt asks for {delay:?} between requests");
        if delay > LONGEST_PAUSE {
            bail!(unavailable(remark, None));
        } else if delay > REQUEST_INTERVAL {
            tracing::info!("{remark}");
        }
        Ok(robots)
    }

    /// Sends `request`, following each redirect that `may_redirect` allows.
    fn follow(
        &mut self,
        mut request: Request,
        may_redirect: fn(&Url, &Url) -> bool,
    ) -> Result<Reply> {
        let url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            if !self.robots.is_allowed(request.url.path()) {
                return Ok(Reply::Refused(Refusal::Robots));
            }
            let response = self.get_with_retries(&request)?;
            let location = header_value(&response, header::LOCATION);
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(Reply::new(response, request.offset, request.known));
            };
            match request.url.join(location) {
                Ok(next) if may_redirect(&request.url, &next) => request.url = next,
                _ => bail!("{url} redirects off the site, to {}", text::field(location)),
            }
        }
        bail!("{url} redirects more than {MAX_REDIRECTS} times")
    }

    fn get_with_retries(&mut self, request: &Request) -> Result<Response<Body>, Unavailable> {
        let (url, mut pauses) = (&request.url, RETRY_PAUSES.into_iter());
        loop {
            self.wait_before_request();
            let answer = self.get_once(request);
            let is_throttled =
                answer.as_ref().is_ok_and(|it| it.status() == StatusCode::TOO_MANY_REQUESTS);
            let (mut reason, retry_after, may_retry) = match answer {
                Ok(response) if !is_busy(&response) => return Ok(response),
                Ok(response) => {
                    (format!("the server says {}", response.status()), retry_after(&response), true)
                }
                Err(ureq::Error::Io(error)) => (error.to_string(), None, is_transient(&error)),
                Err(error) => (error.to_string(), None, matches!(error, ureq::Error::Timeout(_))),
            };
            let pause = pauses.next().map(|pause| pause.max(retry_after.unwrap_or_default()));
            let Some(pause) = pause.filter(|&pause| may_retry && pause <= LONGEST_PAUSE) else {
                if let Some(pause) = retry_after {
                    reason += &format!(", and asks for a pause of {} s", pause.as_secs());
                }
                let is_whole_site = is_throttled || retry_after.is_some() || !may_retry;
                let url = url.to_string();
                return Err(Unavailable { url, reason, retry_after, is_whole_site });
            };
            tracing::info!("{url}: {reason}; trying again in {pause:?}");
            thread::sleep(pause);
        }
    }

    fn wait_before_request(&mut self) {
        let gap = REQUEST_INTERVAL.max(self.robots.crawl_delay().unwrap_or_default());
        if let Some(last) = self.last_request {
            thread::sleep(gap.saturating_sub(last.elapsed()));
        }
        self.last_request = Some(Instant::now());
    }

    fn get_once(&self, request: &Request) -> Result<Response<Body>, ureq::Error> {
        let &Request { ref url, offset, known } = request;
        let mut request = self.agent.get(url.as_str()).header(header::ACCEPT_ENCODING, "identity");
        if offset > 0 {
            request = request.header(header::RANGE, format!("bytes={offset}-"));
        }
        if let Some((name, value)) = validators::condition(known) {
            request = request.header(name, value);
        }
        request.call()
    }
}

/// Fails on a proxy variable that ureq cannot use, since ureq would silently connect directly.
fn check_proxy_variables() -> Result<()> {
    let names =
        ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
    let if_set = |name| Some((name, env::var_os(name).filter(|value| !value.is_empty())?));
    let Some((name, value)) = names.into_iter().find_map(if_set) else { return Ok(()) };
    let is_usable = Proxy::new(&value.to_string_lossy()).is_ok();
    // The value is not shown, since it may hold a password.
    ensure!(is_usable, "{name} must be an http, https, socks4, socks4a, socks5 or socks5h URL");
    Ok(())
}

/// Whether the server asks us to try later. Some rate limiters send a 403 with `Retry-After`.
fn is_busy(response: &Response<Body>) -> bool {
    let status = response.status();
    status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
        || status.is_client_error() && response.headers().contains_key(header::RETRY_AFTER)
}

/// A connection that broke may work next time, unlike one that could not be made.
fn is_transient(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    matches!(
        error.kind(),
        ConnectionReset | ConnectionAborted | BrokenPipe | UnexpectedEof | TimedOut | Interrupted
    )
}

/// The pause that `Retry-After` asks for, which it gives in seconds or as a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let value = header_value(response, header::RETRY_AFTER)?;
    let until_date = || mail::parse_date(value)?.duration_since(Timestamp::now()).try_into().ok();
    text::number(value).map(Duration::from_secs).or_else(until_date)
}

/// Whether a redirect stays on the same server. It may go from HTTP to HTTPS, but not back.
fn is_same_site(from: &Url, to: &Url) -> bool {
    to.authority() == from.authority() && [from.scheme(), "https"].contains(&to.scheme())
}

/// Reads the rules for listlens. RFC 9309 names a crawler without its version, but an administrator
/// may well copy `listlens/0.1.0` from a log, so a version is removed first.
fn parse_robots(text: &[u8]) -> Robots {
    let versioned = regex!(r"(?i-u)(user-agent\s*:\s*listlens)/\S*");
    Robots::parse(&versioned.replace_all(text, b"$1"), "listlens")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_stay_on_the_site() {
        let from = Url::parse("http://example.org/a/b.txt").unwrap();
        for (location, is_followed) in [
            ("c.txt", true),
            ("/c.txt", true),
            ("https://example.org/c.txt", true),
            ("//mirror.example.org/c.txt", false),
            ("http://example.org:81/c.txt", false),
            ("http://example.org@mirror.example.org/c.txt", false),
            ("ftp://example.org/c.txt", false),
        ] {
            let to = from.join(location).unwrap();
            assert_eq!(is_same_site(&from, &to), is_followed, "{location}");
        }
    }

    #[test]
    fn the_longest_robots_rule_of_the_most_specific_group_decides() {
        for (text, allows) in [
            ("", true),
            ("<html>Not found</html>", true),
            ("Disallow: /", true),
            ("User-agent: *\nDisallow:", true),
            ("\u{feff}User-Agent: * # all\r\nDisallow: /mail/", false),
            ("User-agent: other\nDisallow: /", true),
            ("User-agent: *\nUser-agent: other\nDisallow: /", false),
            ("User-agent: *\nDisallow: /x\nUser-agent: other\nDisallow: /", true),
            ("User-agent: *\nDisallow: /\n\nUser-agent: ListLens/1\nDisallow:", true),
            ("User-agent: *\nAllow: /mail/\nDisallow: /", true),
            ("User-agent: *\nAllow: /mail\nDisallow: /mail", true),
            ("User-agent: *\nDisallow: /*.txt$", true),
            ("User-agent: *\nDisallow: /*.gz$", false),
            ("User-agent: *\nDisallow: /m%61il/*May", false),
        ] {
            let robots = parse_robots(text.as_bytes());
            assert_eq!(robots.is_allowed("/mail/2026-May.txt.gz"), allows, "{text}");
        }
    }

    #[test]
    fn an_invalid_crawl_delay_is_ignored() {
        for (value, millis) in [("1.5", 1500), ("-1", 0), ("soon", 0), ("1e99", 0)] {
            let robots = parse_robots(format!("User-agent: *\nCrawl-delay: {value}").as_bytes());
            assert_eq!(robots.crawl_delay().unwrap_or_default().as_millis(), millis);
        }
    }
}
