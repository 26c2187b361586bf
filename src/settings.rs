//! Finds the archive's folder, and reads the operator's settings from `listlens.toml` and the
//! environment.

use std::collections::BTreeMap;
use std::io;
use std::mem::take;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use serde::Deserialize;

use crate::project;

pub const FILE: &str = "listlens.toml";

/// Where the archive is when neither `--dir` nor `LISTLENS_DIR` says.
pub fn default_folder() -> Result<PathBuf> {
    let platform = etcetera::base_strategy::choose_native_strategy();
    let platform = platform.context("there is no home folder; name the archive with --dir")?;
    Ok(platform.data_dir().join("listlens"))
}

/// The keys of `listlens.toml`. It has no `Debug`, since `smtp_url` may hold a password.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The user's login, for `@me` and their own queue.
    pub me: Option<String>,
    /// The site's public address, without a final slash.
    pub base_url: Option<String>,
    /// Whether a reverse proxy says who the client is, in `X-Forwarded-For`.
    pub behind_proxy: bool,
    pub from: Option<String>,
    pub smtp_url: Option<String>,
    pub dkim_key: Option<PathBuf>,
    pub dkim_domain: Option<String>,
    pub dkim_selector: Option<String>,
    pub sync_url: Option<String>,
    /// The projects whose lists `sync` takes, unless `sync_lists` names the lists. Empty means all.
    pub projects: Vec<String>,
    pub sync_lists: Vec<String>,
    pub sync_minutes: Option<NonZeroU32>,
    /// For each release, the last commit that it has from main, or the time of that commit.
    pub branch_points: BTreeMap<String, String>,
}

impl Settings {
    /// Reads the file, if there is one. `LISTLENS_{KEY}` in the environment overrides a key.
    pub fn load(archive: &Path) -> Result<Self> {
        let path = archive.join(FILE);
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // Settings that are pasted from a web page have no-break spaces.
        let text = text.replace('\u{a0}', " ");
        // The error's own display would quote the line, password and all.
        let mut settings: Self = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow::anyhow!("{}, line {line}: {}", path.display(), error.message())
        })?;
        settings.override_and_validate(|key| {
            std::env::var(format!("LISTLENS_{key}")).ok().filter(|value| !value.is_empty())
        })?;
        settings.dkim_key = settings.dkim_key.map(|key| archive.join(key));
        Ok(settings)
    }

    /// The lists that the archive follows, in lower case.
    pub fn lists(&self) -> Vec<String> {
        match &self.sync_lists[..] {
            [] => project::lists_for(&self.projects).into_iter().map(str::to_owned).collect(),
            named => named.iter().map(|list| list.to_lowercase()).collect(),
        }
    }

    /// Empty if the user may not read the file. It can hold a password, and a search should work
    /// without access to it.
    pub fn branch_points(archive: &Path) -> Result<BTreeMap<String, String>> {
        match std::fs::File::open(archive.join(FILE)) {
            Ok(_) => Ok(Self::load(archive)?.branch_points),
            Err(_) => Ok(BTreeMap::new()),
        }
    }

    fn override_and_validate(&mut self, variable: impl Fn(&str) -> Option<String>) -> Result<()> {
        for (key, value) in [
            ("ME", &mut self.me),
            ("BASE_URL", &mut self.base_url),
            ("FROM", &mut self.from),
            ("SMTP_URL", &mut self.smtp_url),
            ("DKIM_DOMAIN", &mut self.dkim_domain),
            ("DKIM_SELECTOR", &mut self.dkim_selector),
            ("SYNC_URL", &mut self.sync_url),
        ] {
            *value = variable(key).or(value.take());
        }
        self.dkim_key = variable("DKIM_KEY").map(PathBuf::from).or(self.dkim_key.take());
        let names = |key| {
            let given = variable(key)?;
            Some(given.split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_owned).collect())
        };
        self.sync_lists = names("SYNC_LISTS").unwrap_or(take(&mut self.sync_lists));
        self.projects = names("PROJECTS").unwrap_or(take(&mut self.projects));
        for name in &mut self.projects {
            *name = name.trim().to_lowercase().replace("c++", "cxx");
            let known = Vec::from_iter(project::projects());
            let is_known = known.contains(&name.as_str());
            ensure!(is_known, "projects has no {name}; it takes {}", known.join(", "));
        }
        if let Some(minutes) = variable("SYNC_MINUTES") {
            self.sync_minutes =
                Some(minutes.parse().context("LISTLENS_SYNC_MINUTES must be a number above 0")?);
        }
        if let Some(flag) = variable("BEHIND_PROXY") {
            let flag = flag.to_lowercase().parse();
            self.behind_proxy = flag.context("LISTLENS_BEHIND_PROXY must be true or false")?;
        }
        if let Some(url) = &mut self.base_url {
            url.truncate(url.trim_end_matches('/').len());
            let host =
                url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
            let is_host = !host.is_empty()
                && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.:[]".contains(&b));
            ensure!(
                is_host,
                "base_url must be a scheme and a host with no path, as in https://lists.example.org"
            );
        }
        Ok(())
    }
}
