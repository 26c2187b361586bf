//! Writes the diff of a file as git prints it.

use std::fmt::Write as _;
use std::rc::Rc;

use super::sha;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Added,
    Modified,
    Removed,
}

impl Status {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Removed => "removed",
        }
    }

    /// The letter that a push mail puts before a path. There `R` means removed, not renamed.
    pub(super) fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Modified => 'M',
            Self::Removed => 'R',
        }
    }
}

/// Consecutive lines of a diff, each with its sign and its newline.
#[derive(Clone)]
pub struct Hunk {
    /// The first line's number in the old file.
    pub start: usize,
    pub function: String,
    pub lines: String,
}

/// What a commit does to one file.
#[derive(Clone)]
pub struct FileDiff {
    pub path: String,
    pub(super) status: Status,
    pub(super) hunks: Rc<[Hunk]>,
    pub(super) added: usize,
    pub(super) removed: usize,
    pub(super) blob: String,
    /// The diff is rendered once, because it is mailed many times.
    pub(super) text: Rc<str>,
}

impl FileDiff {
    pub fn new(path: &str, status: Status, hunks: Vec<Hunk>) -> Self {
        let (mut body, mut added, mut removed) = (String::new(), 0, 0);
        for Hunk { start, function, lines } in &hunks {
            let (old_start, new_start) = match status {
                Status::Added => (0, 1),
                Status::Modified => (*start, (start + added).saturating_sub(removed)),
                Status::Removed => (1, 0),
            };
            let (mut plus, mut minus, mut context, mut line) = (0, 0, 0, 0);
            for end in memchr::memchr_iter(b'\n', lines.as_bytes()) {
                match lines.as_bytes()[line] {
                    b'+' => plus += 1,
                    b'-' => minus += 1,
                    _ => context += 1,
                }
                line = end + 1;
            }
            let (old, new) = (context + minus, context + plus);
            let header = format!("@@ -{old_start},{old} +{new_start},{new} @@ {function}");
            put!(body, "{}\n{lines}", header.trim_end());
            added += plus;
            removed += minus;
        }

        let blob = sha([path, &body]);
        let (old, new, none) = (&blob[..13], &blob[13..26], "0000000000000");
        let header = match status {
            Status::Added => {
                format!("new file mode 100644\nindex {none}..{new}\n--- /dev/null\n+++ b/{path}")
            }
            Status::Modified => format!("index {old}..{new} 100644\n--- a/{path}\n+++ b/{path}"),
            Status::Removed => {
                format!(
                    "deleted file mode 100644\nindex {old}..{none}\n--- a/{path}\n+++ /dev/null"
                )
            }
        };
        let text = format!("diff --git a/{path} b/{path}\n{header}\n{body}").into();
        Self { path: path.to_owned(), status, hunks: hunks.into(), added, removed, blob, text }
    }

    /// The diff that undoes this one.
    pub fn inverse(&self) -> Self {
        let status = match self.status {
            Status::Added => Status::Removed,
            Status::Modified => Status::Modified,
            Status::Removed => Status::Added,
        };
        let invert = |hunk: &Hunk| {
            // Git prints the removed lines of a run first, so the added ones wait.
            let (mut lines, mut waiting) = (String::new(), String::new());
            for line in hunk.lines.split_inclusive('\n') {
                match line.split_at(1) {
                    ("+", code) => put!(lines, "-{code}"),
                    ("-", code) => put!(waiting, "+{code}"),
                    _ => put!(lines, "{}{line}", std::mem::take(&mut waiting)),
                }
            }
            Hunk { start: hunk.start, function: hunk.function.clone(), lines: lines + &waiting }
        };
        Self::new(&self.path, status, self.hunks.iter().map(invert).collect())
    }

    /// What GitHub quotes for a comment on the first changed line that holds `code`: its hunk,
    /// as far as that line.
    pub fn quote(&self, code: &str) -> Option<&str> {
        let (mut hunk, mut end) = (None, 0);
        for line in self.text.split_inclusive('\n') {
            if line.starts_with("@@") {
                hunk = Some(end);
            }
            end += line.len();
            if let Some(start) = hunk
                && line.starts_with(['+', '-'])
                && line.contains(code)
            {
                return Some(&self.text[start..end]);
            }
        }
        None
    }

    /// The top directory, if the mailers know it.
    pub(super) fn project(&self) -> Option<&'static str> {
        const KNOWN: [&str; 8] =
            ["clang", "compiler-rt", "flang", "libcxx", "lld", "lldb", "llvm", "mlir"];
        let top = self.path.split('/').next()?;
        KNOWN.into_iter().find(|&project| project == top)
    }

    /// The team that GitHub subscribes to this file.
    pub(super) fn team(&self) -> Option<String> {
        let parts: Vec<_> = self.path.split('/').collect();
        let team = match parts[..] {
            ["llvm", "lib", "Target", target, _, ..] => format!("backend-{target}"),
            ["llvm", "lib", library, ..] => format!("llvm-{library}"),
            ["llvm", "include", "llvm", library, _, ..] => format!("llvm-{library}"),
            ["llvm", ..] => return None,
            _ => self.project()?.to_owned(),
        };
        Some(team.to_lowercase())
    }
}

pub(super) fn diff<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let texts: Vec<_> = files.into_iter().map(|file| &*file.text).collect();
    texts.concat()
}
