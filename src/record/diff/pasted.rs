//! Separates the diffs that a person pasted into a mail from the prose around them.

use regex::regex;

use crate::record::diff::{self, FileDiff};
use crate::record::quote::{self, Passage};
use crate::text;

/// Returns the prose, and the files of the diffs that are not quoted.
pub fn separate(text: &str) -> (String, Vec<FileDiff>) {
    let mut starts: Vec<usize> =
        text::lines_starting(text, "diff --git ").chain(diff::index_lines(text)).collect();
    if starts.is_empty() {
        return (text.to_owned(), Vec::new());
    }
    // A quote without `>` marks, as after "Original Message", runs to the end. Skip its diffs.
    if let Some(Passage::Quoted(last)) = quote::passages(text).last() {
        starts.retain(|&at| at + last.len() < text.trim_end().len());
    }
    starts.sort_unstable();

    let mut prose = text::before_first(text, &starts).to_owned();
    let mut files = Vec::new();
    for section in text::pieces(text, &starts) {
        let hunks: Vec<usize> = text::lines_starting(section, "@@ -").collect();
        let head = text::before_first(section, &hunks);
        let pieces = text::pieces(section, &hunks).map(|hunk| hunk.split_at(hunk_length(hunk)));
        let mut file = String::new();
        for (code, words) in [head.split_at(head_length(head))].into_iter().chain(pieces) {
            file.push_str(code);
            if !words.trim().is_empty() {
                prose.push_str(words);
            }
        }
        files.extend(diff::parse(&file));
    }
    (prose, files)
}

/// The length of the file headers that `text` starts with. Prose or a diff in another form may
/// follow.
fn head_length(text: &str) -> usize {
    let paragraph = &text[..paragraph_length(text)];
    let header = regex!(
        "^(?:diff |[Ii]ndex|=====|RCS file|retrieving revision|--- |(?:new|old|deleted) (?:file )?mode|\
         (?:dis)?similarity index|(?:rename|copy) (?:from|to)|Binary files)"
    );
    let mut lines = text::lines_at(paragraph);
    // The lines above `+++` are headers even if the mail program wrapped them.
    let end = match text::lines_starting(paragraph, "+++ ").next() {
        Some(last) => lines.find(|&(at, _)| at > last),
        None if paragraph.contains("\nGIT binary patch\n") => None,
        None => lines.find(|(_, line)| !header.is_match(line)),
    };
    end.map_or(paragraph.len(), |(at, _)| at)
}

fn paragraph_length(text: &str) -> usize {
    text.find("\n\n").map_or(text.len(), |end| end + 1)
}

fn hunk_length(text: &str) -> usize {
    text::hunk::extent(text).map_or_else(|| paragraph_length(text), |extent| extent.bytes)
}

#[cfg(test)]
mod tests {
    const HEAD: &str = "diff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n";

    fn separate(text: &str) -> (String, Vec<(u32, u32)>) {
        let (prose, files) = super::separate(text);
        (prose, files.iter().map(|file| (file.change.added, file.change.removed)).collect())
    }

    #[test]
    fn words_stand_above_between_and_below_hunks() {
        let text = format!(
            "> Why?\nSo:\n{HEAD}@@ -1 +1 @@\n-a\n+b\n- Or:\n@@ -5,2 +5 @@\n\n-c\n\\ No newline\n\n- Ada\n"
        );
        assert_eq!(separate(&text), ("> Why?\nSo:\n- Or:\n\n- Ada\n".to_owned(), vec![(1, 2)]));
    }

    #[test]
    fn a_hunk_that_was_wrapped_and_cut_short_ends_at_the_prose() {
        let text = format!("{HEAD}@@ -1,9 +1,9 @@\n-a\nwrapped\n+b\n\nAnd so on.\n- Ada\n");
        assert_eq!(separate(&text), ("And so on.\n- Ada\n".to_owned(), vec![(1, 1)]));
    }

    #[test]
    fn what_follows_a_files_headers_and_is_no_hunk_stays_text() {
        for head in [HEAD, "Index: a.c\n=======\nRCS file: a.c,v\ndiff -r1.1 a.c\n"] {
            let rest = "1c1\n< a\n---\n> b\n";
            assert_eq!(separate(&format!("{head}{rest}")), (rest.to_owned(), vec![(0, 0)]));
        }
    }

    #[test]
    fn a_diff_in_an_unmarked_quote_is_not_the_writers() {
        let text = format!("No.\n\n-----Original Message-----\n{HEAD}@@ -1 +1 @@\n-a\n+b\n");
        assert_eq!(separate(&text), (text.clone(), Vec::new()));
    }
}
