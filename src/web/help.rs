//! The manual of the query language.

use std::sync::{Arc, LazyLock};

use askama::Template;
use axum::extract::State;
use axum::response::Html;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use pulldown_cmark::{Event, Options, Parser};
use regex::regex;

use super::frame::Frame;
use super::markdown::{self, SafeHtml};
use super::{App, Result, link};
use crate::query::{Qualifier, Query};

#[derive(Template)]
#[template(path = "web/help.html")]
struct Page {
    frame: Frame,
    manual: SafeHtml,
}

pub(super) async fn page(State(app): State<Arc<App>>) -> Result<Html<String>> {
    static LINKED: LazyLock<String> =
        LazyLock::new(|| linked(include_str!("../../docs/queries.md")));
    let manual = markdown::manual(&LINKED);
    app.read(|app, view| Ok(Html(Page { frame: app.frame(view, "Queries")?, manual }.render()?)))
        .await
}

/// The manual, with each example made a link to its results.
fn linked(manual: &str) -> String {
    let (mut linked, mut copied) = (String::new(), 0);
    for (event, span) in Parser::new_ext(manual, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Code(code) = event
            && let Some(url) = example(&code, &manual[..span.start])
        {
            linked.extend([
                &manual[copied..span.start],
                "[",
                &manual[span.clone()],
                "](",
                &url,
                ")",
            ]);
            copied = span.end;
        }
    }
    linked + &manual[copied..]
}

/// Where `code` leads, if it is a whole query. `above` is all that stands before it.
fn example(code: &str, above: &str) -> Option<String> {
    let (_, section) = above.rsplit_once("\n## ")?;
    let (_, row) = section.rsplit_once('\n')?;
    let is_qualified =
        |text: &str| text.split_once(':').and_then(|(name, _)| Qualifier::named(name));
    let recipe = regex!(r"^(search|failures) (--records )?(?:-- )?(.+)").captures(code);
    let (path, query, records) = match (&recipe, row.strip_prefix("| `").and_then(is_qualified)) {
        (Some(found), _) => (
            if &found[1] == "search" { "/" } else { "/failures" },
            found[3].to_owned(),
            found.get(2),
        ),
        (_, Some(own)) if own.fixed_values().contains(&code) => {
            ("/", format!("{}:{code}", own.name), None)
        }
        _ if is_qualified(code).is_some() && !code.ends_with(':') => ("/", code.to_owned(), None),
        _ if section.starts_with("Words") && row.matches('|').count() == 1 => {
            ("/", code.to_owned(), None)
        }
        _ => return None,
    };
    let is_a_pattern =
        regex!(r"(?-u)\b(NAME|LOGIN|FILE|PATH|PATTERN|PERSON)\b|--format").is_match(code);
    let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
    (!is_a_pattern && Query::parse(&query, &now).is_ok())
        .then(|| link::with(path, &[("q", &query), ("records", records.map_or("", |_| "1"))]))
}
