//! Reads pipermail's page for one message, either as HTML or as the text that people copy from it.

use percent_encoding::percent_decode_str;
use regex::regex;

use super::byline::{self, MAX_LEADING_LINES};
use crate::mail::{Message, Person, date, html, list};
use crate::text;

const ARTICLE: &str = "<!--beginarticle-->";
const NAVIGATION: [&str; 3] = ["Previous message", "Next message", "Messages sorted by:"];
const FOOTER: &str = "More information about the ";

/// Where the page starts, if `head` is the start of one.
pub fn start(head: &str) -> Option<usize> {
    html_start(head).or_else(|| Some(Heading::find(head)?.start))
}

fn html_start(page: &str) -> Option<usize> {
    let non_blank = text::lines_at(page).filter(|(_, line)| !line.trim().is_empty());
    let (at, _) = non_blank.take(MAX_LEADING_LINES + 1).find(|(_, line)| line.starts_with('<'))?;
    page.contains(ARTICLE).then_some(at)
}

pub fn from_html(page: &str) -> Option<Message> {
    let (above, article) = page[html_start(page)?..].split_once(ARTICLE)?;
    let (article, below) = article.split_once("<!--endarticle-->").unwrap_or((article, ""));
    // A browser saves the tags in lower case.
    let heading = regex!(r"(?is)<h1>(.*?)</h1>\s*<b>(.*?)</b>(.*?)<i>(.*?)</i>").captures(above);
    let plain = |markup: &str| text::field(&html::without_tags(markup));
    let field = |group| heading.as_ref().map_or(String::new(), |found| plain(&found[group]));
    // The page's reply link has this message's own id as its `In-Reply-To`.
    let id = regex!(r"In-Reply-To=%3C(\S+?)%3E").captures(above);
    Some(Message {
        header_id: id.map(|id| text::field(&percent_decode_str(&id[1]).decode_utf8_lossy())),
        date: date::parse(&field(4)),
        list: list_in_footer(&html::without_tags(below)),
        sender: sender(&format!("{} {}", field(2), field(3))),
        subject: field(1),
        // The article is preformatted, so laying it out as HTML would only harm it.
        body: text::trim_blank_lines(list::strip_footers(&html::without_tags(article))).to_owned(),
        ..Message::default()
    })
}

pub fn from_text(page: &str) -> Option<Message> {
    let heading = Heading::find(page)?;
    let mut body = page[heading.end..].trim_end();
    let footer = body.rfind(FOOTER).filter(|&at| body[at..].lines().count() <= 2);
    let list = footer.and_then(|at| list_in_footer(&body[at..]));
    if let (Some(at), Some(_)) = (footer, &list) {
        body = &body[..at];
    }
    Some(Message {
        date: date::parse(heading.date),
        list,
        sender: sender(&heading.byline),
        subject: text::field(heading.subject),
        body: list::strip_footers(without_navigation(body)).to_owned(),
        ..Message::default()
    })
}

/// The top of a copied page: the subject, the sender on one or two lines, and the date. Only the
/// date has a shape that can be recognised, so the rest is found from there.
struct Heading<'a> {
    start: usize,
    end: usize,
    subject: &'a str,
    byline: String,
    date: &'a str,
}

impl<'a> Heading<'a> {
    fn find(page: &'a str) -> Option<Self> {
        let non_blank = text::lines_at(page).filter(|(_, line)| !line.trim().is_empty());
        let lines: Vec<_> = non_blank.take(MAX_LEADING_LINES + 4).collect();
        let ctime =
            regex!(r"^\s*[A-Z][a-z]{2}\s[A-Z][a-z]{2}\s+[0-9]{1,2}\s[0-9:]{8}\s\S+\s[0-9]{4}\s*$");
        let date_line = lines.iter().position(|(_, line)| ctime.is_match(line))?;
        let (above, (at, date)) = (&lines[..date_line], lines[date_line]);
        let (name, _) = split_address(&text::field(above.last()?.1))?;
        let is_split = name.is_empty() && above.len() > 2;
        let (above, byline) = above.split_at(date_line - 1 - usize::from(is_split));
        let &(start, subject) = above.last()?;
        // The other kind of saved page has its sender in brackets, and may quote this kind.
        let is_other_kind = above.iter().skip(1).any(|(_, line)| byline::byline(line).is_some());
        let byline = byline.iter().map(|(_, line)| *line).collect::<Vec<_>>().join(" ");
        (!is_other_kind).then(|| Self { start, end: at + date.len(), subject, byline, date })
    }
}

/// Splits `Name local at domain` into the name and the address.
fn split_address(byline: &str) -> Option<(String, String)> {
    let found = regex!(r"^(.*?) ?(\S+)(?: at |@)(\S+)$").captures(byline)?;
    Some((found[1].to_owned(), format!("{}@{}", &found[2], &found[3])))
}

fn sender(byline: &str) -> Person {
    let byline = text::field(byline);
    match split_address(&byline) {
        Some((name, address)) => Person { address: Some(address), ..Person::with_name(&name) },
        None => Person::with_name(&byline),
    }
}

fn list_in_footer(text: &str) -> Option<String> {
    let footer = text::field(text.rsplit_once(FOOTER)?.1);
    list::from_header(footer.strip_suffix(" mailing list")?)
}

fn without_navigation(body: &str) -> &str {
    let is_text = |(_, line): &(usize, &str)| {
        let item = line.trim_start_matches(|c: char| !c.is_alphanumeric());
        !line.trim().is_empty() && !NAVIGATION.iter().any(|start| item.starts_with(start))
    };
    let mut lines = text::lines_at(body).filter(is_text);
    let Some(first) = lines.next() else { return "" };
    let (at, last) = lines.last().unwrap_or(first);
    &body[first.0..at + last.len()]
}
