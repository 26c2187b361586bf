//! Adds to the archive the commits, branch points and tags of a git checkout that it lacks.

use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::{fmt, thread};

use anyhow::Result;
use indicatif::ProgressBar;
use jiff::Timestamp;

use crate::archive::checkouts::{self, Remembered};
use crate::archive::{Archive, Intake};
use crate::coverage::StepSource;
use crate::git::{Known, KnownRun, Shortfall, Upstream};
use crate::index::parse_fork;
use crate::query::Attribute;
use crate::raw::RawItem;
use crate::record::{Fork, Start};
use crate::{limits, project, text};

/// How many bundles of commits, each of about a MiB, may wait to be stored.
const BUNDLES_AHEAD: usize = 24;

/// What one reading of a checkout added to the archive.
pub struct CheckoutReport {
    repo: String,
    /// How many commits, branch points and tags were added.
    pub new: usize,
    pub unindexable: usize,
    shortfall: Shortfall,
}

/// Reads a checkout, and remembers its path so that `sync` reads it again.
pub fn ingest(
    checkout: &Path,
    remote: Option<&str>,
    since: Option<Timestamp>,
    folder: &Path,
    bar: &ProgressBar,
) -> Result<CheckoutReport> {
    let upstream = Upstream::open(checkout, remote, since)?;
    let remote = remote.map(str::to_owned);
    // The checkout is remembered first, so that `sync` finishes a reading that is interrupted.
    checkouts::remember(folder, &Remembered { folder: upstream.folder()?, remote, since })?;
    read(&upstream, folder, bar)
}

/// Reads what is new in a remembered checkout. If its folder is gone, warns and returns None.
pub fn catch_up(
    checkout: &Remembered,
    folder: &Path,
    bar: &ProgressBar,
) -> Result<Option<CheckoutReport>> {
    if !checkout.folder.exists() {
        let gone = checkout.folder.display();
        tracing::warn!(
            "warning: the checkout {gone} is gone; `listlens ingest --git DIR` replaces it"
        );
        return Ok(None);
    }
    let upstream = Upstream::open(&checkout.folder, checkout.remote.as_deref(), checkout.since)?;
    read(&upstream, folder, bar).map(Some)
}

fn read(upstream: &Upstream, folder: &Path, bar: &ProgressBar) -> Result<CheckoutReport> {
    let known = known(upstream, folder)?;
    // git is the slowest step, so it reads ahead while the archive is busy with a commit.
    let (bundles, received) = mpsc::sync_channel(BUNDLES_AHEAD);
    let (tally, shortfall) = thread::scope(|scope| {
        let reading = scope.spawn(move || read_in_bundles(upstream, &known, &bundles));
        let mut intake = None;
        let stored = received.into_iter().flatten().try_for_each(|item| {
            bar.inc(1);
            intake.get_or_insert_with(|| Intake::new(folder)).push(item)
        });
        // What was read before git failed is kept, and the next reading goes on from there.
        let tally = stored.and_then(|()| intake.map(Intake::finish).transpose());
        (tally, reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let tally = tally?.unwrap_or_default();
    let shortfall = shortfall?;
    let repo = upstream.repo().to_owned();
    Ok(CheckoutReport { repo, new: tally.new, unindexable: tally.unindexable, shortfall })
}

fn read_in_bundles(
    upstream: &Upstream,
    known: &Known,
    bundles: &SyncSender<Vec<RawItem>>,
) -> Result<Shortfall> {
    let (mut bundle, mut weight) = (Vec::new(), 0);
    let shortfall = upstream.read(known, &mut |item| {
        weight += item.weight();
        bundle.push(item);
        if weight >= limits::MIB {
            weight = 0;
            bundles.send(std::mem::take(&mut bundle))?;
        }
        Ok(())
    });
    bundles.send(bundle)?;
    shortfall
}

/// Lists the commits and branch points that the archive has, so that git need not read them again.
fn known(upstream: &Upstream, folder: &Path) -> Result<Known> {
    let archive = Archive::open_or_create(folder)?;
    let (index, mut known) = (archive.view()?.index, Known::default());
    // A partial clone would only fail again to give the diffs that it lacked.
    let source = if upstream.is_partial() { StepSource::Git } else { StepSource::GitDiffs };
    let mut repo = upstream.repo();
    for run in index.coverage()?.runs_read(upstream.repo(), source) {
        let (parent, tip) = (run.parent.map(str::to_owned), run.tip.to_owned());
        let on_branch = known.runs.entry(run.branch.to_owned()).or_default();
        on_branch.push(KnownRun { parent, start: run.first, tip });
        repo = if run.mirror_of.is_some() { project::REPO } else { repo };
    }
    for value in index.values(Attribute::Fork, "")?.keys() {
        let fork = parse_fork(value).filter(|(of, _)| *of == repo).map(|(_, fork)| fork);
        if let Some(Fork { branch, start: Some(Start::Commit(_)), .. }) = fork {
            known.references.insert(branch);
        }
    }
    Ok(known)
}

impl CheckoutReport {
    /// Sentences that tell the user what a shallow, partial or oversized history left out.
    pub fn remarks(&self) -> Vec<String> {
        let Shortfall { without_diff, too_large, cut_off, is_shallow, is_partial } =
            &self.shortfall;
        let remarks = [
            is_shallow.then(|| {
                "This is a shallow clone, so the archive lacks older commits and the diff of the \
                 oldest. `git fetch --unshallow` gets them."
                    .to_owned()
            }),
            (!cut_off.is_empty()).then(|| {
                let branches = cut_off.join(", ");
                format!(
                    "The clone does not reach back to the start of {branches}, which is not read."
                )
            }),
            (*is_partial && *without_diff > 0).then(|| {
                let commits = text::counted(*without_diff, "commit");
                format!(
                    "This is a partial clone, which lacks the files for the diffs of {commits}. \
                     Reverts and backports among them are known only by their words. Ingest a full \
                     clone to get the diffs."
                )
            }),
            (*too_large > 0).then(|| {
                let limit = limits::GIT_DIFF_BYTES / limits::MIB;
                let commits = text::counted(*too_large, "commit");
                format!("Only the paths are kept of {commits} with over {limit} MiB of diff.")
            }),
        ];
        remarks.into_iter().flatten().collect()
    }
}

impl fmt::Display for CheckoutReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} new commits and refs from git", self.repo, text::grouped(self.new))
    }
}
