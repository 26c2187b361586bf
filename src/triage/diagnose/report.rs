//! Parses a pasted bug report or log into the parts that can lead to a change.

use std::collections::BTreeSet;

use regex::regex;

use crate::record::bot::{self, Failure};
use crate::record::{Reference, reference};
use crate::{project, text};

/// Deeper frames are those of the pass manager and the driver, which every crash has.
const MAX_FRAMES: usize = 12;
/// How many tests, files, passes and references are taken from one report.
const MAX_NAMED: usize = 20;

#[derive(Default)]
pub(super) struct Report {
    /// The first line, or for a log the line that states the error.
    pub title: String,
    /// The lines that are not stack frames, not IR, and not printed by every crash.
    pub prose: String,
    /// The lines of LLVM IR as they were written.
    pub ir: String,
    /// The same lines after [`normalised_ir`].
    pub normalised_ir: Vec<String>,
    /// The functions on the stack, innermost first.
    pub frames: Vec<String>,
    /// The passes that were running or were named on the command line.
    pub passes: Vec<String>,
    /// The crash, or else the first error.
    pub failure: Failure,
    /// The failed tests, as in lit's `LLVM :: Loom/weft.ll` or premerge's `LLVM.Loom/weft.ll`.
    pub tests: Vec<String>,
    /// The paths and file names in the prose.
    pub files: Vec<String>,
    /// The commits and pull requests that the prose names.
    pub references: Vec<Reference>,
}

impl Report {
    pub fn parse(pasted: &str) -> Self {
        let pasted = &*bot::without_colour(pasted);
        let mut report = Self { failure: Failure::test("", pasted), ..Self::default() };
        for line in pasted.lines() {
            let line = bot::output_line(line).unwrap_or_default();
            if let Some(frame) = bot::frame(line) {
                report.frames.extend(frame);
            } else if let Some(ir) = normalised_ir(line) {
                report.normalised_ir.push(ir);
                report.ir.extend([line, "\n"]);
            } else if !is_boilerplate(line) {
                report.prose.extend([line, "\n"]);
            }
        }
        report.frames = first_distinct(report.frames.into_iter(), MAX_FRAMES);
        report.passes = passes(pasted);
        let found = |pattern: &regex::Regex| {
            let names = pattern.captures_iter(&report.prose).map(|it| it[1].replace('\\', "/"));
            first_distinct(names, MAX_NAMED)
        };
        report.tests = found(regex!(
            r"(?m)(?:^|(?:FAIL|UNRESOLVED|TIMEOUT|XPASS): |TEST '|`)([\w.+-]+ :: [^\s'`]+|[\w+-]+\.[\w.+-]+/[^\s'`]+$)"
        ));
        report.files = found(regex!(r"(?-u)([\w./\\+-]+\.[A-Za-z]\w{0,4})\b"));
        report.files.retain(|file| crate::words::is_file_name(file));
        let references = reference::all_in(&report.prose).map(|(_, reference)| reference);
        report.references = references.take(MAX_NAMED).collect();

        let first = report.prose.lines().find(|line| line.contains(char::is_alphabetic));
        let is_log = regex!(r"^(\[\d+/\d+\]|FAILED:|--|\*\*|==|\$ |ninja|make|\d{4}-\d\d-)");
        let error = report.failure.symptom().filter(|_| first.is_none_or(|it| is_log.is_match(it)));
        report.title = text::field(error.or(first).unwrap_or_default());
        report
    }

    /// The failed tests without their suites, as in `Loom/weft.ll`.
    pub fn test_paths(&self) -> impl Iterator<Item = &str> {
        let split = self.tests.iter().filter_map(|it| it.split_once(" :: ").or(it.split_once('.')));
        split.map(|(_suite, path)| path)
    }

    pub fn test_folders(&self) -> impl Iterator<Item = &str> {
        self.test_paths().filter_map(|path| Some(path.rsplit_once('/')?.0))
    }

    pub fn is_failed_test(&self, path: &str) -> bool {
        self.test_paths().any(|test| is_same_file(test, path))
    }
}

/// Whether two paths agree in their file names and, if both have one, in the folder above.
pub(super) fn is_same_file(in_report: &str, in_tree: &str) -> bool {
    let mut components = in_report.rsplit('/').zip(in_tree.rsplit('/')).take(2);
    components.all(|(a, b)| a == b || matches!(a, "" | "." | ".."))
}

fn is_boilerplate(line: &str) -> bool {
    /// A longer "Running pass" line lists a whole pipeline, and points at no pass.
    const ONE_PASS_BYTES: usize = 200;
    line.is_empty()
        || project::bots::CRASH_BOILERPLATE.iter().any(|words| line.contains(words))
        || line.len() > ONE_PASS_BYTES && line.contains("Running pass")
}

fn passes(pasted: &str) -> Vec<String> {
    /// A longer list is a whole pipeline, and points at no pass.
    const FEW_PASSES_BYTES: usize = 80;
    let running = regex!(r#"Running pass ["']([^"'<(\n]+)"#).captures_iter(pasted).last();
    let lists = regex!(r#"(?-u)-(?:passes=|p )['"]?([!-~]+)"#).captures_iter(pasted);
    let lists = lists.filter_map(|list| list.get(1)).filter(|list| list.len() < FEW_PASSES_BYTES);
    let asked = lists.flat_map(|list| regex!(r"(?-u)[\w-]+").find_iter(list.as_str()));
    let all = running.and_then(|it| it.get(1)).into_iter().chain(asked);
    first_distinct(all.map(|pass| pass.as_str().to_owned()), MAX_NAMED)
}

fn first_distinct(names: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(name.clone())).take(most).collect()
}

/// Strips from a line of IR what changes when a reproducer is made into a test: the names of
/// values, alignments, metadata and attributes. Gives `None` for a line that is not IR.
pub(super) fn normalised_ir(line: &str) -> Option<String> {
    const INCIDENTAL: [&str; 4] = ["noundef", "dso_local", "local_unnamed_addr", "tail"];
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.#$".contains(c);
    let code = line.split(';').next()?;
    let code =
        [", align ", ", !"].iter().fold(code, |code, end| code.split(end).next().unwrap_or(code));
    let (mut normal, mut has_name) = (String::with_capacity(code.len()), false);
    for mut word in code.split_ascii_whitespace() {
        if INCIDENTAL.contains(&word) || word.starts_with('#') {
            continue;
        }
        while let Some((before, name)) = word.split_once(['%', '@']) {
            let rest = name.trim_start_matches(is_in_name);
            has_name |= rest.len() < name.len();
            normal.extend([before, "%"]);
            // An intrinsic keeps its name, which says what the call does.
            word = if name.starts_with("llvm.") { name } else { rest };
        }
        normal.extend([word, " "]);
    }
    has_name.then_some(normal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reproducer_and_its_test_have_the_same_lines() {
        let reproducer = "  %0 = tail call noundef i8 @llvm.abs.i8(i8 %x.1, i1 true) #3, !dbg !7";
        let test = "%abs = call i8 @llvm.abs.i8(i8 %a, i1 true) ; poison";
        assert_eq!(normalised_ir(reproducer).unwrap(), "% = call i8 %llvm.abs.i8(i8 %, i1 true) ");
        assert_eq!(normalised_ir(reproducer), normalised_ir(test));
        assert_eq!(normalised_ir("; CHECK: %a = add"), None);
        assert_eq!(normalised_ir("it is 5% slower"), None);
    }

    #[test]
    fn a_log_is_known_by_its_error_and_not_its_first_line() {
        let report = Report::parse(
            "[9/12] Testing\nFAIL: LLVM :: Loom/weft.ll (5 of 100)\n\
             # | opt: /b/llvm/lib/Loom.cpp:7: void weave(): Assertion `Warp' failed.\n\
             # | 1.\tRunning pass \"loom<fast>\" on function \"f\"\n\
             # |  #0 0x01 llvm::sys::PrintStackTrace(int) (/b/opt+0x1)\n\
             # |  #1 0x02 llvm::Loom::weave(int) (/b/opt+0x2)\n",
        );
        assert_eq!(report.title, "Assertion failed: Warp");
        assert_eq!(report.tests, ["LLVM :: Loom/weft.ll"]);
        assert!(report.is_failed_test("llvm/test/Loom/weft.ll"));
        assert_eq!(report.files, ["Loom/weft.ll", "/b/llvm/lib/Loom.cpp"]);
        assert_eq!(report.frames, ["llvm::Loom::weave"]);
        assert_eq!(report.passes, ["loom"]);
    }
}
