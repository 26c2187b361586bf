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
    let generated =
        [pull_request::parse, push::parse, git_commit::parse, svn_commit::parse, cvs_commit::parse];
    let generated = generated.into_iter().filter(|_| !message.says_re);
    let mut parsers =
        generated.chain([phabricator::parse, workflow_page::parse, github_page::parse]);
    let mut records =
        parsers.find_map(|parse| parse(message)).unwrap_or_else(|| vec![human::parse(message)]);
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
