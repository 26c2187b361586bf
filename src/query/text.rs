//! Reads the value of a term that looks for text.

use super::{Node, Scope, TextSearch};
use crate::words::{LineRegex, Needle, Pattern};

const SHORTEST_PREFIX: usize = 3;

/// How a value was written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Style {
    pub is_quoted: bool,
    /// A star follows it.
    pub is_starred: bool,
    pub is_regex: bool,
}

/// In `Value*` the star asks for longer words. In `i8*` or `(*` it is code.
pub(super) fn is_prefix(text: &str) -> bool {
    let last_word =
        text.trim_end_matches('*').chars().rev().take_while(|&c| c.is_alphanumeric() || c == '_');
    last_word.count() >= SHORTEST_PREFIX
}

/// None if `text` has no words.
pub(super) fn words(scope: Scope, text: &str, style: Style) -> Option<Node> {
    let read = |text: &str| {
        let pattern = Pattern::new(text, style.is_starred && is_prefix(text))?;
        // Punctuation shows that it is code.
        let is_plain = !style.is_quoted && text.chars().all(char::is_alphabetic);
        Some(Node::words(scope, if is_plain { pattern.inflected() } else { pattern }))
    };
    let written = read(text)?;
    // Pipermail writes `foo@PLT` as `foo at PLT`.
    let archived = text.trim_matches('@').contains('@').then(|| read(&text.replace('@', " at ")));
    Node::joined([written].into_iter().chain(archived.flatten()).collect(), Node::Any)
}

/// The words of `text` in their order, and in no other form.
pub(super) fn phrase(text: &str) -> Option<Node> {
    words(Scope::Anywhere, text, Style { is_quoted: true, ..Style::default() })
}

pub(super) fn regex(scope: Scope, pattern: &str) -> Result<Node, String> {
    let regex = LineRegex::new(pattern).map_err(|why| format!("this regex is faulty: {why}"))?;
    Ok(Node::Text(TextSearch { scope, needle: Needle::Regex(regex), bare: None }))
}
