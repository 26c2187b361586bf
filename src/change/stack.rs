//! Links the pull requests of a stack.

use super::finder::Finder;
use super::{Change, Link};
use crate::record::{Record, Reference, Relation};
use crate::text;

impl Change {
    /// The comment that [`Self::stack`] is from.
    pub fn stack_list(&self) -> Option<&Record> {
        self.records.iter().rfind(|record| record.stack.len() > 1)
    }
}

/// The links from each change to its neighbours and back, each with the index of its change.
///
/// A neighbour that the archive lacks is stepped over too, so that a stack can still be walked.
pub(super) fn links(changes: &[Change], finder: &Finder<'_>) -> Vec<(usize, Link)> {
    let mut links = Vec::new();
    for (from, change) in changes.iter().enumerate() {
        let stack = change.stack();
        let Some(own) = stack.iter().position(|&number| change.id.pr() == Some(number)) else {
            continue;
        };
        let listed: Vec<String> = stack.iter().map(|number| format!("#{number}")).collect();
        let evidence = format!("Stack, top first: {}", listed.join(" "));
        let evidence = text::shorten(&evidence, 240);
        let above = stack[..own].iter().rev().collect::<Vec<_>>();
        let below = stack[own + 1..].iter().collect();
        for (relation, numbers) in [(Relation::StackedUnder, above), (Relation::StackedOn, below)] {
            for (nth, &number) in numbers.into_iter().enumerate() {
                let named = Reference::pr(number);
                match finder.find(&named, change) {
                    Some((to, _)) if to != from => {
                        links.push((from, Link::to(relation, &changes[to], None, &evidence)));
                        links.push((to, Link::to(relation.inverse(), change, None, &evidence)));
                        break;
                    }
                    None if nth == 0 => {
                        links.push((from, Link::to_absent(relation, &[&named], &evidence)));
                    }
                    _ => {}
                }
            }
        }
    }
    links
}
