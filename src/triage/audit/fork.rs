//! Uses a checkout to classify the listed commits that the archive lacks. Each is a pick of an
//! upstream commit, a revert that the fork made, or the fork's own work.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;

use super::listing::ListedCommit;
use crate::archive::View;
use crate::git::{Checkout, Commit};
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::record::{CommitId, Record, Sha};
use crate::triage::local;

/// The share of a commit's lines that a revert must undo for the commit to count as reverted.
const MIN_REVERTED_SHARE: f32 = 0.75;
/// How many neighbours in the list a fork's commit is compared with, to see if it reverts one.
const MAX_NEIGHBOURS: usize = 2000;

/// Fills in `origins`, `reverts` and `own_since` for the commits that only the checkout has.
pub(super) fn identify(
    view: &View<'_>,
    checkout: &Checkout,
    listed: &mut [ListedCommit],
) -> Result<()> {
    let sha = |it: &ListedCommit| Sha::parse(&it.name).map(|_| it.name.clone()).unwrap_or_default();
    let commits = checkout.commits(&Vec::from_iter(listed.iter().map(sha)))?;
    let is_unknown = |commit: &Option<Commit>| {
        let Some(commit) = commit else { return Ok(false) };
        Ok(!has_landed(view, &commit.sha)?)
    };
    let unknown = commits.par_iter().map(is_unknown).collect::<Result<Vec<bool>>>()?;
    let mut unexplained = Vec::new();
    for (index, commit) in commits.iter().enumerate().filter(|&(index, _)| unknown[index]) {
        if let Some(commit) = commit
            && !read_message(view, checkout, commit, &mut listed[index])?
        {
            unexplained.push((index, commit));
        }
    }
    if unexplained.is_empty() {
        return Ok(());
    }
    if let Some(main) = local::upstream_main(view, checkout)? {
        // A commit on upstream's main is missing from the archive, and is not the fork's own.
        let shas = Vec::from_iter(unexplained.iter().map(|(_, commit)| commit.sha.clone()));
        let fork_only = HashSet::from_iter(checkout.not_in(&main, &shas)?);
        unexplained.retain(|(_, commit)| fork_only.contains(&commit.sha));
    }

    // A revert's diff is compared with the commits that it names, and with its listed neighbours.
    let claimed =
        Vec::from_iter(unexplained.iter().flat_map(|&(index, _)| listed[index].reverts.clone()));
    let named = checkout.commits(&claimed)?;
    let start = unexplained.first().map(|&(index, _)| index.saturating_sub(MAX_NEIGHBOURS));
    let near = &commits[start.unwrap_or(commits.len())..];
    let others = named.iter().chain(near.iter().take(2 * MAX_NEIGHBOURS)).flatten();
    let all = others.chain(unexplained.iter().map(|&(_, commit)| commit));
    let all = HashMap::from_iter(all.map(|commit| (&commit.sha, commit)));
    let records = local::read(checkout, &Vec::from_iter(all.into_values()))?;
    let positions = HashMap::from_iter(commits.iter().flatten().map(|it| &it.sha).zip(0..));

    let classify = |&(index, commit): &(usize, &Commit)| {
        let Some(own) = records.get(&commit.sha) else { return Ok(None) };
        let originals = local::originals(view, own)?;
        let is_own = originals.is_empty()
            && listed[index].origins.is_empty()
            && !may_copy_commit_without_diff(view, own, commit.authored)?;
        let reverts = reverted_shas(&commit.sha, &listed[index].reverts, &records, &positions);
        Ok(Some((index, originals, reverts, is_own.then_some(commit.authored))))
    };
    let classified = unexplained.par_iter().map(classify).collect::<Result<Vec<_>>>()?;
    for (index, originals, reverts, own_since) in classified.into_iter().flatten() {
        let entry = &mut listed[index];
        (entry.reverts, entry.own_since) = (reverts, own_since);
        if !originals.is_empty() {
            entry.origins = originals.iter().map(CommitId::to_string).collect();
        }
    }
    Ok(())
}

/// Whether the archive has this very commit on main or on a release branch.
fn has_landed(view: &View<'_>, name: &str) -> Result<bool> {
    let Some(id) = super::resolve::commit_id(name) else { return Ok(false) };
    let changes = view.resolve(name)?;
    Ok(changes.iter().flat_map(|it| it.landings()).any(|(.., record)| record.goes_by(&id)))
}

/// Fills in `entry` from the commit's message. Returns whether the message names a commit in the
/// archive as the one that it was picked from.
fn read_message(
    view: &View<'_>,
    checkout: &Checkout,
    commit: &Commit,
    entry: &mut ListedCommit,
) -> Result<bool> {
    *entry = ListedCommit::new(&commit.sha);
    commit.message.lines().for_each(|line| entry.read_message_line(line));
    for origin in &mut entry.origins {
        // In a Subversion mirror, `cherry-pick -x` names a sha, and the mail only a revision.
        if Sha::parse(origin).is_some()
            && !has_landed(view, origin)?
            && let Some(original) = checkout.commit(origin)?
        {
            *origin = local::id_of(&original).to_string();
        }
    }
    let known = entry.origins.iter().map(|origin| has_landed(view, origin));
    Ok(known.collect::<Result<Vec<_>>>()?.contains(&true))
}

/// The commits that the commit `sha` reverts. If its message claims some, they are those that its
/// diff confirms. Otherwise it is the nearest earlier commit whose diff is the exact inverse.
/// `positions` are the indexes in the list, which has the newest commit first.
fn reverted_shas(
    sha: &String,
    claimed: &[String],
    records: &HashMap<String, Record>,
    positions: &HashMap<&String, usize>,
) -> Vec<String> {
    let own = &records[sha];
    let undone = |other: &Record| own.fingerprint.compare(&other.fingerprint).1.len();
    let is_confirmed = |name: &&String| {
        let named = records.iter().find(|(sha, _)| sha.starts_with(*name));
        let Some((_, named)) = named else { return true };
        undone(named) as f32 >= MIN_REVERTED_SHARE * named.fingerprint.lines().len() as f32
    };
    if !claimed.is_empty() || own.fingerprint.is_empty() {
        return claimed.iter().filter(is_confirmed).cloned().collect();
    }
    let size = own.fingerprint.lines().len();
    let inverses =
        records.iter().filter(|(_, it)| it.fingerprint.lines().len() == size && undone(it) == size);
    let own_position = positions.get(sha);
    let earlier =
        inverses.filter(|(sha, it)| it.date <= own.date && positions.get(sha) > own_position);
    let nearest = earlier.min_by_key(|(sha, _)| positions.get(sha));
    Vec::from_iter(nearest.map(|(sha, _)| sha.clone()))
}

/// Whether `own` could be a pick of a commit whose diff the archive lacks, because that commit
/// changes exactly the same files.
fn may_copy_commit_without_diff(view: &View<'_>, own: &Record, written: Timestamp) -> Result<bool> {
    let Some(path) = own.touched().next() else { return Ok(false) };
    let filters = [
        Filter::lacks_diff(),
        Filter::exact(Attribute::File, path),
        Filter::Date(written..Timestamp::MAX),
    ];
    let found = view.find(&Query::all_of(filters), Grouping::Changes)?;
    let changes = view.changes(found.change_numbers())?;
    let mut landings = changes.iter().flat_map(|change| change.landings());
    Ok(landings.any(|(.., record)| record.touched().eq(own.touched())))
}
