//! Lists a clone's remotes, and picks the one that is upstream.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use regex::regex;

use super::command::Git;
use crate::project;

pub(super) struct Remote {
    pub name: String,
    /// The `owner/name` that the URL ends in, in lower case, or an empty string.
    pub repo: String,
    is_on_github: bool,
    /// The clone was made with `--mirror`, so it keeps this remote's branches as its own.
    is_mirrored: bool,
}

impl Git {
    pub fn remotes(&self) -> Result<Vec<Remote>> {
        let keys = r"^(remote\..*\.(url|fetch)|core\.bare)$";
        let settings = self.try_text(&["config", "--get-regexp", keys])?.unwrap_or_default();
        let settings = Vec::from_iter(settings.lines().filter_map(|line| line.split_once(' ')));
        let mut remotes = BTreeMap::new();
        for (key, url) in &settings {
            let name = key.strip_prefix("remote.").and_then(|it| it.strip_suffix(".url"));
            let Some(name) = name else { continue };
            let is_mirrored = settings.contains(&("core.bare", "true"))
                && settings.contains(&(&format!("remote.{name}.fetch"), "+refs/*:refs/*"));
            // git fetches from the first of several URLs.
            remotes.entry(name).or_insert_with(|| Remote::new(name, url, is_mirrored));
        }
        Ok(remotes.into_values().collect())
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(self.try_text(&["merge-base", "--is-ancestor", commit, of])?.is_some())
    }
}

impl Remote {
    fn new(name: &str, url: &str, is_mirrored: bool) -> Self {
        let url = url.to_lowercase();
        let url = url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        let repo = regex!(r"(?-u)[/:](\w[\w.-]{0,99}/\w[\w.-]{0,99})$").captures(url);
        let on_github = regex!(
            r"^([a-z+]+://([^/@]+@)?(www\.|ssh\.)?github\.com(:[0-9]+)?/|([^/@]+@)?github\.com:/?)[^/]+/[^/]+$"
        );
        Self {
            name: name.to_owned(),
            repo: repo.map(|found| found[1].to_owned()).unwrap_or_default(),
            is_on_github: on_github.is_match(url),
            is_mirrored,
        }
    }

    /// The host matters, since the same path on another host may be a private fork.
    pub fn is_llvms(&self) -> bool {
        self.is_on_github && self.repo == project::REPO
    }

    pub fn branch_prefix(&self) -> String {
        match self.is_mirrored {
            true => "refs/heads/".to_owned(),
            false => format!("refs/remotes/{}/", self.name),
        }
    }

    /// Picks the remote that is `named`, or else LLVM's. Errors show no URL, which may hold a
    /// password.
    pub fn choose(remotes: Vec<Self>, named: Option<&str>) -> Result<Self> {
        let names = Vec::from_iter(remotes.iter().map(|remote| &*remote.name)).join(", ");
        let has = if names.is_empty() { "no remotes".to_owned() } else { names };
        let is_wanted = |remote: &Self| named.map_or(remote.is_llvms(), |name| name == remote.name);
        match (remotes.into_iter().find(is_wanted), named) {
            (Some(remote), _) if remote.repo.is_empty() => {
                bail!("the URL of the remote {} does not end in OWNER/NAME", remote.name)
            }
            (Some(remote), _) => Ok(remote),
            (None, Some(name)) => bail!("it has no remote {name} (it has {has})"),
            (None, None) => bail!(
                "none of its remotes is github.com/{}; name a public one with --remote (it has {has})",
                project::REPO
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn upstream_is_known_by_any_protocol_but_on_no_other_host() {
        let is_llvms = |url| Remote::new("origin", url, false).is_llvms();
        for url in [
            "https://github.com/llvm/llvm-project.git",
            "https://ada:secret@GitHub.com/LLVM/llvm-project/",
            "git@github.com:llvm/llvm-project.git",
            "ssh://git@ssh.github.com:443/llvm/llvm-project",
            "git://github.com/llvm/llvm-project",
        ] {
            assert!(is_llvms(url), "{url}");
        }
        for url in [
            "https://git.example.org/llvm/llvm-project.git",
            "https://github.com.example.org/llvm/llvm-project",
            "https://example.org/github.com/llvm/llvm-project",
            "https://github.com/ada/llvm-project",
            "https://github.com/llvm/llvm-project-private",
            "/srv/github.com/llvm/llvm-project",
        ] {
            assert!(!is_llvms(url), "{url}");
        }
    }
}
