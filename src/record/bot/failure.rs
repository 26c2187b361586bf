//! Describes a failed test or build target: a name that is the same for every bot, and the line of
//! its log that says what went wrong.

use regex::regex;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::crash::{self, Crash};
use crate::{project, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The name as the bot wrote it.
    pub name: String,
    /// The name in a form that is the same for every bot and platform.
    pub key: String,
    pub is_test: bool,
    pub error: Option<ErrorLine>,
    pub crash: Option<Crash>,
    /// Why the premerge bot does not blame the pull request, such as "flaky in main".
    pub verdict: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorLine {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    /// The flag of a warning that `-Werror` made an error, such as `-Wunused`.
    pub flag: Option<String>,
}

impl Failure {
    pub fn test(name: &str, log: &str) -> Self {
        Self { is_test: true, ..Self::new(name, test_key, log) }
    }

    pub(super) fn target(name: &str, log: &str) -> Self {
        Self::new(name, target_key, log)
    }

    fn new(name: &str, key: fn(&str) -> String, log: &str) -> Self {
        let (name, log) = (text::field(name), without_colour(log));
        // A crash comes first, since later errors, such as FileCheck's, only follow from it.
        let (crash, line) = crash::find(&log).unzip();
        let error = line.map(|line| ErrorLine::without_location(&line));
        let error = error.or_else(|| ErrorLine::find(&log));
        Self { key: key(&name), name, error, crash, ..Self::default() }
    }

    /// Crashes without a location all look alike, so they are grouped only within a pull request.
    pub(super) fn limit_vague_crash_to_pr(&mut self, pr: Option<u32>) {
        if let (Some(crash), Some(pr)) = (self.crash.as_mut().filter(|crash| crash.is_vague), pr) {
            crash.signature += &format!(" on #{pr}");
        }
    }

    pub fn signature(&self) -> Option<&str> {
        self.crash.as_ref().map(|crash| &*crash.signature)
    }

    /// The value that failures are grouped by: the crash signature, or else the test or target.
    pub fn group(&self) -> &str {
        self.signature().unwrap_or(&self.key)
    }

    /// The crash signature, if it is specific enough to tell this crash from others.
    pub fn telling_signature(&self) -> Option<&str> {
        self.crash.as_ref().filter(|crash| !crash.is_vague).map(|crash| &*crash.signature)
    }

    /// The crash or error message, which tells two failures of the same test apart.
    pub fn symptom(&self) -> Option<&str> {
        self.telling_signature().or(self.error.as_ref().map(|error| &*error.message))
    }

    pub(super) fn cause(&self) -> Cause {
        let is_object = [".o", ".pch", ".inc"].iter().any(|ending| self.key.ends_with(ending));
        let is_linked =
            text::contains_any(&self.key, &["bin/", "unittests/", ".so", ".dll", ".dylib"]);
        let message = self.error.as_ref().map_or("", |error| &error.message);
        let is_link_error =
            text::contains_any(message, &["undefined", "unresolved", "duplicate symbol"]);
        if self.is_test {
            Cause::Test
        } else if is_object {
            Cause::Compile
        } else if is_linked || is_link_error {
            Cause::Link
        } else {
            Cause::Build
        }
    }

    /// The file or test at the end of the key.
    pub fn short_name(&self) -> &str {
        self.key.rsplit('/').find(|part| text::number::<u32>(part).is_none()).unwrap_or(&self.key)
    }
}

impl ErrorLine {
    pub(super) fn find(log: &str) -> Option<Self> {
        first_error(log).or_else(|| failed_check(log))
    }

    /// Whether this error was read from `line`, a result of [`crash::output_line`].
    pub(super) fn is_from(&self, line: &str) -> bool {
        match self.line {
            Some(_) => located_error(line).as_ref() == Some(self),
            None => normalised_message(line) == self.message,
        }
    }

    fn without_location(line: &str) -> Self {
        Self { message: normalised_message(line), ..Self::default() }
    }
}

impl std::fmt::Display for ErrorLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, "{file}:{line}: error: ")?;
        }
        f.write_str(&self.message)?;
        self.flag.as_ref().map_or(Ok(()), |flag| write!(f, " [{flag}]"))
    }
}

/// Rewrites `Suite :: dir/file` as lit's XML reports spell it, since the premerge bot uses those.
pub fn test_key(name: &str) -> String {
    let name = if let Some((suite, path)) = name.split_once(" :: ") {
        let (directory, file) = path.rsplit_once('/').unwrap_or(("", path));
        let (suite, directory) = (suite.replace('.', "-"), directory.replace('.', "_"));
        format!("{suite}.{directory}/{file}").replace("./", ".")
    } else if let Some((suite, path)) = name.split_once('.') {
        // The XML reports repeat the suite where a test has no directory.
        format!("{suite}.{}", path.strip_prefix(&format!("{suite}/")).unwrap_or(path))
    } else {
        name.to_owned()
    };
    // The runtimes have one suite for each target, as in `XRay-aarch64-linux`.
    let target = regex!(
        r"(?-u)^([\w-]+?)-(x86_64h?|i[36]86|aarch64|arm\w*|powerpc\w*|riscv\d+|s390x|mips\w*|sparc\w*|loongarch64|hexagon)(?:-(?i:linux|darwin|windows|android|freebsd|netbsd|sunos|aix|osx))?([.-])"
    );
    target.replace(&name, "$1$3").replace("_exe/", "/")
}

fn target_key(name: &str) -> String {
    let first =
        name.split(' ').find(|word| !word.starts_with("[code=")).unwrap_or(name).replace('\\', "/");
    match first.rsplit_once('.') {
        Some((stem, "obj")) => format!("{stem}.o"),
        Some((stem, "exe")) => stem.to_owned(),
        _ => first,
    }
}

/// A target such as `check-llvm` fails whenever anything under it does, so it says nothing.
pub(super) fn is_aggregate_target(target: &str) -> bool {
    let key = target_key(target);
    let name = text::file_name(&key);
    key.contains("-stamps/") || name.starts_with("check-") || name.ends_with("-check")
}

pub fn without_colour(log: &str) -> std::borrow::Cow<'_, str> {
    if !log.contains('\x1b') {
        return log.into();
    }
    regex!(r"\x1b\[[0-9;]*[A-Za-z]").replace_all(log, "")
}

fn first_error(log: &str) -> Option<ErrorLine> {
    // Only whole words count, since a debugger's log has `detach-on-error` and
    // `totalDwoErrorCount`.
    let error_words = regex!(
        r"(?-u)(^|[\s:])error[: ]|ERROR:|Error:|Assertion |undefined reference|UNREACHABLE|: Failure|Reached timeout"
    );
    let is_json = |line: &str| line.contains("\":\"") && line.contains("{\"");
    const UNINFORMATIVE: [&str; 7] = [
        "command failed with exit",
        "ld returned",
        "error: no match found",
        "executed command",
        "RUN:",
        "error generated",
        "FileCheck error: '<stdin>' is empty",
    ];
    let mut lines = crash::output_lines(log).filter(|line| {
        error_words.is_match(line) && !is_json(line) && !text::contains_any(line, &UNINFORMATIVE)
    });
    lines.find_map(|line| {
        let is_prose = !line.contains(':');
        located_error(line).or_else(|| (!is_prose).then(|| ErrorLine::without_location(line)))
    })
}

/// Finds a test runner's report of a failed check, for logs in which no line says "error".
fn failed_check(log: &str) -> Option<ErrorLine> {
    let verdict = regex!(
        r"(?-u)^(Value of: |Expected(:| equality)|UNEXPECTED SUCCESS: |(FAIL|ERROR): \w+ \(\w+\.|command timed out|SEH exception )"
    );
    crash::output_lines(log).find(|line| verdict.is_match(line)).map(ErrorLine::without_location)
}

/// Reads `file:1:2: error: …`, or Microsoft's `file(1,2): error C1234: …`.
fn located_error(line: &str) -> Option<ErrorLine> {
    let (location, rest) =
        line.split_once(": error").or_else(|| line.split_once(": fatal error"))?;
    let message = rest.split_once(": ")?.1;
    let (file, line) = match location.strip_suffix(')') {
        Some(location) => location.rsplit_once('(')?,
        None => {
            let (rest, last) = location.rsplit_once(':')?;
            let has_column = |(_, line): &(&str, &str)| text::number::<u32>(line).is_some();
            rest.rsplit_once(':').filter(has_column).unwrap_or((rest, last))
        }
    };
    let bracketed = message.strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["));
    let flagged = bracketed.filter(|(_, flags)| flags.starts_with("-W"));
    let flag = flagged.and_then(|(_, flags)| flags.rsplit(',').next());
    let file = file.replace('\\', "/");
    Some(ErrorLine {
        line: Some(text::leading_number(line)?),
        file: Some(text::field(project::below_checkout(&file))),
        message: normalised_message(flagged.map_or(message, |(message, _)| message)),
        flag: flag.map(|flag| flag.replace("-Werror=", "-W")),
    })
}

fn normalised_message(message: &str) -> String {
    // Each bot keeps its checkout in a different directory.
    let words = message.split_whitespace().map(project::below_checkout);
    let words = Vec::from_iter(words).join(" ");
    // Addresses, process numbers and temporary names differ in every run of the same failure.
    let varying = regex!(r"(?-u)\b(0x)[0-9a-fA-F]{9,}\b|(==)[0-9]+(==)|(/tmp/)[\w.-]+");
    text::shorten(&varying.replace_all(&words, "$1$2$4…$3"), 300).into_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Test,
    Compile,
    Link,
    /// The build failed in a way that the log does not explain.
    Build,
    Timeout,
}

impl Cause {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Test => "test failure",
            Self::Compile => "compile error",
            Self::Link => "link error",
            Self::Build => "build failure",
            Self::Timeout => "time-out",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_has_one_key() {
        for (a, b) in [
            ("LLVM :: Transforms/Cog/spin.ll", "LLVM.Transforms/Cog/spin.ll"),
            ("cxx.cfg.in :: std/alg.shift/a.pass.cpp", "cxx-cfg-in.std/alg_shift/a.pass.cpp"),
            ("Tsan :: fork.cpp", "Tsan.Tsan/fork.cpp"),
            ("LLVM-Unit.Cog/_/CogTests_exe/Spin/Left", "LLVM-Unit.Cog/_/CogTests/Spin/Left"),
        ] {
            assert_eq!(test_key(a), test_key(b));
        }
        assert_eq!(target_key("[code=1] lib/Cog.dir/Cog.cpp.obj"), "lib/Cog.dir/Cog.cpp.o");
    }

    #[test]
    fn the_first_real_error_is_found() {
        for (log, expected) in [
            ("# error: command failed with exit status: 1\nExit Code: 1", None),
            (
                "c++ -Werror -c a.cpp\n/w/llvm-project/llvm/a.cpp:8:1: error: unused x [-Werror,-Wunused]",
                Some("llvm/a.cpp:8: error: unused x [-Wunused]"),
            ),
            (
                r"C:\w\llvm-project\llvm\a.cpp(40): error C2679: no operator",
                Some("llvm/a.cpp:40: error: no operator"),
            ),
            ("unknown file\nSEH exception with code 0x5", Some("SEH exception with code 0x5")),
            (
                "\x1b[1mld.lld: error: undefined symbol: spin\x1b[0m",
                Some("ld.lld: error: undefined symbol: spin"),
            ),
        ] {
            let error = Failure::test("a", log).error.map(|error| error.to_string());
            assert_eq!(error.as_deref(), expected);
        }
    }
}
