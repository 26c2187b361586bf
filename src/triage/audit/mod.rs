//! Finds the reverts and fixes that a fork or a release lacks for the commits that it has.
//!
//! For example, a fork picked commit A. Upstream later reverted A with B, and relanded it with C.
//! The audit reports B and C as missing, in that order. The steps are:
//!
//! 1. `listing` reads the user's list of commits.
//! 2. `fork` uses a checkout, if there is one, to tell the fork's picks from its own work.
//! 3. `resolve` and `release` find the upstream commits that the list and the release contain.
//! 4. `walk` follows the links from those commits to the later ones that are missing.
//! 5. `coverage` checks that no gap in the archive could hide another missing commit.
//! 6. `picks` tries the missing commits in the checkout.

mod audited_set;
mod coverage;
mod fork;
mod fork_reverts;
pub mod listing;
mod picks;
mod release;
mod report;
mod resolve;
mod walk;
mod weight;

use anyhow::Result;
use jiff::Timestamp;

use self::audited_set::AuditedSet;
use self::coverage::CoverageCheck;
use self::listing::ListedCommit;
use self::picks::PickRequest;
pub use self::release::UnknownRelease;
pub use self::report::{Audit, Missing};
use self::resolve::Resolved;
use self::walk::{Version, Walk};
use crate::archive::View;
use crate::git::Checkout;
use crate::project;

#[derive(Default)]
pub struct Request<'a> {
    pub listed: Vec<ListedCommit>,
    /// A release whose commits are audited too. The listed commits count as picked on top of it.
    pub release: Option<&'a str>,
    /// Commits that landed after this moment are ignored. The default is now.
    pub as_of: Option<Timestamp>,
    pub checkout: Option<&'a Checkout>,
    /// The newest commit of a listed range. The missing commits are tried on top of it.
    pub tip: Option<&'a str>,
}

pub fn of(view: &View<'_>, request: Request<'_>) -> Result<Audit> {
    let Request { mut listed, as_of, checkout, tip, .. } = request;
    if let Some(checkout) = checkout {
        fork::identify(view, checkout, &mut listed)?;
    }
    let mut resolved = Resolved::of_list(view, &listed)?;
    let branches = resolved.versions.iter().filter_map(Version::record).flat_map(|it| &it.branches);
    let audited = AuditedSet {
        commits: resolved.versions.iter().filter_map(|version| version.commit.clone()).collect(),
        reverted: std::mem::take(&mut resolved.reverted),
        branches: branches.filter(|branch| project::is_release(branch)).cloned().collect(),
        release: request.release.map(|name| release::named(view, name, as_of)).transpose()?,
        as_of,
    };
    resolved.dedup();
    let listed_versions = resolved.versions.clone();
    let coverage = CoverageCheck::of(view, &listed, &listed_versions, &audited)?;
    let mut warnings = Vec::new();
    if let Some(release) = &audited.release {
        warnings = release.warnings(view)?;
        resolved.add(release.commits_to_check(view, &audited)?);
    }

    resolved.dedup();
    let Resolved { versions, absent, mut unknown, .. } = resolved;
    let amending_absent = resolve::later_changes_of_absent(view, &audited, &absent)?;
    let mut findings = Walk::new(view, &audited).run(&versions, &amending_absent)?;
    let missing = &findings.missing;
    unknown.extend(coverage::possible_silent_reverts(view, &listed_versions, &audited, missing)?);
    warnings.extend(coverage.warnings);
    let clean = findings.missing.is_empty() && unknown.is_empty() && warnings.is_empty();

    let (mut notes, mut onto) = (coverage.notes, None);
    if let Some(checkout) = checkout.filter(|_| !findings.missing.is_empty()) {
        let picks = PickRequest { view, checkout, audited: &audited, listed: &listed, tip };
        match picks.try_all(&listed_versions, &mut findings.missing) {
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
        gaps: coverage.gaps,
        warnings,
        notes,
    })
}

/// Audits a list given as text, without a checkout. It may be empty only if a release is named.
pub fn of_text(
    view: &View<'_>,
    list: &str,
    release: Option<&str>,
    as_of: Option<Timestamp>,
) -> Result<Audit> {
    let listed = listing::parse(list)?;
    anyhow::ensure!(release.is_some() || !listed.is_empty(), listing::ListError::Empty);
    of(view, Request { listed, release, as_of, ..Request::default() })
}
