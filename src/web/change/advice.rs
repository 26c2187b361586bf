//! The suggested reviewers and similar changes on the page of an open, closed or reverted change.

use askama::Template;

use crate::archive::View;
use crate::change::{Change, Status};
use crate::triage::ChangeOrPatch;
use crate::triage::reviewers::{self, Suggestions};
use crate::triage::similar::{self, SimilarChange};
use crate::web::{Result, link};

const MAX_REVIEWERS: usize = 3;
const MAX_SIMILAR: usize = 4;

#[derive(Default, Template)]
#[template(path = "web/change/advice.html")]
pub(super) struct Advice {
    reviewers: Option<Suggestions>,
    /// Similar changes in groups, each with its heading. No group is empty.
    groups: Vec<(&'static str, Vec<SimilarChange>)>,
    /// What the search for similar changes could not cover.
    warnings: Vec<String>,
    all_url: String,
}

impl Advice {
    pub fn of(view: &View<'_>, change: &Change) -> Result<Self> {
        if !matches!(change.status, Some(Status::Open | Status::Closed | Status::Reverted)) {
            return Ok(Self::default());
        }
        let target = ChangeOrPatch::of_change(view, change)?;
        let awaits_review = change.status == Some(Status::Open)
            && change.reviewers().is_empty()
            && change.feedback().next().is_none();
        let reviewers =
            awaits_review.then(|| reviewers::suggest(view, &target, None, MAX_REVIEWERS));
        let similar = similar::find(view, &target)?;
        // Linked changes and the rest of the stack are shown elsewhere on the page.
        let is_new = |other: &SimilarChange| {
            change.links.iter().all(|link| link.change.as_ref() != Some(&other.change.id))
                && other.change.id.pr().is_none_or(|number| !change.stack().contains(&number))
        };
        let (open, attempts): (Vec<_>, _) =
            similar.results.into_iter().filter(is_new).partition(|it| it.kind == "open");
        let groups = [("Similar open changes", open), ("Other attempts", attempts)];
        Ok(Self {
            reviewers: reviewers.transpose()?.filter(|found| !found.results.is_empty()),
            groups: groups.into_iter().filter(|(_, all)| !all.is_empty()).collect(),
            warnings: similar.warnings,
            all_url: link::with("/api/v1/similar", &[("ref", &change.id.to_string())]),
        })
    }
}
