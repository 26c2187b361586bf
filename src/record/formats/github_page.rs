//! Parses a pull request page that was saved from a browser. Each comment stands under a `[login]`
//! line, and its Markdown has been rendered to plain text.

use crate::mail::{Message, Person};
use crate::record::{Kind, Parsed, Record, bot};
use crate::{project, text};

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let author = message.sender.name.as_deref().filter(|_| message.is_saved_page)?;
    let (title, number) = title_and_number(message)?;
    let post = |kind, login: &str, post: &str| {
        let record = Record {
            kind,
            actor: Person::with_login(login),
            title: title.to_owned(),
            repo: Some(project::REPO.to_owned()),
            pr: Some(number),
            ..Record::default()
        };
        let mut parsed = Parsed::new(record, post);
        bot::recognise_rendered(&mut parsed);
        parsed
    };

    let body = &message.body;
    let starts: Vec<usize> =
        text::lines_starting(body, "[").filter(|&at| split_login(&body[at..]).is_some()).collect();
    let description = text::before_first(body, &starts);
    let comments = text::pieces(body, &starts).filter_map(split_login);
    let comments = comments.map(|(login, text)| post(Kind::Comment, login, text));
    Some([post(Kind::Pr, author, description)].into_iter().chain(comments).collect())
}

/// The number follows the title, or else marks this pull request's own entry in a Graphite stack.
fn title_and_number(message: &Message) -> Option<(&str, u32)> {
    let titled = message.subject.rsplit_once(" #");
    let titled = titled.and_then(|(title, number)| Some((title, text::number(number)?)));
    titled.filter(|_| message.list.is_none()).or_else(|| {
        let (entry, _) = message.body.split_once("(View in Graphite)")?;
        Some((&*message.subject, text::leading_number(entry.rsplit_once(" #")?.1)?))
    })
}

/// Splits a comment into the login on its `[login]` line and its text.
fn split_login(post: &str) -> Option<(&str, &str)> {
    let (line, rest) = text::split_line(post);
    let login = line.trim_end().strip_prefix('[')?.strip_suffix(']')?;
    let is_login = |login: &str| {
        !login.is_empty() && login.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    (is_login(login.trim_end_matches("[bot]")) && rest.starts_with('\n')).then_some((login, rest))
}
