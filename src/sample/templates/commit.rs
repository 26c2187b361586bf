//! Writes a commit as a patch, as the commit mailer's mail, and as GitHub's mail for a push.

use std::fmt::Write as _;

use jiff::Timestamp;

use super::diff::{FileDiff, Status, diff};
use super::mail::{List, Mail, Person};
use super::{HOME, RFC_2822, after, encoded, pacific, plural, sha};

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

    pub(super) fn log(&self) -> String {
        format!("{}\n\n{}", self.title, self.text).trim_end().to_owned()
    }

    /// Appends what `git format-patch` prints, with `label` in the subject's brackets.
    pub(super) fn format_patch(&self, label: &str, out: &mut String) {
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
        // The real mailer starts a new line at every `diff`, even the one in `ptrdiff_t`.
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
