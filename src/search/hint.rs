//! Helps someone who is typing a value, or whose query found nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use regex::regex;

use super::plan::Planner;
use super::searcher::Searcher;
use super::step::Operation;
use crate::query::{
    self, Attribute, Facet, Filter, Grouping, NamePattern, Node, Note, QUALIFIERS, Qualifier,
    Query, Role, Values,
};
use crate::text::{self, file_name};
use crate::words::fold;

/// A term that matches more records than this is not run just to give a hint.
const CHEAP_ESTIMATE: usize = 20_000;

impl Searcher<'_> {
    /// Why `query` may have found nothing: the terms that match nothing even alone.
    pub fn hints(self, query: &Query) -> Result<Vec<Note>> {
        if let Some(person) = self.person_hint(query)? {
            return Ok(vec![person]);
        }
        let mut hints = Vec::new();
        for (span, node) in &query.terms {
            if self.matches_nothing(node)? {
                hints.extend(self.hint(query, span.clone(), node)?);
            }
        }
        if query.negates_words() {
            hints.push(Note::new(
                "A word with a dash before it is left out. To search for the dash too, put it in quotes.",
            ));
        }
        Ok(hints)
    }

    /// For a query whose only words are part of someone's name, perhaps with an address after it.
    fn person_hint(self, query: &Query) -> Result<Option<Note>> {
        let typed = regex!(
            r"(?:^|\s)((?:(author|by|reviewer|waiting):)?([\p{L}.' -]+?)(?: <[^<>]*>)?)(?:$|\s-?\w+:)"
        );
        let Some(found) = typed.captures(&query.text) else { return Ok(None) };
        let (name, role) = (fold(&found[3]), found.get(2).map_or("author", |role| role.as_str()));
        let is_one_value = found.get(2).is_some() && !name.contains(' ');
        let values = Qualifier::named(role).filter(|_| !is_one_value).map(|it| it.values);
        let Some(Values::People(people)) = values else { return Ok(None) };
        let span = found.get(1).map(|it| it.range());
        let term = self.index.person_with(people.attributes().0, &name)?;
        let term = term.map(|name| query::term(role, &name));
        let note = Note::new(format!("{} is in a person's name.", &found[3]));
        Ok(span.zip(term).map(|(span, term)| note.offering(term, &query.text, span)))
    }

    /// Whether `node` alone has no match. It gives false if finding out would be costly.
    fn matches_nothing(self, node: &Node) -> Result<bool> {
        let step = Planner::new(self, Grouping::Changes).plan(node)?;
        let is_doubtful =
            matches!(&step.operation, Operation::Words(terms) if terms.needs_positions());
        let is_cheap = step.estimate < CHEAP_ESTIMATE * if is_doubtful { 16 } else { 1 };
        Ok(is_cheap && step.regexes().is_empty() && self.evaluate(&step, None)?.is_empty())
    }

    fn hint(self, query: &Query, span: Range<usize>, node: &Node) -> Result<Option<Note>> {
        let written = &query.text[span.clone()];
        let qualifier = written.split_once(':').and_then(|(name, _)| Qualifier::named(name));
        let typed = node.filter().and_then(|filter| match filter {
            Filter::Value(_, NamePattern::Exact(typed) | NamePattern::Test(typed))
            | Filter::Person(_, typed)
            | Filter::Path(NamePattern::Exact(typed)) => Some(typed),
            _ => None,
        });
        let named = qualifier.filter(|it| !matches!(it.values, Values::Free | Values::Fixed(_)));
        let Some((qualifier, typed)) = named.zip(typed) else {
            let note = Note::new(format!("Nothing in the archive matches {written}."));
            return Ok((query.terms.len() > 1).then_some(note));
        };
        let term = |value| query::term(qualifier.name, value);
        let note = Note::new(format!("Nothing in the archive has {}.", term(typed)));
        // Someone who is known, but not in that role, is spelt right.
        if let Values::People(role) = qualifier.values
            && Facet::Author.is_public(typed)
            && self.index.known_as(typed)?.is_some()
        {
            let offer = |note: Note| note.offering(query::term("by", typed), &query.text, span);
            return Ok(Some(if role == Role::By { note } else { offer(note) }));
        }
        let known = self.known_values(qualifier, typed)?;
        let (known, folded) = (known.iter().map(String::as_str), fold(typed));
        let containing = known.clone().find(|value| fold(value).contains(&folded));
        Ok(Some(match containing.or_else(|| query::nearest(typed, known)) {
            Some(nearest) => note.offering(term(nearest), &query.text, span),
            None => note,
        }))
    }

    /// Ways to finish the last term of a query, the most useful first.
    pub fn completions(self, typed: &str, most: usize) -> Result<Vec<String>> {
        let Some((name, start)) = typed.split_once(':') else {
            let names = QUALIFIERS.iter().map(|qualifier| qualifier.name);
            let names = names.filter(|name| !typed.is_empty() && name.starts_with(typed));
            return Ok(names.map(|name| format!("{name}:")).collect());
        };
        let Some(qualifier) = Qualifier::named(name) else { return Ok(Vec::new()) };
        // `kind:pr,co` is a list, which can hold nothing that needs quotes.
        let listed =
            start.rfind(',').filter(|_| !start.starts_with(['"', '“'])).map_or(0, |at| at + 1);
        let (listed, start) = start.split_at(listed);
        let start = fold(start.trim_matches(['"', '“', '”']));
        let values = match qualifier.values {
            Values::Paths => self.paths_starting(&start)?,
            kind => {
                let is_a_test = kind == Values::Indexed(Attribute::Test);
                let fits =
                    |value: &str| value.starts_with(&start) || is_a_test && value.contains(&start);
                self.known_values(qualifier, "")?.into_iter().filter(|it| fits(&fold(it))).collect()
            }
        };
        let term = |value: &String| {
            let alone = query::term(qualifier.name, value);
            let may_be_listed = !alone.ends_with('"') && listed.split(',').all(|it| it != value);
            match listed {
                "" => Some(alone),
                _ => may_be_listed.then(|| format!("{}:{listed}{value}", qualifier.name)),
            }
        };
        Ok(values.iter().filter_map(term).take(most).collect())
    }

    /// Completes a path. Paths from the root come first, then the ends of paths.
    fn paths_starting(self, start: &str) -> Result<Vec<String>> {
        /// Fewer letters would list too many files.
        const FILE_LETTERS: usize = 3;
        let name = file_name(start);
        let directories = self.index.values(Attribute::Directory, name)?;
        let files = (name.len() >= FILE_LETTERS).then(|| self.index.values(Attribute::File, name));
        let files = files.transpose()?.unwrap_or_default();
        let mut found = BTreeMap::<(bool, &str), u32>::new();
        for (path, count) in directories.iter().chain(&files) {
            let cut = path.rmatch_indices('/').nth(start.matches('/').count());
            let end = cut.map_or(&**path, |(at, _)| &path[at + 1..]);
            if fold(end).starts_with(start) && (cut.is_none() || !start.is_empty()) {
                *found.entry((cut.is_some(), end)).or_default() += count;
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|&((is_an_end, _), count)| (is_an_end, std::cmp::Reverse(count)));
        let mut seen = BTreeSet::new();
        let paths = found.into_iter().map(|((_, path), _)| path).filter(|&path| seen.insert(path));
        Ok(paths.map(str::to_owned).collect())
    }

    /// The most frequent first. Addresses are left out, since pages show these.
    /// Of the many files, only those are given whose name starts like that of `sought`.
    fn known_values(self, qualifier: &Qualifier, sought: &str) -> Result<Vec<String>> {
        let index = self.index;
        let values: BTreeMap<String, u32> = match qualifier.values {
            Values::Free | Values::Fixed(_) => {
                return Ok(qualifier.fixed_values().into_iter().map(str::to_owned).collect());
            }
            Values::Releases => return self.releases.names(index),
            Values::Indexed(attribute) => index.values(attribute, "")?,
            Values::People(role) => {
                let names = index.names()?.into_iter().map(|name| (name, 0));
                let handles = names.chain(index.values(role.attributes().0, "")?);
                handles.filter(|(handle, _)| Facet::Author.is_public(handle)).collect()
            }
            Values::Paths => {
                let files = index.values(Attribute::File, text::head(file_name(sought), 3))?;
                let directories = index.values(Attribute::Directory, "")?;
                let paths = files.keys().chain(directories.keys());
                let names = Vec::from_iter(paths.map(|path| (file_name(path).to_owned(), 0)));
                names.into_iter().chain(directories).chain(files).collect()
            }
        };
        let mut values = Vec::from_iter(values);
        values.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Ok(values.into_iter().map(|(value, _)| value).collect())
    }
}
