//! Applies what the user has marked to their queue: which entries are new, done or snoozed.

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::archive::View;
use crate::archive::marks::{Mark, Marks, Visit};
use crate::change::{Change, ChangeId};

pub struct QueueState {
    /// The user's handles. New marks are stored under the first.
    handles: Vec<String>,
    /// The key is the id that the change has now. The value has the ids under which it was marked.
    marks: HashMap<ChangeId, (Mark, Vec<String>)>,
    last_visit: Option<Visit>,
    now: Visit,
    file: Marks,
    pub shows_hidden: bool,
    pub shows_only_new: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct EntryState {
    pub is_new: bool,
    pub is_done: bool,
    pub snoozed_until: Option<Timestamp>,
}

impl EntryState {
    pub fn is_hidden(self) -> bool {
        self.is_done || self.snoozed_until.is_some()
    }
}

impl QueueState {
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
        let now = Visit { arrival: view.index.progress.cursor, time: Timestamp::now() };
        // A store that was restored from an older copy gives out those arrival numbers again.
        marks.retain(|_, (mark, _)| mark.arrival <= now.arrival || mark.until.is_some());
        let last_visit = file.last_visit(&handles)?.filter(|visit| visit.arrival <= now.arrival);
        let (shows_hidden, shows_only_new) = (false, false);
        Ok(Self { handles, marks, last_visit, now, file, shows_hidden, shows_only_new })
    }

    /// `news` is the arrival number of the latest thing on the change that concerns the user.
    pub(super) fn state(&self, id: &ChangeId, news: u64) -> EntryState {
        let mark = self.marks.get(id).map(|&(mark, _)| mark);
        let until = mark.and_then(|mark| mark.until);
        let is_done = mark.is_some_and(|mark| until.is_none() && news <= mark.arrival);
        let snoozed_until = until.filter(|&until| until > self.now.time);
        let is_unseen = |visit: Visit| news > visit.arrival || until > Some(visit.time);
        let is_new = !is_done && snoozed_until.is_none() && self.last_visit.is_none_or(is_unseen);
        EntryState { is_new, is_done, snoozed_until }
    }

    /// Whether a person other than the user has acted on `change` since the user's last visit.
    pub fn has_unseen_acts(&self, change: &Change) -> bool {
        let is_user = |handle: &str| self.handles.iter().any(|it| it.eq_ignore_ascii_case(handle));
        let by_others = change.acts().filter(|record| !is_user(record.actor.label()));
        let latest = by_others.filter_map(|record| record.arrival(None)).max();
        self.last_visit.is_some_and(|visit| latest > Some(visit.arrival))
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

    /// Records that the user has seen the queue, so that only what comes later is new.
    pub fn record_visit(&self) -> Result<()> {
        self.file.record_visit(&self.handles[0], self.now)
    }

    fn old_ids(&self, changes: &[ChangeId]) -> Vec<String> {
        let marked = changes.iter().filter_map(|id| self.marks.get(id));
        marked.flat_map(|(_, ids)| ids).cloned().collect()
    }
}
