//! A message to records. Pure and total: mail that fits no format is a `message` record.

pub mod bot;
mod claim;
mod commit_log;
mod credit;
mod cvs_commit;
pub mod diff;
pub mod fingerprint;
pub mod function;
mod git_commit;
mod github_page;
mod human;
mod local_patch;
pub mod mailed;
mod model;
mod pasted_diff;
mod patch_series;
mod path;
mod phabricator;
mod pull_request;
mod push;
pub mod quote;
mod reference;
pub mod remark;
pub mod rename;
mod run;
mod svn_commit;
pub mod title;
mod workflow_page;

pub use self::claim::{Claim, Relation, Target};
pub use self::fingerprint::Fingerprint;
pub use self::local_patch::LocalPatch;
pub use self::model::{Body, Fork, Gist, Kind, Parsed, Patch, Record, Remark, Source, Start};
pub use self::path::{PathChange, PathStatus};
pub use self::reference::{CommitId, Reference, Sha};
pub use self::run::Run;
use crate::mail::Message;
use crate::project;

/// The records of a message, of which there is at least one.
pub fn parse(message: &Message) -> Vec<Parsed> {
    let mut records = parse_for_text(message);
    for Parsed { record, body } in &mut records {
        if matches!(record.kind, Kind::Pr | Kind::Commit) {
            record.claims = claim::find(record, body);
        }
        record.remark = Remark::of(record, body);
        if record.is_pr_push() || record.kind == Kind::Commit {
            record.fingerprint = Fingerprint::of(body.files());
        }
    }
    records
}

/// As [`parse`], but without what only linking needs, which would double the time of a search.
pub fn parse_for_text(message: &Message) -> Vec<Parsed> {
    // A reply keeps its parent's subject, and may quote its body without a mark.
    let mut records = (!message.says_re)
        .then(|| {
            pull_request::parse(message)
                .or_else(|| push::parse(message))
                .or_else(|| git_commit::parse(message))
                .or_else(|| svn_commit::parse(message))
                .or_else(|| cvs_commit::parse(message))
        })
        .flatten()
        .or_else(|| phabricator::parse(message))
        .or_else(|| workflow_page::parse(message))
        .or_else(|| github_page::parse(message))
        .unwrap_or_else(|| vec![human::parse(message)]);

    for (index, Parsed { record, body }) in records.iter_mut().enumerate() {
        record.id = match (&record.commit, record.repo.as_deref()) {
            (Some(CommitId::Cvs(_)), _) => message.id.to_string(),
            (Some(commit), Some(project::REPO)) if record.kind == Kind::Commit => {
                commit.to_string()
            }
            (Some(commit), Some(repo)) if record.kind == Kind::Commit => format!("{repo}@{commit}"),
            _ if index == 0 => message.id.to_string(),
            _ => format!("{}-{index:03}", message.id),
        };
        record.date = message.date;
        let relay = if message.is_via_phabricator { " via Phabricator" } else { "" };
        body.details.sender = message.sender.name.as_ref().map(|name| format!("{name}{relay}"));
        record.lists.extend(message.list.clone());
        record.paths.sort_by(|a, b| a.path.cmp(&b.path));
        record.paths.dedup_by(|a, b| a.path == b.path);
        record.sources = vec![Source {
            message: message.id,
            header_id: message.header_id.clone(),
            date: message.date,
            branches: record.branches.clone(),
            ..Source::default()
        }];
    }
    records
}
