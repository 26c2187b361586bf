//! Which commits of a fork or a release were reverted or repaired by commits that it lacks.
//!
//! A `listing` is read, and `resolve`d to the upstream commits that it holds, with the help of a
//! checkout for a `fork`'s own. The `walk` follows those to what is missing. `coverage` says
//! whether the archive can know that this is all, and `picks` whether the list applies.

mod coverage;
mod fork;
mod holding;
pub mod listing;
mod picks;
mod release;
mod report;
mod resolve;
mod reverts;
mod walk;
mod weight;

use anyhow::Result;
use jiff::Timestamp;

use self::coverage::Span;
use self::holding::Holding;
use self::listing::Listed;
use self::picks::Picks;
pub use self::release::UnknownRelease;
pub use self::report::{Audit, Missing};
use self::resolve::Held;
use self::walk::{Version, Walk};
use crate::archive::View;
use crate::git::Checkout;
use crate::project;

#[derive(Default)]
pub struct Request<'a> {
    pub listed: Vec<Listed>,
    /// All that this release holds is audited too.
    pub release: Option<&'a str>,
    /// What landed after this moment does not count. None is now.
    pub as_of: Option<Timestamp>,
    pub checkout: Option<&'a Checkout>,
    /// The end of the range that was listed, which the missing commits are tried on.
    pub tip: Option<&'a str>,
}

pub fn of(view: &View<'_>, request: Request<'_>) -> Result<Audit> {
    let Request { mut listed, as_of, checkout, tip, .. } = request;
    if let Some(checkout) = checkout {
        fork::identify(view, checkout, &mut listed)?;
    }
    let mut held = Held::of_all(view, &listed)?;
    let branches = held.versions.iter().filter_map(Version::record).flat_map(|it| &it.branches);
    let holding = Holding {
        commits: held.versions.iter().filter_map(|version| version.commit.clone()).collect(),
        reverted: std::mem::take(&mut held.reverted),
        branches: branches.filter(|branch| project::is_release(branch)).cloned().collect(),
        release: request.release.map(|name| release::named(view, name, as_of)).transpose()?,
        as_of,
    };
    held.drop_repeats();
    let picked = held.versions.clone();
    let span = Span::of(view, &listed, &picked, &holding)?;
    let mut warnings = Vec::new();
    if let Some(release) = &holding.release {
        warnings = release.doubts(view)?;
        held.add(release.held(view, &holding)?);
    }

    held.drop_repeats();
    let Held { versions, absent, mut unknown, .. } = held;
    let of_absent = resolve::later_changes_of_absent(view, &holding, &absent)?;
    let mut findings = Walk::new(view, &holding).run(&versions, &of_absent)?;
    unknown.extend(coverage::uncompared(view, &picked, &holding, &findings.missing)?);
    warnings.extend(span.warnings);
    let clean = findings.missing.is_empty() && unknown.is_empty() && warnings.is_empty();

    let (mut notes, mut onto) = (span.notes, None);
    if let Some(checkout) = checkout.filter(|_| !findings.missing.is_empty()) {
        let picks = Picks { view, checkout, holding: &holding, listed: &listed, tip };
        match picks.try_all(&picked, &mut findings.missing) {
            Ok(tried_on) => onto = Some(tried_on),
            Err(error) => notes.push(format!("The picks were not tried: {error:#}.")),
        }
    }
    let proposed = findings.proposed.into_iter().filter(|_| request.release.is_none());
    Ok(Audit {
        clean,
        refs: listed.len(),
        own: listed.iter().filter(|it| it.own_since.is_some()).count(),
        release: request.release.map(str::to_owned),
        onto,
        missing: findings.missing.into_iter().map(|(_, missing)| missing).collect(),
        proposed: proposed.map(|(_, proposal)| proposal).collect(),
        unknown,
        gaps: span.gaps,
        warnings,
        notes,
    })
}

/// For a list that is given as text, and no checkout. Only a release may go without a list.
pub fn of_text(
    view: &View<'_>,
    list: &str,
    release: Option<&str>,
    as_of: Option<Timestamp>,
) -> Result<Audit> {
    let listed = listing::parse(list)?;
    anyhow::ensure!(release.is_some() || !listed.is_empty(), listing::Unreadable::Empty);
    of(view, Request { listed, release, as_of, ..Request::default() })
}
