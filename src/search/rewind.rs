//! Asks the index, which knows only the present, what a query would have found earlier.
//!
//! Records stay as they are, so only the terms that ask about a whole change can have had another
//! answer. For one change, negating just those that did gives a query that finds it today if the
//! original would have found it then.

use anyhow::Result;
use fixedbitset::FixedBitSet;

use super::attribute::{Attribute, Terms};
use super::query::{Filter, Node, Role};
use super::{Grouping, Query, Snapshot};
use crate::change::Change;

/// All that a query can ask of a change itself, at one time.
#[derive(PartialEq)]
pub struct Standing(Vec<String>);

/// The places of the terms to negate, among those that ask about a whole change.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rewind(Vec<usize>);

impl Standing {
    pub fn of(change: &Change) -> Self {
        Self(Terms::of_change(change).0)
    }

    fn values(&self, attribute: Attribute) -> impl Iterator<Item = &str> {
        let terms = self.0.iter().map(String::as_bytes);
        terms.filter(move |term| term.first() == Some(&(attribute as u8))).map(Attribute::value)
    }
}

impl Query {
    /// Whether later mail can alter its answer for a record.
    pub fn asks_about_standing(&self) -> bool {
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

impl Snapshot {
    /// What to alter in `query` for a change that stood otherwise `then`.
    pub fn rewind(&self, query: &Query, then: &Standing, now: &Standing) -> Result<Rewind> {
        let mut places = Vec::new();
        for (place, question) in questions(&query.root).into_iter().enumerate() {
            if self.answer(question, then)? != self.answer(question, now)? {
                places.push(place);
            }
        }
        Ok(Rewind(places))
    }

    /// The numbers of the changes that `query` finds.
    pub fn find_numbers(&self, query: &Query) -> Result<FixedBitSet> {
        let mut numbers = FixedBitSet::with_capacity(self.progress.change_numbers as usize);
        let records = self.find(query, Grouping::Changes)?.records;
        self.each_number(&records, |_, number| numbers.insert(number));
        Ok(numbers)
    }

    fn answer(&self, question: &Filter, standing: &Standing) -> Result<bool> {
        Ok(match question {
            Filter::Value(attribute, pattern) => {
                standing.values(*attribute).any(|value| pattern.matches(value))
            }
            Filter::Person(role, typed) => {
                let (handles, (handle, address)) =
                    (self.people()?.handles(typed), role.attributes());
                let has = |attribute, name: &str| {
                    standing.values(attribute).any(|value| value.to_lowercase() == name)
                };
                handles.iter().any(|known| has(handle, &known.to_lowercase()))
                    || address.is_some_and(|address| has(address, &typed.to_lowercase()))
            }
            Filter::Release(_, branches) => {
                self.is_in_release(branches, |attribute| standing.values(attribute))?
            }
            _ => false,
        })
    }
}

/// The filter of a term that asks about a whole change.
fn question(node: &Node) -> Option<&Filter> {
    match node {
        Node::Filter(filter @ Filter::Value(attribute, _)) if attribute.is_of_change() => {
            Some(filter)
        }
        Node::Filter(filter @ Filter::Person(Role::Author | Role::Reviewer, _)) => Some(filter),
        Node::Filter(filter @ Filter::Release(..)) => Some(filter),
        _ => None,
    }
}

fn questions(node: &Node) -> Vec<&Filter> {
    match node {
        Node::All(nodes) | Node::Any(nodes) => nodes.iter().flat_map(questions).collect(),
        Node::Not(inner) => questions(inner),
        leaf => Vec::from_iter(question(leaf)),
    }
}
