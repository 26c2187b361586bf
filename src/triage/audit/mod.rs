//! Which commits of a fork or a release were reverted or repaired by commits that it lacks.

mod coverage;
mod holding;
pub mod listing;
mod release;
mod report;
mod resolve;
mod walk;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;

use self::holding::Holding;
use self::listing::Listed;
pub use self::release::UnknownRelease;
pub use self::report::{Audit, Missing};
use self::resolve::Held;
use self::walk::{Version, Walk};
use crate::archive::View;
use crate::project;

/// As [`of`], where only a release may go without a list.
pub fn of_text(view: &View<'_>, list: &str, release: Option<&str>) -> Result<Audit> {
    let has_list = release.is_none() || !list.trim().is_empty();
    of(view, &if has_list { listing::parse(list)? } else { Vec::new() }, release)
}

/// Audits `listed` together with all that `release` holds.
pub fn of(view: &View<'_>, listed: &[Listed], release: Option<&str>) -> Result<Audit> {
    let resolved: Vec<_> = listed.par_iter().map(|it| Held::of(view, it)).collect::<Result<_>>()?;
    let mut held = Held::default();
    resolved.into_iter().for_each(|more| held.add(more));
    let branches = held.versions.iter().filter_map(Version::record).flat_map(|it| &it.branches);
    let holding = Holding {
        commits: held.versions.iter().filter_map(|version| version.commit.clone()).collect(),
        branches: branches.filter(|branch| project::is_release(branch)).cloned().collect(),
        release: release.map(|name| release::named(view, name)).transpose()?,
    };
    let cut = holding.release.as_ref().and_then(|release| release.cut);
    let start = held.versions.iter().filter_map(|version| version.date).chain(cut).min();
    let branch = holding.release.as_ref();
    let mut warnings = branch.map(|it| it.doubts(view)).transpose()?.unwrap_or_default();
    let (released, hole) = rayon::join(
        || branch.map(|it| it.held(view, &holding)).transpose(),
        || start.map_or(Ok(None), |start| coverage::longest_hole(view, start)),
    );
    held.add(released?.unwrap_or_default());
    let Held { mut versions, absent, unknown } = held;
    // A commit's sequels are the same however often it is listed.
    let mut seen = foldhash::HashSet::default();
    versions.retain(|version| seen.insert((version.change.id.clone(), version.commit.clone())));

    let of_absent = resolve::sequels_of_absent(view, &holding, &absent)?;
    let findings = Walk { view, holding: &holding }.run(versions, of_absent)?;
    let clean = findings.missing.is_empty() && unknown.is_empty() && warnings.is_empty();
    warnings.extend(hole?);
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
