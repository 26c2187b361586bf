//! Finds out whether a change matched a query at an earlier time. A subscription needs that to tell
//! what is news, but the index only knows the present.
//!
//! Records never change, so only terms about a whole change, such as `is:open`, can have had
//! another answer. If a change was open then and has landed since, the query is run with `-is:open`
//! in place of `is:open`. It finds that change now exactly if the original found it then.

use anyhow::Result;
use jiff::Timestamp;

use super::searcher::Searcher;
use crate::change::{Base, Change};
use crate::index::{Attributes, TimeOnBranch};
use crate::query::{Attribute, Filter, Node, Query, idle_cutoff};
use crate::words::fold;

/// All that a query can ask of a change itself, at one time.
#[derive(PartialEq)]
pub struct State {
    attributes: Attributes<'static>,
    times_on_branch: Vec<TimeOnBranch>,
    idle_since: Option<Timestamp>,
}

/// The indexes of the terms to negate, among those that ask about a whole change.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rewind(Vec<usize>);

impl State {
    pub fn of(change: &Change) -> Self {
        let attributes = Attributes::of_change(change).into_owned();
        Self {
            attributes,
            times_on_branch: TimeOnBranch::all_of(change).collect(),
            idle_since: change.idle_since(),
        }
    }
}

impl Query {
    /// Whether later mail can alter its answer for a record.
    pub fn asks_about_state(&self) -> bool {
        !questions(&self.root).is_empty()
    }

    pub fn rewound(&self, Rewind(places): &Rewind) -> Self {
        fn negate(node: &mut Node, must: &mut impl FnMut() -> bool) {
            match node {
                Node::All(nodes) | Node::Any(nodes) => {
                    nodes.iter_mut().for_each(|node| negate(node, must));
                }
                Node::Not(inner) => negate(inner, must),
                _ if question(node).is_some() && must() => {
                    *node = Node::Not(Box::new(node.clone()));
                }
                _ => {}
            }
        }
        let (mut query, mut all) = (self.clone(), 0..);
        negate(&mut query.root, &mut || all.next().is_some_and(|place| places.contains(&place)));
        query
    }
}

impl Searcher<'_> {
    /// Finds the terms of `query` whose answer for a change differs between `then` and `now`.
    pub fn rewind(self, query: &Query, then: &State, now: &State) -> Result<Rewind> {
        let mut places = Vec::new();
        for (place, question) in questions(&query.root).into_iter().enumerate() {
            // Looking a person up is slow, and few changes gain or lose one.
            if let Filter::Person(role, _) = question
                && let (handle, address) = role.attributes()
                && [handle]
                    .into_iter()
                    .chain(address)
                    .all(|of| then.attributes.values(of).eq(now.attributes.values(of)))
            {
                continue;
            }
            if self.answer(question, then)? != self.answer(question, now)? {
                places.push(place);
            }
        }
        Ok(Rewind(places))
    }

    fn answer(self, question: &Filter, state: &State) -> Result<bool> {
        let State { attributes, times_on_branch, idle_since } = state;
        let has = |attribute, wanted: &str| {
            attributes.values(attribute).any(|value| fold(value) == fold(wanted))
        };
        Ok(match question {
            Filter::Value(attribute, pattern) => {
                attributes.values(*attribute).any(|value| pattern.matches(value))
            }
            Filter::Person(role, typed) => {
                let (handle, address) = role.attributes();
                self.index.handles(typed)?.iter().any(|known| has(handle, known))
                    || address.is_some_and(|address| has(address, typed))
            }
            Filter::Release(_, branches) => {
                let is = |attribute| branches.iter().any(|branch| has(attribute, branch));
                let was_on_main =
                    self.releases.cut(self.index, branches)?.is_some_and(|(repo, cut)| {
                        has(Attribute::Repo, repo) && times_on_branch.iter().any(|it| it.spans(cut))
                    });
                is(Attribute::InRelease) || was_on_main && !is(Attribute::OutOfRelease)
            }
            Filter::Base(branches) => {
                let period = self.releases.while_latest(self.index, branches)?;
                let is_timely =
                    period.zip(*idle_since).is_some_and(|(it, acted)| it.contains(&acted));
                branches.iter().any(|branch| has(Attribute::Base, branch))
                    || is_timely && has(Attribute::Base, Base::UNNAMED)
            }
            Filter::Idle { length, as_of } => {
                idle_since.is_some_and(|since| since <= idle_cutoff(*length, *as_of))
            }
            Filter::Path(_) | Filter::Follow(_) | Filter::Commit(_) => false,
            Filter::Date(_) | Filter::NewsAfter(_) | Filter::AmendedSince(_) => false,
        })
    }
}

/// The filter of a term that asks about a whole change.
fn question(node: &Node) -> Option<&Filter> {
    node.filter().filter(|filter| filter.is_of_change())
}

fn questions(node: &Node) -> Vec<&Filter> {
    node.leaves().into_iter().filter_map(question).collect()
}
