//! Parses a list of commits, as git prints one or as a person pastes it.

use jiff::Timestamp;
use regex::regex;

use crate::record::Reference;
use crate::{limits, text};

/// What git puts before a line in a graph, a diff, a message or `git cherry`.
const MARGIN: [char; 8] = ['*', '|', '/', '\\', '+', '-', ' ', '\t'];

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct ListedCommit {
    /// The sha, revision or pull request, as the list spells it.
    pub name: String,
    /// The commits that it was picked from, according to its message or its diff.
    pub origins: Vec<String>,
    /// The shas that it reverts, according to its message or its diff.
    pub reverts: Vec<String>,
    /// The author date, if the diff shows that the commit is the fork's own work. It could still be
    /// a pick of a commit that the archive lacks, which would have landed after this date.
    pub own_since: Option<Timestamp>,
}

impl ListedCommit {
    pub fn new(name: &str) -> Self {
        Self { name: text::field(name), ..Self::default() }
    }

    /// Records the commit that a line of this commit's message says it picks or reverts.
    pub(super) fn read_message_line(&mut self, line: &str) {
        self.origins.extend(picked_from(line));
        let reverted = regex!(r"(?-u)This reverts commit ([0-9a-f]{7,40})\b").captures(line);
        self.reverts.extend(reverted.map(|found| found[1].to_owned()));
    }
}

fn picked_from(line: &str) -> Option<String> {
    let picked_from = regex!(
        r"(?-u)\(cherry picked from commit ([0-9a-f]{7,40})\)|(?:git-svn-id: [!-~]+@|llvm-svn: )([0-9]+)"
    );
    let found = picked_from.captures(line)?;
    Some(found.get(1).map_or_else(|| format!("r{}", &found[2]), |sha| sha.as_str().to_owned()))
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ListError {
    #[error("the list has no commits")]
    Empty,
    #[error("the list is over the limit of {} commits", text::grouped(limits::AUDITED_COMMITS))]
    TooLong,
}

/// Reads `git rev-list`, `git log` in full or with `--oneline`, `git cherry`, a rebase's todo list, a
/// `/cherry-pick` comment, or plain refs.
pub fn parse(list: &str) -> Result<Vec<ListedCommit>, ListError> {
    let list = text::as_pasted(list);
    // `git log` indents messages, so a quoted `commit SHA` line is not taken for a heading.
    let heading =
        regex!(r"(?-u)^(?:(?:[|/\\] {1,3})*\*[-.|/\\ ]* )?commit ([0-9a-fA-F]{7,40})(?: \(|\s*$)");
    let is_a_log = list.lines().any(|line| heading.is_match(line));
    let mut listed = Vec::<ListedCommit>::new();
    for line in list.lines() {
        if let Some(found) = heading.captures(line) {
            listed.push(ListedCommit::new(&found[1]));
        } else if !is_a_log || !line.starts_with(MARGIN) {
            // In a plain list, a line that is not a ref is kept, so that it is reported.
            let reports_bad_lines = !is_a_log && (picked_from(line).is_none() || listed.is_empty());
            let refs_in = refs_in(line).into_iter().filter(|it| reports_bad_lines || is_ref(it));
            listed.extend(refs_in.map(ListedCommit::new));
        }
        listed.last_mut().into_iter().for_each(|last| last.read_message_line(line));
        if listed.len() > limits::AUDITED_COMMITS {
            return Err(ListError::TooLong);
        }
    }
    Ok(listed)
}

/// The refs on one line: every word if all are refs, or the first word if a title follows it. Any
/// other line is returned as it is, to be reported as not checked.
fn refs_in(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches(MARGIN).trim_end();
    let command = regex!(r"^(cherry-pick:?|pick|reword|edit|squash|fixup( -[cC])?|[presf])\s+");
    let line = match command.find(line).map(|found| &line[found.end()..]) {
        Some(rest) if rest.split_whitespace().next().is_some_and(is_ref) => rest,
        _ if regex!(r"^(drop|d)\s+[0-9a-f]{7,40}\b").is_match(line) => "",
        _ => line,
    };
    let words = line.split(|c: char| c.is_whitespace() || c == ',');
    let words = words.filter(|word| !word.is_empty());
    let words = Vec::from_iter(words.take(limits::AUDITED_COMMITS + 1));
    let is_ref = |word: &&str| is_ref(word);
    match words.first() {
        None | Some(&"#") => Vec::new(),
        Some(_) if words.iter().all(is_ref) => words,
        Some(first) if is_ref(first) && line.split(',').next() != Some(first) => vec![first],
        Some(_) => vec![line],
    }
}

pub fn is_ref(word: &str) -> bool {
    let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_number = text::number::<u32>(word).is_some();
    Reference::parse(word).is_some() || is_number || is_hex && word.len() >= 7
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(list: &str) -> Vec<String> {
        let each = parse(list).unwrap().into_iter();
        each.map(|it| [vec![it.name], it.origins].concat().join("=")).collect()
    }

    #[test]
    fn each_form_of_list_gives_its_commits() {
        let both = ["a1b2c3d4e", "0f0f0f0"];
        assert_eq!(read("a1b2c3d4e\r\n\r\n0f0f0f0\r\n"), both);
        assert_eq!(read("* a1b2c3d4e (HEAD) Undo 1234567a\n|\\\n| * 0f0f0f0 Fix\n"), both);
        assert_eq!(read("# mine\n+ a1b2c3d4e\n- 0f0f0f0"), both);
        assert_eq!(read("a1b2c3d4e, 0f0f0f0"), both);
        assert_eq!(read("Our picks\n#123\n"), ["Our picks", "#123"]);
        assert_eq!(read("a1b2c3d4e, 0f0f0f0 and more"), ["a1b2c3d4e, 0f0f0f0 and more"]);
        assert_eq!(read("a1b2c3d4e\ncommit 0f0f0f0\nAuthor: Ada\n\n    1234567a\n"), both);
        assert_eq!(read("*   commit a1b2c3d4e\n|     * commit 7777777a\n| * commit 0f0f0f0"), both);
        assert_eq!(read("a1b2c3d4e Oil\n0f0f0f0 Spin llvm-svn: 12"), ["a1b2c3d4e", "0f0f0f0=r12"]);
        assert_eq!(parse(" \n"), Ok(Vec::new()));
    }

    #[test]
    fn a_log_gives_what_each_commit_was_picked_from() {
        let log = "commit a1b2c3d4e (HEAD -> fork)\nAuthor: Ada <ada@example.org>\n\n    Turn\n\n    \
                   commit 7777777a\n    (cherry picked from commit 1234567a)\n\ncommit 0f0f0f0\n\n    \
                   git-svn-id: https://example.org/svn/cfe/trunk@212050 9117\n";
        assert_eq!(read(log), ["a1b2c3d4e=1234567a", "0f0f0f0=r212050"]);
    }
}
