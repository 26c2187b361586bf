//! The files of `static/`, which are compiled in.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};

use super::{Error, Result};

const CSS: &str = "text/css; charset=utf-8";

const FILES: &[(&str, &str, &str)] = &[
    ("site.css", CSS, include_str!("../../static/site.css")),
    ("digest.css", CSS, include_str!("../../static/digest.css")),
    ("site.js", "text/javascript; charset=utf-8", include_str!("../../static/site.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../static/icon.svg")),
];

/// Crawlers may read changes, but not the endless space of searches, nor raw mail.
const ROBOTS: &str =
    "User-agent: *\nDisallow: /*?\nDisallow: /api/\nDisallow: /mail/\nDisallow: /subscri\n";

/// The URL changes with the content, so that a file can be cached for good.
pub(super) fn url(name: &str) -> String {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let all: String = FILES.iter().map(|(_, _, content)| *content).collect();
        blake3::hash(all.as_bytes()).to_hex()[..10].to_owned()
    });
    format!("/static/{name}?v={}", *VERSION)
}

pub(super) async fn file(Path(name): Path<String>) -> Result<impl IntoResponse> {
    let (_, media_type, content) =
        FILES.iter().find(|(known, ..)| *known == name).ok_or_else(Error::no_page)?;
    Ok((
        [
            (header::CONTENT_TYPE, *media_type),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        ],
        *content,
    ))
}

pub(super) async fn robots() -> &'static str {
    ROBOTS
}

pub(super) async fn favicon() -> Redirect {
    Redirect::to(&url("icon.svg"))
}
