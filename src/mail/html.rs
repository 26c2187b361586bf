//! The text of an HTML part.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use mail_parser::decoders::html::html_to_text;

/// mail-parser's own conversion loses link targets and glues blocks together, so it gets only what
/// html2text cannot take.
pub fn text(html: &str) -> String {
    let (tame, rest) = html.split_at(tame_length(html));
    let tame = &without_row_spans(tame);
    let renderer =
        html2text::config::plain().raw_mode(true).allow_width_overflow().no_link_wrapping();
    let text = renderer.string_from_read(tame.as_bytes(), 1000);
    text.unwrap_or_else(|_| html_to_text(tame)) + &html_to_text(rest)
}

/// html2text panics on some tables that have them, and puts each cell on a line of its own anyway.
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

/// How much of `html` has few and shallow enough elements. Laying out deep ones is quadratic.
fn tame_length(html: &str) -> usize {
    const MOST_TAGS: usize = 10_000;
    const MOST_OPEN: usize = 64;
    const NEED_NO_END: [&str; 14] =
        ["br", "col", "dd", "dt", "hr", "img", "li", "link", "meta", "p", "td", "th", "tr", "wbr"];
    let mut open: Vec<Vec<u8>> = Vec::new();
    let tokens = Tokenizer::new_with_emitter(html, DefaultEmitter::<usize>::new_with_span());
    for (count, Ok(token)) in
        tokens.filter(|it| !matches!(it, Ok(Token::String(_) | Token::Error(_)))).enumerate()
    {
        match token {
            Token::StartTag(tag) if count >= MOST_TAGS || open.len() == MOST_OPEN => {
                return html.floor_char_boundary(tag.span.start);
            }
            Token::StartTag(tag)
                if !NEED_NO_END.iter().any(|name| name.as_bytes() == *tag.name) =>
            {
                open.push(tag.name.0);
            }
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

/// The text of `html` with its tags taken out, and nothing laid out.
pub fn without_tags(html: &str) -> String {
    let pieces = Tokenizer::new(html).filter_map(|Ok(token)| match token {
        Token::String(piece) => Some(piece.value.0),
        _ => None,
    });
    String::from_utf8_lossy(&Vec::from_iter(pieces).concat()).into_owned()
}

/// The words of the plain version that HTML parts are alternatives to.
pub struct Vocabulary(foldhash::HashSet<String>);

impl Vocabulary {
    pub fn of(text: &str) -> Self {
        let distinct: foldhash::HashSet<&str> = words(text).collect();
        Self(distinct.into_iter().map(str::to_owned).collect())
    }

    /// Whether it has most of the words of `html`. That is far quicker than laying them out.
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
