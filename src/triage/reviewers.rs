//! Suggests reviewers for a change: people who lately reviewed or wrote the same code, or reviewed
//! the same author.
//!
//! This is a vote. Each of the change's files, each of their directories, and its author has a
//! share. A share is divided among the latest changes there, the newer getting more, and each of
//! those passes its weight on to its people.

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

const MAX_FILES: usize = 16;
const MAX_DIRECTORIES: usize = 8;
/// How many changes are read for a file or a directory, and for the author.
const READ_PER_PATH: usize = 40;
const READ_OF_AUTHOR: usize = 60;
const MAX_EVIDENCE: usize = 3;

/// The shares of the directories and of the author. The files together have a share of 1.
const DIRECTORY_SHARE: f64 = 0.6;
const AUTHOR_SHARE: f64 = 1.0;
/// The weights of having been asked and of having written the code. A review has a weight of 1.
const ASKED: f64 = 0.5;
const WROTE: f64 = 0.1;
/// The days after which a change counts half.
const HALF_LIFE: f64 = 30.0;
/// How much more an earlier change counts if it shares both a path and the author.
const PATH_AND_AUTHOR: f64 = 3.0;
/// This is added to each pool's total weight, so that a lone change does not take a whole share.
const SMOOTHING: f64 = 0.4;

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
    /// The file or directory that this change shares with the one asked about. Absent if it shares
    /// only the author.
    pub path: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Involvement {
    Reviewed,
    Asked,
    Wrote,
}

/// The latest changes to one file or directory or, with no `path`, by the author.
struct Pool<'s> {
    path: Option<&'s str>,
    share: f64,
    changes: Vec<ChangeNumber>,
}

/// An earlier change, as it stood at the time in question.
struct EarlierChange<'s> {
    change: Change,
    days_old: f64,
    /// Each person's involvement, and its weight.
    people: Vec<(String, Involvement, f64)>,
    weight: f64,
    path: Option<&'s str>,
}

impl Suggestion {
    /// `reviewed 4, wrote 1`
    pub fn record(&self) -> String {
        let parts = [("reviewed", self.reviewed), ("asked for", self.asked), ("wrote", self.wrote)];
        let parts = parts.into_iter().filter(|&(_, count)| count > 0);
        Vec::from_iter(parts.map(|(role, count)| format!("{role} {count}"))).join(", ")
    }
}

/// Suggests at most `most` people. Mail from `as_of` on is not looked at.
pub fn suggest(
    view: &View<'_>,
    target: &ChangeOrPatch,
    as_of: Option<Timestamp>,
    most: usize,
) -> Result<Suggestions> {
    let end = view.search().period().map_or(Timestamp::MAX, |(_, last)| last);
    let (before, now) = (as_of.unwrap_or(Timestamp::MAX), as_of.unwrap_or(end).min(end));
    let author = Author::of(view, target)?;
    let pools = pools(view, target, before)?;
    let numbers = BTreeSet::from_iter(pools.iter().flat_map(|pool| &pool.changes));
    let load = |&number| Ok((number, EarlierChange::new(view.change(number)?, before, now)));
    let mut earlier_changes: HashMap<_, _> =
        numbers.into_par_iter().map(load).collect::<Result<_>>()?;
    earlier_changes.retain(|_, it| !target.is(&it.change) && !is_a_copy(&it.change));
    let directories = directories(&target.paths);
    pools.iter().for_each(|pool| pool.share_out(&mut earlier_changes, &author, &directories));

    let mut earlier_changes = Vec::from_iter(earlier_changes.into_values());
    earlier_changes.sort_by(|a, b| a.change.id.cmp(&b.change.id));
    let ranked = rank(view, &earlier_changes, most)?.into_iter();
    let results = ranked.filter(|(person, _)| !author.is(person)).take(most).map(suggestion);
    Ok(Suggestions { results: results.collect(), warnings: warnings(target, &pools) })
}

/// At most `most` people with how many of `changes` each reviewed, the most first.
pub fn of_changes(view: &View, changes: &[Change], most: usize) -> Result<Vec<(String, usize)>> {
    let earlier_changes = changes.iter().filter(|change| !is_a_copy(change)).map(|change| {
        let mut earlier = EarlierChange::new(change.clone(), Timestamp::MAX, Timestamp::MAX);
        earlier.people.retain(|(_, involvement, _)| *involvement == Involvement::Reviewed);
        EarlierChange { weight: 1.0, ..earlier }
    });
    let earlier_changes = Vec::from_iter(earlier_changes);
    let ranked = rank(view, &earlier_changes, most)?.into_iter().take(most).map(suggestion);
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

fn pools<'s>(view: &View, target: &'s ChangeOrPatch, before: Timestamp) -> Result<Vec<Pool<'s>>> {
    let files = Vec::from_iter(target.paths.iter().take(MAX_FILES).map(String::as_str));
    let mut seen = HashSet::default();
    let above = files.iter().filter_map(|path| parent(path)).filter(|&path| seen.insert(path));
    let above = Vec::from_iter(above.take(MAX_DIRECTORIES));
    // Many files say more than one, but not in proportion.
    let paths = [(files, 1.0), (above, DIRECTORY_SHARE)].into_iter().flat_map(|(paths, share)| {
        let share = share / (paths.len() as f64).sqrt();
        paths.into_iter().map(move |path| (path, share))
    });
    let pool = |(path, share)| {
        let changes = view.search().touching(&[path])?.latest(before, READ_PER_PATH)?;
        Ok(Pool { path: Some(path), share, changes })
    };
    let mut pools: Vec<_> =
        Vec::from_iter(paths).into_par_iter().map(pool).collect::<Result<_>>()?;
    for author in &target.authors {
        let theirs = Query::of(Filter::Person(Role::Author, author.clone()));
        let changes = view.find(&theirs, Grouping::Changes)?.latest(before, READ_OF_AUTHOR)?;
        if !changes.is_empty() {
            pools.push(Pool { path: None, share: AUTHOR_SHARE, changes });
            break;
        }
    }
    Ok(pools)
}

impl<'s> Pool<'s> {
    fn share_out(
        &self,
        earlier_changes: &mut HashMap<ChangeNumber, EarlierChange<'s>>,
        author: &Author,
        own: &HashSet<&str>,
    ) {
        let weigh = |EarlierChange { change, days_old, .. }: &EarlierChange<'_>| {
            let closeness = if self.path.is_none() {
                let theirs = directories(&change.paths);
                let shared = own.intersection(&theirs).count() as f64;
                1.0 + PATH_AND_AUTHOR * shared / own.union(&theirs).count().max(1) as f64
            } else if author.is(change.author.label()) {
                PATH_AND_AUTHOR
            } else {
                1.0
            };
            closeness / (1.0 + days_old / HALF_LIFE)
        };
        let found = self.changes.iter().filter_map(|number| earlier_changes.get(number));
        let reviewed =
            found.filter(|it| it.people.iter().any(|(_, role, _)| *role != Involvement::Wrote));
        let total = SMOOTHING + reviewed.map(weigh).sum::<f64>();
        for number in &self.changes {
            if let Some(earlier) = earlier_changes.get_mut(number) {
                earlier.weight += self.share * weigh(earlier) / total;
                earlier.path = earlier.path.or(self.path);
            }
        }
    }
}

impl EarlierChange<'_> {
    fn new(mut change: Change, before: Timestamp, now: Timestamp) -> Self {
        change.records.retain(|record| record.date.is_some_and(|date| date < before));
        let named = |list: fn(&Record) -> &[String]| {
            BTreeSet::from_iter(change.records.iter().flat_map(list).map(String::as_str))
        };
        let labels = change.reviewer_labels();
        let reviewers = BTreeSet::from_iter(labels.iter().map(String::as_str));
        let asked = &named(|record| &record.reviewers) | &named(|record| &record.remark.asks);
        // Being one of many who were asked counts for little.
        let of_asked = ASKED / (asked.len() as f64).sqrt();
        let has_landed = change.records.iter().any(|record| record.kind == Kind::Commit);
        let author = change.author.label();
        let reviewed = reviewers.iter().map(|&person| (person, Involvement::Reviewed, 1.0));
        let only_asked = asked.difference(&reviewers).map(|&it| (it, Involvement::Asked, of_asked));
        let others = reviewed.chain(only_asked).filter(|&(person, ..)| person != author);
        let people = others
            .chain(has_landed.then_some((author, Involvement::Wrote, WROTE)))
            .filter(|(person, ..)| !person.is_empty() && !project::bots::is_bot(person))
            .map(|(person, involvement, weight)| (person.to_owned(), involvement, weight))
            .collect();
        let age = change.idle_since().map(|date| now.duration_since(date).as_secs_f64());
        let days_old = age.unwrap_or(f64::INFINITY).max(0.0) / 86_400.0;
        Self { change, days_old, people, weight: 0.0, path: None }
    }
}

/// One person's vote from one change: its weight, their involvement, and their handle there.
type Vote<'p> = (f64, Involvement, &'p str, &'p EarlierChange<'p>);

/// The people with their votes, the best first. It returns more than `most`, since the author has
/// yet to be taken out.
fn rank<'p>(
    view: &View<'_>,
    earlier_changes: &'p [EarlierChange<'p>],
    most: usize,
) -> Result<Vec<(String, Vec<Vote<'p>>)>> {
    let best_first = |votes: BTreeMap<String, Vec<Vote<'p>>>| {
        let score = |votes: &[Vote<'_>]| votes.iter().map(|(weight, ..)| weight).sum::<f64>();
        let mut people = Vec::from_iter(votes.into_values());
        people.sort_by(|a, b| score(b).total_cmp(&score(a)));
        people
    };
    let mut votes = BTreeMap::<String, Vec<Vote<'p>>>::new();
    for earlier in earlier_changes {
        for (person, involvement, weight) in &earlier.people {
            let vote = (weight * earlier.weight, *involvement, &**person, earlier);
            votes.entry(handle_key(person)).or_default().push(vote);
        }
    }
    // Looking a name up is slow, so only those near the top are joined to their logins.
    let (mut joined, mut logins) = (BTreeMap::<String, Vec<_>>::new(), HashMap::default());
    for votes in best_first(votes).into_iter().take(most.saturating_mul(2).max(24)) {
        // They are shown under the handle with which they review.
        let closest = votes.iter().min_by_key(|(_, involvement, ..)| *involvement);
        let Some(&(.., handle, _)) = closest else { continue };
        let login = view.index.login_of(handle)?.unwrap_or_else(|| handle.to_owned());
        logins.extend(votes.iter().map(|&(.., handle, _)| (handle, login.clone())));
        joined.entry(handle_key(&login)).or_default().extend(votes);
    }
    Ok(best_first(joined).into_iter().map(|votes| (logins[votes[0].2].clone(), votes)).collect())
}

fn suggestion((person, mut votes): (String, Vec<Vote<'_>>)) -> Suggestion {
    votes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = HashSet::default();
    votes.retain(|(.., earlier)| seen.insert(&earlier.change.id));
    let count = |wanted| votes.iter().filter(|(_, involvement, ..)| *involvement == wanted).count();
    let evidence = votes.iter().take(MAX_EVIDENCE).map(|&(_, involvement, _, earlier)| Evidence {
        change: ChangeLine::of(&earlier.change),
        role: involvement.into(),
        path: earlier.path.map(str::to_owned),
    });
    Suggestion {
        person,
        reviewed: count(Involvement::Reviewed),
        asked: count(Involvement::Asked),
        wrote: count(Involvement::Wrote),
        evidence: evidence.collect(),
    }
}

fn warnings(target: &ChangeOrPatch, pools: &[Pool<'_>]) -> Vec<String> {
    let files = &pools[..target.paths.len().min(MAX_FILES)];
    let mut warnings = Vec::new();
    if target.paths.is_empty() {
        warnings.push("None of its files is known, so this goes by its author alone.".to_owned());
    } else if files.iter().all(|pool| pool.changes.is_empty()) {
        warnings.push("No change in the archive touches these paths themselves.".to_owned());
    } else if target.paths.len() > MAX_FILES {
        let all = text::counted(target.paths.len(), "file");
        warnings.push(format!("This goes by the first {MAX_FILES} of {all}, tests last."));
    }
    if target.authors.is_empty() {
        warnings.push("The author is not known, and so may be among these.".to_owned());
    } else if target.change.is_none() && pools.iter().all(|pool| pool.path.is_some()) {
        let note = "The archive has no change by that author. Under another name, they may be among these.";
        warnings.push(note.to_owned());
    }
    warnings
}

/// Makes one key of `Ada Moss`, `ada.moss` and `adamoss`. No GitHub login has a dot or an
/// underscore, so no two logins collide.
fn handle_key(handle: &str) -> String {
    fold(handle).replace([' ', '.', '_'], "")
}

/// Every handle that may be the author's.
struct Author(HashSet<String>);

impl Author {
    fn of(view: &View<'_>, target: &ChangeOrPatch) -> Result<Self> {
        let mut handles = HashSet::default();
        for author in &target.authors {
            for handle in view.index.handles(author)? {
                // Nothing joins Subversion's accounts to Phabricator's, where Ada Moss is `amoss`.
                let initialled = handle.chars().next().zip(handle.rsplit_once(' '));
                let guess = initialled.map(|(initial, (_, surname))| format!("{initial}{surname}"));
                handles.extend(guess.iter().chain([&handle]).map(|it| handle_key(it)));
            }
        }
        Ok(Self(handles))
    }

    fn is(&self, handle: &str) -> bool {
        self.0.contains(&handle_key(handle))
    }
}
