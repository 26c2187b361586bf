//! Builds the URLs of this site's pages, and percent-encodes the untrusted text that goes in them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::archive::View;
use crate::change::{Change, ChangeId, Key};
use crate::project;
use crate::record::{CommitId, Record, Reference};

/// How many records one page of a discussion has.
pub(super) const PAGE_RECORDS: usize = 150;

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// Adds parameters to `path`, leaving out those whose value is empty.
pub(super) fn with(path: &str, parameters: &[(&str, &str)]) -> String {
    let present = parameters.iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(present).finish() {
        encoded if encoded.is_empty() => path.to_owned(),
        encoded => format!("{path}{}{encoded}", if path.contains('?') { '&' } else { '?' }),
    }
}

pub(super) fn search(query: &str) -> String {
    with("/", &[("q", query)])
}

pub(super) fn failure(key: &str) -> String {
    format!("/failures/{}", segments(key))
}

/// The diagnosis of a failure that bots reported on a change. An empty `failure` means the first.
pub(super) fn diagnosis(change: &ChangeId, failure: &str) -> String {
    with("/diagnose", &[("ref", &change.to_string()), ("failure", failure)])
}

/// A person's page. `label` is their login, or else their name.
pub(super) fn person(label: &str) -> String {
    format!("/people/{}", segment(label))
}

/// The page of a file or a directory.
pub(super) fn tree(path: &str) -> String {
    format!("/tree/{}", segments(path))
}

/// A release's page. `22.x` and `release/22.x` lead to the same one.
pub(super) fn release(name: &str) -> String {
    let is_same_release =
        |short: &&str| project::release_branches(short).iter().any(|it| it == name);
    let short = name.strip_prefix("release/").filter(is_same_release);
    format!("/release/{}", segment(short.unwrap_or(name)))
}

/// The patch of one push, or else the latest.
pub(super) fn patch(change: &ChangeId, push: Option<usize>) -> String {
    let push = push.map(|number| number.to_string()).unwrap_or_default();
    with(&format!("/patch/{}", segments(&change.to_string())), &[("push", &push)])
}

pub(super) fn patch_of_commit(commit: &Record) -> String {
    format!("/patch/{}", segments(&commit.id))
}

/// A change's page, with the diff of one of its commits.
pub(super) fn commit(change: &ChangeId, commit: &Record) -> String {
    with(&change.route(), &[("commit", &commit.id)])
}

/// The interdiff page, to which a caller may add the parameters `from` and `to`.
pub(super) fn interdiff(change: &ChangeId) -> String {
    format!("/interdiff/{}", segments(&change.to_string()))
}

/// The interdiff between a push and the one before it. None for the first push.
pub(super) fn since_push_before(change: &ChangeId, push: usize) -> Option<String> {
    let (from, to) = ((push > 1).then(|| push - 1)?.to_string(), push.to_string());
    Some(with(&interdiff(change), &[("from", &from), ("to", &to)]))
}

/// The diff of one push, on its change's page.
pub(super) fn push(change: &ChangeId, push: usize) -> String {
    with(&change.route(), &[("push", &push.to_string())]) + "#diff"
}

/// The target for a pull request number or a sha in the text of `record`: its page here if the
/// archive has it, and otherwise GitHub, since a number may be an issue's.
pub(super) fn named(view: &View<'_>, record: &Record, name: &Reference) -> Option<String> {
    let own = record.repository();
    let is_here = view.index.named(&[Key::of(name, own)]).is_ok_and(|found| !found.is_empty());
    match name {
        Reference::Pr { repo, number } => {
            let is_github = repo.is_some()
                || record.pr.is_some()
                || matches!(record.commit, Some(CommitId::Git(_)));
            let (repo, number) = (repo.as_deref().unwrap_or(own).to_owned(), *number);
            if is_here {
                return Some(ChangeId::Pr { repo, number }.route());
            }
            // GitHub redirects from `issues/N` if N is a pull request.
            is_github.then(|| format!("https://github.com/{repo}/issues/{number}"))
        }
        Reference::Commit(commit) => {
            let id = ChangeId::Commit { repo: own.to_owned(), commit: commit.clone() };
            if is_here { Some(id.route()) } else { record.repo.as_ref().and(id.upstream_url()) }
        }
        Reference::Differential(_) => None,
    }
}

fn segment(text: &str) -> String {
    utf8_percent_encode(text, IN_SEGMENT).to_string()
}

fn segments(path: &str) -> String {
    // A browser would resolve `.` and `..` before sending the URL, so the slashes are encoded too.
    if path.split('/').any(|part| part == "." || part == "..") {
        return segment(path);
    }
    Vec::from_iter(path.split('/').map(segment)).join("/")
}

/// The page of a record's mail. A commit from git has no mail, so its patch is linked instead.
pub(super) fn mail(record: &Record) -> String {
    match record.is_from_git() {
        true => with(&patch_of_commit(record), &[("allow_doubts", "1")]),
        false => format!("/mail/{}", record.message()),
    }
}

/// Like [`mail`], but for the message as it was received.
pub(super) fn raw(record: &Record) -> String {
    mail(record) + if record.is_from_git() { "" } else { "/raw" }
}

/// The HTML id of a record on its change's page.
pub(super) fn anchor(record_id: &str) -> String {
    format!("r-{}", record_id.rsplit('@').next().unwrap_or(record_id))
}

/// Like [`record`], for a caller that does not know how long the discussion is.
pub(super) fn record_of(change: &ChangeId, record_id: &str) -> String {
    format!("{}#{}", with(&change.route(), &[("at", record_id)]), anchor(record_id))
}

/// A record on its change's page. For a long discussion, the parameter `at` selects the page.
pub(super) fn record(change: &Change, record: &Record) -> String {
    let at = if change.records.len() > PAGE_RECORDS { &*record.id } else { "" };
    format!("{}#{}", with(&change.id.route(), &[("at", at)]), anchor(&record.id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_within_their_route() {
        assert_eq!(person("Ada Moss/x?"), "/people/Ada%20Moss%2Fx%3F");
        assert_eq!(tree("libcxx/c++/a.h"), "/tree/libcxx/c%2B%2B/a.h");
        assert_eq!(tree("a/../b"), "/tree/a%2F..%2Fb");
        assert_eq!([release("22.x"), release("release/22.x")], ["/release/22.x"; 2]);
        assert_eq!(release("release_70"), "/release/release_70");
        assert_eq!(release("release/odd"), "/release/release%2Fodd");
    }
}
