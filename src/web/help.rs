//! `/help`: shows `docs/queries.md`, with each example made a link to its results.

use std::sync::LazyLock;

use askama::Template;
use axum::response::Html;
use pulldown_cmark::{Event, Options, Parser};
use regex::regex;

use super::frame::Frame;
use super::markdown::{self, SafeHtml};
use super::{AppState, Result, link};
use crate::query::{self, Qualifier, Query};

#[derive(Template)]
#[template(path = "web/help.html")]
struct Page {
    frame: Frame,
    manual: SafeHtml,
}

pub async fn page(app: AppState) -> Result<Html<String>> {
    static LINKED: LazyLock<String> =
        LazyLock::new(|| with_links(include_str!("../../docs/queries.md")));
    let manual = markdown::manual(&LINKED);
    app.read(|app, view| Ok(Html(Page { frame: app.frame(view, "Queries")?, manual }.render()?)))
        .await
}

fn with_links(manual: &str) -> String {
    let (mut linked, mut copied) = (String::new(), 0);
    for (event, span) in Parser::new_ext(manual, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Code(code) = event
            && let Some(url) = example_url(&code, &manual[..span.start])
        {
            linked += &format!("{}[{}]({url})", &manual[copied..span.start], &manual[span.clone()]);
            copied = span.end;
        }
    }
    linked + &manual[copied..]
}

/// The URL of the results of `code`, if it is a query that can be run as it stands. `before` is the
/// manual up to `code`, which tells the section and the table row that it is in.
fn example_url(code: &str, before: &str) -> Option<String> {
    let (_, section) = before.rsplit_once("\n## ")?;
    let (_, row) = section.rsplit_once('\n')?;
    let qualifier_of = |text: &str| Qualifier::named(text.split_once(':')?.0);
    let row_qualifier = row.strip_prefix("| `").and_then(qualifier_of);
    let is_qualified = qualifier_of(code).is_some() && !code.ends_with(':');
    let is_example_of_words = section.starts_with("Words") && row.matches('|').count() == 1;
    let command = regex!(r"^(search|failures) (--records )?(?:-- )?(.+)").captures(code);
    let (path, query, records) = if let Some(command) = &command {
        let path = if &command[1] == "search" { "/" } else { "/failures" };
        (path, command[3].to_owned(), command.get(2).map_or("", |_| "1"))
    } else if let Some(qualifier) = row_qualifier.filter(|it| it.fixed_values().contains(&code)) {
        ("/", format!("{}:{code}", qualifier.name), "")
    } else {
        (is_qualified || is_example_of_words).then(|| ("/", code.to_owned(), ""))?
    };
    let placeholder = regex!(r"(?-u)\b(NAME|LOGIN|FILE|PATH|PATTERN|PERSON)\b|--format");
    (!placeholder.is_match(code) && Query::parse(&query, &query::now()).is_ok())
        .then(|| link::with(path, &[("q", &query), ("records", records)]))
}
