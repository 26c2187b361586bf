//! Picks the least damaged copy of a record's diff. The archive may hold the same mail from several
//! sources, and git may have the commit too.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::SignedDuration;

use super::assemble::{Assembled, MailCopy};
use super::damage::may_hide_at_sign;
use super::file::File;
use super::model::Commit;
use crate::archive::{Damaged, View};
use crate::change::Change;
use crate::git::{Checkout, DiffKept};
use crate::mail::{Message, Verbatim};
use crate::raw::RawItem;
use crate::record::{self, Body, Item, Kind, Record, verbatim};
use crate::triage::local;

/// The most complete copies come first. A commit's later ones are push mails, which have no diff.
const MAX_COPIES: usize = 32;
/// How many stored items on each side of a copy are read to learn its archive's charset.
const NEIGHBOURS: u64 = 1000;

/// Returns `None` if no copy has a diff that can be read.
pub(super) fn best(
    view: &View<'_>,
    change: &Change,
    record: &Record,
    checkout: Option<&Checkout>,
) -> Result<Option<Assembled>> {
    let described =
        change.description().filter(|_| record.kind != Kind::Commit && !record.is_pr_push());
    let body = described.map(|record| view.body(record)).transpose()?;
    let description = body.unwrap_or_default().text;
    let (mut found, mut damage) = (Vec::new(), None);
    for &arrival in record.sources.iter().flat_map(|source| &source.copies).take(MAX_COPIES) {
        let raw = match view.raw(arrival) {
            Err(error) if error.is::<Damaged>() => {
                damage = Some(error);
                continue;
            }
            raw => raw?,
        };
        let Some(raw) = raw else { continue };
        let item = Item::decode(&raw);
        let records = item.records_for_text();
        let parsed = records.iter().find(|it| it.record.id == record.id && it.record.has_diff);
        let Some(parsed) = parsed else { continue };
        let mut copy =
            MailCopy { change, record, parsed, description: &description, may_lack_unicode: false };
        match &item {
            // The copies come best first, and no mail can improve on git's own diff.
            Item::Git(read) if found.is_empty() => {
                let diff = verbatim::of_git(record, &read.commit(), &read.origin, read.diff);
                return copy.assemble(vec![diff], checkout).map(Some);
            }
            Item::Git(_) => {}
            Item::Mail(message) => {
                let parts = Verbatim::parts_of(&raw);
                let is_unsure = parts.iter().any(|it| it.harm.is_archived && it.text.contains('?'));
                copy.may_lack_unicode = is_unsure && !keeps_unicode(view, arrival, message)?;
                for version in verbatim::versions(parsed, &parts) {
                    found.push(copy.assemble(version, checkout)?);
                }
            }
        }
    }
    let best = found.into_iter().min_by_key(rank);
    if best.as_ref().is_none_or(|best| best.is_archived || doubts(best) > 0)
        && let Some(checkout) = checkout.filter(|_| record.kind == Kind::Commit)
        && let Some(intact) = from_checkout(change, record, checkout)?
    {
        return Ok(Some(intact));
    }
    match (best, damage) {
        (None, Some(error)) => Err(error),
        (best, _) => Ok(best),
    }
}

/// Reads the commit from the user's checkout, if that has it with its files.
fn from_checkout(
    change: &Change,
    record: &Record,
    checkout: &Checkout,
) -> Result<Option<Assembled>> {
    let head = Vec::from_iter(checkout.commit("HEAD")?.map(|head| head.sha));
    let found = local::find(checkout, &[record], &head)?.pop().flatten();
    let Some(commit) = found else { return Ok(None) };
    let (repo, mut assembled) = (record.repository(), None);
    checkout.each_diff(&[&commit], |_, kept, diff| {
        let parsed = &record::of_git_commit(&commit, repo, diff, "");
        let copy = MailCopy { change, record, parsed, description: "", may_lack_unicode: false };
        let diff = vec![verbatim::of_git(record, &commit, repo, diff)];
        assembled = Some(copy.assemble(diff, Some(checkout))?).filter(|_| kept == DiffKept::Whole);
        Ok(())
    })?;
    Ok(assembled.filter(|assembled| doubts(assembled) == 0))
}

/// Counts the lines in a record's diff whose ` at ` may have been `@`.
pub fn obscured_lines(view: &View<'_>, record: &Record, body: &Body) -> Result<usize> {
    let lines = body.files().flat_map(|file| file.hunks.lines());
    let suspect = lines.filter(|line| !line.starts_with("@@") && may_hide_at_sign(line)).count();
    let copy = record.parsed_copy().filter(|_| suspect > 0 && !record.is_from_git());
    let raw = copy.map(|arrival| view.raw(arrival)).transpose()?.flatten();
    let is_archived = raw.iter().flat_map(Verbatim::parts_of).any(|part| part.harm.is_archived);
    Ok(if is_archived { suspect } else { 0 })
}

/// A sort key, best first. A copy can lose lines and carriage returns without a trace, so having
/// more of them counts most.
fn rank(assembled: &Assembled) -> impl Ord + use<> {
    let files = || assembled.commits.iter().flat_map(|commit| &commit.files);
    let lines = || files().flat_map(File::lines);
    let returns = lines().filter(|line| line.text.contains('\r')).count();
    (Reverse((lines().count(), returns)), doubts(assembled), assembled.is_archived)
}

fn doubts(assembled: &Assembled) -> usize {
    let of_commits = assembled.commits.iter().flat_map(Commit::all_doubts);
    assembled.doubts.len() + of_commits.count()
}

/// Whether the archive that `message` comes from has kept a character that is not ASCII, in it or
/// in mail of its time. Mailman's default is to write `?` for each.
fn keeps_unicode(view: &View<'_>, arrival: u64, message: &Message) -> Result<bool> {
    let has_unicode = |raw: &RawItem| {
        let has_kept = |part: &Verbatim| {
            part.harm.is_archived && part.text.contains(|c: char| !c.is_ascii() && c != '\u{fffd}')
        };
        let is_from_same_archive = |other: Message| {
            let apart = other.date.zip(message.date).map(|(a, b)| a.duration_since(b).abs());
            let is_near = apart.is_some_and(|apart| apart < SignedDuration::from_hours(31 * 24));
            other.id == message.id || other.list == message.list && is_near
        };
        !raw.is_from_git()
            && !raw.bytes.is_ascii()
            && Verbatim::parts_of(raw).iter().any(has_kept)
            && is_from_same_archive(Message::decode(raw))
    };
    let earlier = (arrival.saturating_sub(NEIGHBOURS)..arrival).rev();
    for neighbour in (arrival..arrival + NEIGHBOURS).chain(earlier) {
        match view.raw(neighbour) {
            Err(error) if error.is::<Damaged>() => {}
            Ok(Some(raw)) if has_unicode(&raw) => return Ok(true),
            raw => _ = raw?,
        }
    }
    Ok(false)
}
