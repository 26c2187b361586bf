//! Turns HTML into text. Nothing else in listlens reads HTML.
//!
//! A mail that has no `Message-ID` gets its id from its text, so a change to what these functions
//! give changes ids.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use mail_parser::decoders::html::html_to_text;

/// Lays `html` out as plain text.
///
/// mail-parser's conversion loses link targets and glues blocks together, so it gets only the HTML
/// that is too large or too deep for html2text.
pub fn text(html: &str) -> String {
    let (simple, rest) = html.split_at(simple_length(html));
    let simple = &without_row_spans(simple);
    let renderer =
        html2text::config::plain().raw_mode(true).allow_width_overflow().no_link_wrapping();
    let text = renderer.string_from_read(simple.as_bytes(), 1000);
    text.unwrap_or_else(|_| html_to_text(simple)) + &html_to_text(rest)
}

/// Removes `rowspan`, on which html2text can panic. Each cell gets a line of its own anyway.
fn without_row_spans(html: &str) -> String {
    let (mut plain, mut copied) = (String::new(), 0);
    for Ok(token) in Tokenizer::new_with_emitter(html, DefaultEmitter::<usize>::new_with_span()) {
        if let Token::StartTag(tag) = token
            && matches!(&tag.name[..], b"td" | b"th")
            && tag.attributes.contains_key(&b"rowspan"[..])
            && let Some(before) = html.get(copied..tag.span.start)
        {
            plain.extend([before, "<td>"]);
            copied = html.ceil_char_boundary(tag.span.end);
        }
    }
    plain + &html[copied..]
}

/// The length of the start of `html` whose elements are few and shallow enough for html2text, which
/// takes quadratic time on deep ones.
fn simple_length(html: &str) -> usize {
    const MAX_TAGS: usize = 10_000;
    const MAX_DEPTH: usize = 64;
    const NEED_NO_END_TAG: [&str; 14] =
        ["br", "col", "dd", "dt", "hr", "img", "li", "link", "meta", "p", "td", "th", "tr", "wbr"];
    let mut open: Vec<Vec<u8>> = Vec::new();
    let tokens = Tokenizer::new_with_emitter(html, DefaultEmitter::<usize>::new_with_span());
    let tags = tokens.filter(|it| !matches!(it, Ok(Token::String(_) | Token::Error(_))));
    let needs_end_tag = |name: &[u8]| !NEED_NO_END_TAG.iter().any(|it| it.as_bytes() == name);
    for (count, Ok(token)) in tags.enumerate() {
        match token {
            Token::StartTag(tag) if count >= MAX_TAGS || open.len() == MAX_DEPTH => {
                return html.floor_char_boundary(tag.span.start);
            }
            Token::StartTag(tag) if needs_end_tag(&tag.name) => open.push(tag.name.0),
            Token::EndTag(tag) => {
                if let Some(innermost) = open.iter().rposition(|name| *name == *tag.name) {
                    open.remove(innermost);
                }
            }
            _ => {}
        }
    }
    html.len()
}

/// The text of `html` with tags and comments removed and entities decoded, but not laid out.
pub fn without_tags(html: &str) -> String {
    let pieces = Tokenizer::new(html).filter_map(|Ok(token)| match token {
        Token::String(piece) => Some(piece.value.0),
        _ => None,
    });
    String::from_utf8_lossy(&Vec::from_iter(pieces).concat()).into_owned()
}

/// The words of a mail's plain text, for telling whether its HTML version says any more.
pub struct Vocabulary(foldhash::HashSet<String>);

impl Vocabulary {
    pub fn of(text: &str) -> Self {
        let distinct: foldhash::HashSet<&str> = words(text).collect();
        Self(distinct.into_iter().map(str::to_owned).collect())
    }

    /// Whether the plain text has at least half the words of `html`. This is far quicker than
    /// [`text`].
    pub fn covers(&self, html: &str) -> bool {
        let plain = html_to_text(&html.replace('<', " <"));
        words(&plain).filter(|&word| self.0.contains(word)).count() * 2 >= words(&plain).count()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn a_table_of_any_shape_keeps_its_words(
            cells in prop::collection::vec("(<tr>)?<t[dh]( rowspan=[0-3])?( COLSPAN=[0-3])?>", 1..8),
        ) {
            let words = Vec::from_iter((0..cells.len()).map(|nth| format!("word{nth}")));
            let table = String::from_iter(cells.iter().zip(&words).map(|(cell, word)| format!("{cell}{word}")));
            let text = super::text(&format!("<table>{table}</table>"));
            prop_assert_eq!(Vec::from_iter(text.split_whitespace()), words);
        }
    }
}
