//! Runs the binary on scratch archives, and writes invented mail for it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub fn fixtures(folder: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(folder)
}

pub fn cases() -> PathBuf {
    fixtures("cases")
}

pub fn case(name: &str) -> String {
    std::fs::read_to_string(cases().join(format!("{name}.eml"))).unwrap()
}

pub struct Archive {
    scratch: TempDir,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: Command, stdin: impl Into<Vec<u8>>) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(stdin).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Archive {
    pub fn new() -> Self {
        Self { scratch: TempDir::new().unwrap() }
    }

    /// An archive of `mails`, ingested in one run.
    pub fn of(mails: &[impl AsRef<str>]) -> Self {
        let archive = Self::new();
        archive.add(mails);
        archive
    }

    pub fn dir(&self) -> PathBuf {
        self.scratch.path().join("archive")
    }

    /// Writes a file beside the archive, and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.scratch.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// The binary, with none of the developer's own settings.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_listlens"));
        for (name, _) in std::env::vars() {
            if name.starts_with("LISTLENS_")
                || name.contains("COLOR")
                || name.to_lowercase().ends_with("_proxy")
            {
                command.env_remove(name);
            }
        }
        command.arg("--dir").arg(self.dir()).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.feed(args, "")
    }

    pub fn feed(&self, args: &[&str], stdin: impl Into<Vec<u8>>) -> Output {
        Output::of(self.command(args), stdin)
    }

    #[track_caller]
    pub fn add(&self, mails: &[impl AsRef<str>]) -> Output {
        self.feed(&["ingest", "-"], mbox(mails)).ok()
    }

    #[track_caller]
    pub fn count(&self, query: &str) -> usize {
        self.run(&["count", "--", query]).ok().stdout.trim().parse().unwrap()
    }

    /// The ids of the matching changes, in order, without LLVM's repository.
    #[track_caller]
    pub fn find(&self, query: &str) -> Vec<String> {
        let output = self.run(&["search", "--all", "--format", "json", "--", query]);
        assert!(output.code < 2, "{}", output.stderr);
        output
            .json_lines()
            .iter()
            .map(|change| change["id"].as_str().unwrap().replace("llvm/llvm-project", ""))
            .collect()
    }

    #[track_caller]
    pub fn show(&self, reference: &str) -> Value {
        self.run(&["show", reference, "--format", "json"]).ok().json_lines().remove(0)
    }

    /// Every change and record. Two archives that hold the same mail must agree on it.
    pub fn everything(&self) -> String {
        let search = ["search", "--all", "--format", "json"];
        self.run(&search).stdout + &self.run(&[&search[..], &["--records"]].concat()).stdout
    }

    pub fn serve(&self) -> Server {
        Server::start(self.command(&["serve", "--listen", "127.0.0.1:0"]))
    }
}

/// Also checks that one mail at a time, backwards and shuffled, gives the same.
#[track_caller]
pub fn in_any_order(mails: &[String]) -> Archive {
    let archive = Archive::of(mails);
    let mut order: Vec<&String> = mails.iter().rev().collect();
    for _ in 0..2 {
        let other = Archive::new();
        order.iter().for_each(|mail| _ = other.add(&[mail]));
        assert_eq!(other.everything(), archive.everything());
        fastrand::Rng::with_seed(7).shuffle(&mut order);
    }
    archive
}

pub fn mbox(mails: &[impl AsRef<str>]) -> String {
    let escaped = |line: &str| {
        if line.trim_start_matches('>').starts_with("From ") {
            format!(">{line}\n")
        } else {
            format!("{line}\n")
        }
    };
    let entry = |mail: &str| {
        format!(
            "From test Thu Jan  1 00:00:00 1970\n{}\n",
            mail.lines().map(escaped).collect::<String>()
        )
    };
    mails.iter().map(|mail| entry(mail.as_ref())).collect()
}

/// A running `serve` or `demo`, which is killed when this is dropped.
pub struct Server {
    pub url: String,
    pub process: Child,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Server {
    pub fn start(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url =
            line.split_whitespace().find(|word| word.starts_with("http://")).unwrap_or_default();
        let server = Self { url: url.trim_end_matches('/').to_owned(), process };
        assert!(!server.url.is_empty(), "the server printed no address");
        server
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, &[], "")
    }

    /// Follows no redirect.
    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let config =
            ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, mut content) =
            config.build().new_agent().run(request.body(body).unwrap()).unwrap().into_parts();
        let body =
            String::from_utf8_lossy(&content.with_config().read_to_vec().unwrap()).into_owned();
        Reply { status: head.status.as_u16(), headers: head.headers, body }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Invented mail. `when` is a day and hour of March 2026, as in `"3 14"`.
pub mod mail {
    use std::hash::{DefaultHasher, Hash, Hasher};

    const HOME: &str = "https://github.com/llvm/llvm-project";

    /// A mail that belongs to no list and no thread.
    pub fn note(number: usize, body: &str) -> String {
        format!(
            "From: Ada Moss <ada@example.org>\nDate: 2 Mar 2026 09:00:00 +0000\n\
             Message-ID: <{number}@example.org>\nSubject: Note {number}\n\n{body}\n"
        )
    }

    pub fn plain(list: &str, name: &str, when: &str, subject: &str, body: &str) -> String {
        let (day, hour) = when.split_once(' ').unwrap();
        let mut id = DefaultHasher::new();
        (list, when, subject, body).hash(&mut id);
        format!(
            "From: {name} via {list} <{list}@lists.llvm.org>\nDate: {day} Mar 2026 {hour:0>2}:00:00 +0000\n\
             Message-ID: <{:x}@example.org>\nSubject: {subject}\nContent-Type: text/plain; charset=utf-8\n\n{body}\n",
            id.finish()
        )
    }

    /// A full sha that is made of, and so starts with, `seed`.
    pub fn sha(seed: &str) -> String {
        seed.repeat(40)[..40].to_owned()
    }

    pub fn diff(path: &str, hunks: &str) -> String {
        format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{hunks}\n")
    }

    pub fn push(when: &str, branch: &str, seed: &str, log: &str, path: &str) -> String {
        let sha = sha(seed);
        let body = format!(
            "  Branch: refs/heads/{branch}\n  Home:   {HOME}\n  Commit: {sha}\n      {HOME}/commit/{sha}\n  \
             Author: Ada Moss <ada@example.org>\n  Date:   2026-03-01 (Sun, 01 Mar 2026)\n\n  \
             Changed paths:\n    M {path}\n\n  Log Message:\n  -----------\n  {log}\n"
        );
        plain(
            "all-commits",
            "Ada Moss",
            when,
            &format!("[llvm/llvm-project] {}: pushed", &sha[..6]),
            &body,
        )
    }

    /// The push mail and the commit mail of a commit.
    pub fn commit(when: &str, branch: &str, seed: &str, log: &str, diff: &str) -> [String; 2] {
        let paths = Vec::from_iter(diff.lines().filter_map(|line| line.strip_prefix("+++ b/")));
        let (sha, path) = (sha(seed), paths.join("\n    "));
        let body = format!(
            "Author: Ada Moss\nDate: 2026-03-01T09:00:00Z\nNew Revision: {sha}\n\n\
             URL: {HOME}/commit/{sha}\nDIFF: {HOME}/commit/{sha}.diff\n\nLOG: {log}\n\n\
             Added: \n    \n\nModified: \n    {path}\n\nRemoved: \n    \n\n\n{}\n{}",
            "#".repeat(80),
            diff.replace("\ndiff --git", "\n\ndiff --git").replace("diff --git", "diff  --git")
        );
        let list = if branch == "main" { "llvm-commits" } else { "llvm-branch-commits" };
        let subject = format!("[llvm] {} - committed", &sha[..7]);
        [
            push(when, branch, seed, log, &paths.join("\n    M ")),
            plain(list, "Ada Moss", when, &subject, &body),
        ]
    }

    /// The push that creates `branch` at the commit of `seed`.
    pub fn fork(when: &str, branch: &str, seed: &str) -> String {
        let body = format!("  Branch: refs/heads/{branch}\n  Home:   {HOME}\n");
        let mail = plain("all-commits", "Ada Moss", when, "[llvm/llvm-project]", &body);
        chained(&mail, branch, "0", seed)
    }

    /// Gives a push's mail the `Message-ID` that names the branch's old head and its new one.
    pub fn chained(mail: &str, branch: &str, old: &str, new: &str) -> String {
        let [old, new] = [old, new].map(sha);
        let id = format!("llvm/llvm-project/push/refs/heads/{branch}/{old:.6}-{new:.6}@");
        let (before, after) = mail.split_once("Message-ID: <").unwrap();
        format!("{before}Message-ID: <{id}{}", after.split_once('@').unwrap().1)
    }

    /// A pull request, by its number and title.
    pub struct Pr<'a>(pub u32, pub &'a str);

    impl Pr<'_> {
        /// `{url}` in the body stands for the pull request's.
        pub fn event(&self, when: &str, body: &str) -> String {
            let body = format!("\n{}", body.replace("{url}", &format!("{HOME}/pull/{}", self.0)));
            plain("llvm-commits", "", when, &format!("[llvm] {} (PR #{})", self.1, self.0), &body)
        }

        pub fn opened(&self, when: &str, login: &str, description: &str, diff: &str) -> String {
            self.event(
                when,
                &format!(
                    "https://github.com/{login} created {{url}}\n\n{description}\n\n{}",
                    self.patch(diff)
                ),
            )
        }

        pub fn updated(&self, when: &str, login: &str, diff: &str) -> String {
            self.event(
                when,
                &format!("https://github.com/{login} updated {{url}}\n\n{}", self.patch(diff)),
            )
        }

        pub fn comment(&self, when: &str, login: &str, text: &str) -> String {
            self.event(when, &format!("{login} wrote:\n\n{text}\n\n{{url}}"))
        }

        pub fn inline(&self, when: &str, login: &str, hunk: &str, text: &str) -> String {
            self.event(when, &format!("================\n{hunk}\n----------------\n{login} wrote:\n\n{text}\n\n{{url}}"))
        }

        pub fn failed_test(&self, when: &str, platform: &str, test: &str, log: &str) -> String {
            let report = format!(
                "<!--PREMERGE ADVISOR COMMENT: {platform}-->\n# :penguin: {platform} x64 Test Results\n\n\
                 * 9 tests passed\n* 1 test failed\n\n## Failed Tests\n\n\
                 <details>\n<summary>{test}</summary>\n\n```\n{log}\n```\n</details>"
            );
            self.comment(when, "github-actions[bot]", &report)
        }

        fn patch(&self, diff: &str) -> String {
            format!(
                "From {:f>40} Mon Sep 17 00:00:00 2001\nFrom: Ada Moss <ada@example.org>\nSubject: [PATCH] wip\n\n\
                 ---\n 1 file changed\n\n{diff}",
                self.0
            )
        }
    }
}
