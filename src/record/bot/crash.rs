//! Finds a crash in a log and gives it a signature, such as `Assertion failed: X`. The signature
//! leaves out paths and addresses, so one crash has the same signature on every platform.

use regex::regex;
use serde::{Deserialize, Serialize};

use crate::project::bots;
use crate::text;

const TOP_FRAMES: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crash {
    pub signature: String,
    /// The log shows that a program crashed, but not where.
    pub is_vague: bool,
}

pub(super) fn output_lines(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(output_line)
}

/// Strips the `# |` that lit, LLVM's test runner, puts before a program's output. Returns `None`
/// for a very long line, which is a compiler's command line.
pub fn output_line(line: &str) -> Option<&str> {
    let printed = line.strip_prefix("# |").or(line.strip_prefix("# ")).unwrap_or(line);
    (line.len() < 2000 || printed.trim_start().starts_with("AssertionError: "))
        .then(|| printed.trim())
}

/// Returns the crash in a log, and the line that shows it best.
pub(super) fn find(log: &str) -> Option<(Crash, String)> {
    // A test that expects a crash has its message in the `CHECK` lines, which FileCheck prints.
    let is_test_source =
        regex!(r"(?-u)^(//|;|\d+:|(check|next|same|label|not|dag):)|\b(CHECK|RUN)[\w-]*:");
    let lines: Vec<&str> =
        output_lines(log).filter(|line| !is_test_source.is_match(line)).collect();
    let with_signature = |signature: String, line: &str| {
        let signature = text::shorten(&text::field(&signature), 200).into_owned();
        (Crash { signature, is_vague: false }, line.to_owned())
    };
    let reported = lines.iter().enumerate().find_map(|(at, line)| {
        let signature = assertion(line)
            .or_else(|| fatal_error(line))
            .or_else(|| unreachable(line, lines[at.saturating_sub(1)]))
            .or_else(|| sanitizer(line));
        Some(with_signature(signature?, line))
    });
    let traced = || top_frames(&lines).map(|frames| with_signature(frames.clone(), &frames));
    reported.or_else(traced).or_else(|| crash_without_trace(&lines))
}

/// Reads a failed assertion as glibc, macOS, Windows or Android prints it.
fn assertion(line: &str) -> Option<String> {
    let within = |start, end| Some(line.split_once(start)?.1.rsplit_once(end)?.0);
    let condition = within("Assertion `", "' failed")
        .or_else(|| within("Assertion failed: (", "), function "))
        .or_else(|| within("Assertion failed: ", ", file "))
        .or_else(|| within(": assertion \"", "\" failed"))?;
    Some(format!("Assertion failed: {condition}"))
}

fn fatal_error(line: &str) -> Option<String> {
    let message = line.strip_prefix(bots::FATAL_ERROR);
    let message = message.or_else(|| Some(line.split_once("error: error in backend: ")?.1))?;
    // Addresses, the numbers of nodes and values, and directories differ from run to run.
    let varying = regex!(r"(?-u)\b0x[0-9a-fA-F]+\b|\bt\d+\b|%\d+\b|(\b[A-Za-z]:)?([\w.-]*[/\\])+");
    Some(format!("{}{}", bots::FATAL_ERROR, varying.replace_all(message, "_")))
}

/// `llvm_unreachable` prints its message on the line above its location.
fn unreachable(line: &str, above: &str) -> Option<String> {
    let location = line.strip_prefix("UNREACHABLE executed at ")?.rsplit(['/', '\\']).next()?;
    let file = location.split(':').next()?;
    let has_message = above != line && !above.is_empty() && !above.starts_with(".---");
    let message = if has_message { format!(": {above}") } else { String::new() };
    Some(format!("UNREACHABLE in {file}{message}"))
}

/// Reads `SUMMARY: AddressSanitizer: heap-use-after-free file:1:2 in function`.
fn sanitizer(line: &str) -> Option<String> {
    let (tool, finding) = line.strip_prefix("SUMMARY: ")?.split_once("Sanitizer: ")?;
    let is_word = |word: &&str| word.bytes().all(|b| b.is_ascii_alphabetic() || b == b'-');
    let kind: Vec<&str> =
        finding.split(' ').take_while(|word| is_word(word) && *word != "in").collect();
    let location = match finding.split_once(" in ") {
        Some((_, function)) => function_name(function),
        None => regex!(r"(?-u)([\w.+-]+):\d+").captures(finding)?[1].to_owned(),
    };
    Some(format!("{tool}Sanitizer: {} in {location}", kind.join(" ")))
}

fn top_frames(lines: &[&str]) -> Option<String> {
    let top = Vec::from_iter(lines.iter().filter_map(|line| frame(line)?).take(TOP_FRAMES));
    (!top.is_empty()).then(|| format!("crash in {}", top.join(" < ")))
}

/// Reads a line of a stack trace. Returns `None` for any other line, and `Some(None)` for a frame
/// that has no name or belongs to the crash handler.
pub fn frame(line: &str) -> Option<Option<String>> {
    // The second form is what macOS prints without a symbolizer.
    let frame = regex!(r"^(?:#\d+|\d+ +\S+) +0x[0-9a-f]+ +(?:in )?(.*)");
    let crash_handler = regex!(
        r"^_|Signal|^(abort|raise|gsignal|pthread_kill|HandleAbort|backtrace|IsInInterceptorScope)$"
    );
    let name = function_name(&frame.captures(line)?[1]);
    let is_handler = crash_handler.is_match(&name) || bots::reports_a_crash(&name);
    Some((!name.is_empty() && !is_handler).then_some(name))
}

/// Strips the arguments, return type and location, which each platform prints in its own way.
fn function_name(frame: &str) -> String {
    let frame = frame.replace("(anonymous namespace)::", "").replace("`anonymous namespace'::", "");
    let (mut name, mut depth) = (String::new(), 0_usize);
    for c in frame.chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            '(' if depth == 0 => break,
            _ if depth == 0 => name.push(c),
            _ => {}
        }
    }
    let words = name.split(' ').take_while(|word| !word.contains(['/', '\\', '+', '.']));
    words.filter(|word| !word.is_empty()).last().unwrap_or_default().to_owned()
}

/// Finds a crash that has no message and no stack trace, as in a release build on Windows.
fn crash_without_trace(lines: &[&str]) -> Option<(Crash, String)> {
    let sign = regex!(
        r"(?-u)^(Exception Code: 0x\w+|Exit Code: -(4|6|7|8|11)$|SUMMARY: \w+Sanitizer: (?u:\S)+|Stack dump:)"
    );
    let signs = lines.iter().filter_map(|line| Some(sign.find(line)?.as_str()));
    let sign = signs.min_by_key(|sign| (sign.starts_with("Stack"), sign.starts_with("Exit")))?;
    let pass = lines.iter().rev().find_map(|line| text::between(line, "Running pass \"", "\""));
    let pass = pass.and_then(|pass| pass.split(['<', '(']).next());
    let line = pass.map_or_else(|| sign.to_owned(), |pass| format!("{sign} in pass {pass}"));
    let kind = match sign {
        "Exception Code: 0xC0000005" | "Exit Code: -11" => "segmentation fault",
        "Exception Code: 0xC00000FD" => "stack overflow",
        _ => "crash",
    };
    Some((Crash { signature: format!("{kind} without symbols"), is_vague: true }, line))
}

#[cfg(test)]
mod tests {
    fn signature(log: &str) -> Option<String> {
        super::find(log).map(|(crash, _)| crash.signature)
    }

    #[test]
    fn one_crash_has_one_signature_on_every_platform() {
        for (expected, logs) in [
            (
                "Assertion failed: (A || B) && \"bare\"",
                &[
                    "# | opt: /w/Cog.cpp:8: void spin(Cog &): Assertion `(A || B) && \"bare\"' failed.",
                    "Assertion failed: ((A || B) && \"bare\"), function spin, file Cog.cpp, line 8.",
                    "# | Assertion failed: (A || B) && \"bare\", file C:\\w\\Cog.cpp, line 9",
                ][..],
            ),
            (
                "LLVM ERROR: Cannot select: _: f32 = spin _",
                &[
                    "LLVM ERROR: Cannot select: t3: f32 = spin t0",
                    "fatal error: error in backend: Cannot select: 0x55d0: f32 = spin 0x55e8",
                ],
            ),
            (
                "UNREACHABLE in Cog.cpp: no teeth",
                &[
                    "no teeth\nUNREACHABLE executed at /w/llvm/Cog.cpp:8!",
                    "# | no teeth\n# | UNREACHABLE executed at C:\\w\\llvm\\Cog.cpp:9!",
                ],
            ),
            (
                "AddressSanitizer: heap-use-after-free in llvm::Cog::spin",
                &[
                    "SUMMARY: AddressSanitizer: heap-use-after-free /w/Cog.cpp:8:3 in llvm::Cog::spin(int)",
                    "SUMMARY: AddressSanitizer: heap-use-after-free (opt:arm64+0x10) in llvm::Cog::spin(int)+0x2c",
                ],
            ),
            (
                "crash in llvm::Cog::spin < run",
                &[
                    "# |  #0 0x01 llvm::sys::PrintStackTrace(int) /w/Signals.inc:1:1\n# |  #1 0x02 (/lib/libc.so.6+0x1)\n\
                     # |  #2 0x03 void llvm::Cog<int>::spin(int) /w/Cog.h:8:3\n# |  #3 0x04 (anonymous namespace)::run() Cog.cpp:0:0",
                    "0  opt  0x01 llvm::sys::PrintStackTrace(int) + 56\n1  libsystem_platform.dylib 0x02 _sigtramp + 56\n\
                     2  opt  0x03 llvm::Cog<int>::spin(int) + 12\n3  opt  0x04 (anonymous namespace)::run() + 4",
                    "Exception Code: 0xC0000005\n #0 0x03 llvm::Cog<int>::spin C:\\w\\Cog.h:8:0\n #1 0x04 `anonymous namespace'::run C:\\w\\Cog.cpp:1:0",
                ],
            ),
        ] {
            for log in logs {
                assert_eq!(signature(log).as_deref(), Some(expected), "{log}");
            }
        }
    }

    #[test]
    fn text_that_only_mentions_a_crash_is_not_one() {
        for log in [
            "# | // CHECK: SUMMARY: ThreadSanitizer: data race a.c:1 in main",
            "# |   12: Assertion failed: X, file a.c, line 1",
            "AssertionError: False is not true\nExit Code: 1",
        ] {
            assert_eq!(signature(log), None, "{log}");
        }
    }
}
