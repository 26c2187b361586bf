//! Other readings of a query, for when it finds nothing as it was typed.

use regex::regex;

use super::model::Query;
use super::node::Node;
use super::qualifier::Qualifier;
use super::quote;

/// So many words with no qualifier are a sentence or a line of a log, and hardly a query.
const PROSE_WORDS: usize = 10;

/// Whether `text` is a report or a log that was pasted, for which a diagnosis is the better answer.
pub fn is_report(text: &str) -> bool {
    let is_qualified = |word: &str| {
        let name = word.trim_start_matches(['-', '(']).split_once(':');
        name.is_some_and(|(name, value)| !value.is_empty() && Qualifier::named(name).is_some())
    };
    let mut words = text.split_whitespace();
    text.trim().contains('\n')
        || !words.clone().any(is_qualified) && words.nth(PROSE_WORDS - 1).is_some()
}

impl Query {
    /// With a regex in the quotes of another tool, `re:'…'` or `re:/…/`, put in those of this one.
    pub fn with_requoted_regexes(&self) -> Option<String> {
        let foreign = regex!(r"\bre:(?:'(.+?)'|/(.+?)/(i)?)(\s|$)");
        let requoted = foreign.replace_all(&self.text, |found: &regex::Captures<'_>| {
            let pattern = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
            let flags = found.get(3).map_or("", |_| "(?i)");
            quote::regex(&format!("{flags}{pattern}")) + &found[4]
        });
        (requoted != self.text).then(|| requoted.into_owned())
    }

    /// Its qualifiers and negations as they are, and any one of those other terms that `is_kept`.
    /// None if that would be no looser.
    pub fn with_any_term(&self, is_kept: impl Fn(&Node) -> bool) -> Option<String> {
        let is_loose = |node: &Node| node.wanted().iter().any(|it| !matches!(it, Node::Filter(_)));
        let (loose, strict): (Vec<_>, Vec<_>) = self.terms.iter().partition(|(_, it)| is_loose(it));
        let written = |(span, _): &&(std::ops::Range<usize>, Node)| &self.text[span.clone()];
        let kept = Vec::from_iter(loose.iter().filter(|(_, node)| is_kept(node)).map(written));
        let any = kept.join(" OR ");
        let terms = Vec::from_iter([&*any].into_iter().chain(strict.iter().map(written)));
        (loose.len() > 1 && !kept.is_empty()).then(|| terms.join(" "))
    }
}
