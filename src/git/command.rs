//! Runs git so that it only reads, stays offline, and prints the same whatever the user's settings.

use std::ffi::OsStr;
use std::io::{BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use anyhow::{Context, Result, bail};

/// git sets these for a hook or an alias, and they could point it at the wrong repository.
const REMOVED_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
];

const ENVIRONMENT: [(&str, &str); 6] = [
    // A partial clone would fetch each missing object. git before 2.45 ignores the first variable,
    // so the second forbids every protocol.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_OPTIONAL_LOCKS", "0"),
    // `git replace` would show a private commit under a public name.
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("LC_ALL", "C"),
];

const SETTINGS: [&str; 5] = [
    "core.quotePath=false",
    "color.ui=never",
    "diff.suppressBlankEmpty=false",
    "diff.indentHeuristic=true",
    "log.showSignature=false",
];

/// A folder to run git in.
#[derive(Clone)]
pub(super) struct Git {
    pub folder: PathBuf,
    variables: Vec<(&'static str, PathBuf)>,
}

/// A git process whose output is still being read. Dropping it kills the process.
pub(super) struct GitProcess {
    pub output: BufReader<ChildStdout>,
    child: Child,
    errors: std::fs::File,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), variables: Vec::new() }
    }

    pub fn with_variable(mut self, name: &'static str, value: impl Into<PathBuf>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn command(&self, args: &[impl AsRef<OsStr>], input: &[String]) -> Result<Command> {
        let mut git = Command::new("git");
        REMOVED_VARIABLES.iter().for_each(|name| _ = git.env_remove(name));
        git.envs(ENVIRONMENT).envs(self.variables.iter().cloned());
        git.arg("-C").arg(&self.folder).args(SETTINGS.iter().flat_map(|it| ["-c", it])).args(args);
        git.stdin(Stdio::null());
        if !input.is_empty() {
            // A pipe would fill up while git waits for its output to be read.
            let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
            file.write_all((input.join("\n") + "\n").as_bytes())?;
            file.rewind()?;
            git.stdin(file);
        }
        Ok(git)
    }

    /// Does not fail if git does, for commands whose exit status is the answer.
    pub fn output(&self, args: &[impl AsRef<OsStr>]) -> Result<Output> {
        self.command(args, &[])?.output().context("cannot run git")
    }

    /// Like [`Self::text`], but returns `None` if git fails.
    pub fn try_text(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.output(args)?;
        Ok(output.status.success().then(|| output_text(&output.stdout)))
    }

    /// Returns git's output without the final newline.
    pub fn text(&self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        Ok(output_text(&self.bytes(args, &[])?))
    }

    /// Returns git's output, with `input` as the lines of its standard input.
    pub fn bytes(&self, args: &[impl AsRef<OsStr>], input: &[String]) -> Result<Vec<u8>> {
        let output = self.command(args, input)?.output().context("cannot run git")?;
        if !output.status.success() {
            return Err(self.failure(&output.stderr));
        }
        Ok(output.stdout)
    }

    /// Starts git, for output that is too large to hold in memory.
    pub fn start(&self, args: &[&str], input: &[String]) -> Result<GitProcess> {
        let errors = tempfile::tempfile().context("cannot make a temporary file")?;
        let mut command = self.command(args, input)?;
        command.stdout(Stdio::piped()).stderr(errors.try_clone()?).env("GIT_FLUSH", "0");
        let mut child = command.spawn().context("cannot run git")?;
        let output = child.stdout.take().context("git has no output")?;
        Ok(GitProcess { output: BufReader::with_capacity(1 << 16, output), child, errors })
    }

    /// Waits for a process whose output has been read, and fails if git failed.
    pub fn finish(&self, mut process: GitProcess) -> Result<()> {
        if process.child.wait()?.success() {
            return Ok(());
        }
        process.errors.rewind()?;
        bail!(self.failure(std::io::read_to_string(&process.errors)?.as_bytes()))
    }

    pub fn failure(&self, stderr: &[u8]) -> anyhow::Error {
        let stderr = output_text(stderr);
        let cause = stderr.lines().find_map(|line| line.strip_prefix("fatal: ")).unwrap_or(&stderr);
        anyhow::anyhow!("git, in {}: {cause}", self.folder.display())
    }
}

impl Drop for GitProcess {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub(super) fn output_text(output: &[u8]) -> String {
    String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output)).into_owned()
}
