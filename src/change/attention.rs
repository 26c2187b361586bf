//! Whose move it is on a review, and since when nobody has moved.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use strum::IntoStaticStr;

use super::{Change, Flag, Status};
use crate::project;
use crate::record::{CommentKind, Kind, Record};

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
    /// Someone named them, and asked for nothing. That is no move of theirs.
    Mentioned,
    /// The author pushed, or answered, after their review.
    Pushed,
    Answered,
    /// They are the author, and have not answered a review, or not pushed what one asks for.
    Reviewed,
    ChangesRequested,
    /// They are the author, and someone has spoken against it since it was approved.
    Objected,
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
    /// The latest mention of each who has not written since.
    mentioned: BTreeMap<String, Wait<'a>>,
    /// The objection of each who has made one since an approval, and is not yet content.
    objections: BTreeMap<String, &'a Record>,
}

impl Change {
    /// Those whom it waits for. Nobody, unless it is open.
    pub fn waits(&self) -> Vec<Wait<'_>> {
        let attention = self.attention();
        let approval = self.acts().rfind(|record| record.approves());
        let approval = approval.filter(|_| self.is_ready_to_land());
        let objection = attention.objections.into_values().max_by_key(|record| record.order());
        let of_author = match (attention.of_author, objection, approval) {
            (Some((Why::Reviewed | Why::Asked, _)), Some(objection), _) => {
                Some((Why::Objected, objection))
            }
            // What an approver adds is a nit, unless it is an objection.
            (Some((Why::Reviewed, since)), _, Some(approval)) if since.actor == approval.actor => {
                Some((Why::Approved, approval))
            }
            (own, ..) => own.or(approval.map(|approval| (Why::Approved, approval))),
        };
        let author = self.author.handle().filter(|author| !project::bots::is_bot(author));
        let of_author =
            author.zip(of_author).map(|(person, (why, since))| Wait { person, why, since });
        // A draft calls back no reviewer, but whoever is asked about it is still asked.
        let is_draft = self.is_draft();
        let of_others =
            attention.of_others.into_values().filter(|it| !is_draft || it.why == Why::Asked);
        of_author.into_iter().chain(of_others).collect()
    }

    /// Those who were named on it, were asked for nothing, and have not written since.
    pub fn unanswered_mentions(&self) -> Vec<Wait<'_>> {
        self.attention().mentioned.into_values().collect()
    }

    /// Whether it is open and approved, is no draft, and has no objection standing.
    pub fn is_ready_to_land(&self) -> bool {
        self.status == Some(Status::Open)
            && self.has(Flag::Approved)
            && !self.is_draft()
            && self.attention().objections.is_empty()
    }

    /// One that was opened as a draft does not say so in its mail.
    pub(super) fn is_draft(&self) -> bool {
        let mut latest_first = self.records.iter().rev().flat_map(|record| &record.actions);
        let last = latest_first
            .find(|it| ["converted_to_draft", "ready_for_review"].contains(&it.as_str()));
        self.status == Some(Status::Open)
            && last.is_some_and(|action| action == "converted_to_draft")
    }

    pub(super) fn is_unreviewed(&self) -> bool {
        let is_by_another = |record: &Record| record.is_talk() && !self.is_by_author(record);
        self.status == Some(Status::Open) && !self.acts().any(is_by_another)
    }

    fn attention(&self) -> Attention<'_> {
        let mut attention = Attention::default();
        for record in self.records.iter().filter(|_| self.status == Some(Status::Open)) {
            if is_act(record) {
                attention.pass(self, record);
            }
            attention.call_those_named(self, record);
        }
        attention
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
        let is_on_the_change = match record.remark.comment_kind {
            CommentKind::Referral => record.remark.named().any(|person| self.is_author(person)),
            CommentKind::Resignation => false,
            CommentKind::Other | CommentKind::Assent | CommentKind::Objection => true,
        };
        record.is_talk() && is_on_the_change && !self.is_by_author(record)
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
        let resigns =
            record.did("resigned") || record.remark.comment_kind == CommentKind::Resignation;
        if record.is_talk() || resigns {
            self.mentioned.remove(&actor.to_lowercase());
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
        } else if resigns {
            self.critics.remove(&actor.to_lowercase());
            self.objections.remove(&actor.to_lowercase());
        } else if change.is_feedback(record) {
            self.hear(actor, record);
        }
    }

    fn call_those_named(&mut self, change: &Change, record: &'a Record) {
        let is_another = |person: &&String| {
            !person.eq_ignore_ascii_case(record.actor.label()) && !project::bots::is_bot(person)
        };
        for person in record.remark.mentions.iter().filter(is_another) {
            self.mentioned
                .insert(person.to_lowercase(), Wait { person, why: Why::Mentioned, since: record });
        }
        // A commit's log lists those who were asked long ago.
        let added = record.reviewers.iter().filter(|_| record.kind != Kind::Commit);
        for person in added.chain(&record.remark.asks).filter(is_another) {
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
        if record.approves() || record.remark.comment_kind == CommentKind::Assent {
            self.of_author.take_if(|(_, since)| since.actor.handle() == Some(reviewer));
            self.critics.remove(&key);
            self.objections.remove(&key);
            self.content.insert(key);
        } else if record.remark.comment_kind == CommentKind::Objection && !self.content.is_empty() {
            self.content.remove(&key);
            self.objections.insert(key.clone(), record);
            self.critics.insert(key, reviewer);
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
