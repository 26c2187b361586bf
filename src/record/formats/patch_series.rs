//! Parses the output of `git format-patch`, as pull request mail and attachments carry it.

use crate::mail::{Person, decode_words};
use crate::record::{Patch, Sha, diff};
use crate::text;

/// Returns the text above the first patch, and the patches.
pub(super) fn parse(body: &str) -> (&str, Vec<Patch>) {
    let (above, starts) = find(body);
    (above, text::pieces(body, &starts).map(patch).collect())
}

/// Returns the prose and the patches of a file that a person attached, and may have edited.
pub fn parse_attached(file: &str) -> (String, Vec<Patch>) {
    let (above, starts) = find(file);
    let (mut prose, files) = diff::pasted::separate(above);
    let mut patches = vec![Patch { files, ..Patch::default() }];
    for piece in text::pieces(file, &starts) {
        let (words, files) = diff::pasted::separate(piece);
        patches.push(Patch { files, ..patch(&words) });
        prose.push_str(&words);
    }
    (prose, patches)
}

/// Returns the text above the first patch, and the offset of each. git starts every patch with the
/// same fixed date.
pub(super) fn find(body: &str) -> (&str, Vec<usize>) {
    let dates = memchr::memmem::find_iter(body.as_bytes(), " Mon Sep 17 00:00:00 2001\nFrom: ");
    let line_starts = dates.map(|at| body[..at].rfind('\n').map_or(0, |end| end + 1));
    let starts: Vec<usize> = line_starts.filter(|&at| sha(&body[at..]).is_some()).collect();
    (text::before_first(body, &starts), starts)
}

/// Reads `From <sha>`, which a mailbox may have escaped as `>From <sha>`.
fn sha(patch: &str) -> Option<Sha> {
    Sha::parse_full(patch.trim_start_matches('>').strip_prefix("From ")?.get(..40)?)
}

fn patch(text: &str) -> Patch {
    let mail = PatchMail::new(text);
    Patch {
        sha: mail.sha.clone(),
        author: Person::parse(&mail.header("From: ")),
        title: split_tag(&mail.header("Subject: ")).1.to_owned(),
        message: mail.message.to_owned(),
        files: diff::parse(mail.rest),
    }
}

/// Splits `[PATCH 1/3] Title` into ` 1/3` and the title.
pub(super) fn split_tag(subject: &str) -> (&str, &str) {
    subject.strip_prefix("[PATCH").and_then(|rest| rest.split_once("] ")).unwrap_or(("", subject))
}

/// One patch of a series, split into its mail headers, its commit message and the rest.
pub(super) struct PatchMail<'a> {
    headers: String,
    pub sha: Option<Sha>,
    pub message: &'a str,
    /// The diffstat and the diff.
    pub rest: &'a str,
}

impl<'a> PatchMail<'a> {
    pub fn new(text: &'a str) -> Self {
        let (headers, body) = text.split_once("\n\n").unwrap_or((text, ""));
        let headers = text::head(headers, 8 * crate::limits::FIELD_BYTES).replace("\n ", " ");
        Self { headers, sha: sha(text), ..Self::without_headers(body) }
    }

    pub fn without_headers(body: &'a str) -> Self {
        // A message may hold `---` and pasted diffs. Only the real separator has a diffstat under
        // it.
        let separator = text::lines_starting(body, "---\n ").find(|&at| {
            let mut stat = body[at + 4..].lines().take_while(|line| line.starts_with(' '));
            stat.any(|line| line.contains(" changed") && line.contains(" file"))
        });
        let end = separator.or_else(|| text::lines_starting(body, "diff --git ").next());
        let (message, rest) = body.split_at(end.unwrap_or(body.len()));
        Self { headers: String::new(), sha: None, message: text::trim_blank_lines(message), rest }
    }

    pub fn header(&self, name: &str) -> String {
        let value = self.headers.lines().find_map(|line| line.strip_prefix(name));
        value.map(decode_words).unwrap_or_default()
    }
}
