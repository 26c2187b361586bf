//! A git repository of invented commits, whose remote `origin` stands for LLVM's.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use crate::support::{Archive, Output};

pub const UPSTREAM: &str = "https://github.com/llvm/llvm-project.git";

pub struct Repository {
    scratch: TempDir,
    /// The time of the last commit. It starts a day ago, so that no archive of it is stale.
    pub clock: Cell<Timestamp>,
}

/// A file of numbered lines of code, some of which are replaced.
pub fn code(edits: &[(usize, &str)]) -> String {
    let line = |number| match edits.iter().find(|(at, _)| *at == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("  turnWheel(Spokes, {number});\n"),
    };
    (1..=40).map(line).collect()
}

impl Repository {
    pub fn new() -> Self {
        let repository = Self::empty();
        repository.git("init -q -b main");
        repository.git(&format!("remote add origin {UPSTREAM}"));
        repository
    }

    fn empty() -> Self {
        let clock = Cell::new(Timestamp::now() - SignedDuration::from_hours(24));
        Self { scratch: TempDir::new().unwrap(), clock }
    }

    /// A clone of its local branches, made with `options`.
    pub fn cloned(&self, options: &str) -> Self {
        self.git("config uploadpack.allowFilter true");
        let clone = Self::empty();
        clone.git(&format!("clone -q {options} 'file://{}' .", self.path().display()));
        clone.git(&format!("remote set-url origin {UPSTREAM}"));
        clone
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// Runs git with the words of `line`, a minute later than the last time.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        self.attempt(line).ok().stdout.trim_end().to_owned()
    }

    pub fn attempt(&self, line: &str) -> Output {
        self.clock.set(self.clock.get() + SignedDuration::from_mins(1));
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::vars().filter(|(name, _)| name == "PATH"));
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "Ada Moss")
                .env(format!("GIT_{role}_EMAIL"), "ada@example.org")
                .env(format!("GIT_{role}_DATE"), format!("{} +0000", self.clock.get().as_second()));
        }
        git.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.path());
        git.args(shell_words::split(line).unwrap());
        Output::of(git, "")
    }

    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let file = self.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        file
    }

    /// Gives the commit's sha.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, content)| _ = self.write(path, content));
        self.git("add -A");
        self.git(&format!("commit -q -m {}", shell_words::quote(message)));
        self.head()
    }

    pub fn head(&self) -> String {
        self.git("rev-parse HEAD")
    }

    /// Makes `HEAD` what upstream has as `branch`.
    pub fn publish(&self, branch: &str) {
        self.git(&format!("update-ref refs/remotes/origin/{branch} HEAD"));
    }

    pub fn ingest(&self, archive: &Archive, more: &[&str]) -> Output {
        archive.run(&[&["ingest", "--git", self.path().to_str().unwrap()], more].concat())
    }

    /// An archive of what upstream has, once `HEAD` is its main.
    pub fn archive(&self) -> Archive {
        let archive = Archive::new();
        self.publish("main");
        self.ingest(&archive, &[]).ok();
        archive
    }

    /// Runs listlens in one of its folders.
    pub fn run(&self, archive: &Archive, folder: &str, args: &[&str]) -> Output {
        let mut command = archive.command(args);
        command.current_dir(self.path().join(folder));
        Output::of(command, "")
    }
}
