//! Writes the mail of a pull request: its pushes, its reviews and its bots' comments.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use jiff::Timestamp;
use serde::Deserialize;

use super::commit::Commit;
use super::diff::{FileDiff, diff};
use super::mail::{List, Mail, Person};
use super::{FENCE, HOME, plural};

#[derive(Clone, Copy)]
pub enum Verdict {
    Approved,
    ChangesRequested,
    Commented,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Platform {
    Linux,
    Windows,
}

/// A lit test that failed.
#[derive(Deserialize)]
pub struct TestFailure {
    pub suite: String,
    pub path: String,
    /// What the failing command printed.
    pub output: String,
}

impl TestFailure {
    fn lit_log(&self) -> String {
        let mut log = String::from(
            "Exit Code: 1\n\nCommand Output (stdout):\n--\n# RUN: at line 2\n\
             # .---command stderr------------\n",
        );
        for line in self.output.lines() {
            put!(log, "# | {line}\n");
        }
        log + "# `-----------------------------\n# error: command failed with exit status: 1\n\n--\n"
    }
}

/// What the premerge checks found on one platform.
pub enum Outcome<'a> {
    Passed,
    TestsFailed(&'a [&'a TestFailure]),
    BuildFailed { target: &'a str, log: &'a str },
}

/// A pull request as it stands; each method writes the mail for one event on it.
pub struct PullRequest {
    pub number: u32,
    pub author: Person,
    pub title: String,
    pub description: String,
    pub base: String,
    pub commits: Vec<Commit>,
}

impl PullRequest {
    pub fn files(&self) -> impl Iterator<Item = &FileDiff> {
        self.commits.iter().flat_map(|commit| &commit.files)
    }

    fn url(&self) -> String {
        format!("{HOME}/pull/{}", self.number)
    }

    fn root_id(&self) -> String {
        format!("llvm.org/llvm/llvm-project/pull/{}@github.com", self.number)
    }

    fn mail(&self, time: Timestamp, by: &Person, body: String) -> Mail {
        let tags: BTreeSet<_> = self.files().map(|file| file.project().unwrap_or("llvm")).collect();
        let mut subject = String::new();
        for tag in tags {
            put!(subject, "[{tag}] ");
        }
        put!(subject, "{} (PR #{})", self.title, self.number);
        Mail {
            parent: Some(self.root_id()),
            ..Mail::new(time, List::of_branch(&self.base), by, subject, body)
        }
    }

    fn description_or_none(&self) -> &str {
        if self.description.is_empty() { "None" } else { &self.description }
    }

    fn series(&self, time: Timestamp, action: &str, preface: &str) -> Mail {
        let (login, url) = (&self.author.login, self.url());
        let mut body = format!("\nhttps://github.com/{login} {action} {url}\n\n{preface}");
        for (index, commit) in self.commits.iter().enumerate() {
            match self.commits.len() {
                1 => commit.format_patch("PATCH", &mut body),
                total => commit.format_patch(&format!("PATCH {}/{total}", index + 1), &mut body),
            }
        }
        self.mail(time, &self.author, body)
    }

    pub fn created(&self, time: Timestamp) -> Mail {
        let preface = format!("{}\n\n", self.description_or_none());
        Mail { id: self.root_id(), parent: None, ..self.series(time, "created", &preface) }
    }

    pub fn updated(&self, time: Timestamp) -> Mail {
        self.series(time, "updated", "")
    }

    /// A one-line event, such as `closed`.
    pub fn action(&self, time: Timestamp, by: &Person, action: &str) -> Mail {
        self.mail(time, by, format!("\nhttps://github.com/{} {action} {}\n", by.login, self.url()))
    }

    pub fn comment(&self, time: Timestamp, by: &Person, text: &str) -> Mail {
        self.mail(time, by, format!("\n{} wrote:\n\n{text}\n\n{}\n", by.login, self.url()))
    }

    pub fn inline(&self, time: Timestamp, by: &Person, hunk: &str, text: &str) -> Mail {
        let (login, url) = (&by.login, self.url());
        let body = format!(
            "\n================\n{hunk}----------------\n{login} wrote:\n\n{text}\n\n{url}\n"
        );
        self.mail(time, by, body)
    }

    pub fn review(&self, time: Timestamp, by: &Person, verdict: Verdict, text: &str) -> Mail {
        let verdict = match verdict {
            Verdict::Approved => "approved this pull request.",
            Verdict::ChangesRequested => "requested changes to this pull request.",
            Verdict::Commented => "commented:",
        };
        let (login, url) = (&by.login, self.url());
        self.mail(time, by, format!("\nhttps://github.com/{login} {verdict}\n\n{text}\n\n{url}\n"))
    }

    /// The commit that GitHub's squash button makes.
    pub fn squash(&self, time: Timestamp) -> Commit {
        let title = format!("{} (#{})", self.title, self.number);
        let files: Vec<_> = self.files().cloned().collect();
        Commit::new(time, &self.author, &title, &self.description, &files)
    }

    /// llvmbot's summary, which is posted only if some team subscribes to the files.
    pub fn summary(&self, time: Timestamp) -> Option<Mail> {
        const LIMIT: usize = 20 * 1024;
        let teams: BTreeSet<_> = self.files().filter_map(FileDiff::team).collect();
        if teams.is_empty() {
            return None;
        }
        let mut text = String::from("\n<!--LLVM PR SUMMARY COMMENT-->\n\n");
        for team in teams {
            put!(text, "@llvm/pr-subscribers-{team}\n");
        }
        let Person { login, name } = &self.author;
        let name = if name.is_empty() { "None" } else { name };
        let description = (self.description_or_none())
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('@', "@<!-- -->")
            .replace('#', "#<!-- -->");
        put!(
            text,
            "\nAuthor: {name} ({login})\n\n<details>\n<summary>Changes</summary>\n\n\
             {description}\n\n---\n"
        );

        let (mut diff, url) = (diff(self.files()), self.url());
        if diff.len() > LIMIT {
            let size = diff.len() as f64 / 1024.0;
            put!(text, "\nPatch is {size:.2} KiB, truncated to 20.00 KiB below, full version: ");
            diff.truncate(diff.floor_char_boundary(LIMIT));
            diff.push_str("...\n[truncated]\n");
        } else {
            text.push_str("Full diff: ");
        }
        put!(text, "{url}.diff\n\n\n{} Files Affected:\n\n", self.files().count());
        for FileDiff { status, path, added, removed, .. } in self.files() {
            put!(text, "- ({}) {path} (", status.word());
            for (sign, count) in [('+', *added), ('-', *removed)] {
                if count > 0 {
                    put!(text, "{sign}{count}");
                }
            }
            text.push_str(") \n");
        }
        put!(text, "\n\n{FENCE}diff\n{diff}\n{FENCE}\n\n</details>\n");
        Some(self.comment(time, &Person::bot("llvmbot"), &text))
    }

    fn workflow_comment(&self, time: Timestamp, text: &str) -> Mail {
        self.comment(time, &Person::bot("github-actions[bot]"), text)
    }

    pub fn greeting(&self, time: Timestamp) -> Mail {
        let text = "<!--LLVM NEW CONTRIBUTOR COMMENT-->\n\n\
                    Thank you for submitting a Pull Request to the LLVM Project!\n\n\
                    The teams that follow these files have been told. If a week passes without \
                    a review, leave a comment that says \"Ping\".";
        self.workflow_comment(time, text)
    }

    /// clang-format's complaint, with the diff that would satisfy it.
    pub fn misformatted(&self, time: Timestamp, fix: &[FileDiff]) -> Mail {
        let paths: Vec<_> = fix.iter().map(|file| &*file.path).collect();
        let text = format!(
            "<!--LLVM CODE FORMAT COMMENT: {{clang-format}}-->\n\n\n\
             :warning: C/C++ code formatter, clang-format found issues in your code. :warning:\n\n\
             <details>\n<summary>\nYou can test this locally with the following command:\n\
             </summary>\n\n{FENCE}bash\ngit-clang-format --diff origin/main HEAD -- {}\n{FENCE}\n\n\
             </details>\n\n<details>\n<summary>\nView the diff from clang-format here.\n\
             </summary>\n\n{FENCE}diff\n{}\n{FENCE}\n\n</details>\n",
            paths.join(" "),
            diff(fix),
        );
        self.workflow_comment(time, &text)
    }

    pub fn premerge(&self, time: Timestamp, platform: Platform, outcome: &Outcome) -> Mail {
        let (name, emoji, tests, skipped) = match platform {
            Platform::Linux => ("Linux", "penguin", 188_000, 4_900),
            Platform::Windows => ("Windows", "window", 130_000, 2_800),
        };
        // Totals differ between pull requests, as the touched projects do.
        let offset = self.number as usize * 37 % 2_000;
        let counts = |failed: usize| {
            let (passed, skipped) = (tests + offset - failed, skipped + offset / 16);
            format!("* {passed} tests passed\n* {skipped} tests skipped\n")
        };
        let mut text = format!(
            "<!--PREMERGE ADVISOR COMMENT: {name}-->\n# :{emoji}: {name} x64 Test Results\n\n"
        );
        match outcome {
            Outcome::Passed => {
                put!(text, "{}\n", counts(0));
                text.push_str(":white_check_mark: The build succeeded and all tests passed.");
                return self.workflow_comment(time, &text);
            }
            Outcome::TestsFailed(failures) => {
                let failed = failures.len();
                put!(text, "{}* {failed} test{} failed\n\n", counts(failed), plural(failed));
                text.push_str("## Failed Tests\n(click on a test name to see its output)\n");
                for suite in failures.chunk_by(|a, b| a.suite == b.suite) {
                    put!(text, "\n### {}\n", suite[0].suite);
                    for test in suite {
                        let name = format!("{}.{}", test.suite, test.path);
                        text.push_str(&details(&name, &test.lit_log()));
                    }
                }
            }
            Outcome::BuildFailed { target, log } => put!(
                text,
                "The build failed before running any tests. Click on a failure below to see the \
                 details.\n\n{}",
                details(target, &format!("FAILED: {target}\n{}", log.trim_end())),
            ),
        }
        put!(
            text,
            "\nIf these failures are unrelated to your changes (for example tests are broken or \
             flaky at HEAD), please open an issue at {HOME}/issues and add the `infrastructure` \
             label."
        );
        self.workflow_comment(time, &text)
    }

    /// A buildbot's complaint after the merge.
    pub fn buildbot(&self, time: Timestamp, builder: &str, test: &TestFailure) -> Mail {
        let id: usize = builder.bytes().map(usize::from).sum();
        let text = format!(
            "LLVM Buildbot has detected a new failure on builder `{builder}` running on \
             `example-worker-{}` while building `llvm` at step 6 \"ninja check\".\n\n\
             Full details are available at: \
             https://lab.llvm.org/buildbot/#/builders/{id}/builds/{}\n\n<details>\n\
             <summary>Here is the relevant piece of the build log for the reference</summary>\n\n\
             ```\nStep 6 (ninja check) failure: test (failure)\n\
             ******************** TEST '{} :: {}' FAILED ********************\n{}\n```\n\n\
             </details>\n",
            id % 9 + 1,
            time.as_second() / 900 % 100_000,
            test.suite,
            test.path,
            test.lit_log(),
        );
        self.comment(time, &Person::bot("llvm-ci"), &text)
    }

    /// Graphite's note, posted under the author's login. `stack` runs from the top down.
    pub fn stack(&self, time: Timestamp, stack: &[u32]) -> Mail {
        let mut text = String::new();
        for &number in stack {
            let link = format!(
                "<a href=\"https://app.graphite.com/github/pr/llvm/llvm-project/{number}\">"
            );
            put!(text, "* **#{number}** {link}<img alt=\"Graphite\"/></a>");
            if number == self.number {
                put!(text, " 👈 {link}(View in Graphite)</a>");
            }
            text.push('\n');
        }
        text.push_str(
            "* `main`\n\n<h2></h2>\nThis stack of pull requests is managed by \
             <a href=\"https://graphite.dev\"><b>Graphite</b></a>.",
        );
        self.comment(time, &self.author, &text)
    }
}

fn details(summary: &str, log: &str) -> String {
    format!("<details>\n<summary>{summary}</summary>\n\n```\n{log}\n```\n</details>\n")
}
