//! Lists a directory's open changes that nobody has answered, and measures how long a first review
//! takes there.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::{ChangeLine, ChangeOrPatch, reviewers};
use crate::archive::View;
use crate::change::{Change, Flag};
use crate::query::{Attribute, Filter, Grouping, Query, Sort};
use crate::record::Kind;
use crate::text;

/// How many of the latest changes the months are worked out from, and how many of the oldest
/// unanswered ones are put in order.
const MAX_READ: usize = 1000;
const MAX_MONTHS: usize = 12;
const SUGGESTED: usize = 3;

#[derive(Serialize, ToSchema)]
pub struct Health {
    /// How many open changes nobody but their author has written on. Drafts are not counted.
    pub total: usize,
    /// The unanswered changes that have waited longest.
    pub unreviewed: Vec<Unreviewed>,
    /// Review times by month, the latest first.
    pub months: Vec<Month>,
    /// What the answer leaves out or cannot know.
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Unreviewed {
    #[serde(flatten)]
    pub change: ChangeLine,
    /// When it was opened, or last made ready for review.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    /// Who could take it, the best first.
    pub reviewers: Vec<String>,
}

/// The changes that were opened in one month.
#[derive(Serialize, ToSchema)]
pub struct Month {
    /// As in 2026-02.
    pub month: String,
    pub opened: usize,
    pub reviewed: usize,
    /// The median time to a first review, of those that have had one.
    pub median_hours: Option<f64>,
}

impl Month {
    /// `5 hours`, `3 days`, or `none yet`.
    pub fn median(&self) -> String {
        match self.median_hours {
            None => "none yet".to_owned(),
            Some(hours @ ..1.0) => text::counted((60.0 * hours).round() as usize, "minute"),
            Some(hours @ ..48.0) => text::counted(hours.round() as usize, "hour"),
            Some(hours) => text::counted((hours / 24.0).round() as usize, "day"),
        }
    }
}

/// The health of a file or a directory, or with no `path` of the whole tree. At most `most` changes
/// are listed.
pub fn of(view: &View<'_>, path: Option<&str>, most: usize) -> Result<Health> {
    let all = match path.filter(|path| !path.is_empty()) {
        Some(path) => view.search().touching(&[path])?,
        None => view.find(&Query::everything(), Grouping::Changes)?,
    };
    let unanswered = all.and(&Filter::is(Flag::Unreviewed))?;
    let total = unanswered.count()? - unanswered.and(&Filter::is(Flag::Draft))?.count()?;
    let mut oldest = unanswered.page(Sort::Oldest, None, MAX_READ)?.hits(|change| change)?;
    oldest.retain(|hit| !hit.change.has(Flag::Draft));
    oldest.sort_by_key(|hit| ready_since(&hit.change, Timestamp::MAX).unwrap_or(Timestamp::MAX));
    let describe = |change: &Change| {
        let target = ChangeOrPatch::of_change(view, change)?;
        let suggested = reviewers::suggest(view, &target, None, SUGGESTED)?;
        let reviewers = suggested.results.into_iter().map(|it| it.person).collect();
        let since = ready_since(change, Timestamp::MAX);
        Ok(Unreviewed { change: ChangeLine::of(change), since, reviewers })
    };
    let unreviewed = oldest.par_iter().take(most).map(|hit| describe(&hit.change));

    let opened = all.and(&Filter::exact(Attribute::Kind, Kind::Pr.name()))?;
    let latest = view.changes(opened.latest(Timestamp::MAX, MAX_READ)?)?;
    let mut warnings = view.search().caveats(&Query::of(Filter::is(Flag::Unreviewed)))?;
    warnings.extend(view.search().silence(Timestamp::now()));
    if all.count()? == 0 {
        warnings.push("No change in this archive touches that path.".to_owned());
    } else if opened.count()? > MAX_READ {
        let read = text::grouped(MAX_READ);
        warnings.push(format!(
            "The months are of the latest {read} changes, so the earliest may be cut short."
        ));
    }
    let unreviewed = unreviewed.collect::<Result<_>>()?;
    Ok(Health { total, unreviewed, months: months(&latest), warnings })
}

/// When the change's wait for a review began, going by the records up to `time`.
fn ready_since(change: &Change, time: Timestamp) -> Option<Timestamp> {
    let starts =
        change.records.iter().filter(|it| it.kind == Kind::Pr || it.did("ready_for_review"));
    let start = starts.filter_map(|record| record.date).rfind(|&date| date <= time);
    start.or_else(|| change.records.first()?.date)
}

fn months(changes: &[Change]) -> Vec<Month> {
    let mut waits = BTreeMap::<String, Vec<Option<f64>>>::new();
    for change in changes {
        let Some(opened) = change.description().and_then(|record| record.date) else { continue };
        let review = change.feedback().find_map(|record| record.date);
        let wait =
            review.and_then(|review| Some(review.duration_since(ready_since(change, review)?)));
        let hours = wait.map(|wait| wait.as_secs_f64().max(0.0) / 3600.0);
        waits.entry(opened.strftime("%Y-%m").to_string()).or_default().push(hours);
    }
    let month = |(month, waits): (String, Vec<Option<f64>>)| {
        let mut hours = Vec::from_iter(waits.iter().flatten().copied());
        hours.sort_by(f64::total_cmp);
        let middle = |it: &f64| it.midpoint(hours[(hours.len() - 1) / 2]);
        let median_hours = hours.get(hours.len() / 2).map(middle);
        Month { month, opened: waits.len(), reviewed: hours.len(), median_hours }
    };
    waits.into_iter().rev().take(MAX_MONTHS).map(month).collect()
}
