//! Keeps a commit's record small, however often the commit is pushed again.
//!
//! Each rebase of a personal branch pushes commits of main again, so one commit can be in thousands
//! of mails. After a commit's first few pushes to personal branches, any more is a *repeated push*.
//! It adds its branch and list to the commit's record and nothing else, so its mail never has to be
//! read again. To remain findable, that mail is listed as a source of the first commit in it.

use foldhash::HashSet;
use jiff::Timestamp;

use super::commit::{self, add_sorted};
use crate::mail::MessageId;
use crate::record::{Parsed, Record, Source};
use crate::{limits, project, sorted};

type PushOrder = (Option<Timestamp>, MessageId);

/// Returns `None` unless the source is a push to a personal branch.
fn push_order(source: &Source) -> Option<PushOrder> {
    let is_personal = source.branches.first().is_some_and(|branch| !project::is_landing(branch));
    is_personal.then_some((source.date, source.message))
}

/// A commit's last push to a personal branch that is merged in full, if it has had that many.
#[derive(Clone, Copy)]
struct Cutoff(Option<PushOrder>);

impl Cutoff {
    fn among<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        let pushes = sorted::in_order(sources.into_iter().filter_map(push_order).collect());
        Self(pushes.get(limits::SIDE_PUSHES - 1).copied())
    }

    fn is_repeat(self, source: &Source) -> bool {
        self.0.zip(push_order(source)).is_some_and(|(last, own)| own > last)
    }
}

/// Merges the versions of one record. Each comes with whether it was the first record in its mail.
pub(super) fn merge(versions: Vec<(bool, Parsed)>) -> Option<Parsed> {
    let cutoff = Cutoff::among(versions.iter().flat_map(|(_, parsed)| &parsed.record.sources));
    let (mut full, mut repeats) = (Vec::new(), Record::default());
    for (is_first, parsed) in versions {
        if parsed.record.sources.iter().any(|source| cutoff.is_repeat(source)) {
            add_sorted(&mut repeats.lists, &parsed.record.lists);
            repeats.branches.extend(parsed.record.branches);
            repeats.sources.extend(parsed.record.sources.into_iter().filter(|_| is_first));
        } else {
            full.push(parsed);
        }
    }
    let mut merged = commit::merge(full)?;
    if !repeats.branches.is_empty() {
        add_repeats(&mut merged.record, repeats);
    }
    Some(merged)
}

/// The sources that must be read to merge a record again: all but the repeated pushes, unless one
/// of those has a new copy.
pub fn sources_to_read(
    record: &Record,
    has_new_copy: impl Fn(MessageId) -> bool,
) -> impl Iterator<Item = &Source> {
    let cutoff = Cutoff::among(&record.sources);
    record.sources.iter().filter(move |it| !cutoff.is_repeat(it) || has_new_copy(it.message))
}

/// Copies what the unread repeated pushes had added to `old` into `new`, which was merged again.
pub fn carry_over(old: &Record, new: &mut Record, has_new_copy: impl Fn(MessageId) -> bool) {
    if old.sources.len() < limits::SIDE_PUSHES {
        return;
    }
    let cutoff = Cutoff::among(&old.sources);
    let (repeats, full): (Vec<_>, Vec<_>) = old.sources.iter().partition(|it| cutoff.is_repeat(it));
    let reread = HashSet::from_iter(full.iter().flat_map(|source| &source.branches));
    let repeats = Record {
        lists: old.lists.clone(),
        branches: old.branches.iter().filter(|branch| !reread.contains(branch)).cloned().collect(),
        sources: repeats.into_iter().filter(|it| !has_new_copy(it.message)).cloned().collect(),
        ..Record::default()
    };
    add_repeats(new, repeats);
}

/// `repeats` has only lists, branches and sources. Its sources go last, in the order of the pushes.
fn add_repeats(record: &mut Record, mut repeats: Record) {
    add_sorted(&mut record.lists, &repeats.lists);
    record.branches.append(&mut repeats.branches);
    record.branches.sort();
    record.branches.dedup();
    let cutoff = Cutoff::among(&record.sources);
    repeats.sources.extend(record.sources.extract_if(.., |source| cutoff.is_repeat(source)));
    repeats.sources.sort_by_key(push_order);
    repeats.sources.dedup_by_key(|source| source.message);
    record.sources.append(&mut repeats.sources);
}
