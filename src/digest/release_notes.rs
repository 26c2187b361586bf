//! Makes the digest of a long period a draft of release notes: only what landed, and is there at the end.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashSet;

use super::activity::Activity;
use super::choose::{self, Choice};
use super::highlight;
use super::lookups::Lookups;
use super::model::{Folded, Topic};
use super::window::Window;
use crate::change::{Change, ChangeId};
use crate::record::Relation;

const HIGHLIGHTS: usize = 20;
/// How many other changes are listed, the largest first, unless all are asked for.
const LANDINGS: usize = 200;

/// Takes out of `activities` all that gets no entry, and says what that was.
pub fn fold(activities: &mut Vec<Activity<'_>>, window: &Window) -> Vec<Folded> {
    for activity in activities.iter_mut() {
        activity.keep_only_landings(window);
    }
    activities.retain(Activity::has_landed);
    let landed = HashSet::from_iter(activities.iter().map(|activity| activity.change.id.clone()));
    let gone = activities.iter().filter(|activity| is_out_at_the_end(activity, window));
    let gone = HashSet::from_iter(gone.map(|activity| activity.change.id.clone()));
    let leads_to = |change: &Change, relation, is_wanted: &dyn Fn(&ChangeId) -> bool| {
        let mut links = change.links_of(relation).peekable();
        links.peek().is_some() && links.all(|link| link.change.as_ref().is_some_and(is_wanted))
    };
    let is_here = |id: &_| landed.contains(id);
    let has_stayed = |id: &_| landed.contains(id) && !gone.contains(id);
    let mut fold = |what, is_folded: &dyn Fn(&Change) -> bool| Folded {
        what,
        count: activities.extract_if(.., |it| is_folded(it.change)).count(),
    };
    let folded = [
        fold("revert", &|change| leads_to(change, Relation::Reverts, &is_here)),
        fold("reland", &|change| leads_to(change, Relation::Relands, &has_stayed)),
        fold("reverted change", &|change| gone.contains(&change.id)),
        fold("follow-up", &|change| leads_to(change, Relation::FollowsUp, &has_stayed)),
        fold("backport", &|change| leads_to(change, Relation::Backports, &has_stayed)),
    ];
    folded.into_iter().filter(|folded| folded.count > 0).collect()
}

/// Whether the last that happened to it within the window, on any branch, took it out.
fn is_out_at_the_end(activity: &Activity<'_>, window: &Window) -> bool {
    let events = activity.change.branch_history.iter().flat_map(|there| {
        there.events.iter().filter(|event| window.has_landing(&there.branch, event.date))
    });
    events.max_by_key(|event| event.date).is_some_and(|event| !event.is_in)
}

pub fn choose<'a>(
    activities: &'a [Activity<'a>],
    all: bool,
    lookups: &Lookups,
) -> Result<Vec<Choice<'a>>> {
    let highlights = highlight::pick(activities.iter(), HIGHLIGHTS, lookups)?;
    let is_other =
        |one: &&Activity<'_>| highlights.iter().all(|pick| pick.change.id != one.change.id);
    let mut others = Vec::from_iter(activities.iter().filter(is_other));
    others.sort_by_cached_key(|one| (Reverse(choose::lines_outside_tests(one)), &one.change.id));
    let shown = if all { others.len() } else { others.len().min(LANDINGS) };
    let choices = [
        Choice { topic: Topic::Highlights, shown: highlights.len(), activities: highlights },
        Choice { topic: Topic::Landed, shown, activities: others },
    ];
    Ok(choices.into_iter().filter(|choice| !choice.activities.is_empty()).collect())
}
