//! A user's own view of their queue: what is new to them, and what they have put aside.

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::archive::View;
use crate::archive::marks::{Look, Mark, Marks};
use crate::change::ChangeId;

pub struct Own {
    /// Their login first.
    handles: Vec<String>,
    /// By the id that each change has now, with the ids under which it was marked.
    marks: HashMap<ChangeId, (Mark, Vec<String>)>,
    last_look: Option<Look>,
    now: Look,
    file: Marks,
    pub shows_hidden: bool,
    pub shows_only_new: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    pub is_new: bool,
    pub is_done: bool,
    pub snoozed_until: Option<Timestamp>,
}

impl Standing {
    pub fn is_hidden(self) -> bool {
        self.is_done || self.snoozed_until.is_some()
    }
}

impl Own {
    pub fn load(view: &View<'_>, file: Marks, person: &str) -> Result<Self> {
        let handles =
            Vec::from_iter([person.to_owned()].into_iter().chain(view.index.handles(person)?));
        let mut marks = HashMap::<_, (Mark, Vec<String>)>::default();
        for (old_id, mark) in file.of(&handles)? {
            // Later mail may have joined the change into another, to which its old id then leads.
            for change in view.resolve(&old_id)? {
                let (latest, ids) = marks.entry(change.id).or_insert((mark, Vec::new()));
                *latest = mark;
                ids.push(old_id.clone());
            }
        }
        let now = Look { arrival: view.index.progress.cursor, time: Timestamp::now() };
        // A store that was restored from an older copy gives out those arrival numbers again.
        marks.retain(|_, (mark, _)| mark.arrival <= now.arrival || mark.until.is_some());
        let last_look = file.last_look(&handles)?.filter(|look| look.arrival <= now.arrival);
        Ok(Self {
            handles,
            marks,
            last_look,
            now,
            file,
            shows_hidden: false,
            shows_only_new: false,
        })
    }

    /// `news` is the arrival number of the latest thing on the change that concerns them.
    pub(super) fn standing(&self, id: &ChangeId, news: u64) -> Standing {
        let mark = self.marks.get(id).map(|&(mark, _)| mark);
        let until = mark.and_then(|mark| mark.until);
        let is_done = mark.is_some_and(|mark| until.is_none() && news <= mark.arrival);
        let snoozed_until = until.filter(|&until| until > self.now.time);
        let is_unseen = |look: Look| news > look.arrival || until > Some(look.time);
        let is_new = !is_done && snoozed_until.is_none() && self.last_look.is_none_or(is_unseen);
        Standing { is_new, is_done, snoozed_until }
    }

    pub fn is_marked(&self, id: &ChangeId) -> bool {
        self.marks.contains_key(id)
    }

    /// Marks changes as done, or with `until` as snoozed.
    pub fn mark(&mut self, changes: &[ChangeId], until: Option<Timestamp>) -> Result<()> {
        let mark = Mark { arrival: self.now.arrival, until };
        let new = Vec::from_iter(changes.iter().map(|id| (id.to_string(), mark)));
        self.file.replace(&self.handles, &self.old_ids(changes), &new)
    }

    pub fn unmark(&mut self, changes: &[ChangeId]) -> Result<()> {
        self.file.replace(&self.handles, &self.old_ids(changes), &[])
    }

    /// From now on, only what comes later is new.
    pub fn note_look(&self) -> Result<()> {
        self.file.note_look(&self.handles[0], self.now)
    }

    fn old_ids(&self, changes: &[ChangeId]) -> Vec<String> {
        changes
            .iter()
            .filter_map(|id| self.marks.get(id))
            .flat_map(|(_, ids)| ids)
            .cloned()
            .collect()
    }
}
