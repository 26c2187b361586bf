//! Cuts a query into terms. Whatever is not plainly syntax is taken as pasted text.

use std::ops::Range;

use super::log_line::LogLine;
use super::qualifier::Meaning;
use super::text::Style;
use super::{Qualifier, QueryError};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Open,
    Close,
    Or,
    Not,
    Term { qualifier: Option<&'static str>, value: String, style: Style },
    LogLine(LogLine<'a>),
}

pub(super) type Spanned<'a> = (Token<'a>, Range<usize>);

/// The text of each thing that a query ANDs, so that one can be taken out or another added.
pub fn top_level_terms(query: &str) -> Vec<&str> {
    let (mut spans, mut depth, mut continues) = (Vec::<Range<usize>>::new(), 0, false);
    for (token, span) in lex(query).unwrap_or_default() {
        match spans.last_mut().filter(|_| continues || depth > 0 || token == Token::Or) {
            Some(last) => last.end = span.end,
            None => spans.push(span),
        }
        depth += i32::from(token == Token::Open) - i32::from(token == Token::Close);
        continues = matches!(token, Token::Or | Token::Not);
    }
    spans.into_iter().map(|span| &query[span]).collect()
}

pub(super) fn lex(query: &str) -> Result<Vec<Spanned<'_>>, QueryError> {
    let (mut tokens, mut depth, mut at) = (Vec::new(), 0, 0);
    loop {
        let rest = query[at..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        at = query.len() - rest.len();
        let word = &rest[..word_length(rest, depth > 0)];
        let follows_sign = query[..at]
            .trim_end()
            .ends_with(['=', '<', '>', '?', '+', '/', '&', '|'])
            && matches!(tokens.last(), Some((Token::Term { value, .. }, _)) if !value.contains(char::is_alphanumeric));
        let (token, length) = match rest.chars().next() {
            None => return Ok(tokens),
            Some('(') => (Token::Open, 1),
            Some(')') if depth > 0 => (Token::Close, 1),
            Some('-') if !follows_sign && negates(rest, word) => (Token::Not, 1),
            _ if word == "OR" => (Token::Or, 2),
            _ if word == "NOT" => (Token::Not, 3),
            _ if word == "AND" => {
                at += 3;
                continue;
            }
            _ => match LogLine::at_start(rest).filter(|_| split_qualifier(word).is_none()) {
                Some((line, length)) => (Token::LogLine(line), length),
                None => read_term(query, at, word)?,
            },
        };
        depth += i32::from(token == Token::Open) - i32::from(token == Token::Close);
        tokens.push((token, at..at + length));
        at += length;
    }
}

/// A word runs to a space, or to a parenthesis that closes a group and nothing in the word.
fn word_length(text: &str, is_in_group: bool) -> usize {
    // `Suite :: test` is one name.
    const JOINT: &str = " :: ";
    let (mut open, mut skip_to) = (0, 0);
    for (at, c) in text.char_indices() {
        match c {
            _ if at < skip_to => {}
            ' ' if at > 0 && text[at..].starts_with(JOINT) => skip_to = at + JOINT.len(),
            '(' => open += 1,
            ')' if open > 0 => open -= 1,
            ')' if is_in_group => return at,
            _ if c.is_whitespace() => return at,
            _ => {}
        }
    }
    text.len()
}

fn split_qualifier(word: &str) -> Option<(&'static Qualifier, &str)> {
    let (name, value) = word.split_once(':')?;
    let qualifier = Qualifier::named(name)?;
    let is_word = value.starts_with(':') || value.is_empty() && qualifier.is_also_a_word;
    (!is_word).then_some((qualifier, value))
}

/// Tells `-term` from a flag such as `-Wall`, `-O2`, `-fno-rtti`, `-std=c17` or `--gc-sections`, and
/// from the end of a statement.
fn negates(rest: &str, word: &str) -> bool {
    if rest[1..].starts_with(['(', '"', '“']) {
        return true;
    }
    let name = word.get(1..).unwrap_or_default();
    let warning = name.strip_prefix('W').unwrap_or_default();
    let is_warning = !warning.is_empty() && !warning.contains(char::is_uppercase);
    let is_level = matches!(name.as_bytes(), [b'O', b'0'..=b'3' | b's' | b'z' | b'g'] | [_])
        || name == "Ofast";
    let is_flag = is_warning
        || is_level
        || name.contains(['-', '='])
        || name.ends_with(';')
        || name.starts_with(|c: char| c.is_ascii_digit());
    // A misspelt qualifier is negated too, so that it is reported.
    let looks_qualified =
        name.split_once(':').is_some_and(|(name, _)| name.bytes().all(|b| b.is_ascii_lowercase()));
    name.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '#')
        && (looks_qualified || split_qualifier(name).is_some() || !is_flag)
}

fn read_term<'a>(query: &'a str, at: usize, word: &str) -> Result<(Token<'a>, usize), QueryError> {
    let (qualifier, mut value) =
        split_qualifier(word).map_or((None, word), |(qualifier, value)| (Some(qualifier), value));
    let mut style = Style::default();
    let pattern = value.strip_prefix("re:").filter(|it| !it.is_empty() && !it.starts_with(':'));
    match (qualifier.map(|qualifier| qualifier.meaning), pattern) {
        (Some(Meaning::Regex), _) => style.is_regex = true,
        (Some(Meaning::Text(_)), Some(pattern)) => (style.is_regex, value) = (true, pattern),
        _ => {}
    }
    let qualifier = qualifier.map(|qualifier| qualifier.name);
    let start = at + word.len() - value.len();
    let Some(quoted) = query[start..].strip_prefix(['"', '“']) else {
        style.is_starred = value.ends_with('*');
        return Ok((Token::Term { qualifier, value: value.to_owned(), style }, word.len()));
    };
    let has_straight_quote = query[start..].starts_with('"');
    let (mut value, mut chars) = (String::new(), quoted.chars());
    loop {
        match (chars.next(), chars.clone().next()) {
            (Some('"' | '”'), _) => break,
            // A regex keeps its backslashes.
            (Some('\\'), Some('\\')) if style.is_regex => {
                value.extend(['\\'].into_iter().chain(chars.next()))
            }
            (Some('\\'), Some('"' | '\\')) => value.extend(chars.next()),
            (Some('\\'), Some('”')) if has_straight_quote => value.extend(chars.next()),
            (Some(c), _) => value.push(c),
            (None, _) => {
                let open = query[start..].trim_end();
                let error =
                    QueryError::new(query, start..start + open.len(), "this quote is never closed");
                return Err(error.suggesting(Some(format!("{open}\""))));
            }
        }
    }
    (style.is_quoted, style.is_starred) = (true, chars.as_str().starts_with('*'));
    let end = query.len() - chars.as_str().len() + usize::from(style.is_starred);
    Ok((Token::Term { qualifier, value, style }, end - at))
}
