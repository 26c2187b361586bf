//! Reads one value of a qualifier into a filter.

use jiff::ZonedDateTime;

use super::context::QueryContext;
use super::{Attribute, Filter, NamePattern, Node, Role, dates};
use crate::record::{CommitId, Reference, Sha, bot};
use crate::{project, text, words};

pub(super) const RECORD_FLAGS: &[&str] = &["human", "generated", "unrecognised"];

pub(super) struct Value<'a> {
    pub text: &'a str,
    /// A quoted value is no glob.
    pub is_quoted: bool,
    pub now: &'a ZonedDateTime,
    pub context: &'a dyn QueryContext,
}

/// What is wrong with a value, and a value that may be meant.
pub(super) struct ValueError(pub String, pub Option<String>);

impl<S: Into<String>> From<S> for ValueError {
    fn from(message: S) -> Self {
        Self(message.into(), None)
    }
}

pub(super) type Read = Result<Node, ValueError>;

impl Value<'_> {
    fn pattern(&self, name: &str) -> Result<NamePattern, String> {
        NamePattern::new(name, self.is_quoted)
    }

    fn named(&self, attribute: Attribute, name: &str) -> Read {
        Ok(Node::Filter(Filter::Value(attribute, self.pattern(name)?)))
    }

    fn path(&self) -> String {
        self.context.path(without_line(self.text)).unwrap_or_else(|| in_tree(self.text))
    }

    pub fn name(&self, attribute: Attribute) -> Read {
        self.named(attribute, self.text.trim_start_matches("refs/heads/"))
    }

    pub fn person(&self, role: Role) -> Read {
        if self.text.eq_ignore_ascii_case("@me") {
            return Ok(Node::Filter(Filter::Person(role, self.context.me()?)));
        }
        // Logins of apps end in `[bot]`, which is no glob.
        let is_literal = self.is_quoted || !self.text.contains('*');
        Ok(Node::Filter(match NamePattern::new(self.text.trim_start_matches('@'), is_literal)? {
            NamePattern::Exact(person) => Filter::Person(role, person),
            glob => Filter::Value(role.attributes().0, glob),
        }))
    }
}

pub(super) fn is(value: &Value<'_>) -> Read {
    let is_of_record = RECORD_FLAGS.contains(&value.text);
    value.name(if is_of_record { Attribute::RecordFlag } else { Attribute::Is })
}

pub(super) fn tag(value: &Value<'_>) -> Read {
    value.named(Attribute::Tag, value.text.trim_matches(['[', ']']))
}

pub(super) fn repo(value: &Value<'_>) -> Read {
    let owner = if value.text.contains(['/', '*']) { "" } else { "*/" };
    value.named(Attribute::Repo, &format!("{owner}{}", value.text))
}

pub(super) fn test(value: &Value<'_>) -> Read {
    Ok(match value.pattern(value.text)? {
        NamePattern::Exact(name) => test_named(&name),
        glob => Node::Filter(Filter::Value(Attribute::Test, glob)),
    })
}

pub(super) fn test_named(name: &str) -> Node {
    Node::Filter(Filter::Value(Attribute::Test, NamePattern::Test(bot::test_key(name))))
}

pub(super) fn path(value: &Value<'_>) -> Read {
    Ok(match value.path() {
        // `path:.` at the root of a checkout.
        path if path.is_empty() && value.text.starts_with('.') => Node::All(Vec::new()),
        path => Node::Filter(Filter::Path(value.pattern(&path)?)),
    })
}

pub(super) fn follow(value: &Value<'_>) -> Read {
    match value.pattern(&value.path())? {
        NamePattern::Exact(path) => Ok(Node::Filter(Filter::Follow(path))),
        _ => Err("follow: takes one file or directory; path: takes a glob".into()),
    }
}

pub(super) fn idle(value: &Value<'_>) -> Read {
    let length = dates::length(value.text.trim_start_matches(['>', '='])).ok_or_else(|| {
        let days = text::leading_number(value.text).map(|count| format!("{count}d"));
        let meant = days.filter(|days| dates::length(days).is_some());
        ValueError("idle: takes hours, days or weeks, such as 14d".to_owned(), meant)
    })?;
    Ok(Node::Filter(Filter::Idle { length, as_of: value.now.timestamp() }))
}

pub(super) fn release(value: &Value<'_>) -> Read {
    Ok(Node::Filter(Filter::Release(value.text.to_lowercase(), branches(value, "release")?)))
}

pub(super) fn base(value: &Value<'_>) -> Read {
    Ok(Node::Filter(Filter::Base(branches(value, "base")?)))
}

fn branches(value: &Value<'_>, qualifier: &str) -> Result<Vec<String>, ValueError> {
    let branches = project::release_branches(&value.text.to_lowercase());
    Some(branches).filter(|branches| !branches.is_empty()).ok_or_else(|| {
        format!("{qualifier}: takes a version such as 22.x or 3.6, or a release branch").into()
    })
}

pub(super) fn date(value: &Value<'_>) -> Read {
    let period = dates::parse_period(value.text, value.now);
    let period = period.map_err(|why| ValueError(why, dates::repair(value.text, value.now)))?;
    Ok(Node::Filter(Filter::Date(period)))
}

pub(super) fn pr(value: &Value<'_>) -> Read {
    match text::number(value.text).map(Reference::pr).or_else(|| Reference::parse(value.text)) {
        None | Some(Reference::Commit(_)) => Err("pr: takes a number or a URL".into()),
        Some(review) => Ok(Node::naming(review, Node::Filter)),
    }
}

pub(super) fn sha(value: &Value<'_>) -> Read {
    let sha = Sha::parse(value.text.trim_end_matches('*')).map(CommitId::Git);
    match sha.map(Reference::Commit).or_else(|| Reference::parse(value.text)) {
        Some(commit @ Reference::Commit(_)) => Ok(Node::naming(commit, Node::Filter)),
        _ => (value.context.commits(value.text).map(Node::any_commit)).ok_or_else(|| {
            "sha: takes 7 to 40 hexadecimal digits, or inside a checkout any name that git knows".into()
        }),
    }
}

/// A path from the root of the repository, given one from a log, a diff or a link.
pub fn in_tree(pasted: &str) -> String {
    let pasted = pasted.replace('\\', "/");
    let path = linked_path(&pasted).unwrap_or_else(|| project::below_checkout(&pasted));
    let path = without_line(path);
    let path = path.strip_prefix("./").unwrap_or(path).trim_matches('/');
    project::from_svn(path)
        .filter(|&(branch, _)| project::is_main(branch))
        .map_or_else(|| path.to_owned(), |(_, path)| path.trim_end_matches('/').to_owned())
}

fn without_line(path: &str) -> &str {
    path.split([':', '#', '(']).next().filter(|file| words::is_file_name(file)).unwrap_or(path)
}

/// The path in `…/OWNER/REPO/tree/BRANCH/PATH`, or in a link to a file.
pub(super) fn linked_path(url: &str) -> Option<&str> {
    let location = match url.split_once("://") {
        Some((_, location)) => location.splitn(4, '/').nth(3)?,
        None => project::below_checkout(url),
    };
    let rest = ["blob/", "tree/"].iter().find_map(|view| location.strip_prefix(view))?;
    // A release branch has a slash in its name.
    let (_, path) = rest.strip_prefix("release/").unwrap_or(rest).split_once('/')?;
    path.split(['?', '#']).next()
}
