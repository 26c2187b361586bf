//! Whether the archive has all that could revert or repair what is held.

use std::ops::Range;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::holding::{Holding, Release};
use super::listing::Listed;
use super::report::{Missing, Unknown};
use super::walk::Version;
use crate::archive::View;
use crate::coverage::{Coverage, Gap, Run};
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::record::Record;
use crate::search::STALE;
use crate::{project, sorted};

/// A commit that is lost this long before a release's cut may still be reverted after it.
const REVERT_TIME: SignedDuration = SignedDuration::from_hours(60 * 24);

/// What the archive lacks between the oldest commit that is held and the moment asked about.
#[derive(Default)]
pub(super) struct Span {
    pub gaps: Vec<Gap>,
    /// Each keeps the audit from being clean.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

impl Span {
    pub fn of(
        view: &View<'_>,
        listed: &[Listed],
        held: &[Version],
        holding: &Holding,
    ) -> Result<Self> {
        let (coverage, release) = (view.index.coverage()?, holding.release.as_ref());
        let moment = holding.as_of.unwrap_or_else(Timestamp::now);
        let records = Vec::from_iter(held.iter().filter_map(Version::record));
        let own_since = listed.iter().filter_map(|it| it.own_since).min();
        let cut = release.and_then(|it| it.cut).and_then(|cut| cut.checked_sub(REVERT_TIME).ok());
        let starts = records.iter().filter_map(|it| it.date).chain(own_since).chain(cut);
        let Some(start) = starts.min().or(release.map(|_| Timestamp::MIN)) else {
            return Ok(Self::default());
        };
        let mut repos = Vec::from_iter(records.iter().map(|record| record.repository().to_owned()));
        repos.extend(release.and_then(|it| it.repo.clone()));
        let repos = if repos.is_empty() { coverage.repos() } else { sorted::in_order(repos) };

        let mut gaps = view.search().gaps()?;
        gaps.retain(|gap| {
            let is_its = gap.repo.as_ref().is_none_or(|repo| repos.contains(repo));
            is_its && gap.lacks_commits && gap.meets(&(start..moment)) && is_drawn_on(gap, holding)
        });
        let mut warnings = Vec::from_iter(Gap::warning(&gaps));
        let mains = Vec::from_iter(repos.iter().filter_map(|repo| coverage.of_main(repo, moment)));
        let end = match release.is_some() || records.is_empty() {
            true => mains.iter().map(|main| main.end).max(),
            false => ends(coverage, &records, moment).min(),
        };
        if let Some(end) = end.filter(|&end| moment.duration_since(end) > STALE) {
            warnings.push(format!(
                "This archive's commits end on {}, and what happened since is not known. Run \
                 `listlens sync`, after `git fetch` if it reads a checkout, or ask with --as-of.",
                end.strftime("%F")
            ));
        }
        let first = mains.iter().map(|main| main.start).min();
        if own_since.is_some_and(|written| first.is_none_or(|first| written < first)) {
            warnings.push(
                "Some of the fork's commits are older than this archive, so they may be picks that \
                 it cannot know. `listlens ingest --git DIR` reads the older history."
                    .to_owned(),
            );
        }
        warnings.extend(release.and_then(|release| late_start(coverage, release)));
        let period = start.max(first.unwrap_or(start))..end.unwrap_or(moment);
        let notes = Vec::from_iter(unchained(coverage, &repos, period));
        Ok(Self { gaps, warnings, notes })
    }
}

/// Whether a gap is on a branch that the holder has commits from.
fn is_drawn_on(gap: &Gap, holding: &Holding) -> bool {
    let of_release = holding.release.iter().flat_map(|release| &release.branches);
    let mut branches = holding.branches.iter().chain(of_release);
    match &gap.branch {
        Some(branch) => project::is_main(branch) || branches.any(|it| it == branch),
        None => gap.list.as_deref() != Some(project::BRANCH_COMMITS) || branches.next().is_some(),
    }
}

/// For each way in which commits of main came, until when the archive has what came after them.
fn ends<'a>(
    coverage: &'a Coverage,
    records: &[&'a Record],
    moment: Timestamp,
) -> impl Iterator<Item = Timestamp> {
    let on_main = records.iter().filter(|it| it.branches.iter().any(|on| project::is_main(on)));
    let mut ways = Vec::from_iter(on_main.map(|it| (it.repository(), &it.lists[..])));
    ways.extend(records.first().filter(|_| ways.is_empty()).map(|it| (it.repository(), &[][..])));
    sorted::in_order(ways).into_iter().filter_map(move |(repo, lists)| {
        let mailed =
            lists.iter().filter_map(|list| coverage.of_list(list, moment)).map(|it| it.end).max();
        let Some(mailed) = mailed else { return Some(coverage.of_main(repo, moment)?.end) };
        // Pushes or git take over from a list only if they start before it ends.
        let runs =
            Vec::from_iter(coverage.runs().filter(|it| it.repo == repo && it.is_on(project::MAIN)));
        let takes_over = runs.iter().any(|run| run.first.duration_since(mailed) <= STALE);
        runs.iter().filter(|_| takes_over).map(|run| run.last).chain([mailed]).max()
    })
}

/// Says so if the first commits of a release's own branch are not in the archive.
fn late_start(coverage: &Coverage, release: &Release) -> Option<String> {
    let is_its = |run: &Run<'_>| release.branches.iter().any(|branch| run.is_on(branch));
    let runs = Vec::from_iter(coverage.runs().filter(is_its));
    let first = runs.iter().min_by_key(|run| run.first)?;
    // A branch that Subversion made has mail from before its first push.
    (release.cut > Some(project::MOVE_TO_GIT) && runs.iter().all(|run| run.parent.is_some())).then(|| {
        let (branch, date) = (first.branch, first.first.strftime("%F"));
        format!("This archive lacks the commits to {branch} before {date}. `listlens ingest --git DIR` reads them.")
    })
}

/// Says so if some of `period` has neither pushes nor git to prove it whole.
fn unchained(coverage: &Coverage, repos: &[String], period: Range<Timestamp>) -> Option<String> {
    let runs = coverage
        .runs()
        .filter(|it| it.is_on(project::MAIN) && repos.iter().any(|repo| repo == it.repo));
    let chained = runs.map(|run| (run.first, run.last)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let is_proved = chained.is_some_and(|(first, last)| {
        first.duration_since(period.start) <= STALE && period.end.duration_since(last) <= STALE
    });
    (!is_proved).then(|| {
        "For some of this time the archive has no chain of pushes, so a single lost mail would leave \
         no trace. `listlens ingest --git DIR` rules that out."
            .to_owned()
    })
}

/// The commits that may undo a held one without saying so: they change just its files soon after
/// it, and the archive has the diff of only one of the two.
pub(super) fn uncompared(
    view: &View<'_>,
    held: &[Version],
    holding: &Holding,
    missing: &[(Version, Missing)],
) -> Result<Vec<Unknown>> {
    const WHY: &str =
        "it changes just the files of a held commit, and one of their diffs is not in the archive";
    /// More than this are of a project whose diffs the archive has never had.
    const MOST_WITHOUT_DIFF: usize = 200;
    let dated = held.iter().filter_map(|it| Some((it, it.record()?, it.date?)));
    let dated = Vec::from_iter(dated.filter(|(_, record, _)| !record.paths.is_empty()));
    let Some(start) = dated.iter().map(|&(.., date)| date).min() else { return Ok(Vec::new()) };
    let has_diff = |version: &Version| version.change.latest_diff().is_some();
    let mut queries = vec![vec![Filter::lacks_diff(), Filter::Date(start..Timestamp::MAX)]];
    let bare = dated.iter().filter(|(version, ..)| !has_diff(version)).take(MOST_WITHOUT_DIFF);
    queries.extend(bare.map(|&(_, record, date)| {
        let until = date.saturating_add(REVERT_TIME).unwrap_or(Timestamp::MAX);
        vec![Filter::exact(Attribute::File, &record.paths[0].path), Filter::Date(date..until)]
    }));
    let mut numbers = Vec::new();
    for filters in queries {
        let found = view.find(&Query::all_of(filters), Grouping::Changes)?;
        numbers.extend(found.nearest(Some(start), MOST_WITHOUT_DIFF)?);
    }

    let mut by_files = HashMap::<Vec<&str>, Vec<_>>::default();
    for &(version, record, date) in &dated {
        by_files
            .entry(sorted::in_order(record.touched().collect()))
            .or_default()
            .push((version, date));
    }
    let told = HashSet::from_iter(missing.iter().map(|(version, _)| &version.change.id));
    let mut unknown = Vec::new();
    for change in view
        .changes(sorted::in_order(numbers))?
        .iter()
        .filter(|it| it.is_on_main() && !told.contains(&it.id))
    {
        for (id, _, record) in change.landings() {
            let is_after = |&(version, date): &(&Version, Timestamp)| {
                let is_soon = record
                    .date
                    .is_some_and(|it| it > date && it.duration_since(date) <= REVERT_TIME);
                let is_linked = change
                    .links
                    .iter()
                    .any(|link| link.change.as_ref() == Some(&version.change.id));
                is_soon && !is_linked && has_diff(version) != change.latest_diff().is_some()
            };
            let same_files = by_files.get(&sorted::in_order(record.touched().collect()));
            if same_files.is_some_and(|held| held.iter().any(is_after))
                && holding.had_landed(record.date)
                && !holding.has(view, change, record)?
            {
                unknown.push(Unknown { name: id.short(), why: WHY });
            }
        }
    }
    Ok(unknown)
}
