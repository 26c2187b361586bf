//! Recognises a line pasted from a log, a mail or git, and keeps only what identifies it.
//! Timestamps, build paths and counters differ from run to run, and are dropped.

use regex::regex;

use super::node::Scope;
use super::{Node, Qualifier, text, value};
use crate::record::Reference;
use crate::words::{Pattern, TextField};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum LogLine<'a> {
    /// A mail's subject or the first line of `git log`: what it names.
    Change(Reference),
    FailedTest(&'a str),
    Assertion(&'a str),
    Diagnostic {
        file: &'a str,
        message: &'a str,
    },
}

impl<'a> LogLine<'a> {
    /// The line that `query` starts with, and its length.
    pub fn at_start(query: &'a str) -> Option<(Self, usize)> {
        if let Some(found) = change(query) {
            return Some(found);
        }
        if let Some((quoted, _)) = query.strip_prefix('`').and_then(|rest| rest.split_once('`'))
            && quoted.contains(" :: ")
        {
            return Some((test(quoted)?.0, quoted.len() + 2));
        }
        let signs = [" :: ", "ssertion ", "error", "warning"];
        // This spares most queries the compiling of any regex.
        if !query.contains(": ") && !query.contains(" '") && !query.contains(" `")
            || !signs.iter().any(|sign| query.contains(sign))
            || query.starts_with(['"', '“'])
        {
            return None;
        }
        let margin =
            regex!(r"(?-u)^(\[?\d[\d:.TZ/+-]{6,}\]? +){0,2}(# \| |# )?").find(query)?.end();
        let line = &query[margin..];
        let (found, length) =
            test(line).or_else(|| assertion(line)).or_else(|| diagnostic(line))?;
        Some((found, margin + length))
    }

    pub fn node(&self) -> Option<Node> {
        match *self {
            Self::Change(ref reference) => Some(Node::naming(reference.clone(), Node::Named)),
            // A log has the names of the tests that passed too, so there the verdict must be with it.
            Self::FailedTest(name) => {
                let in_prose = Pattern::new(name, false)
                    .map(|it| Node::words(Scope::Only(TextField::Prose), it));
                let words = regex::escape(name);
                let verdict = format!(
                    "(FAIL|ERROR|UNRESOLVED|TIMEOUT|XPASS): (LLDB .* :: )?{words}|{words}' FAILED"
                );
                let in_log = text::phrase(name).zip(text::regex(Scope::Anywhere, &verdict).ok());
                let in_log = in_log.map(|(words, line)| Node::All(vec![words, line]));
                let readings = [in_log, in_prose, Some(value::test_named(name))];
                Node::joined(readings.into_iter().flatten().collect(), Node::Any)
            }
            // As glibc words it, as macOS and Windows do, and as the source has it.
            Self::Assertion(condition) => {
                let wordings = [
                    format!("Assertion {condition} failed"),
                    format!("Assertion failed {condition}"),
                    format!("assert {condition}"),
                ];
                Node::joined(wordings.iter().filter_map(|it| text::phrase(it)).collect(), Node::Any)
            }
            Self::Diagnostic { file, message } => {
                let phrases = [file, message].into_iter().filter_map(text::phrase);
                Node::joined(phrases.collect(), Node::All)
            }
        }
    }
}

type Found<'a> = Option<(LogLine<'a>, usize)>;

fn change(line: &str) -> Found<'_> {
    let is_subject = line.contains("(PR #") && (line.starts_with('[') || line.contains(": ["));
    let pattern = match line.starts_with("commit ") {
        true => regex!(r"(?s)^commit ([0-9a-f]{40})\b(?: \([^)]*\))?(?:\s+(?:Author|Merge): .*)?"),
        false if is_subject => regex!(r"(?s)^(?:\w+: *)*\[.*\(PR (#[0-9]+)\)"),
        false => return None,
    };
    let found = pattern.captures(line)?;
    Some((LogLine::Change(Reference::parse(&found[1])?), found.get_match().end()))
}

fn test(line: &str) -> Found<'_> {
    let result = regex!(
        r"^(?:FAIL|UNRESOLVED|TIMEOUT|XPASS): ([^:]+ :: [^ ]+)(?: \([0-9]+ of [0-9]+[^)]*\))?"
    );
    let banner = regex!(r"^\** ?TEST '([^']+ :: [^']+)' FAILED(?: \*+)?");
    // LLDB's runner names the compiler, which is somewhere else on every machine.
    let of_lldb = regex!(r"^(?:FAIL|ERROR|XPASS): LLDB \(.*?\) :: (\w+(?: \([\w.]+\))?)");
    let found = [of_lldb, result, banner].iter().find_map(|pattern| pattern.captures(line))?;
    Some((LogLine::FailedTest(found.get(1)?.as_str()), found.get_match().end()))
}

fn assertion(line: &str) -> Found<'_> {
    let glibc =
        regex!(r#"^(?:(?:[^ ]+: )?[^ ]+:[0-9]+: .*?)?[Aa]ssertion [`'"‘](.+)['"’] failed\.?"#);
    let others = regex!(r"^Assertion failed: (.+?)(?:, function [^ ]+)?, file .+?, line [0-9]+\.?");
    let found = glibc.captures(line).or_else(|| others.captures(line))?;
    Some((LogLine::Assertion(found.get(1)?.as_str()), found.get_match().end()))
}

/// Its message runs to the flags that follow it, or else to a qualifier or the end.
fn diagnostic(line: &str) -> Found<'_> {
    let start = regex!(
        r"^([^ ]*[/\\])?([^ /\\:(]+)(?::[0-9]+(?::[0-9]+)?|\([0-9]+(?:,[0-9]+)?\) ?): (?:fatal )?(?:error|warning)(?: [A-Z]+[0-9]+)?: "
    );
    let found = start.captures(line)?;
    let rest = &line[found.get_match().end()..];
    let is_qualified = |word: &str| {
        let (name, value) = word.trim_start_matches('-').split_once(':').unwrap_or_default();
        Qualifier::named(name).is_some() && !value.starts_with([':', ' ']) && !value.is_empty()
    };
    let mut spaces = rest.match_indices([' ', '\n']).map(|(at, _)| at);
    let end = spaces.find(|&at| is_qualified(&rest[at + 1..])).unwrap_or(rest.len());
    let (message, length) = match regex!(r" \[-W[^ \]]*\]").find(&rest[..end]) {
        Some(flags) => (&rest[..flags.start()], flags.end()),
        None => (&rest[..end], end),
    };
    let diagnostic = LogLine::Diagnostic { file: found.get(2)?.as_str(), message };
    Some((diagnostic, found.get_match().end() + length))
}

#[cfg(test)]
mod tests {
    use super::LogLine;

    #[test]
    fn a_line_is_the_same_from_every_machine() {
        let unused = LogLine::Diagnostic { file: "Cog.cpp", message: "unused variable 'N'" };
        for (expected, lines) in [
            (
                LogLine::Assertion("(A || B) && \"bare\""),
                &[
                    "opt: /w/Cog.cpp:8: void spin(Cog &): Assertion `(A || B) && \"bare\"' failed.",
                    "2026-02-02T10:00:01.123Z # | /a/b.h:9: T f() [T = int]: assertion \"(A || B) && \"bare\"\" failed",
                    "Assertion failed: (A || B) && \"bare\", file C:\\w\\Cog.cpp, line 9",
                    "[10:00:01] Assertion failed: (A || B) && \"bare\", function spin, file Cog.cpp, line 8.",
                ][..],
            ),
            (
                LogLine::FailedTest("LLVM :: a/b.ll"),
                &[
                    "FAIL: LLVM :: a/b.ll (3 of 9)",
                    "FAIL: LLVM :: a/b.ll (5 of 100, 2 of 3 attempts)",
                    "`FAIL: LLVM :: a/b.ll`",
                    "2026-02-02 10:00:01 TIMEOUT: LLVM :: a/b.ll",
                    "******** TEST 'LLVM :: a/b.ll' FAILED ********",
                ],
            ),
            (
                unused,
                &[
                    "/w/llvm/Cog.cpp:8:3: error: unused variable 'N' [-Werror,-Wunused-variable]",
                    "Cog.cpp:9: warning: unused variable 'N'",
                    "C:\\w\\Cog.cpp(8,3): error C4101: unused variable 'N'",
                ],
            ),
        ] {
            for line in lines {
                let query = format!("{line} is:open");
                let found = LogLine::at_start(&query);
                assert_eq!(found, Some((expected.clone(), line.len())), "{line}");
            }
        }
    }
}
