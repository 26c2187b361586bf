//! Checks that the archive has every commit that could revert or repair an audited one.
//!
//! An audit that finds nothing missing is called clean only if this check has no warnings.

use std::ops::Range;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::audited_set::{AuditedSet, Release};
use super::listing::ListedCommit;
use super::report::{Missing, Unknown};
use super::walk::Version;
use crate::archive::View;
use crate::coverage::{Coverage, Gap, Run};
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::record::Record;
use crate::search::STALE;
use crate::{project, sorted};

/// How long after it landed a commit is still likely to be reverted.
const REVERT_WINDOW: SignedDuration = SignedDuration::from_hours(60 * 24);

/// What the archive lacks between the oldest audited commit and the moment asked about.
#[derive(Default)]
pub(super) struct CoverageCheck {
    pub gaps: Vec<Gap>,
    /// Any warning keeps the audit from being clean.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

impl CoverageCheck {
    pub fn of(
        view: &View<'_>,
        listed: &[ListedCommit],
        versions: &[Version],
        audited: &AuditedSet,
    ) -> Result<Self> {
        let (coverage, release) = (view.index.coverage()?, audited.release.as_ref());
        let moment = audited.as_of.unwrap_or_else(Timestamp::now);
        let records = Vec::from_iter(versions.iter().filter_map(Version::record));
        let own_since = listed.iter().filter_map(|it| it.own_since).min();
        // A commit from shortly before the release branched may have been reverted since.
        let cut = release.and_then(|it| it.cut).and_then(|cut| cut.checked_sub(REVERT_WINDOW).ok());
        let starts = records.iter().filter_map(|it| it.date).chain(own_since).chain(cut);
        let Some(start) = starts.min().or(release.map(|_| Timestamp::MIN)) else {
            return Ok(Self::default());
        };
        let mut repos = Vec::from_iter(records.iter().map(|record| record.repository().to_owned()));
        repos.extend(release.and_then(|it| it.repo.clone()));
        let repos = if repos.is_empty() { coverage.repos() } else { sorted::in_order(repos) };

        let mut gaps = view.search().gaps()?;
        gaps.retain(|gap| {
            let is_relevant = gap.repo.as_ref().is_none_or(|repo| repos.contains(repo))
                && is_on_relevant_branch(gap, audited);
            is_relevant && gap.lacks_commits && gap.meets(&(start..moment))
        });
        let mut warnings = Vec::from_iter(Gap::warning(&gaps));
        let main_periods =
            Vec::from_iter(repos.iter().filter_map(|repo| coverage.of_main(repo, moment)));
        let end = match release.is_some() || records.is_empty() {
            true => main_periods.iter().map(|main| main.end).max(),
            false => covered_until(coverage, &records, moment).min(),
        };
        if let Some(end) = end.filter(|&end| moment.duration_since(end) > STALE) {
            warnings.push(format!(
                "This archive's commits end on {}, and what happened since is not known. Run \
                 `listlens sync`, after `git fetch` if it reads a checkout, or ask with --as-of.",
                end.strftime("%F")
            ));
        }
        let first = main_periods.iter().map(|main| main.start).min();
        if own_since.is_some_and(|written| first.is_none_or(|first| written < first)) {
            let warning = "Some of the fork's commits are older than this archive, so they may be \
                picks that it cannot know. `listlens ingest --git DIR` reads the older history.";
            warnings.push(warning.to_owned());
        }
        warnings.extend(release.and_then(|release| late_start_warning(coverage, release)));
        let period = start.max(first.unwrap_or(start))..end.unwrap_or(moment);
        let notes = Vec::from_iter(unproved_note(coverage, &repos, period));
        Ok(Self { gaps, warnings, notes })
    }
}

/// Whether a gap is on main, or on a branch that the audited set has commits from.
fn is_on_relevant_branch(gap: &Gap, audited: &AuditedSet) -> bool {
    let of_release = audited.release.iter().flat_map(|release| &release.branches);
    let mut branches = audited.branches.iter().chain(of_release);
    match &gap.branch {
        Some(branch) => project::is_main(branch) || branches.any(|it| it == branch),
        None => gap.list.as_deref() != Some(project::BRANCH_COMMITS) || branches.next().is_some(),
    }
}

/// When the archive's knowledge of main ends, for each source of `records`. A source is a
/// repository, with the lists that mailed the commit.
fn covered_until<'a>(
    coverage: &'a Coverage,
    records: &[&'a Record],
    moment: Timestamp,
) -> impl Iterator<Item = Timestamp> {
    let on_main = records.iter().filter(|record| record.is_on_main());
    let mut sources = Vec::from_iter(on_main.map(|it| (it.repository(), &it.lists[..])));
    if sources.is_empty() {
        sources.extend(records.first().map(|it| (it.repository(), &[][..])));
    }
    sorted::in_order(sources).into_iter().filter_map(move |(repo, lists)| {
        let periods = lists.iter().filter_map(|list| coverage.of_list(list, moment));
        let mailed = periods.map(|period| period.end).max();
        let Some(mailed) = mailed else { return Some(coverage.of_main(repo, moment)?.end) };
        // Push mail or a checkout extends a list's coverage only if it starts before the list ends.
        let runs =
            Vec::from_iter(coverage.runs().filter(|it| it.repo == repo && it.is_on(project::MAIN)));
        let takes_over = runs.iter().any(|run| run.first.duration_since(mailed) <= STALE);
        runs.iter().filter(|_| takes_over).map(|run| run.last).chain([mailed]).max()
    })
}

/// A warning, if the archive lacks the first commits of a release's branch.
fn late_start_warning(coverage: &Coverage, release: &Release) -> Option<String> {
    let is_relevant = |run: &Run<'_>| release.branches.iter().any(|branch| run.is_on(branch));
    let runs = Vec::from_iter(coverage.runs().filter(is_relevant));
    let first = runs.iter().min_by_key(|run| run.first)?;
    // A branch that Subversion made has mail from before its first push.
    (release.cut > Some(project::MOVE_TO_GIT) && runs.iter().all(|run| run.parent.is_some())).then(|| {
        let (branch, date) = (first.branch, first.first.strftime("%F"));
        format!("This archive lacks the commits to {branch} before {date}. `listlens ingest --git DIR` reads them.")
    })
}

/// A note, if part of `period` is covered only by single commit mails. Push mail and git name each
/// commit's predecessor, so only they can prove that no commit was lost.
fn unproved_note(
    coverage: &Coverage,
    repos: &[String],
    period: Range<Timestamp>,
) -> Option<String> {
    let on_main = coverage.runs().filter(|run| run.is_on(project::MAIN));
    let runs = on_main.filter(|run| repos.iter().any(|repo| repo == run.repo));
    let chained = runs.map(|run| (run.first, run.last)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let is_proved = chained.is_some_and(|(first, last)| {
        first.duration_since(period.start) <= STALE && period.end.duration_since(last) <= STALE
    });
    let note = "For some of this time the archive has no chain of pushes, so a single lost mail \
        would leave no trace. `listlens ingest --git DIR` rules that out.";
    (!is_proved).then(|| note.to_owned())
}

/// The commits that may revert an audited commit without saying so. Such a commit changes exactly
/// the same files soon after it, and the diffs cannot be compared because the archive lacks one.
pub(super) fn possible_silent_reverts(
    view: &View<'_>,
    versions: &[Version],
    audited: &AuditedSet,
    missing: &[(Version, Missing)],
) -> Result<Vec<Unknown>> {
    const REASON: &str =
        "it changes just the files of a held commit, and one of their diffs is not in the archive";
    /// More commits without a diff than this mean that the archive never had the project's diffs.
    const MAX_WITHOUT_DIFF: usize = 200;
    let dated = versions.iter().filter_map(|it| Some((it, it.record()?, it.date?)));
    let dated = Vec::from_iter(dated.filter(|(_, record, _)| !record.paths.is_empty()));
    let Some(start) = dated.iter().map(|&(.., date)| date).min() else { return Ok(Vec::new()) };
    let has_diff = |version: &Version| version.change.latest_diff().is_some();
    let mut queries = vec![vec![Filter::lacks_diff(), Filter::Date(start..Timestamp::MAX)]];
    let without_diff =
        dated.iter().filter(|(version, ..)| !has_diff(version)).take(MAX_WITHOUT_DIFF);
    queries.extend(without_diff.map(|&(_, record, date)| {
        let until = date.saturating_add(REVERT_WINDOW).unwrap_or(Timestamp::MAX);
        vec![Filter::exact(Attribute::File, &record.paths[0].path), Filter::Date(date..until)]
    }));
    let mut numbers = Vec::new();
    for filters in queries {
        let found = view.find(&Query::all_of(filters), Grouping::Changes)?;
        numbers.extend(found.nearest(Some(start), MAX_WITHOUT_DIFF)?);
    }

    let mut by_files = HashMap::<Vec<&str>, Vec<_>>::default();
    for &(version, record, date) in &dated {
        by_files.entry(files_of(record)).or_default().push((version, date));
    }
    let reported = HashSet::from_iter(missing.iter().map(|(version, _)| &version.change.id));
    let mut unknown = Vec::new();
    let candidates = view.changes(sorted::in_order(numbers))?;
    for change in candidates.iter().filter(|it| it.is_on_main() && !reported.contains(&it.id)) {
        for (id, _, record) in change.landings() {
            let may_revert = |&(version, date): &(&Version, Timestamp)| {
                let is_soon = |it: Timestamp| it > date && it.duration_since(date) <= REVERT_WINDOW;
                let mut linked = change.links.iter().filter_map(|link| link.change.as_ref());
                record.date.is_some_and(is_soon)
                    && !linked.any(|id| *id == version.change.id)
                    && has_diff(version) != change.latest_diff().is_some()
            };
            let same_files = by_files.get(&files_of(record));
            if same_files.is_some_and(|earlier| earlier.iter().any(may_revert))
                && audited.is_in_time(record.date)
                && !audited.has(view, change, record)?
            {
                unknown.push(Unknown { name: id.short(), why: REASON });
            }
        }
    }
    Ok(unknown)
}

fn files_of(record: &Record) -> Vec<&str> {
    sorted::in_order(record.touched().collect())
}
