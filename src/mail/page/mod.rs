//! Reads a web page that a user saved or copied, as a message.
//!
//! The page is either one of pipermail's, or text that has a title, then `[Name via list]` or
//! `[login]`, then the body. It is stored as a mail with a marking header, so that other code
//! handles only mail.

mod byline;
mod pipermail;

use self::byline::{MAX_LEADING_LINES, byline};
use super::header::SAVED_PAGE_MARK;
use super::{Message, Person};
use crate::text;

pub fn wrap(page: &[u8]) -> Vec<u8> {
    let headers = format!("{SAVED_PAGE_MARK}: yes\nContent-Type: text/plain; charset=utf-8\n\n");
    [headers.as_bytes(), page].concat()
}

/// Where the page's title starts, if `head` is the start of a page.
pub fn start(head: &str) -> Option<usize> {
    if let Some(start) = pipermail::start(head) {
        return Some(start);
    }
    let non_blank = text::lines_at(head).filter(|(_, line)| !line.trim().is_empty());
    let lines: Vec<_> = non_blank.take(MAX_LEADING_LINES + 2).collect();
    let is_workflow = || head.contains("| name: ");
    let titled = lines.windows(2).find(|pair| {
        let ((_, title), (at, next)) = (pair[0], pair[1]);
        // `[name]` also starts a section of an INI file, but no blank line follows it there.
        let stands_alone = || head[at..].lines().nth(1).is_none_or(|line| line.trim().is_empty());
        byline(next).is_some() && stands_alone() || ends_in_number(title) && is_workflow()
    });
    titled.map(|pair| pair[0].0)
}

pub fn decode(page: &str) -> Message {
    if let Some(message) = pipermail::from_html(page) {
        return message;
    }
    // Browsers copy the space before a link as a no-break space, and may pad lines.
    let page = page.replace('\u{a0}', " ");
    if let Some(message) = pipermail::from_text(&page) {
        return message;
    }
    let page = page.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (title, rest) = text::split_line(page.trim_start());
    let (second, after_second) = text::split_line(rest.trim_start());
    let (sender, body) = byline(second).map_or(("", rest), |name| (name, after_second));
    Message {
        subject: text::field(title),
        sender: Person::with_name(sender),
        body: text::trim_blank_lines(body).to_owned(),
        is_saved_page: true,
        ..Message::default()
    }
}

fn ends_in_number(title: &str) -> bool {
    title.trim_end().rsplit_once(" #").is_some_and(|(_, run)| text::number::<u32>(run).is_some())
}
