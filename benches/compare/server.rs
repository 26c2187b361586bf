//! Starts `listlens serve` for a benchmark, and times requests to it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::process::{self, listlens};

/// `listlens serve` on a free loopback port, until dropped.
pub struct Server {
    child: Child,
    pub url: String,
    agent: ureq::Agent,
}

impl Server {
    pub fn start(dir: &Path) -> Result<Self> {
        let mut command = listlens(dir);
        command.args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped());
        // The server logs every request.
        command.stderr(Stdio::null());
        // A proxy from the environment would be timed too.
        let agent = ureq::Agent::config_builder().proxy(None).build().into();
        let mut server = Self { child: process::spawn(&mut command)?, url: String::new(), agent };
        let stdout = server.child.stdout.as_mut().context("no pipe from listlens serve")?;
        let port = BufReader::new(stdout).lines().map_while(Result::ok).find_map(|line| {
            let (_, rest) = line.split_once("http://127.0.0.1:")?;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u16>().ok()
        });
        server.url = format!("http://127.0.0.1:{}", port.context("the server named no address")?);
        server.get("/healthz")?;
        Ok(server)
    }

    /// The body of `page`, a path whose query, if it is the last parameter, is not yet escaped.
    pub fn get(&self, page: &str) -> Result<String> {
        let request = match page.split_once("q=") {
            Some((path, query)) => self
                .agent
                .get(self.url.clone() + path.trim_end_matches(['?', '&']))
                .query("q", query),
            None => self.agent.get(self.url.clone() + page),
        };
        Ok(request.call().with_context(|| format!("GET {page}"))?.into_body().read_to_string()?)
    }

    /// How long `page` takes to arrive in full.
    pub fn time(&self, page: &str) -> Result<Duration> {
        let start = Instant::now();
        self.get(page)?;
        Ok(start.elapsed())
    }

    pub fn time_post(&self, route: &str, text: &str) -> Result<Duration> {
        let start = Instant::now();
        self.agent.post(self.url.clone() + route).send(text)?.into_body().read_to_string()?;
        Ok(start.elapsed())
    }

    pub fn heap(&self) -> Option<u64> {
        process::anonymous_memory(self.child.id())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Either call fails only if the server is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
