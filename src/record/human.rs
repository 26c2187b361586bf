//! Mail that no program wrote, or none that is known.

use super::{
    CommitId, Kind, Parsed, Record, Reference, diff, patch_series, phabricator, pull_request, quote,
};
use crate::mail::Message;
use crate::text;

pub(super) fn parse(message: &Message) -> Parsed {
    let mut record = Record {
        kind: Kind::Message,
        actor: message.sender.clone(),
        title: message.subject.clone(),
        ancestors: message.ancestors.clone(),
        pr: pull_request::split_subject(&message.subject).map(|(_, number)| number),
        differential: phabricator::split_subject(&message.subject).map(|(number, _)| number),
        commit: commit_in_subject(&message.subject),
        ..Record::default()
    };
    record.repo = message.ancestors.first().and_then(|root| repository_in_id(root));

    let body = without_scrubbed_parts(&message.body);
    let quotes = || {
        quote::passages(&body).iter().any(|passage| matches!(passage, quote::Passage::Quoted(_)))
    };
    // Archives drop the "Re:", and the bridge's own mail has an In-Reply-To as well.
    let has_generated_subject = record.pr.is_some() || record.differential.is_some();
    let is_reply =
        message.says_re || !message.ancestors.is_empty() && (!has_generated_subject || quotes());
    record.is_unrecognised = !is_reply;

    let inline_patch = text::lines_starting(&body, "diff --git ").next().filter(|_| !quotes());
    let (prose, patch) = body.split_at(inline_patch.unwrap_or(body.len()));
    let mut parsed = Parsed::new(record, prose);
    parsed.add_diff(diff::parse(without_signature(patch)));
    for attachment in &message.attachments {
        let mut attachment = attachment.clone();
        let is_patch = [".patch", ".diff"].iter().any(|ending| attachment.name.ends_with(ending));
        let files = if is_patch { attached_files(&attachment.text) } else { Vec::new() };
        if !files.is_empty() {
            attachment.text.clear();
            parsed.add_diff(files);
        }
        parsed.body.attachments.push(attachment);
    }
    parsed.record.paths = diff::net_paths(parsed.body.files());
    parsed
}

fn attached_files(patch: &str) -> Vec<diff::FileDiff> {
    let (above, series) = patch_series::parse(without_signature(patch));
    diff::parse(above).into_iter().chain(series.into_iter().flat_map(|patch| patch.files)).collect()
}

/// `git format-patch` ends with its version, under a rule that looks like a removed line.
fn without_signature(patch: &str) -> &str {
    patch
        .rsplit_once("\n-- \n")
        .filter(|(_, version)| version.trim().lines().count() <= 1)
        .map_or(patch, |(diff, _)| diff)
}

/// The commit in `[llvm] 13a4a5d - Title` or `r900201 - Title`.
fn commit_in_subject(subject: &str) -> Option<CommitId> {
    let (before, _) = subject.split_once(" - ")?;
    let word = before.rsplit("] ").next()?;
    match Reference::parse(word)
        .or_else(|| Some(Reference::Commit(CommitId::Git(super::Sha::parse(word)?))))?
    {
        Reference::Commit(commit) => Some(commit),
        _ => None,
    }
}

/// The repository in the id of a pull request's first mail.
fn repository_in_id(id: &str) -> Option<String> {
    let (repo, _) = id.strip_suffix("@github.com")?.split_once("/pull/")?;
    super::reference::repository(repo.trim_start_matches("llvm.org/"))
}

/// Drops the stubs that pipermail leaves for HTML copies, and the rules between parts.
fn without_scrubbed_parts(body: &str) -> String {
    let parts = body.split("-------------- next part --------------\n");
    parts
        .filter(|part| !part.starts_with("An HTML attachment was scrubbed..."))
        .collect::<Vec<_>>()
        .join("\n")
}
