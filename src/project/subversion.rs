//! How LLVM's git repositories name the Subversion revisions that they were converted from.

use jiff::Timestamp;
use regex::regex;

use super::tree::from_svn;
use crate::text;

const LAST_REVISION: u32 = 375_505;
/// The move to git was on 2019-10-23, just after the last revision.
pub const MOVE_TO_GIT: Timestamp = Timestamp::constant(1_571_788_800, 0);

/// The last line of a converted commit's log: `llvm-svn:` in llvm-project, and `git-svn-id:` in the
/// mirror of one project.
#[derive(Debug, PartialEq)]
pub struct SvnTrailer<'a> {
    pub revision: u32,
    /// For a mirror, the directory of llvm-project that corresponds to the mirror's root.
    pub project: Option<String>,
    /// The log as it was committed to Subversion.
    pub log: &'a str,
}

impl<'a> SvnTrailer<'a> {
    pub fn of(log: &'a str) -> Option<Self> {
        let log = log.trim_end();
        let (above, last) = log.rsplit_once('\n').unwrap_or(("", log));
        let trailer = regex!(
            r"(?-u)^(?:llvm-svn: |git-svn-id: \w+://(?:\w+@)?llvm\.org/svn/llvm-project/([!-~]+)@)([0-9]+)(?: [\w-]+)?$"
        );
        let found = trailer.captures(last)?;
        let project = match found.get(1) {
            Some(root) => Some(from_svn(root.as_str())?.1.trim_end_matches('/').to_owned()),
            None => None,
        };
        Some(Self { revision: text::number(&found[2])?, project, log: above })
    }

    /// Whether the trailer is not the commit's own, but came with an old commit that it picks.
    pub fn is_copied(&self, committed: Timestamp) -> bool {
        self.revision <= LAST_REVISION && committed > MOVE_TO_GIT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_line_of_one_of_llvms_logs_is_a_trailer() {
        let read = |log| SvnTrailer::of(log).map(|it| (it.revision, it.project, it.log.trim()));
        assert_eq!(read("Spin\n\nllvm-svn: 1234\n"), Some((1234, None, "Spin")));
        let mirrored = "Spin\n\ngit-svn-id: https://llvm.org/svn/llvm-project/cfe/branches/release_90@77 91-ab";
        assert_eq!(read(mirrored), Some((77, Some("clang".into()), "Spin")));
        assert_eq!(read("Spin\n\nllvm-svn: 1234\n(cherry picked from commit 1234567)"), None);
        assert_eq!(read("Spin\n\ngit-svn-id: https://example.org/svn/trunk@77 91-ab"), None);
    }
}
