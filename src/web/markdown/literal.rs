//! Keeps Markdown from mangling the code that people write outside backticks.
//!
//! To a parser, `a*b + c*d` has emphasis, `__attribute__` is bold, and `<std::byte>` is a link. So
//! before a comment is parsed, each character that could be taken for markup is replaced with a
//! placeholder, unless it is clearly meant as markup. The parser passes placeholders on as text, in
//! code blocks too, and they are then turned back. Backslashes would not do, since code blocks show
//! them.

use regex::regex;

const MARKUP_CHARS: [char; 11] = ['\\', '&', '_', '*', '~', '<', ']', '+', '#', '-', '>'];
/// Unicode reserves the code points from here on for a program's internal use.
const FIRST_PLACEHOLDER: u32 = 0xFDD0;

/// Replaces each character that is not meant as markup with its placeholder.
pub(super) fn protect(text: &str) -> String {
    let is_markup = markup(text);
    let guard = |(at, c): (usize, char)| match MARKUP_CHARS.iter().position(|&it| it == c) {
        Some(nth) if !is_markup[at] => char::from_u32(FIRST_PLACEHOLDER + nth as u32).unwrap_or(c),
        _ if original_of(c).is_some() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.char_indices().map(guard).collect()
}

pub(super) fn restore(text: &str) -> String {
    text.chars().map(|c| original_of(c).unwrap_or(c)).collect()
}

fn original_of(c: char) -> Option<char> {
    MARKUP_CHARS.get(u32::from(c).checked_sub(FIRST_PLACEHOLDER)? as usize).copied()
}

/// For each byte, whether the parser may take it for markup.
fn markup(text: &str) -> Vec<bool> {
    // `-` and `>` are markup only at the start of a line, where they are mostly meant as such.
    let mut is_markup = Vec::from_iter(text.bytes().map(|byte| b"->".contains(&byte)));
    let mut mark = |pattern: &regex::Regex, is_meant: bool| {
        for found in pattern.captures_iter(text) {
            found.iter().skip(1).flatten().for_each(|it| is_markup[it.range()].fill(is_meant));
        }
    };
    // These are meant as markup: HTML comments, `<details>`, links, alerts, bullets and headings.
    mark(regex!(r"(<)(?:!--|/?details>|/?summary>|details open>|https?://[^\s<>]+>)"), true);
    mark(regex!(r"(\])\(https?://(?:[^\s()]|\([^\s()]*\))+\)|(?m)^> \[![A-Z]+(\])$"), true);
    mark(regex!(r"(?m)^[ \t>]*(?:[0-9]+\. )?(\*) +\S"), true);
    mark(regex!(r"(?m)^[ >]*(#{1,6}) +[^a-z\s#]"), true);
    // Lines of a lit test, such as `# RUN:` and the comments above it, are not headings.
    let lit_test = regex!(
        r"(?m)^[ >]*(#+) +[A-Z][\w-]*[A-Z0-9]:|^(#+) .*\n(?:#.*\n)*?# +[A-Z][\w-]*[A-Z0-9]:"
    );
    mark(lit_test, false);
    // A diff is not a list, and neither `>=` nor a linker's `>>> referenced by` is a quote.
    let has_diff = regex!(r"(?m)^[ >]*-.*\n[ >]*\+").is_match(text);
    let minus =
        if has_diff { regex!(r"(?m)^[ >]*(-)") } else { regex!(r"(?m)^[ >]*(-)(?:  |\t|\s*$)") };
    mark(minus, false);
    mark(regex!(r"(?m)^ *(>+)(?:=| (?:referenced|defined) (?:by|at|in) )"), false);
    // Compilers underline with tildes, so `~~~` is a code fence only if it comes in pairs.
    let fence = regex!(r"(?m)^[ >]*(~~~)[a-z]*$");
    mark(fence, fence.find_iter(text).count().is_multiple_of(2));

    // Stars and tildes are emphasis only around words that spaces or punctuation set apart.
    let emphasis = regex!(
        r"(\*\*)[^\s*](?:[^*\n]*[^\s*])?(\*\*)|(~~)\w[^~\n]*[\w.](~~)|(\*)\p{L}[\p{L} ']*[\p{L}.!?](\*)"
    );
    for found in emphasis.captures_iter(text) {
        let whole = found.get_match();
        let is_set_off = |beside: Option<char>, by: &str| {
            beside.is_none_or(|c| c.is_whitespace() || by.contains(c))
        };
        if is_set_off(text[..whole.start()].chars().next_back(), "([\"“|")
            && is_set_off(text[whole.end()..].chars().next(), ")]\"”|.,:;!?")
        {
            found.iter().skip(1).flatten().for_each(|it| is_markup[it.range()].fill(true));
        }
    }
    is_markup
}
