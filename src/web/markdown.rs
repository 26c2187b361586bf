//! People's text as HTML.
//!
//! Markup in it stays text, since `vector<int>` is far more common than HTML that is meant. The
//! result still goes through a sanitizer.

use std::sync::LazyLock;

use askama::filters::{Html, escape};
use pulldown_cmark::{
    Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream,
};
use regex::regex;

use super::link;
use crate::project;

/// Past these, text is shown plain: an HTML parser is slow on deep nesting.
const LONGEST: usize = 100_000;
const DEEPEST: usize = 40;

/// The tags that people fold long logs with.
const FOLDING: [&str; 4] = ["details", "/details", "summary", "/summary"];

static SANITIZER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let mut sanitizer = ammonia::Builder::default();
    sanitizer
        .rm_tags(["img"])
        .url_schemes(["http", "https"].into())
        .link_rel(Some("nofollow noreferrer ugc"));
    sanitizer.add_allowed_classes("code", ["language-suggestion"]);
    sanitizer
});

/// HTML that is safe to put in a page.
pub(super) struct SafeHtml(String);

impl askama::filters::HtmlSafe for SafeHtml {}

impl std::fmt::Display for SafeHtml {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// A GitHub or Phabricator comment. `#1` links to a pull request of `repo`.
pub(super) fn comment(text: &str, repo: Option<&str>) -> SafeHtml {
    if text.len() > LONGEST || text.matches("<details").count() > DEEPEST {
        return plain(text, repo);
    }
    let (mut events, mut open) = (Vec::new(), Vec::new());
    for event in TextMergeStream::new(Parser::new_ext(
        text,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    )) {
        match event {
            Event::Start(_) if open.len() == DEEPEST => return plain(text, repo),
            Event::Start(tag) => {
                let tag = tamed(tag);
                open.push(tag.as_ref().map(Tag::to_end));
                events.extend(tag.map(Event::Start));
            }
            Event::End(_) => events.extend(open.pop().flatten().map(Event::End)),
            Event::Text(text)
                if !open.contains(&Some(TagEnd::CodeBlock))
                    && !open.contains(&Some(TagEnd::Link)) =>
            {
                events.extend(linked(&text, repo));
            }
            Event::Html(markup) | Event::InlineHtml(markup) => {
                events.push(Event::InlineHtml(as_text(&markup).into()))
            }
            // GitHub keeps the line breaks of a comment.
            Event::SoftBreak => events.push(Event::HardBreak),
            other => events.push(other),
        }
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    SafeHtml(SANITIZER.clean(&html).to_string())
}

/// Mail or a commit message, with its layout kept and its links made live.
pub(super) fn plain(text: &str, repo: Option<&str>) -> SafeHtml {
    let mut html = String::from("<pre class=\"plain\">");
    pulldown_cmark::html::push_html(&mut html, linked(text, repo).into_iter());
    SafeHtml(html.replace("<a href=", "<a rel=\"nofollow noreferrer ugc\" href=") + "</pre>")
}

/// The project's own documentation.
pub(super) fn manual(text: &'static str) -> SafeHtml {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, Parser::new_ext(text, Options::ENABLE_TABLES));
    SafeHtml(html)
}

/// None for a tag whose content is shown without it.
fn tamed(tag: Tag<'_>) -> Option<Tag<'_>> {
    Some(match tag {
        // An image would be loaded from another host, so it becomes a link.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            return (dest_url.starts_with("https://") || dest_url.starts_with("http://"))
                .then(|| link_to(dest_url.into_string()));
        }
        Tag::Heading { .. } => Tag::Heading {
            level: HeadingLevel::H3,
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        },
        other => other,
    })
}

fn link_to(url: String) -> Tag<'static> {
    Tag::Link { link_type: LinkType::Inline, dest_url: url.into(), title: "".into(), id: "".into() }
}

fn as_text(markup: &str) -> String {
    if markup.trim().starts_with("<!--")
        && markup.trim().ends_with("-->")
        && markup.matches("-->").count() == 1
    {
        return String::new();
    }
    let escaped = escape(markup, Html).map(|escaped| escaped.to_string()).unwrap_or_default();
    FOLDING.iter().fold(escaped, |escaped, tag| {
        escaped.replace(&format!("&#60;{tag}&#62;"), &format!("<{tag}>"))
    })
}

/// Text, with links for its URLs, pull request numbers and full shas.
fn linked(text: &str, repo: Option<&str>) -> Vec<Event<'static>> {
    let names = regex!(
        r#"https?://[!#-;=?-~]*[0-9A-Za-z/=_#-]|(?-u:\B)#[0-9]{4,7}(?-u:\b)|(?-u:\b)[0-9a-f]{40}(?-u:\b)"#
    );
    let repo = repo.filter(|&repo| repo != project::REPO).unwrap_or_default();
    let (mut events, mut done) = (Vec::new(), 0);
    let piece = |text: &str| Event::Text(text.to_owned().into());
    for found in names.find_iter(text) {
        let url = match found.as_str() {
            url if url.starts_with("http") => url.to_owned(),
            number if number.starts_with('#') => {
                link::with(&format!("/pr/{}", &number[1..]), &[("repo", repo)])
            }
            sha => format!("/commit/{sha}"),
        };
        events.extend([
            piece(&text[done..found.start()]),
            Event::Start(link_to(url)),
            piece(found.as_str()),
            Event::End(TagEnd::Link),
        ]);
        done = found.end();
    }
    events.push(piece(&text[done..]));
    events
}

#[cfg(test)]
mod tests {
    fn html(text: &str) -> String {
        super::comment(text, None)
            .0
            .replace(" rel=\"nofollow noreferrer ugc\"", "")
            .trim()
            .to_owned()
    }

    #[test]
    fn markdown_is_rendered_and_markup_is_not() {
        for (text, expected) in [
            ("a `b` vector<int>", "<p>a <code>b</code> vector&lt;int&gt;</p>"),
            ("<script>x()</script>", "&lt;script&gt;x()&lt;/script&gt;"),
            (
                "![chart](https://example.org/c.png)",
                "<p><a href=\"https://example.org/c.png\">chart</a></p>",
            ),
            ("[go](javascript:x())", "<p>go</p>"),
            ("see #900101.", "<p>see <a href=\"/pr/900101\">#900101</a>.</p>"),
            ("<details><summary>log</summary>", "<details><summary>log</summary></details>"),
        ] {
            assert_eq!(html(text), expected);
        }
    }
}
