//! Works out a change's title, author, paths, base and status from its own records.

use std::collections::BTreeSet;

use super::locate;
use crate::change::{Base, Change, ChangeId, Status};
use crate::mail::Person;
use crate::project;
use crate::record::{Fingerprint, Kind, Record, Relation, title};

pub fn summarise(id: ChangeId, mut records: Vec<Record>) -> Change {
    mark_replaced_diffs(&mut records);
    ignore_repeated_bot_diffs(&mut records);
    // An inline comment's file is guessed from the other records, so it adds no path.
    let certain = records.iter().filter(|record| !locate::needs_guess(record));
    let paths: BTreeSet<&str> = certain.flat_map(Record::touched).collect();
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
    change.base = infer_base(&change);
    change
}

/// Only a pull request's latest push is compared with other diffs, so only it keeps a fingerprint.
fn mark_replaced_diffs(records: &mut [Record]) {
    let mut is_pushed_later = false;
    for record in records.iter_mut().rev() {
        let is_proposal = matches!(record.kind, Kind::Pr | Kind::Update | Kind::Bot);
        record.is_replaced = is_pushed_later && is_proposal && !record.paths.is_empty();
        is_pushed_later |= record.kind == Kind::Update && record.has_diff;
    }
    for replaced in records.iter_mut().filter(|record| record.is_pr_push()).rev().skip(1) {
        replaced.fingerprint = Fingerprint::default();
    }
}

/// The diff in a bot's summary counts only if it has a file that no other mail has the diff of.
fn ignore_repeated_bot_diffs(records: &mut [Record]) {
    let with_paths = records.iter_mut().filter(|record| !record.paths.is_empty());
    let (summaries, others): (Vec<_>, Vec<_>) = with_paths.partition(|it| it.kind == Kind::Bot);
    let diffs = others.iter().filter(|record| record.has_diff && !summaries.is_empty());
    let shown = BTreeSet::from_iter(diffs.flat_map(|record| record.touched()));
    for summary in summaries {
        let adds_a_file = summary.touched().any(|path| !shown.contains(path));
        summary.has_diff = adds_a_file;
    }
}

fn current_title(id: &ChangeId, records: &[Record]) -> String {
    let is_of_review =
        |it: &&Record| !matches!(it.kind, Kind::Commit | Kind::Message | Kind::Run | Kind::Ref);
    let Some(latest) = records.iter().rfind(is_of_review) else {
        let first = records.iter().find(|record| record.kind == Kind::Commit).or(records.first());
        let title = first.map_or("", |record| &record.title);
        let own = title::split_number(title).filter(|&(_, number)| id.pr() == Some(number));
        return own.map_or(title, |(title, _)| title).to_owned();
    };
    // The mailer adds tags such as "[clang]" to a subject, and cuts long ones short. Only mail with
    // a patch shows whether such a tag is the title's own, and how a cut title goes on.
    let is_fuller = |title: &str| {
        let has_own_tag = title.strip_suffix(&latest.title).is_some_and(|tags| {
            latest.projects.iter().any(|tag| tags.contains(&format!("[{tag}] ")))
        });
        let start = latest.title.strip_suffix('…');
        has_own_tag || start.is_some_and(|start| title.starts_with(start) && !title.ends_with('…'))
    };
    let mut pushes = records.iter().filter(|record| matches!(record.kind, Kind::Pr | Kind::Update));
    pushes.rfind(|record| is_fuller(&record.title)).unwrap_or(latest).title.clone()
}

fn author(id: &ChangeId, records: &[Record]) -> Person {
    let actor_of = |kind| records.iter().find(|it| it.kind == kind).map(|it| &it.actor);
    let starter = records.first().filter(|_| matches!(id, ChangeId::Thread(_) | ChangeId::Ref(_)));
    let named = || records.iter().find_map(|record| record.author.as_ref());
    let code_author = || actor_of(Kind::Commit).or_else(|| actor_of(Kind::Update));
    let author = actor_of(Kind::Pr).or_else(named).or_else(code_author);
    author.or(starter.map(|record| &record.actor)).cloned().unwrap_or_default()
}

/// The release that a pull request is for. Its mail never names its base, so that is taken from
/// where it landed, or else from its title and the commits that it backports.
pub fn infer_base(change: &Change) -> Option<Base> {
    change.id.pr()?;
    let landed_on = change.landings().into_iter().flat_map(|(_, branches, _)| branches).next();
    if let Some(branch) = landed_on {
        return project::is_release(branch).then(|| Base::Release(branch.to_owned()));
    }
    let is_off_main = change.is_mailed_as_off_main();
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
    // A workflow also runs on a merged pull request, so a run does not show that one is open.
    let records = change.records.iter().filter(|_| change.id.is_review());
    let mut mails = records.filter(|record| !matches!(record.kind, Kind::Commit | Kind::Run));
    mails.clone().next()?;
    let last = mails.rfind(|it| it.did("closed") || it.did("abandoned") || it.did("reopened"));
    Some(if last.is_none_or(|it| it.did("reopened")) { Status::Open } else { Status::Closed })
}
