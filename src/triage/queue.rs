//! One person's work: what waits for them, what they wait for, and what followed their landings.

use anyhow::Result;
use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde::Serialize;
use strum::{EnumIter, IntoEnumIterator};
use utoipa::ToSchema;

use super::Brief;
use crate::archive::View;
use crate::change::{Change, ChangeId, Link, Trait, Wait, Why};
use crate::coverage::Gap;
use crate::index::ChangeNumber;
use crate::present::{quotation, wording};
use crate::project;
use crate::query::{self, Facet, Filter, Grouping, Node, Query, Role};
use crate::record::{Gist, Kind, Record, Relation, remark};
use crate::words::fold;
use crate::{sorted, text};

/// How long before the archive's last mail something may have followed a landing.
const RECENT_DAYS: i64 = 30;
const MOST_EVENTS: usize = 3;
const QUOTE_CHARS: usize = 200;

const UNMAILED: &str =
    "Review requests made with GitHub's button are never mailed, so they are not here.";

#[derive(Serialize, ToSchema)]
pub struct Queue {
    /// Their login, where one is known.
    pub person: String,
    /// The query that follows all of it, as a feed or a subscription.
    pub query: String,
    pub sections: Vec<Section>,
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
}

#[derive(Serialize, ToSchema)]
#[schema(as = QueueEntry)]
pub struct Entry {
    #[serde(flatten)]
    pub change: Brief,
    /// Everyone whose move it is.
    pub waiting: Vec<String>,
    /// What put it here, the latest first.
    pub evidence: Vec<Event>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = QueueEvent)]
pub struct Event {
    /// asked, pushed, answered, reviewed, changes_requested, approved, unreviewed, said, failed, or
    /// the relation of a link.
    pub why: &'static str,
    pub words: String,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub date: Option<Timestamp>,
    pub quote: Option<String>,
    /// The id of the record that shows it.
    pub record: Option<String>,
    /// The other change, for a link.
    #[serde(skip)]
    pub other: Option<ChangeId>,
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
            Self::ToAnswer => "Own changes, to answer",
            Self::Approved => "Approved, not landed",
            Self::AfterLanding => "After landing",
            Self::WithOthers => "Own changes, waiting for others",
        }
    }
}

/// What puts a change in a section, before any mail is read for it.
#[derive(Clone, Copy)]
enum Cause<'c> {
    Wait(Wait<'c>),
    Record(&'static str, &'c Record),
    Link(&'c Link),
}

struct Reader<'v> {
    view: &'v View<'v>,
    /// Folded.
    handles: HashSet<String>,
    recent: Timestamp,
}

/// With at most `most` entries in each section. None if the archive has never heard of them.
pub fn of(view: &View<'_>, typed: &str, most: usize) -> Result<Option<Queue>> {
    let typed = typed.trim().trim_start_matches('@');
    let Some(person) = view.index.known_as(typed)? else { return Ok(None) };
    let end = view.search().period().map_or(Timestamp::MIN, |(_, last)| last.min(Timestamp::now()));
    let recent = end.saturating_sub(SignedDuration::from_hours(24 * RECENT_DAYS))?;
    let handles = view.index.handles(typed)?.iter().map(|handle| fold(handle)).collect();
    let reader = Reader { view, handles, recent };

    let changes = view.changes(candidates(view, typed, recent)?)?;
    let mut placed = Vec::from_iter(changes.iter().filter_map(|it| Some((it, reader.place(it)?))));
    placed.sort_by_key(|(change, (_, causes))| {
        std::cmp::Reverse((causes.first().and_then(Cause::date), &change.id))
    });
    let section = |topic| {
        let own = Vec::from_iter(placed.iter().filter(|(_, (own, _))| *own == topic));
        let entries = own.par_iter().take(most).map(|(change, (_, it))| reader.entry(change, it));
        Ok(Section { topic, total: own.len(), entries: entries.collect::<Result<_>>()? })
    };
    let [waiting, author] = ["waiting", "author"].map(|name| query::term(name, &person));
    let mut warnings = vec![UNMAILED.to_owned()];
    warnings.extend(view.search().silence(Timestamp::now()));
    warnings.extend(lacks(view, typed, recent)?);
    Ok(Some(Queue {
        query: format!("{waiting} OR {author}"),
        person,
        sections: Topic::iter().map(section).collect::<Result<_>>()?,
        warnings,
    }))
}

/// The gaps of the last weeks, and the lists that are lacking for the projects that they work on.
fn lacks(view: &View<'_>, typed: &str, recent: Timestamp) -> Result<Vec<String>> {
    let (search, lately) = (view.search(), recent..Timestamp::MAX);
    let roles = [Role::Author, Role::By].map(|role| Filter::Person(role, typed.to_owned()));
    let theirs =
        Query::from(Node::Any(roles.map(Node::Filter).into())).and(Filter::Date(lately.clone()));
    let facets =
        view.find(&theirs, Grouping::Changes)?.facets(&[Facet::Project], "", usize::MAX)?;
    let worked_on = facets.of(Facet::Project).iter().map(|found| found.value.clone());
    let projects = worked_on.filter(|name| project::projects().any(|it| it == name)).collect();
    let mut gaps = search.gaps()?;
    gaps.retain(|gap| gap.meets(&lately));
    Ok(Gap::warning(&gaps).into_iter().chain(search.lacking_lists(&projects, &lately)?).collect())
}

fn candidates(view: &View<'_>, typed: &str, recent: Timestamp) -> Result<Vec<ChangeNumber>> {
    let person = |role| Node::Filter(Filter::Person(role, typed.to_owned()));
    let is = |what| Node::Filter(Filter::is(what));
    let lately = [Filter::Date(recent..Timestamp::MAX), Filter::AmendedSince(recent)];
    let [lately, amended] = lately.map(Node::Filter);
    let mut numbers = Vec::new();
    for all in [
        vec![person(Role::Waiting)],
        vec![person(Role::Author), is(Trait::Open)],
        vec![person(Role::By), is(Trait::Open), is(Trait::Approved)],
        vec![person(Role::Author), lately],
        vec![person(Role::Author), amended],
    ] {
        numbers
            .extend(view.find(&Query::from(Node::All(all)), Grouping::Changes)?.change_numbers());
    }
    Ok(sorted::in_order(numbers))
}

impl Cause<'_> {
    fn date(&self) -> Option<Timestamp> {
        match self {
            Self::Wait(Wait { since: record, .. }) | Self::Record(_, record) => record.date,
            Self::Link(link) => link.date,
        }
    }
}

impl Reader<'_> {
    fn is_them(&self, handle: &str) -> bool {
        self.handles.contains(&fold(handle))
    }

    fn place<'c>(&self, change: &'c Change) -> Option<(Topic, Vec<Cause<'c>>)> {
        let is_own = change.author.handle().is_some_and(|author| self.is_them(author));
        if !change.has(Trait::Open) {
            let causes = self.after_landing(change).filter(|causes| is_own && !causes.is_empty());
            return Some((Topic::AfterLanding, causes?));
        }
        let waits = change.waits();
        if let Some(&wait) = waits.iter().find(|wait| self.is_them(wait.person)) {
            let topic = match wait.why {
                Why::Approved => Topic::Approved,
                _ if is_own => Topic::ToAnswer,
                _ => Topic::ToReview,
            };
            return Some((topic, vec![Cause::Wait(wait)]));
        }
        if is_own {
            let mut causes = Vec::from_iter(waits.into_iter().map(Cause::Wait));
            causes.sort_by_key(|cause| std::cmp::Reverse(cause.date()));
            if causes.is_empty() {
                let why = if change.feedback().next().is_none() { "unreviewed" } else { "said" };
                causes.push(Cause::Record(why, change.acts().next_back()?));
            }
            return Some((Topic::WithOthers, causes));
        }
        let mut theirs = change.feedback().filter(|record| self.is_them(record.actor.label()));
        let approval =
            theirs.rfind(|record| record.approves() || record.remark.gist == Gist::Assent);
        let approval = approval.filter(|_| change.has(Trait::Approved))?;
        Some((Topic::Approved, vec![Cause::Record("approved", approval)]))
    }

    fn after_landing<'c>(&self, change: &'c Change) -> Option<Vec<Cause<'c>>> {
        let landed = change.landings().first()?.2.date?;
        let said = change.feedback().map(|record| Cause::Record("said", record));
        let failed = change.bots().filter(|(_, bot)| bot.has_failed());
        let failed = failed.map(|(record, _)| Cause::Record("failed", record));
        let by_others =
            |link: &&Link| link.author.as_ref().is_none_or(|it| !self.is_them(it.label()));
        let amended = change
            .amendments()
            .filter(|link| by_others(link) || link.relation == Relation::RevertedBy);
        let mut causes = Vec::from_iter(said.chain(failed).chain(amended.map(Cause::Link)));
        causes
            .retain(|cause| cause.date().is_some_and(|date| date > landed && date >= self.recent));
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.date()));
        Some(causes)
    }

    fn entry(&self, change: &Change, causes: &[Cause<'_>]) -> Result<Entry> {
        let events = causes.iter().take(MOST_EVENTS).map(|&cause| self.event(cause));
        let waiting = change.waits().into_iter().map(|wait| label(wait.person).to_owned());
        Ok(Entry {
            change: Brief::of(change),
            waiting: waiting.collect(),
            evidence: events.collect::<Result<_>>()?,
        })
    }

    fn event(&self, cause: Cause<'_>) -> Result<Event> {
        let (why, record, words) = match cause {
            Cause::Link(link) => return Ok(linked(link)),
            Cause::Wait(wait) => (wait.why.into(), wait.since, waiting_words(wait)),
            Cause::Record("unreviewed", record) => {
                ("unreviewed", record, "nobody has reviewed it, or was asked by name".to_owned())
            }
            Cause::Record(why, record) if record.is_generated() => {
                (why, record, wording::deed(record))
            }
            Cause::Record(why, record) => (why, record, deed(record)),
        };
        let quote = match cause {
            Cause::Wait(Wait { why: Why::Asked, person, .. }) => {
                let is_it = |login: &str| login.eq_ignore_ascii_case(person);
                let text = self.view.body(record)?.text;
                let request = remark::request_of(&text, is_it);
                let has_words =
                    |line: &String| line.split_whitespace().any(|it| !it.starts_with('@'));
                let request = request.filter(has_words).map(|it| quotation::line(&it, QUOTE_CHARS));
                request.or_else(|| quotation::opening(&text))
            }
            Cause::Record("unreviewed", _) => None,
            _ if record.is_talk() => quotation::opening(&self.view.body(record)?.text),
            _ => None,
        };
        let words = text::masked(&words).into_owned();
        Ok(Event {
            why,
            words,
            date: record.date,
            quote,
            record: Some(record.id.clone()),
            other: None,
        })
    }
}

/// Never a whole address.
fn label(handle: &str) -> &str {
    handle.split('@').next().unwrap_or_default()
}

fn deed(record: &Record) -> String {
    // The path of an inline comment would push the quote off the line.
    let deed =
        if record.kind == Kind::Inline { "commented".to_owned() } else { wording::deed(record) };
    format!("{} {deed}", record.actor.label())
}

fn waiting_words(Wait { person, why, since }: Wait<'_>) -> String {
    let (actor, person) = (since.actor.label(), label(person));
    match why {
        Why::Asked => format!("{actor} asked {person}"),
        Why::Pushed => format!("{actor} pushed since {person}'s review"),
        Why::Answered if since.remark.gist == Gist::Referral => {
            format!("{actor} pinged since {person}'s review")
        }
        Why::Answered => format!("{actor} answered since {person}'s review"),
        Why::Reviewed | Why::ChangesRequested | Why::Approved => deed(since),
    }
}

fn linked(link: &Link) -> Event {
    let by = link.author.as_ref().map(|author| format!(" ({})", author.label()));
    Event {
        why: link.relation.name(),
        words: format!("{} {}{}", link.phrase(), link.label(), by.unwrap_or_default()),
        date: link.date,
        quote: link.title.as_ref().map(|title| quotation::line(title, QUOTE_CHARS)),
        record: None,
        other: link.change.clone(),
    }
}
