//! Builds a person's queue: the changes that wait for them, their own that wait for others, and
//! what followed their landings. A change is in one section only.

mod event;
mod state;

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde::Serialize;
use strum::{EnumIter, IntoEnumIterator};
use utoipa::ToSchema;

pub use self::event::Event;
use self::event::{Cause, label};
use self::state::EntryState;
pub use self::state::QueueState;
use crate::archive::View;
use crate::change::{Change, Flag, Link, Wait, Why};
use crate::coverage::Gap;
use crate::index::ChangeNumber;
use crate::query::{self, Facet, Filter, Grouping, Node, Query, Role};
use crate::record::{CommentKind, Relation};
use crate::triage::ChangeLine;
use crate::words::fold;
use crate::{project, sorted};

/// How many days back from the archive's last mail "After landing" looks.
const RECENT_DAYS: i64 = 30;
const MAX_EVENTS: usize = 3;

const UNMAILED: &str =
    "Review requests made with GitHub's button are never mailed, so they are not here.";

#[derive(Serialize, ToSchema)]
pub struct Queue {
    /// Their login, where one is known.
    pub person: String,
    /// The query that finds these changes, for a feed or a subscription.
    pub query: String,
    pub sections: Vec<Section>,
    /// How many entries of the user's own queue are left out, as done or snoozed.
    pub hidden: Option<usize>,
    /// What the answer cannot know.
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = QueueSection)]
pub struct Section {
    pub topic: Topic,
    pub total: usize,
    /// The latest first.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, EnumIter, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = QueueTopic)]
pub enum Topic {
    ToReview,
    ToAnswer,
    Approved,
    AfterLanding,
    WithOthers,
    Mentioned,
}

#[derive(Serialize, ToSchema)]
#[schema(as = QueueEntry)]
pub struct Entry {
    #[serde(flatten)]
    pub change: ChangeLine,
    /// Everyone whom the change waits for.
    pub waiting: Vec<String>,
    /// The events that put the change in this section, the latest first.
    pub evidence: Vec<Event>,
    /// If the author has pushed since their review: the `pushes` of the interdiff that shows what.
    pub pushed_since_review: Option<String>,
    /// Whether the entry is new since the user last looked. Only the user's own queue has this,
    /// `done` and `snoozed_until`.
    pub new: Option<bool>,
    pub done: Option<bool>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub snoozed_until: Option<Timestamp>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.sections.iter().all(|section| section.total == 0)
    }
}

impl Topic {
    pub fn heading(self) -> &'static str {
        match self {
            Self::ToReview => "To review",
            Self::Mentioned => "Mentioned",
            Self::ToAnswer => "Own changes, to answer",
            Self::Approved => "Approved, not landed",
            Self::AfterLanding => "After landing",
            Self::WithOthers => "Own changes, waiting for others",
        }
    }
}

/// A change with its section, before any mail is read for its entry.
struct Queued<'c> {
    change: &'c Change,
    topic: Topic,
    causes: Vec<Cause<'c>>,
    state: Option<EntryState>,
}

impl Queued<'_> {
    fn is_new(&self) -> bool {
        self.state.is_some_and(|state| state.is_new)
    }
}

struct QueueOwner<'v> {
    view: &'v View<'v>,
    /// Every name, login and address of theirs, case-folded.
    handles: HashSet<String>,
    recent: Timestamp,
}

/// The queue of the person `typed`, with at most `most` entries in each section, or None if the
/// archive does not know them. `own` is given only if they are the user.
pub fn of(
    view: &View<'_>,
    typed: &str,
    most: usize,
    own: Option<&QueueState>,
) -> Result<Option<Queue>> {
    let typed = typed.trim().trim_start_matches('@');
    let Some(person) = view.index.known_as(typed)? else { return Ok(None) };
    let end = view.search().period().map_or(Timestamp::MIN, |(_, last)| last.min(Timestamp::now()));
    let recent = end.saturating_sub(SignedDuration::from_hours(24 * RECENT_DAYS))?;
    let handles = view.index.handles(typed)?.iter().map(|handle| fold(handle)).collect();
    let owner = QueueOwner { view, handles, recent };

    let changes = view.changes(candidates(view, typed, recent)?)?;
    let mut queued = Vec::new();
    for change in &changes {
        let Some((topic, causes)) = owner.topic_and_causes(change) else { continue };
        let state = |own: &QueueState| {
            anyhow::Ok(own.state(&change.id, owner.latest_news(change, &causes)?))
        };
        queued.push(Queued { state: own.map(state).transpose()?, change, topic, causes });
    }
    let hidden = own.map(|own| {
        let is_hidden = |it: &mut Queued<'_>| it.state.is_some_and(EntryState::is_hidden);
        let hidden = queued.extract_if(.., |it| is_hidden(it) && !own.shows_hidden).count();
        queued.retain(|it| it.is_new() || !own.shows_only_new);
        hidden
    });
    queued.sort_by_key(|it| {
        Reverse((it.is_new(), it.causes.first().and_then(Cause::date), &it.change.id))
    });
    let section = |topic| {
        let queued = Vec::from_iter(queued.iter().filter(|it| it.topic == topic));
        let entries = queued.par_iter().take(most).map(|queued| owner.entry(queued));
        Ok(Section { topic, total: queued.len(), entries: entries.collect::<Result<_>>()? })
    };
    let terms = ["waiting", "mentioned", "author"].map(|name| query::term(name, &person));
    let mut warnings = vec![UNMAILED.to_owned()];
    warnings.extend(view.search().silence(Timestamp::now()));
    warnings.extend(coverage_warnings(view, typed, recent)?);
    let sections = Topic::iter().map(section).collect::<Result<_>>()?;
    Ok(Some(Queue { query: terms.join(" OR "), hidden, person, sections, warnings }))
}

/// Warns of gaps in the last weeks, and of lists that the archive lacks for the person's projects.
fn coverage_warnings(view: &View<'_>, typed: &str, recent: Timestamp) -> Result<Vec<String>> {
    let (search, lately) = (view.search(), recent..Timestamp::MAX);
    let roles = [Role::Author, Role::By].map(|role| Filter::Person(role, typed.to_owned()));
    let theirs = Query::from(Node::Any(roles.map(Node::Filter).into()));
    let found = view.find(&theirs.and(Filter::Date(lately.clone())), Grouping::Changes)?;
    let facets = found.facets(&[Facet::Project], "", usize::MAX)?;
    let worked_on = facets.of(Facet::Project).iter().map(|found| found.value.clone());
    let projects = worked_on.filter(|name| project::projects().any(|it| it == name)).collect();
    let mut gaps = search.gaps()?;
    gaps.retain(|gap| gap.meets(&lately));
    Ok(Gap::warning(&gaps).into_iter().chain(search.lacking_lists(&projects, &lately)?).collect())
}

fn candidates(view: &View<'_>, typed: &str, recent: Timestamp) -> Result<Vec<ChangeNumber>> {
    let person = |role| Filter::Person(role, typed.to_owned());
    let mut numbers = Vec::new();
    for all in [
        vec![person(Role::Waiting)],
        vec![person(Role::Mentioned)],
        vec![person(Role::Author), Filter::is(Flag::Open)],
        vec![person(Role::By), Filter::is(Flag::Open), Filter::is(Flag::Approved)],
        vec![person(Role::Author), Filter::Date(recent..Timestamp::MAX)],
        vec![person(Role::Author), Filter::AmendedSince(recent)],
    ] {
        numbers.extend(view.find(&Query::all_of(all), Grouping::Changes)?.change_numbers());
    }
    Ok(sorted::in_order(numbers))
}

impl QueueOwner<'_> {
    fn is_them(&self, handle: &str) -> bool {
        self.handles.contains(&fold(handle))
    }

    fn topic_and_causes<'c>(&self, change: &'c Change) -> Option<(Topic, Vec<Cause<'c>>)> {
        let is_own = change.author.handle().is_some_and(|author| self.is_them(author));
        if !change.has(Flag::Open) {
            let causes = self.after_landing(change).filter(|causes| is_own && !causes.is_empty());
            return Some((Topic::AfterLanding, causes?));
        }
        let waits = change.waits();
        let mention = change.unanswered_mentions().into_iter().find(|it| self.is_them(it.person));
        if let Some(&wait) = waits.iter().find(|wait| self.is_them(wait.person)) {
            let topic = match wait.why {
                Why::Approved => Topic::Approved,
                _ if is_own => Topic::ToAnswer,
                _ => Topic::ToReview,
            };
            // What was said after an approval is shown with it, whatever its wording.
            let said = change.feedback().next_back().filter(|it| it.order() > wait.since.order());
            let said =
                said.filter(|_| topic == Topic::Approved).map(|it| Cause::Record("said", it));
            return Some((topic, said.into_iter().chain([Cause::Wait(wait)]).collect()));
        }
        if let Some(mention) = mention {
            return Some((Topic::Mentioned, vec![Cause::Wait(mention)]));
        }
        if is_own {
            let mut causes = Vec::from_iter(waits.into_iter().map(Cause::Wait));
            causes.sort_by_key(|cause| Reverse(cause.date()));
            if causes.is_empty() {
                let why = if change.feedback().next().is_none() { "unreviewed" } else { "said" };
                causes.push(Cause::Record(why, change.acts().next_back()?));
            }
            return Some((Topic::WithOthers, causes));
        }
        let mut theirs = change.feedback().filter(|record| self.is_them(record.actor.label()));
        let approval = theirs
            .rfind(|record| record.approves() || record.remark.comment_kind == CommentKind::Assent);
        let approval = approval.filter(|_| change.is_ready_to_land())?;
        Some((Topic::Approved, vec![Cause::Record("approved", approval)]))
    }

    fn after_landing<'c>(&self, change: &'c Change) -> Option<Vec<Cause<'c>>> {
        let landed = change.landings().first()?.2.date?;
        let said = change.feedback().map(|record| Cause::Record("said", record));
        let failed = change.bots().filter(|(_, bot)| bot.has_failed());
        let failed = failed.map(|(record, _)| Cause::Record("failed", record));
        let by_others =
            |link: &Link| link.author.as_ref().is_none_or(|it| !self.is_them(it.label()));
        let is_news = |link: &&Link| by_others(link) || link.relation == Relation::RevertedBy;
        let amended = change.amendments().filter(is_news).map(Cause::Link);
        let mut causes = Vec::from_iter(said.chain(failed).chain(amended));
        causes.retain(|it| it.date().is_some_and(|date| date > landed && date >= self.recent));
        causes.sort_by_key(|cause| Reverse(cause.date()));
        Some(causes)
    }

    /// The arrival number of the latest act or cause that is not the owner's own. A `done` mark
    /// holds until this passes it.
    fn latest_news(&self, change: &Change, causes: &[Cause<'_>]) -> Result<u64> {
        let by_others = change.acts().filter(|record| !self.is_them(record.actor.label()));
        let mut latest = by_others.filter_map(|record| record.arrival(None)).max();
        for cause in causes {
            latest = latest.max(match *cause {
                Cause::Link(link) => self.view.linked(link)?.and_then(|other| {
                    other.commits().next().or(other.records.first())?.arrival(None)
                }),
                Cause::Wait(Wait { since: record, .. }) | Cause::Record(_, record) => {
                    record.arrival(None).filter(|_| !self.is_them(record.actor.label()))
                }
            });
        }
        Ok(latest.unwrap_or(0))
    }

    fn entry(&self, Queued { change, causes, state, .. }: &Queued<'_>) -> Result<Entry> {
        let events = causes.iter().take(MAX_EVENTS).map(|&cause| event::event(self.view, cause));
        let waiting = change.waits().into_iter().map(|wait| label(wait.person).to_owned());
        Ok(Entry {
            change: ChangeLine::of(change),
            waiting: waiting.collect(),
            evidence: events.collect::<Result<_>>()?,
            pushed_since_review: self.pushed_since_review(change),
            new: state.map(|state| state.is_new),
            done: state.map(|state| state.is_done),
            snoozed_until: state.and_then(|state| state.snoozed_until),
        })
    }

    fn pushed_since_review(&self, change: &Change) -> Option<String> {
        let review = change.feedback().rfind(|record| self.is_them(record.actor.label()))?;
        let pushes = change.pushes();
        let reviewed = pushes.iter().rfind(|push| push.record.order() < review.order())?.number;
        (reviewed < pushes.len()).then(|| format!("{reviewed}..{}", pushes.len()))
    }
}
