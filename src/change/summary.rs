//! What a change's own records say of it: title, author, paths and status.

use std::collections::BTreeSet;

use super::base::{self, Base};
use super::{Change, ChangeId, Status};
use crate::mail::Person;
use crate::project;
use crate::record::{Fingerprint, Kind, Record, Relation, title};

pub(super) fn describe(id: ChangeId, mut records: Vec<Record>) -> Change {
    discount_repeated_diffs(&mut records);
    for replaced in records.iter_mut().filter(|record| record.is_pr_push()).rev().skip(1) {
        replaced.fingerprint = Fingerprint::default();
    }
    // A guess at an inline comment's file comes from the other records, so it adds nothing.
    let sure = records.iter().filter(|record| !super::locate::needs_guess(record));
    let paths: BTreeSet<&str> = sure.flat_map(Record::touched).collect();
    let mut change = Change {
        title: current_title(&id, &records),
        author: author(&id, &records),
        paths: paths.into_iter().map(str::to_owned).collect(),
        status: None,
        base: None,
        links: Vec::new(),
        branch_history: Vec::new(),
        id,
        records,
    };
    change.status = own_status(&change);
    change.base = base_of(&change);
    change
}

/// A summary's diff counts only if it shows a file that no other mail has the diff of.
fn discount_repeated_diffs(records: &mut [Record]) {
    let (summaries, others): (Vec<_>, Vec<_>) = records
        .iter_mut()
        .filter(|record| !record.paths.is_empty())
        .partition(|record| record.kind == Kind::Bot);
    if !summaries.is_empty() {
        let shown: BTreeSet<&str> = others
            .iter()
            .filter(|record| record.has_diff)
            .flat_map(|record| record.touched())
            .collect();
        for summary in summaries {
            let adds_a_file = summary.touched().any(|path| !shown.contains(path));
            summary.has_diff = adds_a_file;
        }
    }
}

fn is_review_event(record: &Record) -> bool {
    !matches!(record.kind, Kind::Commit | Kind::Message | Kind::Run | Kind::Ref)
}

fn current_title(id: &ChangeId, records: &[Record]) -> String {
    let Some(latest) = records.iter().rfind(|record| is_review_event(record)) else {
        let first = records.iter().find(|record| record.kind == Kind::Commit).or(records.first());
        let title = first.map_or("", |record| &record.title);
        let own = title::split_number(title).filter(|&(_, number)| id.pr() == Some(number));
        return own.map_or(title, |(title, _)| title).to_owned();
    };
    // Only mail with a patch can tell a title's own tag from the bridge's, or restore a cut title.
    let is_fuller = |title: &str| {
        let has_own_tag = title.strip_suffix(&latest.title).is_some_and(|tags| {
            latest.projects.iter().any(|tag| tags.contains(&format!("[{tag}] ")))
        });
        has_own_tag
            || latest
                .title
                .strip_suffix('…')
                .is_some_and(|start| title.starts_with(start) && !title.ends_with('…'))
    };
    let fuller = records
        .iter()
        .rfind(|record| matches!(record.kind, Kind::Pr | Kind::Update) && is_fuller(&record.title));
    fuller.unwrap_or(latest).title.clone()
}

fn author(id: &ChangeId, records: &[Record]) -> Person {
    let actor_of =
        |kind| records.iter().find(|record| record.kind == kind).map(|record| &record.actor);
    let starter = || {
        matches!(id, ChangeId::Thread(_) | ChangeId::Ref(_))
            .then(|| records.first().map(|record| &record.actor))?
    };
    (actor_of(Kind::Pr))
        .or_else(|| records.iter().find_map(|record| record.author.as_ref()))
        .or_else(|| actor_of(Kind::Commit))
        .or_else(|| actor_of(Kind::Update))
        .or_else(starter)
        .cloned()
        .unwrap_or_default()
}

/// The release that a pull request is for, once its links show what it picks.
pub(super) fn base_of(change: &Change) -> Option<Base> {
    change.id.pr()?;
    let landed_on = change.landings().into_iter().flat_map(|(_, branches, _)| branches).next();
    if let Some(branch) = landed_on {
        return project::is_release(branch).then(|| Base::Release(branch.to_owned()));
    }
    let is_off_main = base::is_off_main(&change.records);
    if is_off_main == Some(false) {
        return None;
    }
    let picks = Vec::from_iter(change.links_of(Relation::Backports));
    let said = picks.iter().flat_map(|link| [&change.title, &link.evidence]);
    let named = title::release_branch(&change.title)
        .or_else(|| said.into_iter().find_map(|words| project::release_named_in(words)));
    let picks_from_main = is_off_main.is_some() && picks.iter().any(|link| link.is_on_main());
    named.map(Base::Release).or(picks_from_main.then_some(Base::LatestRelease))
}

/// The status before any revert is taken into account.
fn own_status(change: &Change) -> Option<Status> {
    if !change.landings().is_empty() {
        return Some(Status::Landed);
    }

    // A workflow also runs on a merged pull request, so it does not show that one is open.
    let is_event = |record: &&Record| !matches!(record.kind, Kind::Commit | Kind::Run);
    let mut events = change.records.iter().filter(|_| change.id.is_review()).filter(is_event);
    events.clone().next()?;
    let last_move = events.rfind(|record| {
        ["closed", "abandoned", "reopened"].iter().any(|action| record.did(action))
    });
    Some(if last_move.is_some_and(|record| !record.did("reopened")) {
        Status::Closed
    } else {
        Status::Open
    })
}
