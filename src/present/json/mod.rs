//! The public JSON. Keys may be added, but never renamed or removed. The doc comments of these
//! types and their fields are the descriptions in the OpenAPI document.

mod bot;
mod change;
mod failure;
mod record;

use regex::regex;
use serde::Serialize;
use utoipa::ToSchema;

pub use self::change::Change;
pub use self::failure::FailureSpread;
pub use self::record::Record;
use crate::mail;
use crate::record::CommitId;
use crate::search::snippet;

/// One line of JSON, without the keys that have no value.
pub fn line(value: &impl Serialize) -> String {
    fn prune(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Object(object) => {
                object.retain(|_, value| !value.is_null());
                object.values_mut().for_each(prune);
            }
            serde_json::Value::Array(items) => items.iter_mut().for_each(prune),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value).unwrap_or_default();
    prune(&mut value);
    // JSON allows these control characters in strings, but a terminal would obey them.
    let obeyed = regex!(r"[\x7f-\u{9f}\u{202a}-\u{202e}\u{2066}-\u{2069}]");
    let escape = |found: &regex::Captures<'_>| {
        String::from_iter(found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")))
    };
    obeyed.replace_all(&value.to_string(), escape).into_owned()
}

fn non_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

fn non_empty_text(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn sha(commit: Option<&CommitId>) -> Option<String> {
    Some(commit?.sha()?.as_str().to_owned())
}

/// A Subversion revision has a sha too, once it has been read from git.
fn sha_of(record: &crate::record::Record) -> Option<String> {
    record.sha().map(|sha| sha.as_str().to_owned())
}

fn revision(commit: Option<&CommitId>) -> Option<String> {
    commit.filter(|commit| matches!(commit, CommitId::Svn(_))).map(ToString::to_string)
}

/// Subversion mail from outside LLVM has its list in place of a repository, and that is left out.
fn repo(repo: Option<&str>) -> Option<String> {
    repo.filter(|repo| repo.contains('/')).map(str::to_owned)
}

fn date(date: Option<jiff::Timestamp>) -> Option<String> {
    date.map(|date| date.to_string())
}

fn label(person: &mail::Person) -> Option<String> {
    non_empty_text(person.label())
}

#[derive(Serialize, ToSchema)]
struct Snippet {
    by: String,
    place: &'static str,
    file: Option<String>,
    text: String,
}

impl From<snippet::Snippet> for Snippet {
    fn from(snippet: snippet::Snippet) -> Self {
        Self { by: snippet.by, place: snippet.place, file: snippet.file, text: snippet.line.text }
    }
}
