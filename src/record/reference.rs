//! Parses the ways in which people name a pull request, a commit or a review, such as `#12`,
//! `1234abc`, `r900140`, `D900301` or a URL.

use std::fmt;
use std::ops::Range;

use regex::regex;
use serde::{Deserialize, Serialize};

use crate::mail::MessageId;
use crate::{project, text};

/// A git object name or a prefix of one: 7 to 40 lower-case hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Sha(String);

impl Sha {
    pub const SHORTEST: usize = 7;

    pub fn parse(hex: &str) -> Option<Self> {
        let is_sha = (Self::SHORTEST..=40).contains(&hex.len())
            && hex.bytes().all(|b| b.is_ascii_hexdigit());
        is_sha.then(|| Self(hex.to_ascii_lowercase()))
    }

    pub fn parse_full(hex: &str) -> Option<Self> {
        Self::parse(hex).filter(|_| hex.len() == 40)
    }

    /// Takes a name that git printed. A SHA-256 name is cut to 40 digits.
    pub fn of_git(hex: &str) -> Self {
        Self(format!("{hex:0<7.40}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first seven digits, which every abbreviation of this sha has.
    pub fn stem(&self) -> &str {
        &self.0[..Self::SHORTEST]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CommitId {
    Git(Sha),
    Svn(u32),
    /// CVS numbers files and not commits, so a CVS commit is named by its mail.
    Cvs(MessageId),
}

impl CommitId {
    /// Whether the two ids can name the same commit, given that a sha may be abbreviated.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Git(Sha(a)), Self::Git(Sha(b))) => a.starts_with(b) || b.starts_with(a),
            _ => self == other,
        }
    }

    pub fn sha(&self) -> Option<&Sha> {
        match self {
            Self::Git(sha) => Some(sha),
            Self::Svn(_) | Self::Cvs(_) => None,
        }
    }

    pub fn short(&self) -> String {
        self.sha().map_or_else(|| self.to_string(), |sha| text::head(sha.as_str(), 9).to_owned())
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git(sha) => f.write_str(sha.as_str()),
            Self::Svn(revision) => write!(f, "r{revision}"),
            Self::Cvs(mail) => write!(f, "cvs-{mail}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reference {
    Pr { repo: Option<String>, number: u32 },
    Commit(CommitId),
    Differential(u32),
}

impl Reference {
    /// Reads `#1`, `owner/repo#1`, `D1`, `r1`, `rL1`, `rGsha`, a sha, or a URL of any of them.
    /// Other projects number their reviews and revisions too, so a URL of those must be LLVM's.
    pub fn parse(word: &str) -> Option<Self> {
        let without_scheme = word.split_once("://").map(|(_, location)| location);
        if let Some(location) = without_scheme.or_else(|| word.contains(".com/").then_some(word)) {
            return Self::parse_url(location);
        }
        if let Some((repo, number)) = word.split_once('#') {
            let own_names = ["", "pr", project::REPO_NICKNAME, project::REPO_NAME];
            let is_own = own_names.iter().any(|own| repo.eq_ignore_ascii_case(own));
            let repo = if is_own { None } else { Some(repository(repo)?) };
            return Some(Self::Pr { repo, number: text::number(number)? });
        }
        if let Some((repo, commit)) = word.split_once('@') {
            let revision = commit.strip_prefix('r').and_then(text::number).map(Self::svn);
            return revision.or_else(|| repository(repo).and(Sha::parse(commit)).map(Self::git));
        }
        if let Some(mail) = word.strip_prefix("cvs-") {
            return mail.parse().ok().map(|mail| Self::Commit(CommitId::Cvs(mail)));
        }
        // With fewer digits the word is likely a register, such as `r12` or `D0`.
        let number = |digits: &str| text::number(digits).filter(|_| digits.len() >= 3);
        // Phabricator puts a repository's letters before a revision, as in `rL123`. `rG` takes a
        // sha.
        let revision = word.strip_prefix('r').filter(|rest| !rest.starts_with('G'));
        let revision =
            revision.map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_uppercase()));
        let sha = Sha::parse(word.strip_prefix("rG").unwrap_or(word));
        (word.strip_prefix('D').and_then(number).map(Self::Differential))
            .or_else(|| revision.and_then(number).map(Self::svn))
            // Without a digit it is an ordinary word, such as "defaced".
            .or_else(|| sha.filter(|_| word.contains(|c: char| c.is_ascii_digit())).map(Self::git))
    }

    fn parse_url(location: &str) -> Option<Self> {
        let path = location.split(['?', '#']).next()?.trim_end_matches('/');
        let path = path.trim_end_matches(".diff").trim_end_matches(".patch");
        let is_page_name = |name: &str| name.starts_with(['D', 'r']) && !name.contains('.');
        match path.split('/').take(6).collect::<Vec<_>>()[..] {
            [_, owner, name, "pull", number, ..] => Some(Self::Pr {
                repo: Some(repository(&format!("{owner}/{name}"))?),
                number: text::number(number)?,
            }),
            [_, _, _, "commit", sha] => Sha::parse(sha).map(Self::git),
            [host, "viewvc", ..] if project::is_own_host(host) => {
                let (_, rest) = location.split_once("rev=").or(location.split_once("revision="))?;
                text::leading_number(rest).map(Self::svn)
            }
            [host, name] | [host, name, "new"]
                if project::is_own_host(host) && is_page_name(name) =>
            {
                let short = name.strip_prefix('D').and_then(text::number).map(Self::Differential);
                short.or_else(|| Self::parse(name))
            }
            _ => None,
        }
    }

    fn git(sha: Sha) -> Self {
        Self::Commit(CommitId::Git(sha))
    }

    pub(super) fn svn(revision: u32) -> Self {
        Self::Commit(CommitId::Svn(revision))
    }

    pub(super) fn differential(self) -> Option<u32> {
        if let Self::Differential(number) = self { Some(number) } else { None }
    }

    pub fn pr(number: u32) -> Self {
        Self::Pr { repo: None, number }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pr { repo, number } => {
                let other_repo = repo.as_deref().filter(|&repo| repo != project::REPO);
                write!(f, "{}#{number}", other_repo.unwrap_or_default())
            }
            Self::Commit(commit) => f.write_str(&commit.short()),
            Self::Differential(number) => write!(f, "D{number}"),
        }
    }
}

/// Every reference in a text, with its byte range.
pub fn all_in(text: &str) -> impl Iterator<Item = (Range<usize>, Reference)> {
    let candidate = regex!(
        r"(?x-u)
        https?://[\w.-]+/(?:[\w.-]+/[\w.-]+/(?:pull|commit)/\w+ | [Dr]\w+\b | viewvc/[\w?=&;/-]+)
        | (?:\b[\w.-]+/[\w.-]+|\bllvm-project|\w*)\#[0-9]+\b
        | \b(?:[Rr]evision|[Rr]ev|SVN|svn|[Cc]ommit)\s[0-9]{5,6}\b
        | \b(?:r[A-Z]{0,5}[0-9]{3,7} | D[0-9]{3,6} | (?:rG)?[0-9a-f]{7,40})\b"
    );
    candidate.find_iter(text).filter_map(|found| {
        let reference = match found.as_str().split_once(char::is_whitespace) {
            Some((_, revision)) => Reference::svn(text::number(revision)?),
            None => Reference::parse(found.as_str())?,
        };
        Some((found.range(), reference))
    })
}

/// `owner/name` in lower case, if it is safe to put in a URL.
pub(super) fn repository(written: &str) -> Option<String> {
    let is_name = |name: &str| {
        (1..=100).contains(&name.len())
            && !name.bytes().all(|b| b == b'.')
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    };
    let (owner, name) = written.split_once('/')?;
    (is_name(owner) && is_name(name)).then(|| written.to_ascii_lowercase())
}

/// The repository that a GitHub URL lies in.
pub(super) fn repository_of_url(url: &str) -> Option<String> {
    let mut parts = url.trim().split_once("://")?.1.split('/').skip(1);
    repository(&format!("{}/{}", parts.next()?, parts.next()?))
}

#[cfg(test)]
mod tests {
    use super::Reference;

    #[test]
    fn every_spelling_is_read() {
        for (written, read) in [
            ("#900101", "#900101"),
            ("llvm/llvm-project#900101", "#900101"),
            ("Example/Tools#7", "example/tools#7"),
            ("https://github.com/llvm/llvm-project/pull/900101/files#diff-1", "#900101"),
            ("github.com/llvm/llvm-project/pull/900101", "#900101"),
            ("https://github.com/llvm/llvm-project/commit/13A4A5DDD88C.diff", "13a4a5ddd"),
            ("https://reviews.llvm.org/D900302/new/", "D900302"),
            ("https://reviews.llvm.org/rG13a4a5ddd88c", "13a4a5ddd"),
            ("http://llvm.org/viewvc/llvm-project?rev=900201&view=rev", "r900201"),
            ("rL900201", "r900201"),
            ("rLLD900201", "r900201"),
            ("llvm#900101", "#900101"),
            ("13a4a5d", "13a4a5d"),
        ] {
            let found = Reference::parse(written).map(|found| found.to_string());
            assert_eq!(found.as_deref(), Some(read));
        }
    }

    #[test]
    fn lookalikes_are_not_references() {
        for word in
            ["defaced", "r12", "D0", "#", "#+1", "a#1", "13a4a5", "https://example.org/Docs"]
        {
            assert_eq!(Reference::parse(word), None, "{word}");
        }
    }
}
