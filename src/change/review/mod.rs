//! The state of a change's review: its pushes, its reviewers, its approval, and whom it waits for.

mod attention;

use std::collections::{BTreeMap, BTreeSet};

pub use self::attention::{Wait, Why};
use super::{Change, ChangeId};
use crate::mail::Person;
use crate::project;
use crate::record::{CommentKind, Kind, Record};

/// One version of the proposed diff.
#[derive(Clone, Copy, Debug)]
pub struct Push<'a> {
    /// Counts from 1, as commands and URLs do. It shifts if an older push reaches the archive late.
    pub number: usize,
    pub record: &'a Record,
}

impl Change {
    /// The opening and the updates of a review, or the patches of a thread, oldest first. A commit
    /// that landed is not among them, nor is a bot's copy of the diff.
    pub fn pushes(&self) -> Vec<Push<'_>> {
        let proposes = |record: &&Record| match record.kind {
            Kind::Pr | Kind::Update => record.has_diff,
            Kind::Message => record.has_diff && matches!(self.id, ChangeId::Thread(_)),
            _ => false,
        };
        let records = self.records.iter().filter(proposes);
        (1..).zip(records).map(|(number, record)| Push { number, record }).collect()
    }

    /// The people who gave feedback, before or after the landing, or whom a commit's log credits.
    pub fn reviewers(&self) -> BTreeSet<&str> {
        let is_review =
            |it: &&Record| !matches!(self.id, ChangeId::Thread(_)) && !it.is_unrecognised;
        let handles = self.feedback().filter(is_review).filter_map(|record| record.actor.handle());
        let logged = self.commits().flat_map(|commit| &commit.reviewed_by).map(String::as_str);
        handles.chain(logged).filter(|handle| !self.is_author(handle)).collect()
    }

    /// The reviewers as they may be shown in public.
    pub fn reviewer_labels(&self) -> Vec<String> {
        let label = |handle| Person::with_login(handle).label().to_owned();
        self.reviewers().into_iter().map(label).collect()
    }

    /// Whether, by each reviewer's latest verdict, someone approves and nobody asks for changes.
    pub(super) fn is_approved(&self) -> bool {
        let is_by_bot = |it: &Record| it.is_generated() || project::bots::is_bot(it.actor.label());
        let mut verdicts = BTreeMap::new();
        for record in self.records.iter().filter(|it| !(it.approves() && is_by_bot(it))) {
            let reviewer = record.actor.handle();
            let withdraws_approval = record.remark.comment_kind == CommentKind::Objection
                && verdicts.get(&reviewer) == Some(&true);
            if record.approves() || record.did("changes_requested") {
                verdicts.insert(reviewer, record.approves());
            } else if record.did("resigned") || withdraws_approval {
                verdicts.remove(&reviewer);
            } else if record.did("dismissed") {
                // The mail does not say whose review. It is taken to be any request for changes,
                // or else the only approval.
                let is_only = verdicts.len() == 1;
                verdicts.retain(|_, &mut approves| approves && !is_only);
            }
        }
        !verdicts.is_empty() && verdicts.values().all(|&approves| approves)
    }
}
