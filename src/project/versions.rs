//! How LLVM names its releases: in tags, in titles, and in the commit that starts the next one.

use regex::regex;

use super::branches::release_branches;
use crate::text;

/// A tag such as `llvmorg-22.1.3` or `llvmorg-23.1.0-rc1`.
#[derive(Clone, Debug, PartialEq)]
pub struct ReleaseTag {
    /// The tag's name without `llvmorg-`.
    pub version: String,
    /// The names that its release branch may have.
    pub branches: Vec<String>,
}

impl ReleaseTag {
    const PREFIX: &str = "llvmorg-";

    /// Reads a tag's name, with or without `tags/`.
    pub fn parse(name: &str) -> Option<Self> {
        Self::of_version(name.trim_start_matches("tags/").strip_prefix(Self::PREFIX)?)
    }

    /// Reads a tag's name, or a version such as `22.1.3`.
    pub fn of_version(name: &str) -> Option<Self> {
        let version = name.strip_prefix(Self::PREFIX).unwrap_or(name);
        let found = regex!(r"^([0-9]+\.[0-9]+)\.[0-9]+(-rc[0-9]+)?$").captures(version)?;
        let branches = Some(release_branches(&found[1])).filter(|all| !all.is_empty())?;
        Some(Self { version: version.to_owned(), branches })
    }

    /// The tag as a record lists it among its branches.
    pub fn reference(&self) -> String {
        format!("tags/{}{}", Self::PREFIX, self.version)
    }

    pub fn is_candidate(&self) -> bool {
        self.version.contains("-rc")
    }
}

/// If a commit raises main's major version, returns the release branch that was cut just before.
pub fn release_ended_by<'a>(
    title: &str,
    mut paths: impl Iterator<Item = &'a str>,
) -> Option<String> {
    const VERSION_FILES: [&str; 2] = ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"];
    /// Earlier branches were made in Subversion, under other names.
    const FIRST_IN_GIT: u32 = 10;
    if !paths.any(|path| VERSION_FILES.contains(&path)) {
        return None;
    }
    let bump = regex!(
        r"(?i-u)^bump (?:the )?(?:(?:trunk|main|llvm|major) )*version to ([0-9]+)(?:\.0\.0(?:-?git)?)?(?: |$)"
    );
    let ended = text::number::<u32>(&bump.captures(title)?[1])?.checked_sub(1)?;
    (ended >= FIRST_IN_GIT).then(|| format!("release/{ended}.x"))
}

/// The release branch of the first `22.x` in `words`.
pub fn release_named_in(words: &str) -> Option<String> {
    let found = regex!(r"(?i-u)\b([1-9][0-9])\.x\b").captures(words)?;
    Some(format!("release/{}.x", &found[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_leads_to_its_branch() {
        let branch = |name| ReleaseTag::parse(name).map(|tag| tag.branches[0].clone());
        assert_eq!(branch("llvmorg-22.1.3").unwrap(), "release/22.x");
        assert_eq!(branch("tags/llvmorg-3.6.1-rc2").unwrap(), "release_36");
        for private in ["llvmorg-22.1.3-acme", "llvmorg-23-init", "22.1.3"] {
            assert_eq!(branch(private), None);
        }
    }

    #[test]
    fn only_a_new_major_version_ends_a_release() {
        let ended = |title| release_ended_by(title, ["llvm/CMakeLists.txt"].into_iter());
        assert_eq!(ended("Bump version to 24.0.0git").unwrap(), "release/23.x");
        assert_eq!(ended("Bump the trunk major version to 17 (#5)").unwrap(), "release/16.x");
        assert_eq!(ended("Bump version to 23.1.0git"), None);
        assert_eq!(ended("Bump minimum GCC version to 14"), None);
    }
}
