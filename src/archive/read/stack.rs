//! Lists the pull requests that are stacked with a change.

use anyhow::Result;
use foldhash::HashMap;

use super::View;
use crate::change::{Change, ChangeId};
use crate::present::wording;
use crate::project;
use crate::record::{Reference, Relation, bot};

pub struct StackMember {
    pub id: ChangeId,
    /// Empty if no mail gives it.
    pub title: String,
    /// None if the archive lacks this pull request.
    pub state: Option<&'static str>,
}

impl View<'_> {
    /// The pull requests of a change's stack, top first.
    pub fn stack_of(&self, change: &Change) -> Result<Vec<StackMember>> {
        let list = change.stack_list().map(|list| self.body(list)).transpose()?.unwrap_or_default();
        let titles = HashMap::from_iter(bot::stack_titles(&list.text));
        let repo = change.repo().unwrap_or(project::REPO);
        let member = |(number, change): (u32, Option<Change>)| match change {
            Some(it) => {
                StackMember { state: Some(wording::state(&it)), id: it.id, title: it.title }
            }
            None => StackMember {
                id: ChangeId::Pr { repo: repo.to_owned(), number },
                title: titles.get(&number).copied().unwrap_or_default().to_owned(),
                state: None,
            },
        };
        Ok(self.stacked_numbers(change)?.into_iter().map(member).collect())
    }

    /// The list in the change's own mail lacks any pull request that was put on top later, so those
    /// are found by their links.
    fn stacked_numbers(&self, change: &Change) -> Result<Vec<(u32, Option<Change>)>> {
        const MAX_STACK: usize = 256;
        let member = |&number: &u32| {
            Ok((number, self.named(&Reference::pr(number), change.repo())?.into_iter().next()))
        };
        let mut stack = change.stack().iter().map(member).collect::<Result<Vec<_>>>()?;
        if stack.is_empty() {
            stack.extend(change.id.pr().map(|number| (number, Some(change.clone()))));
        }
        while stack.len() < MAX_STACK
            && let Some(top) = stack.iter().find_map(|(_, change)| change.as_ref())
        {
            let is_new = |number: &u32| stack.iter().all(|(known, _)| known != number);
            let above = top.links_of(Relation::StackedUnder);
            let above = above.filter(|link| link.pr.as_ref().is_some_and(is_new));
            let Some(link) = above.max_by_key(|link| link.pr) else { break };
            let listed = self.linked(link)?.map(|above| above.stack().to_vec()).unwrap_or_default();
            let new = Vec::from_iter(listed.into_iter().take_while(is_new));
            let new = if new.is_empty() { Vec::from_iter(link.pr) } else { new };
            stack.splice(..0, new.iter().map(member).collect::<Result<Vec<_>>>()?);
        }
        Ok(if stack.len() > 1 { stack } else { Vec::new() })
    }
}
