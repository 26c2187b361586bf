//! The output of `git format-patch`, as pull request mail and attachments carry it.

use super::{Patch, Sha, diff, pasted_diff};
use crate::mail::{Person, decode_words};
use crate::text;

/// The text above the first patch, and the patches.
pub(super) fn parse(body: &str) -> (&str, Vec<Patch>) {
    let (above, starts) = find(body);
    (above, text::pieces(body, &starts).map(patch).collect())
}

/// The prose and the patches of a file that a person attached, and may have edited.
pub(super) fn parse_attached(file: &str) -> (String, Vec<Patch>) {
    let (above, starts) = find(file);
    let (mut prose, files) = pasted_diff::separate(above);
    let mut patches = vec![Patch { files, ..Patch::default() }];
    for piece in text::pieces(file, &starts) {
        let (words, files) = pasted_diff::separate(piece);
        patches.push(Patch { files, ..patch(&words) });
        prose.push_str(&words);
    }
    (prose, patches)
}

fn find(body: &str) -> (&str, Vec<usize>) {
    let dates = memchr::memmem::find_iter(body.as_bytes(), " Mon Sep 17 00:00:00 2001\nFrom: ");
    let line_starts = dates.map(|at| body[..at].rfind('\n').map_or(0, |end| end + 1));
    let starts: Vec<usize> = line_starts.filter(|&at| sha(&body[at..]).is_some()).collect();
    (&body[..starts.first().copied().unwrap_or(body.len())], starts)
}

/// Whether the line has a `>` depends on how the mail was encoded.
fn sha(patch: &str) -> Option<Sha> {
    Sha::parse_full(patch.trim_start_matches('>').strip_prefix("From ")?.get(..40)?)
}

fn patch(text: &str) -> Patch {
    let (headers, rest) = text.split_once("\n\n").unwrap_or((text, ""));
    let headers = text::head(headers, 8 * crate::limits::FIELD_BYTES).replace("\n ", " ");
    let header = |name: &str| {
        headers
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .map(decode_words)
            .unwrap_or_default()
    };
    let subject = header("Subject: ");
    let title = subject
        .strip_prefix("[PATCH")
        .and_then(|rest| rest.split_once("] "))
        .map_or(&*subject, |(_, title)| title);

    // A message may hold dashes and pasted diffs. Only the real rule has a diffstat under it.
    let rule = text::lines_starting(rest, "---\n ").find(|&at| {
        let mut stat = rest[at + 4..].lines().take_while(|line| line.starts_with(' '));
        stat.any(|line| line.contains(" changed") && line.contains(" file"))
    });
    let end =
        rule.or_else(|| text::lines_starting(rest, "diff --git ").next()).unwrap_or(rest.len());
    Patch {
        sha: sha(text),
        author: Person::parse(&header("From: ")),
        title: title.to_owned(),
        message: text::trim_blank_lines(&rest[..end]).to_owned(),
        files: diff::parse(&rest[end..]),
    }
}
