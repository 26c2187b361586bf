//! Matches the commits of a user's checkout with those in the archive, by name or by their diffs.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use crate::archive::View;
use crate::change::{Key, Keys};
use crate::git::{Checkout, Commit, DiffKept};
use crate::project;
use crate::record::{self, CommitId, Record, Reference, Sha, title};

/// A local commit with this share of an upstream commit's changed lines contains that commit.
const MIN_CONTAINED_SHARE: f32 = 0.9;
/// Two commits with the same title are copies if they share this much of their changed lines.
const MIN_SHARE_WITH_SAME_TITLE: f32 = 0.6;
/// How many years back the original of a pick is looked for by its title.
const YEARS_BACK: i16 = 3;

/// What the archive calls a commit: its Subversion revision if it has one, or else its sha.
pub fn id_of(commit: &Commit) -> CommitId {
    let sha = || CommitId::Git(Sha::of_git(&commit.sha));
    commit.svn().map_or_else(sha, |trailer| CommitId::Svn(trailer.revision))
}

/// Whether a checkout is of a project that the archive is about, going by its remotes or its commits.
pub fn is_related(view: &View<'_>, checkout: &Checkout) -> Result<bool> {
    let repos = view.index.coverage()?.repos();
    let is_known =
        |repo: &String| repos.contains(repo) || repo.rsplit('/').next() == Some(project::REPO_NAME);
    if checkout.remote_repos()?.iter().any(is_known) {
        return Ok(true);
    }
    let recent = checkout.recent_commits()?;
    if recent.iter().any(|commit| commit.svn().is_some()) {
        return Ok(true);
    }
    for commit in recent {
        if knows(view, commit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the archive has a record of this very commit.
pub fn knows(view: &View<'_>, commit: &Commit) -> Result<bool> {
    for id in [CommitId::Git(Sha::of_git(&commit.sha)), id_of(commit)] {
        let key = Key::of(&Reference::Commit(id.clone()), project::REPO);
        for address in view.index.named(&[key])? {
            if view.index.change_at(address)?.commits().any(|record| record.goes_by(&id)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Parses `commits` into records like the archive's, keyed by sha. A commit is left out if the
/// clone cannot give its whole diff.
pub fn read(checkout: &Checkout, commits: &[&Commit]) -> Result<HashMap<String, Record>> {
    let (prefix, mut read) = (checkout.prefix()?, HashMap::default());
    let by_sha = HashMap::from_iter(commits.iter().map(|commit| (&*commit.sha, *commit)));
    checkout.each_diff(commits, |sha, kept, diff| {
        if kept == DiffKept::Whole {
            let mut parsed = record::of_git_commit(by_sha[sha], project::REPO, diff, &prefix);
            parsed.record.date = Some(by_sha[sha].committed);
            parsed.prepare_for_linking();
            read.insert(sha.to_owned(), parsed.record);
        }
        Ok(())
    })?;
    Ok(read)
}

/// The landed commits that `local` is a copy of. A squashed commit has several.
pub fn originals(view: &View<'_>, local: &Record) -> Result<Vec<CommitId>> {
    let year = |date| Offset::UTC.to_datetime(date).year();
    let made = year(local.date.unwrap_or_default());
    let latest = view.search().period().map_or(made, |(_, last)| year(last.min(Timestamp::now())));
    let years = made.min(latest) - YEARS_BACK..=made.saturating_add(1).min(latest);
    let addresses = crate::sorted::in_order(view.index.named(&Keys::of_twins(local, years))?);
    let changes = view.changes(addresses.into_iter().map(|at| view.index.change_number(at)))?;
    let landings = changes.iter().flat_map(|change| change.landings()).map(|(.., record)| record);
    let mut alike = Vec::from_iter(landings.filter_map(|it| Some((similarity(local, it)?, it))));
    // A commit on main is preferred to one on a release branch, and a reland to its original.
    alike.sort_by_key(|&(percent, it)| std::cmp::Reverse((it.is_on_main(), percent, it.date)));

    let (mut explained, mut originals) = (HashSet::default(), Vec::new());
    for (_, upstream) in alike {
        let (shared, _) = local.fingerprint.compare(&upstream.fingerprint);
        let new = shared.iter().filter(|&&line| explained.insert(line)).count();
        // A further original counts only if most of its shared lines are not explained yet.
        if originals.is_empty() || 2 * new > shared.len() {
            originals.extend(upstream.commit.clone());
        }
    }
    Ok(originals)
}

/// The percentage of changed lines in common, if `local` is a copy of `upstream` or contains it. A
/// pick whose conflicts were resolved differs in some lines, but keeps its title.
fn similarity(local: &Record, upstream: &Record) -> Option<u8> {
    let (ours, theirs) = (&local.fingerprint, &upstream.fingerprint);
    let has_same_title = title::bare(&local.title) == title::bare(&upstream.title);
    if ours.is_empty() && theirs.is_empty() || !upstream.has_diff {
        return (has_same_title && local.touched().eq(upstream.touched())).then_some(0);
    }
    let shared = ours.compare(theirs).0.len() as f32;
    let [of_ours, of_theirs] = [ours, theirs].map(|it| shared / it.lines().len().max(1) as f32);
    let both = of_ours.min(of_theirs);
    let is_copy = both == 1.0
        || has_same_title && both >= MIN_SHARE_WITH_SAME_TITLE
        || theirs.is_telling() && of_theirs >= MIN_CONTAINED_SHARE;
    is_copy.then_some((100.0 * both) as u8)
}

/// Finds the commit of each record in `checkout`. A Subversion revision whose sha the archive does
/// not know is looked for in the branches `tips`.
pub fn find(
    checkout: &Checkout,
    records: &[&Record],
    tips: &[String],
) -> Result<Vec<Option<Commit>>> {
    let first_found = |record: &&Record| {
        let ids = record.commit_ids().filter(|id| id.sha().is_some());
        let shas = Vec::from_iter(ids.map(|id| id.to_string()));
        Ok(checkout.commits(&shas)?.into_iter().flatten().next())
    };
    let mut found = records.par_iter().map(first_found).collect::<Result<Vec<_>>>()?;
    let is_revision = |record: &Record| matches!(record.commit, Some(CommitId::Svn(_)));
    let sought =
        records.iter().zip(&found).filter(|(record, it)| it.is_none() && is_revision(record));
    let dates = sought.filter_map(|(record, _)| record.date);
    let Some(earliest) = dates.min() else { return Ok(found) };
    let since = earliest.saturating_sub(SignedDuration::from_hours(48))?;
    let mut shas = HashMap::default();
    for tip in tips {
        // The oldest wins, since a pick that was made without `-x` keeps the trailer.
        shas.extend(checkout.conversions(tip, since)?);
    }
    for (record, found) in records.iter().zip(&mut found).filter(|(_, it)| it.is_none()) {
        if let Some(CommitId::Svn(revision)) = record.commit
            && let Some(sha) = shas.get(&revision)
        {
            *found = checkout.commit(sha)?;
        }
    }
    Ok(found)
}

/// The ref that stands for upstream's main in `checkout`.
pub fn upstream_main(view: &View<'_>, checkout: &Checkout) -> Result<Option<String>> {
    let names = [project::MAIN, "master"].map(str::to_owned);
    checkout.upstream_branch(&names, &view.index.coverage()?.repos())
}
