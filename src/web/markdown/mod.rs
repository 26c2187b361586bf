//! Renders comments, mail and commit messages as safe HTML.
//!
//! HTML tags in the text are shown as text, since `vector<int>` is far more common than intended
//! HTML. Rendered Markdown still goes through a sanitizer.

mod literal;

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::HeadingLevel::H3;
use pulldown_cmark::{
    CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset,
};
use regex::regex;

use crate::record::Reference;
use crate::record::quote::{self, Passage};
use crate::text;

/// Longer or more deeply nested text is shown plain, since the sanitizer is slow on deep nesting.
const LONGEST: usize = 100_000;
const DEEPEST: usize = 40;
/// A quote within both limits is not folded, since the reply is hard to follow without it.
const SHORT_QUOTE_LINES: usize = 4;
const SHORT_QUOTE_BYTES: usize = 400;

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_GFM);

static SANITIZER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let alerts = [
        "markdown-alert-note",
        "markdown-alert-tip",
        "markdown-alert-important",
        "markdown-alert-warning",
        "markdown-alert-caution",
    ];
    let mut sanitizer = ammonia::Builder::default();
    sanitizer
        .rm_tags(["img"])
        .url_schemes(["http", "https"].into())
        .link_rel(Some("nofollow noreferrer ugc"))
        .add_tag_attributes("details", ["open"])
        .add_tag_attributes("li", ["value"])
        .add_allowed_classes("code", ["language-suggestion"])
        .add_allowed_classes("details", ["fold"])
        .add_allowed_classes("blockquote", alerts);
    sanitizer
});

/// Gives the URL, if any, for a pull request number or a sha in the text.
pub(super) type Links<'a> = &'a dyn Fn(&Reference) -> Option<String>;

/// [`comment`], [`remarkup`] or [`plain`].
pub(super) type Render = fn(&str, Links<'_>) -> SafeHtml;

/// HTML that is safe to put in a page.
pub(super) struct SafeHtml(String);

impl askama::filters::HtmlSafe for SafeHtml {}

impl std::fmt::Display for SafeHtml {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Renders a GitHub comment, with its long quotes folded.
pub(super) fn comment(text: &str, links: Links<'_>) -> SafeHtml {
    let is_within_limits = text.len() <= LONGEST && text.matches("<details").count() <= DEEPEST;
    let Some(events) = is_within_limits.then(|| events(text, links)).flatten() else {
        return plain(text, links);
    };
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    // A screen reader would announce an empty header cell as a column's name.
    SafeHtml(SANITIZER.clean(&html).to_string().replace("<th></th>", "<td></td>"))
}

/// Renders a Phabricator comment. In its markup, Remarkup, a quote ends with the last line that has
/// a `>`. In Markdown it would run on, so a blank line is inserted there.
pub(super) fn remarkup(text: &str, links: Links<'_>) -> SafeHtml {
    let (mut separated, mut done) = (String::new(), 0);
    for (event, span) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        if !matches!(event, Event::Start(Tag::BlockQuote(_))) || span.start < done {
            continue;
        }
        separated += &text[done..span.start];
        done = span.end;
        let mut above = 0;
        for line in text[span].split_inclusive('\n') {
            let marks = &line[..line.len() - line.trim_start_matches(['>', ' ']).len()];
            let depth = marks.matches('>').count();
            if depth < std::mem::replace(&mut above, depth) {
                separated.extend([marks, "\n"]);
            }
            separated += line;
        }
    }
    comment(&(separated + &text[done..]), links)
}

/// Renders a mail or a commit message as preformatted text with links.
pub(super) fn plain(text: &str, links: Links<'_>) -> SafeHtml {
    let mut html = String::from("<pre class=\"plain\">");
    pulldown_cmark::html::push_html(&mut html, linked(text, links).into_iter());
    SafeHtml(html.replace("<a href=", "<a rel=\"nofollow noreferrer ugc\" href=") + "</pre>")
}

/// Renders listlens's own manual, which is trusted and so not sanitized.
pub(super) fn manual(text: &'static str) -> SafeHtml {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, Parser::new_ext(text, Options::ENABLE_TABLES));
    SafeHtml(html)
}

/// The summary line to show for a folded quote. None if the quote is too short to fold.
pub(super) fn fold_summary(quote: &str) -> Option<String> {
    let mut lines = quote.lines().map(|line| line.trim_start_matches(['>', ' ']).trim_end());
    let is_long = quote.len() > SHORT_QUOTE_BYTES || quote.lines().count() > SHORT_QUOTE_LINES;
    let first = lines.find(|line| line.contains(char::is_alphanumeric) && !line.starts_with("```"));
    is_long.then(|| format!("“{}”", text::shorten(first.unwrap_or("…"), 90)))
}

/// Parses a comment, and rewrites the parser's events: long quotes are folded, references become
/// links, and HTML becomes text. Returns None if the text is nested too deeply, or has a table that
/// would lose cells.
fn events(written: &str, links: Links<'_>) -> Option<Vec<Event<'static>>> {
    let text = &literal::protect(written);
    let (mut events, mut open) = (Vec::new(), Vec::new());
    let (mut fold_end, mut html_block) = (None, String::new());
    let in_protected = |at: usize| Some(text.char_indices().nth(written[..at].chars().count())?.0);
    let quoted_mail_start = quoted_mail_start(written).and_then(in_protected);
    let (mut numbers, mut cell_end) = (Vec::<Option<u64>>::new(), 0);
    let is_verbatim = |end: &TagEnd| matches!(end, TagEnd::CodeBlock | TagEnd::Link);
    let parser = Parser::new_ext(text, OPTIONS).into_offset_iter();
    for (event, span) in TextMergeWithOffset::new(parser) {
        match event {
            Event::Start(_) if open.len() == DEEPEST => return None,
            // The parser drops the cells of a row for which the header has no column.
            Event::End(TagEnd::TableRow)
                if text.get(cell_end..span.end).is_some_and(|rest| rest.trim().len() > 1) =>
            {
                return None;
            }
            // A browser would renumber an item that is out of sequence, unless it has a `value`.
            Event::Start(Tag::Item) if let Some(Some(next)) = numbers.last_mut() => {
                let own = text::leading_number(text[span].trim_start()).map_or(*next, u64::from);
                let is_next = std::mem::replace(next, own + 1) == own;
                let numbered = || markup(&format!("<li value=\"{own}\">"));
                events.push(if is_next { Event::Start(Tag::Item) } else { numbered() });
                open.push(TagEnd::Item);
            }
            Event::Start(tag) => {
                if open.is_empty()
                    && fold_end.is_none()
                    && let Some(quote) = quote_at(text, &tag, span, quoted_mail_start)
                    && let Some(summary) = fold_summary(&literal::restore(&text[quote.clone()]))
                {
                    fold_end = Some(quote.end);
                    let start = markup("<details class=\"fold\"><summary>");
                    events.extend([start, Event::Text(summary.into()), markup("</summary>")]);
                }
                if let Tag::List(first) = tag {
                    numbers.push(first);
                }
                let (tag, first_line) = adapt_tag(tag.into_static());
                open.push(tag.to_end());
                events.push(Event::Start(tag));
                events.extend(first_line.map(|line| Event::Text(line.into())));
            }
            Event::End(end) => {
                match end {
                    TagEnd::List(_) => _ = numbers.pop(),
                    TagEnd::TableCell => cell_end = span.end,
                    _ => {}
                }
                events.extend(as_text(&literal::restore(&std::mem::take(&mut html_block)), links));
                if matches!(events.last(), Some(Event::Start(Tag::Link { .. }))) {
                    events.push(Event::Text("link".into()));
                }
                events.extend(open.pop().map(Event::End));
                if open.is_empty() && fold_end.take_if(|end| *end <= span.end).is_some() {
                    events.push(markup("</details>"));
                }
            }
            Event::Text(text) if !open.iter().any(is_verbatim) => {
                events.extend(linked(&literal::restore(&text), links));
            }
            Event::Text(text) => events.push(Event::Text(literal::restore(&text).into())),
            Event::Code(code) => events.push(Event::Code(literal::restore(&code).into())),
            Event::Html(line) => html_block += &line,
            Event::InlineHtml(tag) => events.extend(as_text(&literal::restore(&tag), links)),
            // GitHub keeps the line breaks of a comment.
            Event::SoftBreak => events.push(Event::HardBreak),
            other => events.push(other.into_static()),
        }
    }
    Some(events)
}

/// In a comment that was sent as a reply by mail, the offset of the original mail at its end. That
/// starts at "… wrote:", or at Outlook's headers.
fn quoted_mail_start(text: &str) -> Option<usize> {
    let Passage::Quoted(last) = *quote::passages(text).last()? else { return None };
    text.trim_end().strip_suffix(last).filter(|_| !has_quote_mark(last)).map(str::len)
}

/// The range of the quote that starts with the block at `span`, if it holds only quoted text.
fn quote_at(
    text: &str,
    block: &Tag<'_>,
    span: Range<usize>,
    quoted_mail_start: Option<usize>,
) -> Option<Range<usize>> {
    if quoted_mail_start == Some(span.start) {
        return Some(span.start..text.trim_end().len());
    }
    // An alert such as `> [!NOTE]` is the writer's own text, and so may be a line without a `>`.
    (*block == Tag::BlockQuote(None) && text[span.clone()].lines().all(has_quote_mark))
        .then_some(span)
}

fn has_quote_mark(line: &str) -> bool {
    line.trim_start().starts_with('>')
}

/// Adapts a tag to our pages. If a code fence has code where its language should be, that line is
/// returned too, so that it is not lost.
fn adapt_tag(tag: Tag<'static>) -> (Tag<'static>, Option<String>) {
    let tag = match tag {
        // An image would be loaded from another host, so it becomes a link.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            link_to(literal::restore(&dest_url))
        }
        Tag::Heading { .. } => Tag::Heading { level: H3, id: None, classes: vec![], attrs: vec![] },
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
            let info = literal::restore(&info);
            if !regex!(r"^([A-Za-z][A-Za-z0-9+#-]*)?$").is_match(&info) {
                return (Tag::CodeBlock(CodeBlockKind::Indented), Some(info + "\n"));
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info.into()))
        }
        other => other,
    };
    (tag, None)
}

fn link_to(url: String) -> Tag<'static> {
    Tag::Link { link_type: LinkType::Inline, dest_url: url.into(), title: "".into(), id: "".into() }
}

fn markup(html: &str) -> Event<'static> {
    Event::InlineHtml(html.to_owned().into())
}

/// Turns HTML into text. Its comments are dropped, and `<details>` and `<summary>` are kept as
/// tags, since people fold long logs with them.
fn as_text(html: &str, links: Links<'_>) -> Vec<Event<'static>> {
    let meant = regex!(r"(?s)\s*(?:<!--.*?-->|(</?(?:details|summary)>|<details open>))\s*|\n");
    let (html, mut events, mut done) = (html.trim_end(), Vec::new(), 0);
    for found in meant.captures_iter(html) {
        events.extend(linked(&html[done..found.get_match().start()], links));
        events.extend(found.get(1).map(|tag| markup(tag.as_str())));
        events.extend((&found[0] == "\n").then_some(Event::HardBreak));
        done = found.get_match().end();
    }
    events.extend(linked(&html[done..], links));
    events
}

/// Turns text into events, with links for its URLs, pull request numbers and full shas.
fn linked(text: &str, links: Links<'_>) -> Vec<Event<'static>> {
    let names = regex!(
        r#"(?x-u) https?://[!\x23-;=?-~]*[0-9A-Za-z/=_\x23-]
        | \b[A-Za-z0-9-]+/[A-Za-z0-9-]+\x23[0-9]{1,7}\b | \B\x23[0-9]{4,7}\b | \b[0-9a-f]{40}\b"#
    );
    let (mut events, mut done) = (Vec::new(), 0);
    let piece = |text: &str| Event::Text(text.to_owned().into());
    for found in names.find_iter(text) {
        let name = found.as_str();
        let reference = || links(&Reference::parse(name)?);
        let url = if name.contains("://") { Some(name.to_owned()) } else { reference() };
        let Some(url) = url else { continue };
        events.push(piece(&text[done..found.start()]));
        events.extend([Event::Start(link_to(url)), piece(name), Event::End(TagEnd::Link)]);
        done = found.end();
    }
    events.extend((done < text.len()).then(|| piece(&text[done..])));
    events
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: &str = "> one\n> two\n> three\n> four\n> five\n";

    fn rendered(render: Render, text: &str) -> String {
        let html = render(text, &|name| Some(format!("/{name}").replace('#', ""))).0;
        html.replace(" rel=\"nofollow noreferrer ugc\"", "").replace('\n', "")
    }

    fn html(text: &str) -> String {
        rendered(comment, text)
    }

    #[test]
    fn markdown_is_rendered_and_markup_is_not() {
        let to_image = |label| format!("<p><a href=\"https://example.org/c.png\">{label}</a></p>");
        for (text, expected) in [
            ("a `b` vector<int>", "<p>a <code>b</code> vector&lt;int&gt;</p>"),
            ("<script>x()</script>", "<p>&lt;script&gt;x()&lt;/script&gt;</p>"),
            ("![chart](https://example.org/c.png)", &*to_image("chart")),
            ("![](https://example.org/c.png)", &*to_image("link")),
            ("[go](javascript:x())", "<p>[go](javascript:x())</p>"),
            (
                "**Not** *at all*, ~~this~~.",
                "<p><strong>Not</strong> <em>at all</em>, <del>this</del>.</p>",
            ),
            ("## Why\n* one\n* two", "<h3>Why</h3><ul><li>one</li><li>two</li></ul>"),
            ("3. x\n7. y", "<ol start=\"3\"><li>x</li><li value=\"7\">y</li></ol>"),
            ("see #900101.", "<p>see <a href=\"/900101\">#900101</a>.</p>"),
            ("<details><summary>log</summary>", "<details><summary>log</summary></details>"),
            ("<details open>\none\ntwo\n</details>", "<details open=\"\">one<br>two</details>"),
            ("<!--\nFill this in.\n-->\nDone.", "<p>Done.</p>"),
        ] {
            assert_eq!(html(text), expected);
        }
    }

    /// What a reader sees of a comment, and what its writer typed, both without white space.
    fn seen_and_written(text: &str) -> [String; 2] {
        let seen = crate::mail::html::without_tags(&html(text));
        [&*seen, text].map(|it| it.split_whitespace().collect())
    }

    #[test]
    fn code_outside_backticks_is_shown_as_it_was_written() {
        for text in [
            "coroutine_handle<std::noop_coroutine_promise>",
            "(A+B)*C -> A*C + B*C, x**2 + y**2, char **argv, src/**/a.c and lib/**/b.c",
            "__attribute__((cold)) and _Start_",
            "a & ~b | ~c\n~~~~^~~~~\nnext",
            r"C:\Users\_bo\*.ll and \[x\]",
            "[AMDGPU]: broken",
            "see [the note](docs/Note.rst) and f[0](x)",
            "p = &reg; q = a &lt; b",
            "- old();\n+ new();",
            "# RUN: llc %s\n# CHECK: ret",
            ">>> referenced by a.o\n>= 5",
            "| a | b |\n|---|---|\n| x || y | z |",
        ] {
            let [seen, written] = seen_and_written(text);
            assert_eq!(seen, written);
        }
        assert!(html("```int x = 1;\ny();\n```").contains("int x = 1;y();"));
    }

    proptest::proptest! {
        /// Each line starts as code does, and no word is set off by stars or tildes on both sides.
        #[test]
        fn no_character_of_code_is_lost(text in r"([a-c(_]([a-c0-9_<>&;:#=+!|.,/\\(){}\[\]-]|[a-c][*~]{1,3}[a-c(]| |std::|&amp;){0,30}\n{1,2}){1,5}") {
            proptest::prop_assume!(!text.contains("<!--"));
            let [seen, written] = seen_and_written(&text);
            proptest::prop_assert_eq!(seen, written);
        }
    }

    #[test]
    fn what_only_looks_like_a_quote_stays_whole() {
        let code = "<pre><code>&gt; one&gt; two&gt; three&gt; four&gt; five</code></pre>";
        assert_eq!(html(&format!("~~~\n{LONG}~~~")), code);
        assert_eq!(html(&format!("    {}", LONG.replace('\n', "\n    "))), code);
        let in_list = "<ol><li>a<blockquote><p>b</p></blockquote></li><li>c</li></ol>";
        assert_eq!(html("1. a\n   > b\n2. c"), in_list);
        let alert = html(&format!("> [!WARNING]\n{LONG}"));
        let opening = "<blockquote class=\"markdown-alert-warning\"><p>one";
        assert!(alert.starts_with(opening), "{alert}");
    }

    #[test]
    fn a_long_quote_is_folded_where_it_stands() {
        let folded = "<details class=\"fold\"><summary>“one”</summary><blockquote>\
            <p>one<br>two<br>three<br>four<br>five</p></blockquote></details>";
        assert_eq!(html(&format!("{LONG}\nNo.")), format!("{folded}<p>No.</p>"));
        let log = "<details><summary>log</summary>";
        let within_log = html(&format!("{log}\n\n{LONG}\nNo.\n\n</details>\n\nBye."));
        assert_eq!(within_log, format!("{log}{folded}<p>No.</p></details><p>Bye.</p>"));
        assert_eq!(html("> Why?\n\nNo."), "<blockquote><p>Why?</p></blockquote><p>No.</p>");
        let outlook = html("No.\n\nFrom: Ada Moss\nSent: Monday\n\nShall\nwe?");
        assert!(outlook.starts_with("<p>No.</p><details"));
        assert!(outlook.ends_with("we?</p></details>"));
    }

    #[test]
    fn a_reply_right_under_a_quote_is_never_folded_away() {
        assert!(!html(&format!("{LONG}No.")).contains("<details"));
        let nested = "<blockquote><blockquote><p>Why?</p></blockquote><p>No.</p></blockquote>";
        assert_eq!(rendered(remarkup, "> > Why?\n> No."), nested);
        assert_eq!(
            rendered(remarkup, "> Why?\nNo.\n> And?\nYes."),
            "<blockquote><p>Why?</p></blockquote><p>No.</p><blockquote><p>And?</p></blockquote><p>Yes.</p>"
        );
    }
}
