//! Keeps Markdown from eating the code that people write outside backticks.
//!
//! To a parser, `a*b + c*d` has emphasis, `__attribute__` is bold, and `<std::byte>` is a link. So
//! before a comment is parsed, each character that could be taken for markup gives way to a
//! stand-in, unless it is plainly meant as markup. The parser passes the stand-ins on as text, in
//! code blocks too, and they are then turned back.

use regex::regex;

const AT_RISK: [char; 11] = ['\\', '&', '_', '*', '~', '<', ']', '+', '#', '-', '>'];
/// Unicode keeps the code points from here on for a program's own use, so no text has them.
const FIRST_STAND_IN: u32 = 0xFDD0;

/// `text` with stand-ins, one for each character.
pub(super) fn guarded(text: &str) -> String {
    let is_markup = markup(text);
    let guard = |(at, c): (usize, char)| match AT_RISK.iter().position(|&it| it == c) {
        Some(nth) if !is_markup[at] => char::from_u32(FIRST_STAND_IN + nth as u32).unwrap_or(c),
        _ if stands_for(c).is_some() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.char_indices().map(guard).collect()
}

pub(super) fn restored(text: &str) -> String {
    text.chars().map(|c| stands_for(c).unwrap_or(c)).collect()
}

fn stands_for(c: char) -> Option<char> {
    AT_RISK.get(u32::from(c).checked_sub(FIRST_STAND_IN)? as usize).copied()
}

/// For each byte, whether the parser may take it for markup.
fn markup(text: &str) -> Vec<bool> {
    // These two are markup only at the start of a line, where it is mostly meant.
    let mut is_markup = Vec::from_iter(text.bytes().map(|byte| b"->".contains(&byte)));
    let mut mark = |pattern: &regex::Regex, is_meant: bool| {
        for found in pattern.captures_iter(text) {
            found.iter().skip(1).flatten().for_each(|it| is_markup[it.range()].fill(is_meant));
        }
    };
    mark(regex!(r"(<)(?:!--|/?details>|/?summary>|details open>|https?://[^\s<>]+>)"), true);
    mark(regex!(r"(\])\(https?://(?:[^\s()]|\([^\s()]*\))+\)|(?m)^> \[![A-Z]+(\])$"), true);
    mark(regex!(r"(?m)^[ \t>]*(?:[0-9]+\. )?(\*) +\S"), true);
    mark(regex!(r"(?m)^[ >]*(#{1,6}) +[^a-z\s#]"), true);
    // The comments and commands of a test are no headings.
    mark(
        regex!(
            r"(?m)^[ >]*(#+) +[A-Z][\w-]*[A-Z0-9]:|^(#+) .*\n(?:#.*\n)*?# +[A-Z][\w-]*[A-Z0-9]:"
        ),
        false,
    );
    // A diff is no list, and neither a comparison nor a linker's message is a quote.
    let has_diff = regex!(r"(?m)^[ >]*-.*\n[ >]*\+").is_match(text);
    mark(
        if has_diff { regex!(r"(?m)^[ >]*(-)") } else { regex!(r"(?m)^[ >]*(-)(?:  |\t|\s*$)") },
        false,
    );
    mark(regex!(r"(?m)^ *(>+)(?:=| (?:referenced|defined) (?:by|at|in) )"), false);
    // A compiler underlines with tildes, but not twice alone on a line.
    let fence = regex!(r"(?m)^[ >]*(~~~)[a-z]*$");
    mark(fence, fence.find_iter(text).count().is_multiple_of(2));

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
