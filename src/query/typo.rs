//! Spots a word that looks like a mistyped qualifier or an unmarked regex, such as `auther:bo`.

use regex::regex;

use super::{QUALIFIERS, Qualifier, nearest, quote};
use crate::words::LineRegex;

pub(super) enum Typo {
    /// Plainly meant as a qualifier: the length of its name and colon, and what should stand there.
    Refused(usize, String),
    /// It may be meant as text. What to say, and the term that may be meant instead.
    Doubtful(String, String),
}

pub(super) fn find(word: &str) -> Option<Typo> {
    refused(word).or_else(|| doubtful_qualifier(word)).or_else(|| doubtful_regex(word))
}

fn refused(word: &str) -> Option<Typo> {
    let (name, value) = word.split_once(':')?;
    // `file:12` and `next:3` come from logs.
    let is_line_number =
        value.starts_with(|c: char| c.is_ascii_digit()) && !value.contains('-') && value.len() < 6;
    let is_a_name = name.len() >= 3 && name.bytes().all(|b| b.is_ascii_alphabetic());
    if !is_a_name || !is_a_value(value) || is_line_number {
        return None;
    }
    let elsewhere = QUALIFIERS.iter().find_map(|ours| {
        let (_, start) =
            ours.elsewhere.iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?;
        Some(format!("{}:{start}", ours.name))
    });
    let misspelt = || {
        let ours = Qualifier::named(nearest(name, QUALIFIERS.iter().map(|ours| ours.name))?)?;
        (!ours.is_also_a_word).then(|| format!("{}:", ours.name))
    };
    Some(Typo::Refused(name.len() + 1, elsewhere.or_else(misspelt)?))
}

fn doubtful_qualifier(word: &str) -> Option<Typo> {
    let (typed, value) = word.split_once([':', '=']).filter(|(_, value)| is_a_value(value))?;
    let name = typed.to_ascii_lowercase();
    let is_meant = |ours: &&Qualifier| {
        ours.guesses.contains(&&*name) || name.len() >= 4 && ours.name.starts_with(&name)
    };
    let ours = Qualifier::named(&name).or_else(|| QUALIFIERS.iter().find(is_meant))?;
    let written = &word[..=typed.len()];
    let remark = format!("{written} is no qualifier, so {word} is searched for as text.");
    Some(Typo::Doubtful(remark, format!("{}:{value}", ours.name)))
}

fn is_a_value(text: &str) -> bool {
    !text.is_empty() && !text.starts_with([':', '/', '\\', '='])
}

fn doubtful_regex(word: &str) -> Option<Typo> {
    let slashed = word.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    let pattern = slashed.unwrap_or(word);
    let signs = [".*", ".+", "\\w", "\\d", "\\s", "\\b", "\\|", "[a-z", "[A-Z", "[0-9", "(?i)"];
    // Looking for the bar first spares most commands the compiling of the regex.
    let has_sign = signs.iter().any(|sign| pattern.contains(sign))
        || slashed.is_some()
            && !pattern.contains('/')
            && pattern.contains(['|', '^', '$', '?', '*', '.', '['])
        || pattern.contains('|') && regex!(r"(?-u)^\w+(\|\w+)+$|\(\w*(\|\w*)+\)").is_match(pattern);
    // A path from Windows has backslashes too.
    let is_path =
        pattern.contains(":\\") || slashed.is_none() && crate::words::is_file_name(pattern);
    // grep and sed write `\|` for a choice.
    let pattern = &pattern.replace("\\|", "|");
    if !has_sign || is_path || LineRegex::new(pattern).is_err() {
        return None;
    }
    let remark = format!("{word} is searched for as words, not as a regex.");
    Some(Typo::Doubtful(remark, quote::regex(pattern)))
}
