//! Serves the compiled-in static files, `robots.txt` and the icon.

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};

use super::assets::{FILES, url};
use super::{Error, Result};

/// Crawlers may read changes, but not the endless space of searches, nor raw mail.
const ROBOTS: &str =
    "User-agent: *\nDisallow: /*?\nDisallow: /api/\nDisallow: /mail/\nDisallow: /subscri\n";

pub(super) async fn file(Path(name): Path<String>) -> Result<impl IntoResponse> {
    let (_, media_type, content) =
        FILES.iter().find(|(known, ..)| *known == name).ok_or_else(Error::no_page)?;
    let forever = "public, max-age=31536000, immutable";
    Ok(([(header::CONTENT_TYPE, *media_type), (header::CACHE_CONTROL, forever)], *content))
}

pub(super) async fn robots() -> &'static str {
    ROBOTS
}

pub(super) async fn favicon() -> Redirect {
    Redirect::to(&url("icon.svg"))
}
