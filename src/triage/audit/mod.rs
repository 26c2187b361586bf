//! Which commits of a fork or a release were reverted or repaired by commits that it lacks.

mod holding;
pub mod listing;
mod report;
mod walk;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use self::holding::{Holding, Release};
use self::listing::Listed;
use self::report::Reason;
pub use self::report::{Audit, Missing, Unknown};
use self::walk::{Sequel, Version, Walk};
use crate::archive::View;
use crate::change::{Change, Key};
use crate::project;
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::record::{CommitId, Reference, Relation, Sha};

#[derive(Debug, thiserror::Error)]
#[error("this archive knows no release {0}")]
pub struct UnknownRelease(pub String);

/// As [`of`], where only a release may go without a list.
pub fn of_text(view: &View<'_>, list: &str, release: Option<&str>) -> Result<Audit> {
    let has_list = release.is_none() || !list.trim().is_empty();
    of(view, &if has_list { listing::parse(list)? } else { Vec::new() }, release)
}

/// Audits `listed` together with all that `release` holds.
pub fn of(view: &View<'_>, listed: &[Listed], release: Option<&str>) -> Result<Audit> {
    let resolved: Vec<_> = listed.par_iter().map(|it| resolve(view, it)).collect::<Result<_>>()?;
    let (mut held, mut unknown, mut absent) = (Vec::new(), Vec::new(), Vec::new());
    for (listed, (versions, doubt)) in listed.iter().zip(resolved) {
        unknown.extend(doubt.map(|why| Unknown { name: listed.name.clone(), why }));
        if versions.is_empty() {
            absent
                .extend(listed.origins.iter().chain([&listed.name]).filter_map(|it| commit_id(it)));
        }
        held.extend(versions);
    }
    let branches = held.iter().filter_map(Version::record).flat_map(|record| &record.branches);
    let mut holding = Holding {
        commits: held.iter().filter_map(|version| version.commit.clone()).collect(),
        branches: branches.filter(|branch| project::is_release(branch)).cloned().collect(),
        release: None,
    };
    let mut warnings = Vec::new();
    if let Some(name) = release {
        let (release, amended, doubts) = in_release(view, name)?;
        holding.release = Some(release);
        warnings = doubts;
        for change in amended.into_iter().map(Arc::new) {
            for (.., record) in change.landings() {
                if holding.has(view, &change, record)? {
                    held.push(Version::of(&change, Some(record)));
                    break;
                }
            }
        }
    }
    // A commit's sequels are the same however often it is listed.
    let mut seen = foldhash::HashSet::default();
    held.retain(|version| seen.insert((version.change.id.clone(), version.commit.clone())));

    let of_absent = sequels_of_absent(view, &holding, &absent)?;
    let findings = Walk { view, holding: &holding }.run(held, of_absent)?;
    let clean = findings.missing.is_empty() && unknown.is_empty() && warnings.is_empty();
    warnings.extend(view.search().silence(Timestamp::now()));
    Ok(Audit {
        clean,
        refs: listed.len(),
        release: release.map(str::to_owned),
        missing: findings.missing,
        proposed: if release.is_some() { Vec::new() } else { findings.proposed },
        unknown,
        warnings,
    })
}

fn commit_id(name: &str) -> Option<CommitId> {
    match Reference::parse(name) {
        Some(Reference::Commit(commit)) => Some(commit),
        _ => Sha::parse(name).map(CommitId::Git),
    }
}

/// What a listed commit is and is a copy of, and why it cannot be vouched for, if it cannot.
fn resolve(view: &View<'_>, listed: &Listed) -> Result<(Vec<Version>, Option<&'static str>)> {
    if !listing::is_ref(&listed.name) {
        return Ok((Vec::new(), Some("it is no commit, revision or pull request")));
    }
    let (mut versions, mut why, mut lacks_original) =
        (Vec::new(), "it is not in the archive", false);
    for name in listed.origins.iter().chain([&listed.name]) {
        let mut changes = view.resolve(name)?;
        changes.retain(|change| change.status.is_some() || change.commits().next().is_some());
        if changes.len() > 1 {
            why = "several changes go by it";
            continue;
        }
        let Some(change) = changes.pop().map(Arc::new) else { continue };
        // The fate of a backport is that of its original.
        for link in change.links_of(Relation::Backports) {
            let original = Version::linked(view, link)?;
            lacks_original |= original.is_none();
            versions.extend(original);
        }
        if change.status.is_none() {
            why = "the archive has it on neither main nor a release branch";
            continue;
        }
        let (landings, named) = (change.landings(), commit_id(name));
        let is_named = |id: &CommitId| named.as_ref().is_some_and(|it| it.agrees_with(id));
        let landing = landings.iter().find(|(id, ..)| is_named(id)).or(landings.first());
        versions.push(Version::of(&change, landing.map(|(.., record)| *record)));
    }
    let doubt = lacks_original.then_some("it backports a commit that is not in the archive");
    let doubt = doubt.or(versions.is_empty().then_some(why));
    Ok((versions, doubt))
}

/// A release, those of its changes that were amended after it was cut, and any doubts about it.
fn in_release(view: &View<'_>, name: &str) -> Result<(Release, Vec<Change>, Vec<String>)> {
    let branches = project::release_branches(&name.to_lowercase());
    let cut = view.search().cut(&branches)?;
    let has_commits =
        |branch: &String| view.index.has_any(&view.index.exactly(Attribute::Branch, branch)?);
    if cut.is_none()
        && !branches.iter().map(has_commits).collect::<Result<Vec<_>>>()?.contains(&true)
    {
        return Err(UnknownRelease(name.to_owned()).into());
    }
    let held = Filter::Release(name.to_owned(), branches.clone());
    let query = Query::all_of([Filter::AmendedSince(cut.unwrap_or(Timestamp::MIN)), held]);
    let mut amended = view.changes(view.find(&query, Grouping::Changes)?.change_numbers())?;
    amended.sort_by(|a, b| a.id.cmp(&b.id));
    Ok((Release { branches, cut }, amended, view.search().caveats(&query)?))
}

/// A commit that the archive lacks may still be named by one that it has.
fn sequels_of_absent(
    view: &View<'_>,
    holding: &Holding,
    absent: &[CommitId],
) -> Result<Vec<Sequel>> {
    let key = |id: &CommitId| Key::of(&Reference::Commit(id.clone()), project::REPO);
    let by_key = foldhash::HashMap::from_iter(absent.iter().map(|id| (key(id), id)));
    let keys = Vec::from_iter(by_key.keys().flat_map(|&key| [key, key.cited()]));
    let numbers = view.index.mentioning(&keys)?.into_iter().map(|at| view.index.change_number(at));
    let mut sequels = Vec::new();
    for change in
        view.changes(crate::sorted::in_order(numbers.collect()))?.into_iter().map(Arc::new)
    {
        let landings = change.landings();
        let on_main = landings.iter().find(|(_, on, _)| on.iter().any(|it| project::is_main(it)));
        let Some(&(.., record)) = on_main else { continue };
        if holding.has(view, &change, record)? {
            continue;
        }
        for link in change.links.iter().filter(|link| link.change.is_none()) {
            let named = link.commit.as_ref();
            let named = named.and_then(|id| by_key.get(&key(id)).filter(|it| it.agrees_with(id)));
            let amends = matches!(link.relation, Relation::Reverts | Relation::FollowsUp);
            sequels.extend(named.filter(|_| amends).map(|id| Sequel {
                version: Version::of(&change, Some(record)),
                relation: Some(link.relation.inverse()),
                reason: Reason::new(link.relation, id.short(), None, link),
            }));
        }
    }
    Ok(sequels)
}
