//! The files of `static/`, which are compiled in.

use std::sync::LazyLock;

const CSS: &str = "text/css; charset=utf-8";

/// The name, media type and content of each file.
pub(super) const FILES: &[(&str, &str, &str)] = &[
    ("site.css", CSS, include_str!("../../static/site.css")),
    ("change.css", CSS, include_str!("../../static/change.css")),
    ("places.css", CSS, include_str!("../../static/places.css")),
    ("digest.css", CSS, include_str!("../../static/digest.css")),
    ("site.js", "text/javascript; charset=utf-8", include_str!("../../static/site.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../static/icon.svg")),
];

/// The URL of a file. It changes with the content, so that browsers can cache the file forever.
pub(super) fn url(name: &str) -> String {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let all: String = FILES.iter().map(|(_, _, content)| *content).collect();
        blake3::hash(all.as_bytes()).to_hex()[..10].to_owned()
    });
    format!("/static/{name}?v={}", *VERSION)
}
