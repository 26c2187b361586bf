//! Works out whom an open review waits for, by going through its records in order.
//!
//! A reviewer's comment makes it wait for the author, and the author's answer or push makes it wait
//! for that reviewer again. The queue, `waiting:`, `mentioned:` and `idle:` all come from here.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use strum::IntoStaticStr;

use crate::change::{Change, Flag, Status};
use crate::project;
use crate::record::{CommentKind, Kind, Record};

/// A person whom a change waits for, and the record since which it has.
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
    /// Someone named them and asked for nothing, so `waiting:` does not count this.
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

/// The state of a review after some of its records. The keys are handles in lower case.
#[derive(Default)]
struct ReviewState<'a> {
    of_others: BTreeMap<String, Wait<'a>>,
    of_author: Option<(Why, &'a Record)>,
    /// The reviewers who have not approved.
    unsatisfied: BTreeMap<String, &'a str>,
    /// A later comment by an approver is taken for a nit, so the change does not wait for them
    /// again.
    approvers: BTreeSet<String>,
    /// The latest mention of each person who has not written since.
    mentioned: BTreeMap<String, Wait<'a>>,
    /// The objections that came after an approval, and that their writers have not taken back.
    objections: BTreeMap<String, &'a Record>,
}

impl Change {
    /// The people whom the change waits for. There are none unless it is open.
    pub fn waits(&self) -> Vec<Wait<'_>> {
        let ReviewState { of_author, of_others, objections, .. } = self.review_state();
        let approval = self.acts().rfind(|record| record.approves());
        let approval = approval.filter(|_| self.is_ready_to_land());
        let objection = objections.into_values().max_by_key(|record| record.order());
        let of_author = match (of_author, objection, approval) {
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
        // A push to a draft needs no review, but a question about one still needs an answer.
        let is_draft = self.is_draft();
        let of_others = of_others.into_values().filter(|it| !is_draft || it.why == Why::Asked);
        of_author.into_iter().chain(of_others).collect()
    }

    /// The people who were named, were asked for nothing, and have not written since.
    pub fn unanswered_mentions(&self) -> Vec<Wait<'_>> {
        self.review_state().mentioned.into_values().collect()
    }

    /// Whether the change is open and approved, is not a draft, and has no objection standing.
    pub fn is_ready_to_land(&self) -> bool {
        self.status == Some(Status::Open)
            && self.has(Flag::Approved)
            && !self.is_draft()
            && self.review_state().objections.is_empty()
    }

    /// Only a change that was converted to a draft is known as one. GitHub's mail does not say that
    /// a pull request was opened as a draft.
    pub fn is_draft(&self) -> bool {
        const DRAFT: &str = "converted_to_draft";
        let mut latest_first = self.records.iter().rev().flat_map(|record| &record.actions);
        let last = latest_first.find(|&action| action == DRAFT || action == "ready_for_review");
        self.status == Some(Status::Open) && last.is_some_and(|action| action == DRAFT)
    }

    pub fn is_unreviewed(&self) -> bool {
        let is_by_another = |record: &Record| record.is_discussion() && !self.is_by_author(record);
        self.status == Some(Status::Open) && !self.acts().any(is_by_another)
    }

    fn review_state(&self) -> ReviewState<'_> {
        let mut review_state = ReviewState::default();
        for record in self.records.iter().filter(|_| self.status == Some(Status::Open)) {
            if is_act(record) {
                review_state.apply(self, record);
            }
            review_state.apply_mentions(self, record);
        }
        review_state
    }

    /// The records of what people did, as opposed to bots.
    pub fn acts(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.iter().filter(|record| is_act(record))
    }

    /// When a person last acted on the change or, if none has, when it began.
    pub fn idle_since(&self) -> Option<Timestamp> {
        self.acts().rev().find_map(|record| record.date).or_else(|| self.records.first()?.date)
    }

    /// The reviews and comments of people other than the author. A bare "cc @bo" is not among them.
    pub fn feedback(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.acts().filter(|record| self.is_feedback(record))
    }

    fn is_feedback(&self, record: &Record) -> bool {
        let is_on_the_change = match record.remark.comment_kind {
            CommentKind::Referral => record.remark.named().any(|person| self.is_author(person)),
            CommentKind::Resignation => false,
            CommentKind::Other | CommentKind::Assent | CommentKind::Objection => true,
        };
        record.is_discussion() && is_on_the_change && !self.is_by_author(record)
    }

    pub fn is_by_author(&self, record: &Record) -> bool {
        record.actor.handle().is_some_and(|handle| self.is_author(handle))
    }

    pub(super) fn is_author(&self, handle: &str) -> bool {
        let own = [self.author.handle(), self.author.name.as_deref()];
        own.into_iter().flatten().any(|own| own.eq_ignore_ascii_case(handle))
    }
}

fn is_act(record: &Record) -> bool {
    !record.is_generated()
        && record.kind != Kind::Run
        && !project::bots::is_bot(record.actor.label())
}

impl<'a> ReviewState<'a> {
    fn apply(&mut self, change: &Change, record: &'a Record) {
        let Some(actor) = record.actor.handle() else { return };
        let is_by_author = change.is_by_author(record);
        let resigns =
            record.did("resigned") || record.remark.comment_kind == CommentKind::Resignation;
        if record.is_discussion() || resigns {
            self.mentioned.remove(&actor.to_lowercase());
            self.of_others.remove(&actor.to_lowercase());
        }
        if is_by_author && (record.kind == Kind::Update || record.did("requested_review")) {
            self.of_author = None;
            self.wait_for_reviewers(Why::Pushed, record);
        } else if is_by_author && record.did("planned_changes") {
            self.of_author = Some((Why::ChangesRequested, record));
        } else if is_by_author && record.is_discussion() {
            self.of_author.take_if(|(why, _)| *why != Why::ChangesRequested);
            self.wait_for_reviewers(Why::Answered, record);
        } else if resigns {
            self.unsatisfied.remove(&actor.to_lowercase());
            self.objections.remove(&actor.to_lowercase());
        } else if change.is_feedback(record) {
            self.apply_feedback(actor, record);
        }
    }

    fn apply_mentions(&mut self, change: &Change, record: &'a Record) {
        let is_another = |person: &&String| {
            !person.eq_ignore_ascii_case(record.actor.label()) && !project::bots::is_bot(person)
        };
        let wait = |person: &'a str, why| Wait { person, why, since: record };
        for person in record.remark.mentions.iter().filter(is_another) {
            self.mentioned.insert(person.to_lowercase(), wait(person, Why::Mentioned));
        }
        // A commit's log lists those who were asked long ago.
        let added = record.reviewers.iter().filter(|_| record.kind != Kind::Commit);
        for person in added.chain(&record.remark.asks).filter(is_another) {
            if change.is_author(person) {
                self.of_author.get_or_insert((Why::Asked, record));
            } else {
                self.of_others.insert(person.to_lowercase(), wait(person, Why::Asked));
            }
        }
    }

    fn apply_feedback(&mut self, reviewer: &'a str, record: &'a Record) {
        let (key, kind) = (reviewer.to_lowercase(), record.remark.comment_kind);
        if record.approves() || kind == CommentKind::Assent {
            self.of_author.take_if(|(_, since)| since.actor.handle() == Some(reviewer));
            self.unsatisfied.remove(&key);
            self.objections.remove(&key);
            self.approvers.insert(key);
        } else if kind == CommentKind::Objection && !self.approvers.is_empty() {
            self.approvers.remove(&key);
            self.objections.insert(key.clone(), record);
            self.unsatisfied.insert(key, reviewer);
        } else if record.did("changes_requested") || !self.approvers.contains(&key) {
            self.approvers.remove(&key);
            self.unsatisfied.insert(key, reviewer);
        }
        if record.did("changes_requested") {
            self.of_author = Some((Why::ChangesRequested, record));
        } else if !record.approves() {
            self.of_author.get_or_insert((Why::Reviewed, record));
        }
    }

    /// A push replaces an answer as the reason to wait, and neither replaces a request by name.
    fn wait_for_reviewers(&mut self, why: Why, since: &'a Record) {
        for (key, &person) in &self.unsatisfied {
            let wait = self.of_others.entry(key.clone()).or_insert(Wait { person, why, since });
            if (wait.why, why) == (Why::Answered, Why::Pushed) {
                *wait = Wait { person, why, since };
            }
        }
    }
}
