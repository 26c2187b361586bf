//! Reads a term with no qualifier, which may be words, a reference to a change, a link or a test.

use regex::regex;

use super::text::{self, Style};
use super::value::{self, in_tree};
use super::{Filter, NamePattern, Node, Scope};
use crate::project;
use crate::record::Reference;
use crate::words::{self, Pattern};

/// None if there is nothing to search for, as with the `=` in a pasted line.
pub(super) fn read(written: &str, style: Style) -> Option<Node> {
    let bare = written.trim_matches(['.', ',', ';', '`', '\'', '<', '>', ')']);
    if !style.is_quoted
        && let Some(node) = reference(bare).or_else(|| link(bare))
    {
        return Some(node);
    }
    // The compiler says which flags made a warning an error. People name only the warning.
    let flag = bare.trim_start_matches('[').strip_prefix("-Werror,").filter(|_| !style.is_quoted);
    let mut readings = Vec::from_iter(text::words(Scope::Anywhere, flag.unwrap_or(written), style));
    // `PR123` is a pull request in recent mail, and a bug in old mail.
    let numbered = bare.strip_prefix("PR").and_then(crate::text::number);
    readings.extend(numbered.map(|number| Node::naming(Reference::pr(number), Node::Named)));
    let path = in_tree(bare);
    if path != bare && words::is_file_name(&path) {
        readings.extend(text::words(Scope::Anywhere, &path, style));
    }
    let is_test_name = bare.contains(" :: ")
        || !bare.contains([' ', ':'])
            && bare.split_once('/').is_some_and(|(suite, _)| suite.contains('.'));
    if is_test_name && !readings.is_empty() {
        readings.push(value::test_named(bare));
    }
    let mut node = Node::joined(readings, Node::Any)?;
    if let Node::Text(sought) = &mut node
        && style == Style::default()
    {
        sought.bare = Some(bare.trim_start_matches('@').to_owned());
    }
    Some(node)
}

/// The change that it names, and those that mention it.
fn reference(word: &str) -> Option<Node> {
    let long_number = crate::text::number(word).filter(|number| (1000..1_000_000).contains(number));
    let reference = long_number.map(Reference::pr).or_else(|| Reference::parse(word))?;
    let (mention, is_prefix) = match &reference {
        // A bare number in the mail is LLVM's, so only its own name mentions another repository's.
        Reference::Pr { repo: Some(repo), number } if repo != project::REPO => {
            let mentions = [format!("{repo}#{number}"), format!("{repo}/pull/{number}")];
            let mentions = mentions.iter().filter_map(|it| text::phrase(it));
            let named = Node::naming(reference, Node::Named);
            return Some(Node::Any(mentions.chain([named]).collect()));
        }
        Reference::Pr { number, .. } => (number.to_string(), false),
        Reference::Differential(number) => (format!("D{number}"), false),
        Reference::Commit(commit) => (commit.to_string(), commit.sha().is_some()),
    };
    let mention = Pattern::new(&mention, is_prefix).map(|it| Node::words(Scope::Anywhere, it));
    Some(Node::Any([Node::naming(reference, Node::Named)].into_iter().chain(mention).collect()))
}

/// A link to an issue finds its number, and one into the tree finds what touched that path.
fn link(url: &str) -> Option<Node> {
    let (_, location) = url.split_once("://")?;
    // A page of this site, under whatever host it is served.
    let page = regex!(r"^[^/]+/(?:pr/([0-9]+)|commit/([0-9a-f]{7,40}))(?:[?#].*)?$");
    if let Some(found) = page.captures(location) {
        let number = found.get(1).map(|number| format!("#{}", number.as_str()));
        return reference(number.as_deref().unwrap_or_else(|| &found[2]));
    }
    let issue = location.splitn(4, '/').nth(3)?.strip_prefix("issues/");
    if let Some(number) = issue.and_then(crate::text::leading_number) {
        return text::phrase(&number.to_string());
    }
    let path = value::linked_path(url).map(|_| in_tree(url))?;
    let mention = text::phrase(if words::is_file_name(&path) { &path } else { url });
    let touched = Node::Filter(Filter::Path(NamePattern::Exact(path)));
    Node::joined([touched].into_iter().chain(mention).collect(), Node::Any)
}
