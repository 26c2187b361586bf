//! Writes mail in the shapes that LLVM's mailers and bots give it.
//!
//! The sample and the benchmark's traffic both come from here. The benchmark includes this file
//! by path, so it names nothing else in the crate, and both must use every item.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::rc::Rc;

use jiff::tz::{self, TimeZone};
use jiff::{SignedDuration, Timestamp};
use memchr::memmem;
use serde::Deserialize;

const HOME: &str = "https://github.com/llvm/llvm-project";
const RFC_2822: &str = "%a, %d %b %Y %H:%M:%S %z";
const FENCE: &str = "``````````";

/// The branch whose mail goes to llvm-commits.
pub const MAIN: &str = "main";

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = write!($out, $($format)*);
    }};
}

/// Forty hex digits that depend on nothing but `parts`.
pub fn sha<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(b"\0");
    }
    hasher.finalize().to_hex()[..40].to_owned()
}

/// The time at which a program reacts to something that happened at `time`.
pub fn after(time: Timestamp, seconds: i64) -> Timestamp {
    time + SignedDuration::from_secs(seconds)
}

/// Formats `time` in the list server's zone.
fn pacific(time: Timestamp, format: &str) -> String {
    let local = time.to_zoned_datetime(TimeZone::fixed(tz::offset(-8)));
    local.strftime(format).to_string()
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Header text, as an RFC 2047 word if it is not ASCII.
fn encoded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut word = String::from("=?utf-8?q?");
    for byte in text.bytes() {
        match byte {
            b' ' => word.push('_'),
            _ if byte.is_ascii_alphanumeric() => word.push(byte.into()),
            _ => put!(word, "={byte:02X}"),
        }
    }
    word + "?="
}

/// A GitHub account.
#[derive(Clone)]
pub struct Person {
    pub login: String,
    /// Empty for a bot, whose mail the lists deliver without a name.
    pub name: String,
}

impl Person {
    pub fn new(login: &str, name: &str) -> Self {
        Self { login: login.to_owned(), name: name.to_owned() }
    }

    fn bot(login: &str) -> Self {
        Self::new(login, "")
    }

    fn address(&self) -> String {
        format!("{}@example.org", self.login)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum List {
    Llvm,
    All,
    Branch,
}

impl List {
    fn of_branch(branch: &str) -> Self {
        if branch == MAIN { Self::Llvm } else { Self::Branch }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm-commits",
            Self::All => "all-commits",
            Self::Branch => "llvm-branch-commits",
        }
    }
}

/// One mail, as a subscriber receives it.
#[derive(Clone)]
pub struct Mail {
    pub time: Timestamp,
    list: List,
    sender: String,
    subject: String,
    id: String,
    parent: Option<String>,
    body: String,
}

impl Mail {
    fn new(time: Timestamp, list: List, sender: &Person, subject: String, body: String) -> Self {
        let relay = sha([&*format!("{time} {}", body.len()), &sender.login, &subject]);
        Self {
            time,
            list,
            sender: sender.name.clone(),
            subject,
            id: format!("{}.{}@mx.example.org", &relay[..8], &relay[8..24]),
            parent: None,
            body,
        }
    }

    /// A mail that a person wrote to llvm-commits by hand.
    pub fn letter(time: Timestamp, by: &Person, subject: &str, text: &str) -> Self {
        Self::new(time, List::Llvm, by, subject.to_owned(), format!("{text}\n"))
    }

    /// An answer to this mail, written by hand.
    pub fn reply(&self, time: Timestamp, by: &Person, text: &str) -> Self {
        let subject = format!("Re: {}", self.subject.trim_start_matches("Re: "));
        Self {
            parent: Some(self.id.clone()),
            ..Self::new(time, self.list, by, subject, format!("{text}\n"))
        }
    }

    /// Appends this mail to an mboxrd stream.
    pub fn append_to(&self, mbox: &mut String) {
        let Self { subject, id, body, .. } = self;
        let list = self.list.name();
        let address = format!("{list}@lists.llvm.org");
        let from = encoded(format!("{} via {list}", self.sender).trim_start());
        put!(
            mbox,
            "From {list}-bounces@lists.llvm.org {}\nDate: {}\nFrom: {from} <{address}>\n\
             To: {address}\nSubject: ",
            self.time.strftime("%a %b %e %H:%M:%S %Y"),
            pacific(self.time, RFC_2822),
        );
        if self.list != List::Llvm {
            put!(mbox, "[{list}] ");
        }
        put!(mbox, "{subject}\nMessage-ID: <{id}>\n");
        if let Some(parent) = &self.parent {
            put!(mbox, "In-Reply-To: <{parent}>\n");
        }
        put!(
            mbox,
            "X-BeenThere: {address}\nPrecedence: list\nList-Id: <{list}.lists.llvm.org>\n\
             MIME-Version: 1.0\nContent-Type: text/plain; charset=\"utf-8\"\n\
             Content-Transfer-Encoding: 8bit\n\n"
        );

        let mut copied = 0;
        for at in memmem::find_iter(body.as_bytes(), "From ") {
            let before = body[..at].trim_end_matches('>');
            if before.is_empty() || before.ends_with('\n') {
                put!(mbox, "{}>", &body[copied..at]);
                copied = at;
            }
        }
        put!(
            mbox,
            "{}{:_<47}\n{list} mailing list\n{address}\n\
             https://lists.llvm.org/cgi-bin/mailman/listinfo/{list}\n\n",
            &body[copied..],
            "",
        );
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Added,
    Modified,
    Removed,
}

impl Status {
    fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Removed => "removed",
        }
    }

    /// The letter of a push mail, where `R` is not a rename.
    fn letter(self) -> char {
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
    status: Status,
    hunks: Rc<[Hunk]>,
    added: usize,
    removed: usize,
    blob: String,
    /// Rendered once, because it is mailed many times.
    text: Rc<str>,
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
    fn project(&self) -> Option<&'static str> {
        const KNOWN: [&str; 8] =
            ["clang", "compiler-rt", "flang", "libcxx", "lld", "lldb", "llvm", "mlir"];
        let top = self.path.split('/').next()?;
        KNOWN.into_iter().find(|&project| project == top)
    }

    /// The team that GitHub subscribes to this file.
    fn team(&self) -> Option<String> {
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

fn diff<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let texts: Vec<_> = files.into_iter().map(|file| &*file.text).collect();
    texts.concat()
}

#[derive(Clone)]
pub struct Commit {
    pub sha: String,
    pub time: Timestamp,
    pub author: Person,
    pub title: String,
    pub text: String,
    pub files: Vec<FileDiff>,
}

impl Commit {
    pub fn new(time: Timestamp, by: &Person, title: &str, text: &str, files: &[FileDiff]) -> Self {
        let mut files = files.to_vec();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let blobs = files.iter().map(|file| &*file.blob);
        Self {
            sha: sha([&*time.to_string(), title].into_iter().chain(blobs)),
            time,
            author: by.clone(),
            title: title.to_owned(),
            text: text.to_owned(),
            files,
        }
    }

    /// This commit as `git cherry-pick -x` copies it.
    pub fn cherry_pick(&self, time: Timestamp) -> Self {
        let text = format!("{}\n\n(cherry picked from commit {})", self.text, self.sha);
        Self::new(time, &self.author, &self.title, text.trim_start(), &self.files)
    }

    fn log(&self) -> String {
        format!("{}\n\n{}", self.title, self.text).trim_end().to_owned()
    }

    /// Appends what `git format-patch` prints, with `label` in the subject's brackets.
    fn format_patch(&self, label: &str, out: &mut String) {
        let Self { sha, author, title, text, files, .. } = self;
        let (name, address) = (encoded(&author.name), author.address());
        let date = pacific(self.time, RFC_2822);
        put!(
            out,
            ">From {sha} Mon Sep 17 00:00:00 2001\nFrom: {name} <{address}>\nDate: {date}\n\
             Subject: [{label}] {title}\n\n"
        );
        if !text.is_empty() {
            put!(out, "{text}\n");
        }
        out.push_str("---\n");
        let width = files.iter().map(|file| file.path.len()).max().unwrap_or(0);
        for FileDiff { path, added, removed, .. } in files {
            let bar = "+".repeat(*added.min(&12)) + &"-".repeat(*removed.min(&12));
            put!(out, " {path:width$} | {:>3} {bar}\n", added + removed);
        }
        put!(out, " {} file{} changed", files.len(), plural(files.len()));
        let added = files.iter().map(|file| file.added).sum();
        let removed = files.iter().map(|file| file.removed).sum();
        for (count, noun, sign) in [(added, "insertion", '+'), (removed, "deletion", '-')] {
            if count > 0 {
                put!(out, ", {count} {noun}{}({sign})", plural(count));
            }
        }
        out.push_str("\n\n");
        out.push_str(&diff(files));
        out.push('\n');
    }

    /// The mail with this commit's diff, if one reaches the three lists.
    pub fn mail(&self, branch: &str, committer: &Person) -> Option<Mail> {
        let list = List::of_branch(branch);
        let project = self.files.iter().filter_map(FileDiff::project).find(|&project| {
            list == List::Branch || matches!(project, "compiler-rt" | "lld" | "llvm")
        })?;
        let Self { sha, title, .. } = self;
        let mut body = format!(
            "\nAuthor: {}\nDate: {}\nNew Revision: {sha}\n\nURL: {HOME}/commit/{sha}\n\
             DIFF: {HOME}/commit/{sha}.diff\n\nLOG: {}\n\n",
            self.author.name,
            pacific(self.time, "%Y-%m-%dT%H:%M:%S%:z"),
            self.log(),
        );
        for (heading, status) in
            [("Added", Status::Added), ("Modified", Status::Modified), ("Removed", Status::Removed)]
        {
            let files = self.files.iter().filter(|file| file.status == status);
            let paths: Vec<_> = files.map(|file| &*file.path).collect();
            put!(body, "{heading}: \n    {}\n\n", paths.join("\n    "));
        }
        // The real mailer breaks every `diff`, even the one in `ptrdiff_t`.
        let damaged = diff(&self.files).replace("diff", "\ndiff ");
        put!(body, "\n{:#<80}{damaged}\n\n        \n", "");
        let subject = format!("[{project}] {} - {title}", &sha[..7]);
        Some(Mail::new(after(self.time, 6), list, committer, subject, body))
    }
}

/// GitHub's mail for a push that moves `reference` from `old`, or creates it, to `new`.
pub fn push(
    time: Timestamp,
    by: &Person,
    reference: &str,
    (old, new): (Option<&str>, &str),
    commits: &[Commit],
) -> Mail {
    let old = old.unwrap_or("000000000000");
    let mut subject = String::from("[llvm/llvm-project]");
    if let Some(Commit { sha, title, .. }) = commits.first() {
        let cut = if title.chars().count() > 50 { "..." } else { "" };
        put!(subject, " {}: {title:.50}{cut}", &sha[..6]);
    }
    let mut body = format!("  Branch: {reference}\n  Home:   {HOME}\n");
    for commit @ Commit { sha, author, .. } in commits {
        put!(
            body,
            "  Commit: {sha}\n      {HOME}/commit/{sha}\n  Author: {} <{}>\n  Date:   {}\n\n  \
             Changed paths:\n",
            author.name,
            author.address(),
            pacific(commit.time, "%Y-%m-%d (%a, %d %b %Y)"),
        );
        for file in &commit.files {
            put!(body, "    {} {}\n", file.status.letter(), file.path);
        }
        put!(body, "\n  Log Message:\n  -----------\n  {}\n\n\n", commit.log());
    }
    if commits.len() > 1 {
        put!(body, "Compare: {HOME}/compare/{}...{}\n", &old[..12], &new[..12]);
    }
    put!(
        body,
        "\nTo unsubscribe from these emails, change your notification settings at \
         {HOME}/settings/notifications\n"
    );
    Mail {
        id: format!("llvm/llvm-project/push/{reference}/{}-{}@github.com", &old[..6], &new[..6]),
        ..Mail::new(after(time, 2), List::All, by, subject, body)
    }
}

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
        let spread = self.number as usize * 37 % 2_000;
        let counts = |failed: usize| {
            let (passed, skipped) = (tests + spread - failed, skipped + spread / 16);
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
