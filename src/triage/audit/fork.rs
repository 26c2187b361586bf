//! What a checkout tells of the listed commits that the archive lacks: which are picks, which are
//! the fork's reverts, and which are its own work.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;

use super::listing::Listed;
use crate::archive::View;
use crate::git::{Checkout, Commit};
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::record::{CommitId, Record, Sha};
use crate::triage::local;

/// How much of a commit its revert must undo. Less than that leaves it in.
const MOST: f32 = 0.75;
/// How many of the listed commits before one of the fork's own it is held against.
const NEAREST: usize = 2000;

/// Fills in the origins and the reverts of each of `listed` that only the checkout has.
pub(super) fn identify(view: &View<'_>, checkout: &Checkout, listed: &mut [Listed]) -> Result<()> {
    let sha = |it: &Listed| Sha::parse(&it.name).map(|_| it.name.clone()).unwrap_or_default();
    let commits = checkout.commits(&Vec::from_iter(listed.iter().map(sha)))?;
    let is_strange = |commit: &Option<Commit>| match commit {
        Some(commit) => Ok(!has_landed(view, &commit.sha)?),
        None => Ok(false),
    };
    let strange = commits.par_iter().map(is_strange).collect::<Result<Vec<bool>>>()?;
    let mut unexplained = Vec::new();
    for (at, commit) in commits.iter().enumerate().filter(|&(at, _)| strange[at]) {
        if let Some(commit) = commit
            && !read_log(view, checkout, commit, &mut listed[at])?
        {
            unexplained.push((at, commit));
        }
    }
    if unexplained.is_empty() {
        return Ok(());
    }
    if let Some(main) = local::upstream_main(view, checkout)? {
        // One that upstream has is missing from the archive, and is never the fork's own.
        let shas = Vec::from_iter(unexplained.iter().map(|(_, commit)| commit.sha.clone()));
        let forks = HashSet::from_iter(checkout.not_in(&main, &shas)?);
        unexplained.retain(|(_, commit)| forks.contains(&commit.sha));
    }

    // A revert is held against what it names, and against the listed commits.
    let said = Vec::from_iter(unexplained.iter().flat_map(|&(at, _)| listed[at].reverts.clone()));
    let named = checkout.commits(&said)?;
    let near =
        unexplained.first().map_or(&[][..], |&(at, _)| &commits[at.saturating_sub(NEAREST)..]);
    let others = named.iter().chain(near.iter().take(2 * NEAREST)).flatten();
    let all = others.chain(unexplained.iter().map(|&(_, commit)| commit));
    let all = HashMap::from_iter(all.map(|commit| (&commit.sha, commit)));
    let records = local::read(checkout, &Vec::from_iter(all.into_values()))?;
    let places = HashMap::from_iter(commits.iter().flatten().map(|it| &it.sha).zip(0..));

    let judge = |&(at, commit): &(usize, &Commit)| {
        let Some(own) = records.get(&commit.sha) else { return Ok(None) };
        let originals = local::originals(view, own)?;
        let is_own = originals.is_empty()
            && listed[at].origins.is_empty()
            && !may_copy_unseen(view, own, commit.authored)?;
        let reverts = reverted(&commit.sha, &listed[at].reverts, &records, &places);
        Ok(Some((at, originals, reverts, is_own.then_some(commit.authored))))
    };
    let verdicts = unexplained.par_iter().map(judge).collect::<Result<Vec<_>>>()?;
    for (at, originals, reverts, own_since) in verdicts.into_iter().flatten() {
        let entry = &mut listed[at];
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

/// Returns whether the log names a commit of the archive as what this is a copy of.
fn read_log(
    view: &View<'_>,
    checkout: &Checkout,
    commit: &Commit,
    entry: &mut Listed,
) -> Result<bool> {
    *entry = Listed::new(&commit.sha);
    commit.message.lines().for_each(|line| entry.read_log(line));
    for origin in &mut entry.origins {
        // In a mirror, `-x` names a sha that the mail knows only as a revision.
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

/// The shas that the commit `sha` takes out: those of `said` that its diff bears out, or else the listed commit
/// before it of which it is the exact inverse. `places` are those of the list, newest first.
fn reverted(
    sha: &String,
    said: &[String],
    records: &HashMap<String, Record>,
    places: &HashMap<&String, usize>,
) -> Vec<String> {
    let own = &records[sha];
    let undone = |other: &Record| own.fingerprint.compare(&other.fingerprint).1.len();
    let is_borne_out = |name: &&String| {
        let named = records.iter().find(|(sha, _)| sha.starts_with(*name));
        named.is_none_or(|(_, it)| undone(it) as f32 >= MOST * it.fingerprint.lines().len() as f32)
    };
    if !said.is_empty() || own.fingerprint.is_empty() {
        return said.iter().filter(is_borne_out).cloned().collect();
    }
    let size = own.fingerprint.lines().len();
    let inverses =
        records.iter().filter(|(_, it)| it.fingerprint.lines().len() == size && undone(it) == size);
    let own_place = places.get(sha);
    let earlier = inverses.filter(|(sha, it)| it.date <= own.date && places.get(sha) > own_place);
    earlier.min_by_key(|(sha, _)| places.get(sha)).map(|(sha, _)| sha.clone()).into_iter().collect()
}

/// Whether a commit whose diff the archive lacks has since changed just the same files.
fn may_copy_unseen(view: &View<'_>, own: &Record, written: Timestamp) -> Result<bool> {
    let Some(path) = own.touched().next() else { return Ok(false) };
    let filters = [
        Filter::lacks_diff(),
        Filter::exact(Attribute::File, path),
        Filter::Date(written..Timestamp::MAX),
    ];
    let changes =
        view.changes(view.find(&Query::all_of(filters), Grouping::Changes)?.change_numbers())?;
    let mut landings = changes.iter().flat_map(|change| change.landings());
    Ok(landings.any(|(.., record)| record.touched().eq(own.touched())))
}
