//! Parses mail that fits no generated format, which is mostly people's replies and patches.

use regex::regex;

use super::{patch_series, phabricator, pull_request};
use crate::mail::{Attachment, Message, NEXT_PART};
use crate::record::bot::{Bot, Tool};
use crate::record::{CommitId, Kind, Parsed, Record, Reference, Sha, diff, quote, reference};
use crate::{project, text};

pub(super) fn parse(message: &Message) -> Parsed {
    let mut record = Record {
        kind: Kind::Message,
        repo: repository(message),
        actor: message.sender.clone(),
        title: message.subject.clone(),
        ancestors: message.ancestors.clone(),
        pr: pull_request::split_subject(&message.subject).map(|(_, number)| number),
        differential: phabricator::split_subject(&message.subject).map(|(number, _)| number),
        commit: commit_in_subject(&message.subject),
        ..Record::default()
    };

    let body = without_scrubbed_parts(&message.body);
    let is_quote = |passage: &quote::Passage| matches!(passage, quote::Passage::Quoted(_));
    let quotes = || quote::passages(&body).iter().any(is_quote);
    // Archives drop the "Re:", and generated mail has an `In-Reply-To` too, so under a generated
    // subject only a quote shows a reply.
    let has_generated_subject = record.pr.is_some() || record.differential.is_some();
    let is_reply =
        message.says_re || !message.ancestors.is_empty() && (!has_generated_subject || quotes());
    record.lacks_parent =
        message.says_re && message.ancestors.is_empty() && !record.title.is_empty();

    let (prose, files) = diff::pasted::separate(&body);
    let mut parsed = Parsed::new(record, without_git_version(&prose));
    parsed.add_diff(files);
    let is_sent_by_git = !has_generated_subject && is_patch_mail(&parsed.record);
    parsed.record.is_unrecognised = !is_reply && !is_sent_by_git;
    // The patches of a series reply to its first mail, but each is a change of its own.
    if is_sent_by_git && !message.says_re && is_part_of_a_series(&parsed.record.title) {
        parsed.record.ancestors.clear();
    }
    parsed.record.bot = message.is_automatic_reply.then(|| Bot::new(Tool::Other).into());
    message.attachments.iter().for_each(|attachment| attach(&mut parsed, attachment));
    parsed.record.paths = diff::net_paths(parsed.body.files());
    parsed
}

/// Adds an attachment. The diff of a patch file becomes the mail's diff, and the rest of the file
/// stays the attachment's text.
fn attach(parsed: &mut Parsed, attachment: &Attachment) {
    let mut attachment = attachment.clone();
    if [".patch", ".diff"].iter().any(|ending| attachment.name.ends_with(ending)) {
        let (prose, patches) = patch_series::parse_attached(&attachment.text);
        attachment.text = text::trim_blank_lines(without_git_version(&prose)).to_owned();
        patches.into_iter().for_each(|patch| parsed.add_patch(patch));
    }
    parsed.body.attachments.push(attachment);
}

/// Whether this is `[PATCH v2 1/3] Title` with a diff, or the cover letter of such a series.
fn is_patch_mail(record: &Record) -> bool {
    let tag = record.title.strip_prefix('[').and_then(|rest| rest.split(']').next());
    let words = || tag.unwrap_or_default().split(' ');
    let is_cover =
        words().any(|word| word.starts_with('0') && word.trim_start_matches('0').starts_with('/'));
    words().any(|word| word.starts_with("PATCH")) && (record.has_diff || is_cover)
}

/// Matches `[PATCH 2/3]`, and also `[PATCH 1/3]`, which may reply to a cover letter.
fn is_part_of_a_series(title: &str) -> bool {
    let numbers = regex!(r"^\[[^\]]* 0*([1-9][0-9]*)/0*([0-9]+)\]").captures(title);
    numbers.is_some_and(|numbers| &numbers[2] != "1")
}

/// `git format-patch` ends a mail with git's version as the signature.
fn without_git_version(prose: &str) -> &str {
    let is_version = |signature: &str| {
        signature.starts_with(|c: char| c.is_ascii_digit()) && !signature.trim_end().contains('\n')
    };
    let signed = prose.rsplit_once("\n-- \n").filter(|(_, signature)| is_version(signature));
    signed.map_or(prose, |(text, _)| text)
}

/// The commit in `[llvm] 13a4a5d - Title` or `r900201 - Title`.
fn commit_in_subject(subject: &str) -> Option<CommitId> {
    let (before, _) = subject.split_once(" - ")?;
    let word = before.rsplit("] ").next()?;
    match Reference::parse(word) {
        Some(Reference::Commit(commit)) => Some(commit),
        Some(_) => None,
        None => Sha::parse(word).map(CommitId::Git),
    }
}

/// The repository in GitHub's message ids, or else the subject's tag if a link confirms it.
fn repository(message: &Message) -> Option<String> {
    let mut ids = message.ancestors.iter().chain(&message.header_id);
    ids.find_map(|id| repository_in_id(id)).or_else(|| {
        let (tag, _) = message.subject.strip_prefix('[')?.split_once("] ")?;
        let repo = reference::repository(tag)?;
        message.body.contains(&format!("github.com/{tag}/")).then_some(repo)
    })
}

fn repository_in_id(id: &str) -> Option<String> {
    let (repo, _) = id.strip_suffix("@github.com")?.split_once("/pull/")?;
    reference::repository(repo.trim_start_matches(project::MESSAGE_ID_PREFIX))
}

/// Drops the notes that pipermail leaves in place of HTML parts, and its lines between parts.
fn without_scrubbed_parts(body: &str) -> String {
    let parts = body.split(NEXT_PART);
    let kept = parts.filter(|part| !part.starts_with("An HTML attachment was scrubbed..."));
    Vec::from_iter(kept).join("\n")
}
