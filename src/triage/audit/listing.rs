//! A list of commits, as git prints one or a person pastes it.

use jiff::Timestamp;
use regex::regex;

use crate::record::Reference;
use crate::{limits, text};

/// What git puts before a line in a graph, a diff, a message or `git cherry`.
const MARGIN: [char; 8] = ['*', '|', '/', '\\', '+', '-', ' ', '\t'];

/// One commit of the list.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Listed {
    /// As the list names it.
    pub name: String,
    /// What it is a copy of, by its log or by its diff.
    pub origins: Vec<String>,
    /// The shas that it reverts, likewise.
    pub reverts: Vec<String>,
    /// Set if its diff shows it to be the fork's own. If it was picked after all, that was from a
    /// commit that the archive lacks, and that landed after this time.
    pub own_since: Option<Timestamp>,
}

impl Listed {
    pub fn new(name: &str) -> Self {
        Self { name: text::field(name), ..Self::default() }
    }

    /// Notes what a line of its log says that it picks or reverts.
    pub(super) fn read_log(&mut self, line: &str) {
        self.origins.extend(origin(line));
        let reverted = regex!(r"(?-u)This reverts commit ([0-9a-f]{7,40})\b").captures(line);
        self.reverts.extend(reverted.map(|found| found[1].to_owned()));
    }
}

fn origin(line: &str) -> Option<String> {
    let origin = regex!(
        r"(?-u)\(cherry picked from commit ([0-9a-f]{7,40})\)|(?:git-svn-id: [!-~]+@|llvm-svn: )([0-9]+)"
    );
    let found = origin.captures(line)?;
    Some(found.get(1).map_or_else(|| format!("r{}", &found[2]), |sha| sha.as_str().to_owned()))
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    #[error("the list has no commits")]
    Empty,
    #[error("the list is over the limit of {} commits", text::grouped(limits::AUDITED_COMMITS))]
    TooLong,
}

/// Reads `git rev-list`, `git log` in full or with `--oneline`, `git cherry`, a rebase's todo list, a
/// `/cherry-pick` comment, or plain refs.
pub fn parse(list: &str) -> Result<Vec<Listed>, Unreadable> {
    let list = text::as_pasted(list);
    // A log's message is indented, also in a graph, and may quote a heading.
    let heading =
        regex!(r"(?-u)^(?:(?:[|/\\] {1,3})*\*[-.|/\\ ]* )?commit ([0-9a-fA-F]{7,40})(?: \(|\s*$)");
    let is_a_log = list.lines().any(|line| heading.is_match(line));
    let mut listed = Vec::<Listed>::new();
    for line in list.lines() {
        if let Some(found) = heading.captures(line) {
            listed.push(Listed::new(&found[1]));
        } else if !is_a_log || !line.starts_with(MARGIN) {
            // Only in a plain list is a line that is no ref a slip.
            let is_told_of = !is_a_log && (origin(line).is_none() || listed.is_empty());
            let names = names(line).into_iter().filter(|it| is_told_of || is_ref(it));
            listed.extend(names.map(Listed::new));
        }
        listed.last_mut().into_iter().for_each(|last| last.read_log(line));
        if listed.len() > limits::AUDITED_COMMITS {
            return Err(Unreadable::TooLong);
        }
    }
    Ok(listed)
}

/// All its words if each is a ref, else the first if a title follows that. Any other line is kept
/// whole, to be reported.
fn names(line: &str) -> Vec<&str> {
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
    Reference::parse(word).is_some()
        || text::number::<u32>(word).is_some()
        || is_hex && word.len() >= 7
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
