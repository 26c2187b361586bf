//! Writes a series as a mailbox from which a plain `git am` makes exactly its commits.

use regex::regex;

use super::model::{Commit, Series};
use crate::text;

impl Series {
    /// Doubts and notes go under the first `---`, where git leaves them out of the commit message.
    pub fn mailbox(&self) -> String {
        let doubts = self.doubts().into_iter().map(|doubt| format!("DOUBT: {doubt}"));
        let remarks = doubts.chain(self.notes.iter().map(|note| format!("Note: {note}")));
        let mut remarks: String = remarks.map(|it| format!("{}\n", one_line(&it))).collect();
        let total = self.commits.len();
        let patch_mail = |(position, commit): (usize, &Commit)| {
            let tag =
                if total > 1 { format!("[PATCH {position}/{total}]") } else { "[PATCH]".into() };
            patch_mail(commit, &tag, &std::mem::take(&mut remarks))
        };
        (1..).zip(&self.commits).map(patch_mail).collect()
    }
}

fn one_line(text: &str) -> String {
    text::inert(text).replace('\n', " ")
}

fn patch_mail(commit: &Commit, tag: &str, remarks: &str) -> String {
    let sha = commit.id.as_ref().and_then(|id| id.sha()).map_or("", |sha| sha.as_str());
    let name = commit.author.name.as_deref().or(commit.author.handle()).unwrap_or("Unknown");
    let mut name = one_line(name);
    if name.contains(|c| "\"(),:;<>@[\\]".contains(c)) {
        name = format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
    }
    let address = one_line(commit.author.address.as_deref().unwrap_or("unknown@invalid"));
    let date = commit.date.as_ref().map(|date| format!("Date: {}\n", one_line(date)));
    let title = one_line(&commit.title);

    // git strips `[Tag]` and `Re:` from a subject. After an empty `Subject:` in the body, it takes
    // the next line as the title, unchanged.
    let git_would_alter = regex!(r"(?i)^([\[:]|re:)|=\?").is_match(&title);
    let (empty_subject, message) = match git_would_alter {
        true => ("Subject: \n\n", format!("{title}\n\n{}", commit.message)),
        false => ("", commit.message.clone()),
    };
    let message = escape_for_git_am(&message);
    let mut body = format!("{empty_subject}{message}---\n{remarks}\n{}", commit.diff());
    let mut encoding = "8bit";
    // git drops a CR at the end of a line that is not encoded.
    if body.contains('\r') {
        (body, encoding) = (body.replace('=', "=3D").replace('\r', "=0D"), "quoted-printable");
    }
    format!(
        "From {sha:0<40} Mon Sep 17 00:00:00 2001\nFrom: {name} <{address}>\n{}\
         Subject: {tag} {title}\nMIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n\
         Content-Transfer-Encoding: {encoding}\n\n{body}\n",
        date.unwrap_or_default()
    )
}

/// Indents the lines of a message that git would take for a header, a diff or another mail.
fn escape_for_git_am(message: &str) -> String {
    let is_header = regex!(r"(?i)^(from:|subject:|date:|>from |\[PATCH\]\s)");
    let is_break = regex!(r"^(diff -|Index: |---(\s|$)|@@ -|From .*[0-9]:[0-9])");
    let line = |(nth, line): (usize, &str)| {
        let prefix = match (nth, is_break.is_match(line)) {
            // An indented first line would continue the header above it.
            (0, is_break) if is_break || is_header.is_match(line) => "> ",
            (_, true) => " ",
            _ => "",
        };
        format!("{prefix}{line}\n")
    };
    message.trim_end().lines().enumerate().map(line).collect()
}
