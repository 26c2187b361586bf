//! Who could review a change: those who reviewed or wrote its code lately, or its author's changes.
//!
//! Each of its files, each of their directories, and its author have a share of the vote. A share
//! is divided among the latest changes there, by their age, and from those among their people.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use strum::IntoStaticStr;
use utoipa::ToSchema;

use super::{ChangeLine, ChangeOrPatch};
use crate::archive::View;
use crate::change::{Change, Flag};
use crate::index::ChangeNumber;
use crate::query::{Filter, Grouping, Query, Role};
use crate::record::{Kind, Record};
use crate::words::fold;
use crate::{project, text};

const MOST_FILES: usize = 16;
const MOST_DIRECTORIES: usize = 8;
/// How many changes are read for a file or a directory, and for the author.
const OF_A_PLACE: usize = 40;
const OF_THE_AUTHOR: usize = 60;
const MOST_EVIDENCE: usize = 3;

/// The shares of the directories and of the author, where the files have 1.
const DIRECTORY_SHARE: f64 = 0.6;
const AUTHOR_SHARE: f64 = 1.0;
/// What it counts to have been asked, and to have written the code, where a review counts 1.
const ASKED: f64 = 0.5;
const WROTE: f64 = 0.1;
/// The days after which a change counts half.
const HALF_LIFE: f64 = 30.0;
/// How much more a change counts that has both the place and the author.
const BOTH: f64 = 3.0;
/// The weight of the changes that nobody has seen, so that one alone does not take a whole share.
const UNSEEN: f64 = 0.4;

#[derive(Serialize, ToSchema)]
pub struct Suggestions {
    /// The best first.
    pub results: Vec<Suggestion>,
    /// What the answer leaves out or cannot know.
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Suggestion {
    /// Their login, where one is known.
    pub person: String,
    /// Of the changes that were read, how many they reviewed, were asked to, and wrote.
    pub reviewed: usize,
    pub asked: usize,
    pub wrote: usize,
    /// The changes that count most.
    pub evidence: Vec<Evidence>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ReviewerEvidence)]
pub struct Evidence {
    #[serde(flatten)]
    pub change: ChangeLine,
    /// reviewed, asked or wrote.
    pub role: &'static str,
    /// The file or directory that it shares. Absent if it shares only the author.
    pub path: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Part {
    Reviewed,
    Asked,
    Wrote,
}

/// The latest changes in one place, or with no `path`, of the author.
struct Lead<'s> {
    path: Option<&'s str>,
    share: f64,
    changes: Vec<ChangeNumber>,
}

/// An earlier change, as it stood at the time in question.
struct Precedent<'s> {
    change: Change,
    days_old: f64,
    /// Each person's part, and how much that counts.
    people: Vec<(String, Part, f64)>,
    weight: f64,
    path: Option<&'s str>,
}

impl Suggestion {
    /// `reviewed 4, wrote 1`
    pub fn record(&self) -> String {
        let parts = [("reviewed", self.reviewed), ("asked for", self.asked), ("wrote", self.wrote)];
        let parts = parts.into_iter().filter(|&(_, count)| count > 0);
        Vec::from_iter(parts.map(|(part, count)| format!("{part} {count}"))).join(", ")
    }
}

/// At most `most` people. Mail from `as_of` on is not looked at.
pub fn suggest(
    view: &View<'_>,
    subject: &ChangeOrPatch,
    as_of: Option<Timestamp>,
    most: usize,
) -> Result<Suggestions> {
    let end = view.search().period().map_or(Timestamp::MAX, |(_, last)| last);
    let (before, now) = (as_of.unwrap_or(Timestamp::MAX), as_of.unwrap_or(end).min(end));
    let author = Author::of(view, subject)?;
    let leads = leads(view, subject, before)?;
    let numbers = BTreeSet::from_iter(leads.iter().flat_map(|lead| &lead.changes));
    let load = |&number| Ok((number, Precedent::new(view.change(number)?, before, now)));
    let mut precedents: HashMap<_, _> = numbers.into_par_iter().map(load).collect::<Result<_>>()?;
    precedents.retain(|_, it| !subject.is(&it.change) && !is_a_copy(&it.change));
    let directories = directories(&subject.paths);
    leads.iter().for_each(|lead| lead.share_out(&mut precedents, &author, &directories));

    let mut precedents = Vec::from_iter(precedents.into_values());
    precedents.sort_by(|a, b| a.change.id.cmp(&b.change.id));
    let ranked = rank(view, &precedents, most)?.into_iter();
    let results = ranked.filter(|(person, _)| !author.is(person)).take(most).map(suggestion);
    Ok(Suggestions { results: results.collect(), warnings: warnings(subject, &leads) })
}

/// At most `most` people with how many of `changes` each reviewed, the most first.
pub fn of_changes(
    view: &View<'_>,
    changes: &[Change],
    most: usize,
) -> Result<Vec<(String, usize)>> {
    let precedents = changes.iter().filter(|change| !is_a_copy(change)).map(|change| {
        let mut precedent = Precedent::new(change.clone(), Timestamp::MAX, Timestamp::MAX);
        precedent.people.retain(|(_, part, _)| *part == Part::Reviewed);
        Precedent { weight: 1.0, ..precedent }
    });
    let precedents = Vec::from_iter(precedents);
    let ranked = rank(view, &precedents, most)?.into_iter().take(most).map(suggestion);
    Ok(ranked.map(|it| (it.person, it.reviewed)).collect())
}

/// A backport or a revert repeats the log of its original, reviewers and all.
fn is_a_copy(change: &Change) -> bool {
    change.has(Flag::Backport) || change.has(Flag::Revert)
}

fn parent(path: &str) -> Option<&str> {
    Some(path.rsplit_once('/')?.0)
}

fn directories(paths: &[String]) -> HashSet<&str> {
    paths.iter().filter_map(|path| parent(path)).collect()
}

fn leads<'s>(
    view: &View<'_>,
    subject: &'s ChangeOrPatch,
    before: Timestamp,
) -> Result<Vec<Lead<'s>>> {
    let files = Vec::from_iter(subject.paths.iter().take(MOST_FILES).map(String::as_str));
    let mut seen = HashSet::default();
    let above = files.iter().filter_map(|path| parent(path)).filter(|&path| seen.insert(path));
    let above = Vec::from_iter(above.take(MOST_DIRECTORIES));
    // Many files say more than one, but not in proportion.
    let places = [(files, 1.0), (above, DIRECTORY_SHARE)].into_iter().flat_map(|(paths, share)| {
        let share = share / (paths.len() as f64).sqrt();
        paths.into_iter().map(move |path| (path, share))
    });
    let lead = |(path, share)| {
        let changes = view.search().touching(&[path])?.latest(before, OF_A_PLACE)?;
        Ok(Lead { path: Some(path), share, changes })
    };
    let mut leads: Vec<_> =
        Vec::from_iter(places).into_par_iter().map(lead).collect::<Result<_>>()?;
    for author in &subject.authors {
        let theirs = Query::of(Filter::Person(Role::Author, author.clone()));
        let changes = view.find(&theirs, Grouping::Changes)?.latest(before, OF_THE_AUTHOR)?;
        if !changes.is_empty() {
            leads.push(Lead { path: None, share: AUTHOR_SHARE, changes });
            break;
        }
    }
    Ok(leads)
}

impl<'s> Lead<'s> {
    fn share_out(
        &self,
        precedents: &mut HashMap<ChangeNumber, Precedent<'s>>,
        author: &Author,
        own: &HashSet<&str>,
    ) {
        let weigh = |Precedent { change, days_old, .. }: &Precedent<'_>| {
            let closeness = if self.path.is_none() {
                let theirs = directories(&change.paths);
                let shared = own.intersection(&theirs).count() as f64;
                1.0 + BOTH * shared / own.union(&theirs).count().max(1) as f64
            } else if author.is(change.author.label()) {
                BOTH
            } else {
                1.0
            };
            closeness / (1.0 + days_old / HALF_LIFE)
        };
        let found = self.changes.iter().filter_map(|number| precedents.get(number));
        let reviewed = found.filter(|it| it.people.iter().any(|(_, part, _)| *part != Part::Wrote));
        let total = UNSEEN + reviewed.map(weigh).sum::<f64>();
        for number in &self.changes {
            if let Some(precedent) = precedents.get_mut(number) {
                precedent.weight += self.share * weigh(precedent) / total;
                precedent.path = precedent.path.or(self.path);
            }
        }
    }
}

impl Precedent<'_> {
    fn new(mut change: Change, before: Timestamp, now: Timestamp) -> Self {
        change.records.retain(|record| record.date.is_some_and(|date| date < before));
        let named = |list: fn(&Record) -> &[String]| {
            BTreeSet::from_iter(change.records.iter().flat_map(list).map(String::as_str))
        };
        let labels = change.reviewer_labels();
        let reviewers = BTreeSet::from_iter(labels.iter().map(String::as_str));
        let asked = &named(|record| &record.reviewers) | &named(|record| &record.remark.asks);
        // To be one of many who were asked says little.
        let of_asked = ASKED / (asked.len() as f64).sqrt();
        let has_landed = change.records.iter().any(|record| record.kind == Kind::Commit);
        let people = (reviewers.iter().map(|&person| (person, Part::Reviewed, 1.0)))
            .chain(asked.difference(&reviewers).map(|&person| (person, Part::Asked, of_asked)))
            .filter(|&(person, ..)| person != change.author.label())
            .chain(has_landed.then(|| (change.author.label(), Part::Wrote, WROTE)))
            .filter(|(person, ..)| !person.is_empty() && !project::bots::is_bot(person));
        let people =
            people.map(|(person, part, weight)| (person.to_owned(), part, weight)).collect();
        let age = change.idle_since().map(|date| now.duration_since(date).as_secs_f64());
        let days_old = age.unwrap_or(f64::INFINITY).max(0.0) / 86_400.0;
        Self { change, days_old, people, weight: 0.0, path: None }
    }
}

/// One person's part in one change: what it counts for, and how it spells them.
type Vote<'p> = (f64, Part, &'p str, &'p Precedent<'p>);

/// The people with their votes, the best first. More than `most`, since some may be the author.
fn rank<'p>(
    view: &View<'_>,
    precedents: &'p [Precedent<'p>],
    most: usize,
) -> Result<Vec<(String, Vec<Vote<'p>>)>> {
    let best_first = |votes: BTreeMap<String, Vec<Vote<'p>>>| {
        let score = |votes: &[Vote<'_>]| votes.iter().map(|(weight, ..)| weight).sum::<f64>();
        let mut people = Vec::from_iter(votes.into_values());
        people.sort_by(|a, b| score(b).total_cmp(&score(a)));
        people
    };
    let mut votes = BTreeMap::<String, Vec<Vote<'p>>>::new();
    for precedent in precedents {
        for (person, part, weight) in &precedent.people {
            let vote = (weight * precedent.weight, *part, &**person, precedent);
            votes.entry(spelling_aside(person)).or_default().push(vote);
        }
    }
    // Looking a name up is slow, so only those near the top are joined to their logins.
    let (mut joined, mut logins) = (BTreeMap::<String, Vec<_>>::new(), HashMap::default());
    for votes in best_first(votes).into_iter().take(most.saturating_mul(2).max(24)) {
        // The spelling to ask them by is the one under which they review.
        let Some(&(.., handle, _)) = votes.iter().min_by_key(|(_, part, ..)| *part) else {
            continue;
        };
        let login = view.index.login_of(handle)?.unwrap_or_else(|| handle.to_owned());
        let key = spelling_aside(&login);
        logins.extend(votes.iter().map(|&(.., handle, _)| (handle, login.clone())));
        joined.entry(key).or_default().extend(votes);
    }
    Ok(best_first(joined).into_iter().map(|votes| (logins[votes[0].2].clone(), votes)).collect())
}

fn suggestion((person, mut votes): (String, Vec<Vote<'_>>)) -> Suggestion {
    votes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = HashSet::default();
    votes.retain(|(.., precedent)| seen.insert(&precedent.change.id));
    let count = |wanted| votes.iter().filter(|(_, part, ..)| *part == wanted).count();
    let evidence = votes.iter().take(MOST_EVIDENCE).map(|&(_, part, _, precedent)| Evidence {
        change: ChangeLine::of(&precedent.change),
        role: part.into(),
        path: precedent.path.map(str::to_owned),
    });
    Suggestion {
        person,
        reviewed: count(Part::Reviewed),
        asked: count(Part::Asked),
        wrote: count(Part::Wrote),
        evidence: evidence.collect(),
    }
}

fn warnings(subject: &ChangeOrPatch, leads: &[Lead<'_>]) -> Vec<String> {
    let files = &leads[..subject.paths.len().min(MOST_FILES)];
    let mut warnings = Vec::new();
    if subject.paths.is_empty() {
        warnings.push("None of its files is known, so this goes by its author alone.".to_owned());
    } else if files.iter().all(|lead| lead.changes.is_empty()) {
        warnings.push("No change in the archive touches these paths themselves.".to_owned());
    } else if subject.paths.len() > MOST_FILES {
        let all = text::counted(subject.paths.len(), "file");
        warnings.push(format!("This goes by the first {MOST_FILES} of {all}, tests last."));
    }
    if subject.authors.is_empty() {
        warnings.push("The author is not known, and so may be among these.".to_owned());
    } else if subject.change.is_none() && leads.iter().all(|lead| lead.path.is_some()) {
        let note = "The archive has no change by that author. Under another name, they may be among these.";
        warnings.push(note.to_owned());
    }
    warnings
}

/// `Ada Moss`, `ada.moss` and `adamoss` are one. No GitHub login has a dot or an underscore.
fn spelling_aside(handle: &str) -> String {
    fold(handle).replace([' ', '.', '_'], "")
}

/// Every handle that may be the author's.
struct Author(HashSet<String>);

impl Author {
    fn of(view: &View<'_>, subject: &ChangeOrPatch) -> Result<Self> {
        let mut handles = HashSet::default();
        for author in &subject.authors {
            for handle in view.index.handles(author)? {
                // Nothing joins Subversion's accounts to Phabricator's, where Ada Moss is `amoss`.
                let initialled = handle.chars().next().zip(handle.rsplit_once(' '));
                let guess = initialled.map(|(initial, (_, surname))| format!("{initial}{surname}"));
                handles.extend(guess.iter().chain([&handle]).map(|it| spelling_aside(it)));
            }
        }
        Ok(Self(handles))
    }

    fn is(&self, handle: &str) -> bool {
        self.0.contains(&spelling_aside(handle))
    }
}
