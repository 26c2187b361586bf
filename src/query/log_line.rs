//! A line pasted from a log, less all that differs from one machine or run to the next.

use regex::regex;

use super::{Node, Qualifier, text, value};

/// What a line of a log is known by.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum LogLine<'a> {
    Test(&'a str),
    Assertion(&'a str),
    Diagnostic { file: &'a str, message: &'a str },
}

impl<'a> LogLine<'a> {
    /// The line that `query` starts with, and its length.
    pub fn at_start(query: &'a str) -> Option<(Self, usize)> {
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
            Self::Test(name) => {
                let readings = text::phrase(name).into_iter().chain([value::test_named(name)]);
                Node::joined(readings.collect(), Node::Any)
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
            Self::Diagnostic { file, message } => Node::joined(
                [file, message].into_iter().filter_map(text::phrase).collect(),
                Node::All,
            ),
        }
    }
}

type Found<'a> = Option<(LogLine<'a>, usize)>;

fn test(line: &str) -> Found<'_> {
    let result =
        regex!(r"^(?:FAIL|UNRESOLVED|TIMEOUT|XPASS): ([^:]+ :: [^ ]+)(?: \([0-9]+ of [0-9]+\))?");
    let banner = regex!(r"^\** ?TEST '([^']+ :: [^']+)' FAILED(?: \*+)?");
    let found = result.captures(line).or_else(|| banner.captures(line))?;
    Some((LogLine::Test(found.get(1)?.as_str()), found.get_match().end()))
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
                LogLine::Test("LLVM :: a/b.ll"),
                &[
                    "FAIL: LLVM :: a/b.ll (3 of 9)",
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
                assert_eq!(
                    LogLine::at_start(&query),
                    Some((expected.clone(), line.len())),
                    "{line}"
                );
            }
        }
    }
}
