//! What each qualifier, and each kind of pasted text, means.

use std::ops::Range;

use jiff::ZonedDateTime;
use strum::VariantNames;

use super::{Filter, NamePattern, Node, QueryError, Role, Scope, dates, nearest, term};
use crate::change::{Status, Trait};
use crate::record::bot::{self, Outcome, Tool};
use crate::record::{CommitId, Kind, Reference, Sha, tree};
use crate::search::attribute::Attribute;
use crate::search::words::{self, Pattern};
use crate::text;

pub const QUALIFIERS: [&str; 27] = [
    "kind", "is", "status", "author", "by", "reviewer", "path", "list", "repo", "project", "tag",
    "branch", "pr", "sha", "title", "date", "added", "removed", "function", "bot", "result",
    "platform", "builder", "test", "log", "release", "failure",
];

/// Pasted prose has these before a colon, so without a value they stay words.
pub(super) const ALSO_WORDS: [&str; 2] = ["release", "failure"];

/// What other tools call them.
const FOREIGN: [(&str, &str); 15] = [
    ("from", "by:"),
    ("commenter", "by:"),
    ("subject", "title:"),
    ("file", "path:"),
    ("dir", "path:"),
    ("directory", "path:"),
    ("label", "tag:"),
    ("state", "status:"),
    ("type", "kind:"),
    ("commit", "sha:"),
    ("hash", "sha:"),
    ("since", "date:>="),
    ("after", "date:>"),
    ("before", "date:<"),
    ("until", "date:<="),
];

const NATURES: [&str; 3] = ["human", "generated", "unrecognised"];
const SHORTEST_PREFIX: usize = 3;

/// Empty for a qualifier that takes any value.
pub fn fixed_values(qualifier: &str) -> Vec<&'static str> {
    match qualifier {
        "kind" => Kind::VARIANTS.to_vec(),
        "is" => [Trait::VARIANTS, &NATURES].concat(),
        "status" => Status::VARIANTS.to_vec(),
        "bot" => Tool::VARIANTS.to_vec(),
        "result" => Outcome::VARIANTS.to_vec(),
        _ => Vec::new(),
    }
}

/// In `Value*` the star asks for longer words. In `i8*` or `(*` it is code.
pub(super) fn is_prefix(text: &str) -> bool {
    let last_word =
        text.trim_end_matches('*').chars().rev().take_while(|&c| c.is_alphanumeric() || c == '_');
    last_word.count() >= SHORTEST_PREFIX
}

pub(super) struct Term<'a> {
    pub query: &'a str,
    pub span: Range<usize>,
    pub value: &'a str,
    pub is_quoted: bool,
    pub is_prefix: bool,
    pub now: &'a ZonedDateTime,
}

impl Term<'_> {
    fn error(&self, message: impl Into<String>) -> QueryError {
        QueryError::new(self.query, self.span.clone(), message)
    }

    pub fn read(&self, qualifier: Option<&str>) -> Result<Option<Node>, QueryError> {
        let Some(qualifier) = qualifier else { return self.pasted() };
        if self.value.is_empty() {
            let error = self.error(format!("{qualifier}: needs a value, with no space before it"));
            return Err(error.suggesting(Some(format!("\"{qualifier}:\""))));
        }
        let scope = match qualifier {
            "title" => Scope::Title,
            "added" => Scope::Added,
            "removed" => Scope::Removed,
            "function" => Scope::Function,
            "log" => Scope::Log,
            _ => return self.filters(qualifier).map(Some),
        };
        self.words(scope, self.value)
            .map(Some)
            .ok_or_else(|| self.error("punctuation alone cannot be searched for"))
    }

    /// `kind:pr,commit` is either.
    fn filters(&self, qualifier: &str) -> Result<Node, QueryError> {
        let is_one = self.is_quoted || self.value.contains('{');
        let values = self.value.split(|c| c == ',' && !is_one).filter(|value| !value.is_empty());
        let mut nodes =
            values.map(|value| self.filter(qualifier, value)).collect::<Result<Vec<_>, _>>()?;
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::Any(nodes) })
    }

    fn filter(&self, qualifier: &str, value: &str) -> Result<Node, QueryError> {
        let fixed = fixed_values(qualifier);
        let lower = value.to_lowercase().replace("unrecognized", "unrecognised");
        if !fixed.is_empty() && !fixed.contains(&lower.as_str()) {
            let started = || {
                fixed
                    .iter()
                    .copied()
                    .find(|known| known.starts_with(&lower) || lower.starts_with(known))
            };
            let meant = (lower == "merged")
                .then_some("landed")
                .or_else(|| nearest(value, fixed.iter().copied()))
                .or_else(started);
            let error = self.error(format!(
                "{qualifier}: has no value \"{value}\"; it takes {}",
                fixed.join(", ")
            ));
            return Err(error.suggesting(meant.map(|meant| term(qualifier, meant))));
        }
        let name =
            |value: &str| NamePattern::new(value, self.is_quoted).map_err(|why| self.error(why));
        let attribute = match qualifier {
            "is" if NATURES.contains(&lower.as_str()) => {
                return Ok(Node::Filter(Filter::exact(Attribute::Nature, &lower)));
            }
            "is" => Attribute::Is,
            "kind" => Attribute::Kind,
            "status" => Attribute::Status,
            "bot" => Attribute::Bot,
            "result" => Attribute::Result,
            "list" => Attribute::List,
            "project" => Attribute::Project,
            "platform" => Attribute::Platform,
            "builder" => Attribute::Builder,
            "branch" => Attribute::Branch,
            "failure" => Attribute::Failure,
            "release" => {
                let branches = tree::release_branches(&lower);
                let advice = "release: takes a version such as 22.x or 3.6, or a release branch";
                return match branches.is_empty() {
                    true => Err(self.error(advice)),
                    false => Ok(Node::Filter(Filter::Release(lower, branches))),
                };
            }
            "tag" => {
                return Ok(Node::Filter(Filter::Value(
                    Attribute::Tag,
                    name(value.trim_matches(['[', ']']))?,
                )));
            }
            "repo" if value.contains(['/', '*']) => Attribute::Repo,
            "repo" => {
                return Ok(Node::Filter(Filter::Value(
                    Attribute::Repo,
                    name(&format!("*/{value}"))?,
                )));
            }
            "test" => {
                let pattern = match name(value)? {
                    NamePattern::Exact(test) => NamePattern::Test(bot::test_key(&test)),
                    glob => glob,
                };
                return Ok(Node::Filter(Filter::Value(Attribute::Test, pattern)));
            }
            "path" => return Ok(Node::Filter(Filter::Path(name(&in_tree(value))?))),
            "date" => {
                let period = dates::parse_period(value, self.now);
                let error = |why| {
                    self.error(why).suggesting(
                        dates::repair(value, self.now).map(|date| format!("date:{date}")),
                    )
                };
                return period.map(|period| Node::Filter(Filter::Date(period))).map_err(error);
            }
            "pr" => {
                let reference =
                    text::number(value).map(Reference::pr).or_else(|| Reference::parse(value));
                let review =
                    reference.filter(|reference| !matches!(reference, Reference::Commit(_)));
                return review
                    .map(|review| naming(review, Node::Filter))
                    .ok_or_else(|| self.error("pr: takes a number or a URL"));
            }
            "sha" => {
                let sha = Sha::parse(value.trim_end_matches('*'))
                    .map(|sha| Reference::Commit(CommitId::Git(sha)));
                let commit = sha
                    .or_else(|| Reference::parse(value))
                    .filter(|found| matches!(found, Reference::Commit(_)));
                return commit
                    .map(|commit| naming(commit, Node::Filter))
                    .ok_or_else(|| self.error("sha: takes 7 to 40 hexadecimal digits"));
            }
            _ => {
                let role = [Role::Author, Role::By]
                    .into_iter()
                    .find(|role| role.qualifier() == qualifier)
                    .unwrap_or(Role::Reviewer);
                // Logins of apps end in `[bot]`, which is no glob.
                let pattern = NamePattern::new(
                    value.trim_start_matches('@'),
                    self.is_quoted || !value.contains('*'),
                );
                return Ok(Node::Filter(match pattern.map_err(|why| self.error(why))? {
                    NamePattern::Exact(person) => Filter::Person(role, person),
                    glob => Filter::Value(role.attributes().0, glob),
                }));
            }
        };
        Ok(Node::Filter(Filter::Value(attribute, name(value.trim_start_matches("refs/heads/"))?)))
    }

    fn words(&self, scope: Scope, text: &str) -> Option<Node> {
        let is_prefix = self.is_prefix && is_prefix(text);
        let pattern = Pattern::new(text, is_prefix);
        // Pipermail writes `foo@PLT` as `foo at PLT`.
        let archived = text
            .trim_matches('@')
            .contains('@')
            .then(|| Pattern::new(&text.replace('@', " at "), is_prefix))
            .flatten();
        match (pattern, archived) {
            (Some(pattern), Some(archived)) => {
                Some(Node::Any(vec![Node::Words(scope, pattern), Node::Words(scope, archived)]))
            }
            (pattern, _) => pattern.map(|pattern| Node::Words(scope, pattern)),
        }
    }

    fn pasted(&self) -> Result<Option<Node>, QueryError> {
        let value = self.value;
        if !self.is_quoted {
            self.check_for_misspelt_qualifier()?;
        }
        let bare = value.trim_matches(['.', ',', ';', '`', '\'', '<', '>', ')']);
        let long_number = text::number(bare)
            .filter(|&number| (1000..1_000_000).contains(&number))
            .map(Reference::pr);
        if let Some(reference) =
            long_number.or_else(|| Reference::parse(bare)).filter(|_| !self.is_quoted)
        {
            let (mention, is_prefix) = match &reference {
                Reference::Pr { number, .. } => (number.to_string(), false),
                Reference::Differential(number) => (format!("D{number}"), false),
                Reference::Commit(commit) => (commit.to_string(), commit.sha().is_some()),
            };
            let mention = Pattern::new(&mention, is_prefix)
                .map(|pattern| Node::Words(Scope::Anywhere, pattern));
            return Ok(Some(Node::Any(
                [naming(reference, Node::Named)].into_iter().chain(mention).collect(),
            )));
        }

        let mut readings = Vec::from_iter(self.words(Scope::Anywhere, value));
        // `PR123` is a pull request in recent mail, and a bug in old mail.
        let numbered = bare.strip_prefix("PR").and_then(text::number);
        readings.extend(numbered.map(|number| naming(Reference::pr(number), Node::Named)));
        let path = in_tree(bare);
        if path != bare && words::is_file_name(&path) {
            readings.extend(self.words(Scope::Anywhere, &path));
        }
        let is_test_name = bare.contains(" :: ")
            || !bare.contains([' ', ':'])
                && bare.split_once('/').is_some_and(|(suite, _)| suite.contains('.'));
        if is_test_name && !readings.is_empty() {
            readings.push(Node::Filter(Filter::Value(
                Attribute::Test,
                NamePattern::Test(bot::test_key(bare)),
            )));
        }
        Ok(if readings.len() > 1 { Some(Node::Any(readings)) } else { readings.pop() })
    }

    fn check_for_misspelt_qualifier(&self) -> Result<(), QueryError> {
        let Some((name, value)) = self.value.split_once(':') else { return Ok(()) };
        if name.len() < 3
            || value.is_empty()
            || value.starts_with([':', '/', '\\'])
            || !name.bytes().all(|b| b.is_ascii_alphabetic())
        {
            return Ok(());
        }
        // `file:12` and `next:3` come from logs.
        let is_line_number = value.starts_with(|c: char| c.is_ascii_digit())
            && !value.contains('-')
            && value.len() < 6;
        let is_likely = |ours: &&str| !ALSO_WORDS.contains(ours);
        let foreign = FOREIGN
            .iter()
            .find(|(foreign, _)| foreign.eq_ignore_ascii_case(name))
            .map(|(_, ours)| (*ours).to_owned());
        match foreign
            .or_else(|| nearest(name, QUALIFIERS).filter(is_likely).map(|ours| format!("{ours}:")))
            .filter(|_| !is_line_number)
        {
            Some(meant) => {
                let span = self.span.start..self.span.start + name.len() + 1;
                let message = format!(
                    "there is no qualifier {name}: (to search for it as text, put it in quotes)"
                );
                Err(QueryError::new(self.query, span, message).suggesting(Some(meant)))
            }
            None => Ok(()),
        }
    }
}

/// What a reference names. `leaf` says whether that is a filter or a pasted word.
fn naming(reference: Reference, leaf: fn(Filter) -> Node) -> Node {
    match reference {
        Reference::Pr { repo, number } => {
            let number = leaf(Filter::exact(Attribute::Number, &number.to_string()));
            match repo {
                Some(repo) => {
                    Node::All(vec![Node::Filter(Filter::exact(Attribute::Repo, &repo)), number])
                }
                None => number,
            }
        }
        Reference::Differential(number) => {
            leaf(Filter::exact(Attribute::Number, &format!("D{number}")))
        }
        Reference::Commit(commit) => leaf(Filter::Commit(commit)),
    }
}

/// A path from the root of the repository, given one from a log, a diff or a link.
fn in_tree(pasted: &str) -> String {
    let pasted = pasted.replace('\\', "/");
    let path = pasted.rsplit("llvm-project/").next().unwrap_or(&pasted);
    let linked = ["blob/", "tree/"]
        .iter()
        .find_map(|view| Some(path.strip_prefix(view)?.split_once('/')?.1));
    let path = linked.unwrap_or(path);
    let without_line = path.split([':', '#', '(']).next().filter(|file| words::is_file_name(file));
    let path = without_line.unwrap_or(path);
    let path = path.strip_prefix("./").unwrap_or(path).trim_matches('/');
    tree::from_svn(path)
        .filter(|&(branch, _)| tree::is_main(branch))
        .map_or_else(|| path.to_owned(), |(_, path)| path.trim_end_matches('/').to_owned())
}
