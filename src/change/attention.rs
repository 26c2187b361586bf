//! Whose move it is on a review, and since when nobody has moved.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use strum::IntoStaticStr;

use super::{Change, Status, Trait};
use crate::project;
use crate::record::{Gist, Kind, Record};

/// One person's move, and the record that made it theirs.
#[derive(Clone, Copy)]
pub struct Wait<'a> {
    pub person: &'a str,
    pub why: Why,
    pub since: &'a Record,
}

#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Why {
    /// Someone asked them by name.
    Asked,
    /// The author pushed, or answered, after their review.
    Pushed,
    Answered,
    /// They are the author, and have not answered a review, or not pushed what one asks for.
    Reviewed,
    ChangesRequested,
    /// They are the author, and it is theirs to land.
    Approved,
}

/// The state of a review, as its records pass. People are keyed by their handles in lower case.
#[derive(Default)]
struct Attention<'a> {
    of_others: BTreeMap<String, Wait<'a>>,
    of_author: Option<(Why, &'a Record)>,
    /// Those who have reviewed, and are not yet content.
    critics: BTreeMap<String, &'a str>,
    /// Those who approve. What they add to that is a nit, and does not call them back.
    content: BTreeSet<String>,
}

impl Change {
    /// Those whom it waits for. Nobody, unless it is open.
    pub fn waits(&self) -> Vec<Wait<'_>> {
        if self.status != Some(Status::Open) {
            return Vec::new();
        }
        let mut attention = Attention::default();
        for record in &self.records {
            if is_act(record) {
                attention.pass(self, record);
            }
            attention.call_those_asked(self, record);
        }
        let approval = self.records.iter().rfind(|record| record.approves());
        let approval = approval.filter(|_| self.has(Trait::Approved));
        let of_author = match (attention.of_author, approval) {
            (Some((Why::Reviewed, since)), Some(approval)) if since.actor == approval.actor => {
                Some((Why::Approved, approval))
            }
            (own, _) => own.or(approval.map(|approval| (Why::Approved, approval))),
        };
        let author = self.author.handle().filter(|author| !project::bots::is_bot(author));
        let of_author =
            author.zip(of_author).map(|(person, (why, since))| Wait { person, why, since });
        of_author.into_iter().chain(attention.of_others.into_values()).collect()
    }

    /// What people did, as opposed to bots.
    pub fn acts(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.iter().filter(|record| is_act(record))
    }

    /// When a person last acted on it, or if none has, when it began.
    pub fn idle_since(&self) -> Option<Timestamp> {
        self.acts().rev().find_map(|record| record.date).or_else(|| self.records.first()?.date)
    }

    /// What others than the author said of it, in reviews or in plain comments.
    pub fn feedback(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.acts().filter(|record| self.is_feedback(record))
    }

    fn is_feedback(&self, record: &Record) -> bool {
        record.is_talk() && record.remark.gist != Gist::Referral && !self.is_by_author(record)
    }

    pub fn is_by_author(&self, record: &Record) -> bool {
        record.actor.handle().is_some_and(|handle| self.is_author(handle))
    }

    fn is_author(&self, handle: &str) -> bool {
        let own = [self.author.handle(), self.author.name.as_deref()];
        own.into_iter().flatten().any(|own| own.eq_ignore_ascii_case(handle))
    }
}

fn is_act(record: &Record) -> bool {
    !record.is_generated()
        && record.kind != Kind::Run
        && !project::bots::is_bot(record.actor.label())
}

impl<'a> Attention<'a> {
    fn pass(&mut self, change: &Change, record: &'a Record) {
        let Some(actor) = record.actor.handle() else { return };
        let is_by_author = change.is_by_author(record);
        if record.is_talk() || record.did("resigned") {
            self.of_others.remove(&actor.to_lowercase());
        }
        if is_by_author && (record.kind == Kind::Update || record.did("requested_review")) {
            self.of_author = None;
            self.call_critics(Why::Pushed, record);
        } else if is_by_author && record.did("planned_changes") {
            self.of_author = Some((Why::ChangesRequested, record));
        } else if is_by_author && record.is_talk() {
            self.of_author.take_if(|(why, _)| *why != Why::ChangesRequested);
            self.call_critics(Why::Answered, record);
        } else if record.did("resigned") {
            self.critics.remove(&actor.to_lowercase());
        } else if change.is_feedback(record) {
            self.hear(actor, record);
        }
    }

    fn call_those_asked(&mut self, change: &Change, record: &'a Record) {
        // A commit's log lists those who were asked long ago.
        let added = record.reviewers.iter().filter(|_| record.kind != Kind::Commit);
        for person in added.chain(&record.remark.asks) {
            if person.eq_ignore_ascii_case(record.actor.label()) || project::bots::is_bot(person) {
                continue;
            }
            if change.is_author(person) {
                self.of_author.get_or_insert((Why::Asked, record));
            } else {
                self.of_others
                    .insert(person.to_lowercase(), Wait { person, why: Why::Asked, since: record });
            }
        }
    }

    fn hear(&mut self, reviewer: &'a str, record: &'a Record) {
        let key = reviewer.to_lowercase();
        if record.approves() || record.remark.gist == Gist::Assent {
            self.of_author.take_if(|(_, since)| since.actor.handle() == Some(reviewer));
            self.critics.remove(&key);
            self.content.insert(key);
        } else if record.did("changes_requested") || !self.content.contains(&key) {
            self.content.remove(&key);
            self.critics.insert(key, reviewer);
        }
        if record.did("changes_requested") {
            self.of_author = Some((Why::ChangesRequested, record));
        } else if !record.approves() {
            self.of_author.get_or_insert((Why::Reviewed, record));
        }
    }

    /// A push says more than an answer, and a request more than either.
    fn call_critics(&mut self, why: Why, since: &'a Record) {
        for (key, &person) in &self.critics {
            let wait = self.of_others.entry(key.clone()).or_insert(Wait { person, why, since });
            if (wait.why, why) == (Why::Answered, Why::Pushed) {
                *wait = Wait { person, why, since };
            }
        }
    }
}
