//! What makes a landing stand out, and what makes it routine.

use regex::regex;

use crate::change::{Change, Trait};
use crate::project;
use crate::record::{PathChange, PathStatus};
use crate::text;

/// A reason to pick a change.
pub struct Merit {
    pub weight: u64,
    pub words: String,
}

/// Why few readers will care for a change, if that is so.
pub fn routine(change: &Change) -> Option<&'static str> {
    let all = |is_so: fn(&str) -> bool| {
        !change.paths.is_empty() && change.paths.iter().all(|path| is_so(path))
    };
    if all(project::is_mirrored_build) {
        Some("build sync")
    } else if all(project::is_test) {
        Some("tests only")
    } else {
        change.has(Trait::Nfc).then_some("NFC")
    }
}

/// The strongest first. They come from paths and the title, so that no mail need be read.
pub fn merits(change: &Change) -> Vec<Merit> {
    let files = change.latest_patch().map_or(&[][..], |patch| &patch.paths);
    let named = |is_wanted: fn(&PathChange) -> bool| {
        let mut names =
            files.iter().filter(|file| !project::is_test(&file.path) && is_wanted(file)).map(name);
        let first = text::shorten(names.next()?, 60);
        Some(match names.count() {
            0 => first.into_owned(),
            others => format!("{first} +{others}"),
        })
    };
    let default =
        regex!(r"(?i)\bby default\b|\bdefaults? to\b|\b(change|make|switch|flip)\b.*\bdefault\b");
    let found = [
        (8, named(|file| file.path.contains("ReleaseNotes")).map(|_| "release notes".to_owned())),
        (8, named(|file| name(file).starts_with("LangRef.")).map(|_| "LangRef".to_owned())),
        (6, default.is_match(&change.title).then(|| "its title tells of a default".to_owned())),
        (3, named(|file| file.status == PathStatus::Added).map(|new| format!("new file {new}"))),
        (2, named(is_public_header).map(|headers| format!("public header {headers}"))),
    ];
    found.into_iter().filter_map(|(weight, words)| Some(Merit { weight, words: words? })).collect()
}

fn name(file: &PathChange) -> &str {
    file.path.rsplit('/').next().unwrap_or_default()
}

/// libc++ keeps its private headers among the others, under names that start with `__`.
fn is_public_header(file: &PathChange) -> bool {
    file.path.split('/').nth(1) == Some("include")
        && !file.path.contains("/__")
        && name(file) != "CMakeLists.txt"
}
