//! One parser for each format of mail, and the helpers that they share.
//!
//! A parser returns `None` for mail that is not in its format, and the next one is tried.

mod commit_log;
mod credit;
mod cvs_commit;
pub(super) mod from_git;
mod git_commit;
mod github_page;
mod human;
pub(super) mod patch_series;
mod phabricator;
mod pull_request;
pub mod push;
mod svn_commit;
pub mod verbatim;
mod workflow_page;

use super::Parsed;
use crate::mail::{Message, Person, scrubbed};

pub(super) fn parse(message: &Message) -> Vec<Parsed> {
    // A reply keeps its parent's subject and may quote its body without `>`, so it could pass for
    // the generated mail that it answers.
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
    let mut sender = Person { name: message.sender.name.clone(), ..Person::default() };
    sender.take_address_out_of_name();
    let relay = if message.is_via_phabricator { " via Phabricator" } else { "" };
    for Parsed { record, body } in &mut records {
        body.details.sender = sender.name.as_ref().map(|name| format!("{name}{relay}"));
        record.lists.extend(message.list.clone());
    }
    records[0].record.lacks_attachment = !scrubbed::unfetched(message).is_empty();
    records
}
