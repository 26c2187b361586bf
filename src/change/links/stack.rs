//! Links each pull request of a stack to the ones above and below it.

use crate::change::{Change, ChangeId, Link};
use crate::record::{Reference, Relation};
use crate::text;

/// `changes` must be sorted by id. If the archive lacks a neighbour, the next pull request beyond
/// it is linked too, so that the stack can still be walked.
pub fn add_stacks(changes: &mut [Change]) {
    let mut links = Vec::new();
    for (from, change) in changes.iter().enumerate() {
        let (ChangeId::Pr { repo, number }, stack) = (&change.id, change.stack()) else { continue };
        let Some(own) = stack.iter().position(|it| it == number) else { continue };
        let listed = Vec::from_iter(stack.iter().map(|number| format!("#{number}")));
        let evidence = format!("Stack, top first: {}", listed.join(" "));
        let evidence = text::shorten(&evidence, 240);
        let above = Vec::from_iter(stack[..own].iter().rev());
        let below = Vec::from_iter(&stack[own + 1..]);
        for (relation, numbers) in [(Relation::StackedUnder, above), (Relation::StackedOn, below)] {
            for (nth, &number) in numbers.into_iter().enumerate() {
                let id = ChangeId::Pr { repo: repo.clone(), number };
                match changes.binary_search_by(|other| other.id.cmp(&id)) {
                    Ok(to) if to != from => {
                        links.push((from, Link::to(relation, &changes[to], None, &evidence)));
                        links.push((to, Link::to(relation.inverse(), change, None, &evidence)));
                        break;
                    }
                    Err(_) if nth == 0 => {
                        let name = Reference::pr(number);
                        links.push((from, Link::to_absent(relation, &[&name], &evidence)));
                    }
                    _ => {}
                }
            }
        }
    }
    links.into_iter().for_each(|(index, link)| changes[index].links.push(link));
}
