//! Shortens what people wrote to a one-line quotation. Words are left out, but never changed.

use regex::regex;

use crate::record::{quote, title};
use crate::text;

const QUOTE_CHARS: usize = 200;
/// Only this much of a text is read. It is enough to get past a long quotation or log.
const SEARCHED_BYTES: usize = 64 * 1024;

/// One line of at most `chars` characters that is safe to show, with mail addresses masked.
pub fn line(words: &str, chars: usize) -> String {
    let words = text::field(words);
    text::inert(&text::shorten(&text::masked(&words), chars)).into_owned()
}

/// The start of what the writer says, without what they quote, their code or their signature.
pub fn opening(body: &str) -> Option<String> {
    let (own, _) = quote::separate(text::head(body, SEARCHED_BYTES));
    let own = own.split("\n-- \n").next().unwrap_or_default();
    let prose = regex!(r"(?s)((```.*?(```|\z)|<!--.*?-->|<details>.*?</details>)\s*)+");
    let prose = line(prose.replace_all(own, " … ").trim_start_matches([' ', '\n']), QUOTE_CHARS);
    prose.contains(char::is_alphanumeric).then_some(prose)
}

/// The first sentence of a description, unless that repeats `title` or is a trailer or a link.
pub fn first_sentence(title: &str, description: &str) -> Option<String> {
    let boilerplate = regex!(
        r"(?m)^Summary:|^#+ .*|^(\(cherry picked|[A-Za-z-]+( Revision| By)?: \S*$|\S+-[Bb]y: |(git-)?svn-id:).*"
    );
    let opening = opening(&boilerplate.replace_all(text::head(description, SEARCHED_BYTES), ""))?;
    let end = regex!(r"[a-z0-9)`]{2}[.!?]( [A-Z…]|$)").captures(&opening).and_then(|it| it.get(1));
    let sentence = &opening[..end.map_or(opening.len(), |end| end.start())];
    let words = sentence.split(' ').filter(|word| !word.contains(['/', '#', '…'])).count();
    (words >= 3 && sentence.trim_end_matches('.') != title::bare(title).trim_end_matches('.'))
        .then(|| sentence.to_owned())
}

/// The reason that a revert gives: its text without trailers and what git or GitHub wrote for it.
pub fn reason(title: &str, description: &str) -> Option<String> {
    /// A shorter title only names what is reverted.
    const MIN_TITLE_WORDS: usize = 4;
    let boilerplate = regex!(
        r#"(?mx)
          ^Summary:
        | (Reverts\ [\w./-]*\#\d+
          | This\ (\w+ly\ )?reverts\ ((and|commits?|SVN)?[\s,]*([0-9a-f]{7,40}|r\d+|\#\d+)\b[\s,]*?)+
          )(\.|\ *$)
        | ^([A-Z][a-z]+(-[A-Za-z]+)*-[Bb]y|Change-Id|llvm-svn|git-svn-id|Differential\ Revision
           |Reviewed\ By|Reviewers|Subscribers|Tags|Pull\ Request):.*
        | ^\(cherry\ picked\ from\ .* | ^-{3,}$
        | ^(\*\ )?Revert\ ".*"(\ \(\#\d+\))*$"#
    );
    let title = title::bare(title);
    let description = boilerplate.replace_all(text::head(description, SEARCHED_BYTES), "");
    let said = description.lines().filter(|line| title::bare(line.trim()) != title);
    let said = Vec::from_iter(said).join("\n");
    // A title that goes on after what it reverts has the reason, as in "Revert r1, it breaks X".
    let has_reason =
        regex!(r"(?i-u)[,;.] \w| - |\b(as|because|due|since|to|it|for now|while|until)\b");
    let after_verb = title.split_once("evert").map_or(title, |(_, after)| after);
    let is_own = !title.contains('"')
        && title.split(' ').count() >= MIN_TITLE_WORDS
        && (has_reason.is_match(after_verb) || opening(&said).is_none());
    opening(&format!("{}\n\n{said}", if is_own { title } else { "" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_is_the_writers_own_prose() {
        let body = "> Why?\n\nIt asserts:\n```\nlog\n```\nAsk ada@example.org or @bo.\n-- \nAda";
        assert_eq!(opening(body).unwrap(), "It asserts: … Ask ada@… or @bo.");
        assert_eq!(opening("```suggestion\nint x;\n```"), None);
    }

    #[test]
    fn a_reason_is_what_the_tools_did_not_write() {
        for (description, stated) in [
            ("It fails. Reverts llvm/llvm-project#12", Some("It fails.")),
            ("This reverts commit c336dad9.\n\nIt races.", Some("It races.")),
            ("Reverts #12, which crashes.", Some("Reverts #12, which crashes.")),
            ("Reverts llvm/llvm-project#12 \n", None),
        ] {
            assert_eq!(reason("Revert \"Spin the cog twice\"", description).as_deref(), stated);
        }
        assert_eq!(reason("Revert r1001, it hangs.", "").unwrap(), "Revert r1001, it hangs.");
        assert_eq!(reason("Revert r1001.", "This reverts commit r1001."), None);
    }
}
