//! Decides which change each record belongs to.
//!
//! A review's own mail gives its number. Commits are the hard case, since a revert or a backport
//! often keeps the number or the `Differential Revision` line of its original.

use foldhash::HashMap;

use super::thread;
use crate::change::{ChangeId, keys};
use crate::project;
use crate::record::title::{self, Intent};
use crate::record::{Claim, CommitId, Kind, Record, Reference, Relation};

/// The change of each of `records`, which must be in [`Record::order`].
pub fn change_ids(records: &[Record]) -> Vec<ChangeId> {
    let lookup = Lookup::new(records);
    let mut ids = Vec::from_iter(records.iter().map(|record| lookup.change_id(record)));
    let commit_in_subject = |reply: &Record| Some(lookup.commit(reply.commit.as_ref()?, reply)?.0);
    thread::assign(records, &mut ids, commit_in_subject);
    ids.into_iter().flatten().collect()
}

/// The number in a git commit's title that ends like "… (#123)".
fn trailing_number(commit: &Record) -> Option<u32> {
    commit.commit.as_ref()?.sha().and(title::split_number(&commit.title)).map(|(_, number)| number)
}

fn trailing_pr(commit: &Record) -> Option<ChangeId> {
    trailing_number(commit).map(|number| ChangeId::pr_in_repo_of(commit, number))
}

fn named(record: &Record, relation: Relation) -> impl Iterator<Item = &Reference> {
    record.claims.iter().filter(move |it| it.relation == relation).filter_map(Claim::reference)
}

fn named_commits(record: &Record, relation: Relation) -> impl Iterator<Item = &CommitId> {
    named(record, relation).filter_map(|reference| match reference {
        Reference::Commit(commit) => Some(commit),
        _ => None,
    })
}

/// The facts from other records that decide a commit's change. String keys are commit prefixes.
#[derive(Default)]
struct Lookup<'a> {
    /// Each commit with its index among the records.
    commits: HashMap<String, Vec<(usize, &'a Record)>>,
    /// The latest title of each review, from its own mail.
    review_titles: HashMap<ChangeId, &'a str>,
    /// The title of the first commit that names each review.
    first_commit_titles: HashMap<ChangeId, &'a str>,
    /// The mail of the pull requests that ask to backport each commit.
    backport_requests: HashMap<String, Vec<&'a Record>>,
    /// Phabricator's mail that says a commit closed a revision.
    closings: HashMap<String, &'a Record>,
}

impl<'a> Lookup<'a> {
    fn new(records: &'a [Record]) -> Self {
        let mut lookup = Self::default();
        for (index, record) in records.iter().enumerate() {
            if record.kind == Kind::Commit {
                for prefix in record.commit_ids().map(|id| keys::commit_prefix(&id)) {
                    lookup.commits.entry(prefix).or_default().push((index, record));
                }
                let revision = record.differential.map(ChangeId::Differential);
                for review in trailing_pr(record).into_iter().chain(revision) {
                    lookup.first_commit_titles.entry(review).or_insert(&record.title);
                }
            } else if !matches!(record.kind, Kind::Message | Kind::Ref | Kind::Run) {
                let review = ChangeId::of_review(record);
                lookup.review_titles.extend(review.map(|review| (review, &*record.title)));
                let closed_by = record.commit.as_ref().map(keys::commit_prefix);
                lookup.closings.extend(closed_by.map(|prefix| (prefix, record)));
                for prefix in named_commits(record, Relation::Backports).map(keys::commit_prefix) {
                    lookup.backport_requests.entry(prefix).or_default().push(record);
                }
            }
        }
        lookup
    }

    /// Returns `None` for plain mail, whose change depends on its thread.
    fn change_id(&self, record: &Record) -> Option<ChangeId> {
        Some(match (record.kind, &record.commit) {
            (Kind::Message, _) => return None,
            (Kind::Ref, _) => ChangeId::Ref(keys::ref_hash(record)),
            (Kind::Commit, Some(commit)) => self.review_of_commit(record).unwrap_or_else(|| {
                ChangeId::Commit { repo: record.repository().to_owned(), commit: commit.clone() }
            }),
            _ => ChangeId::of_review(record).unwrap_or_else(|| ChangeId::Thread(record.message())),
        })
    }

    fn commit(&self, id: &CommitId, from: &Record) -> Option<(usize, &'a Record)> {
        let mut similar = self.commits.get(&keys::commit_prefix(id))?.iter().copied();
        similar.find(|(_, it)| it.repository() == from.repository() && it.goes_by(id))
    }

    fn review_of_commit(&self, commit: &Record) -> Option<ChangeId> {
        let is_on_main = commit.is_on_main();
        if !is_on_main && named_commits(commit, Relation::Backports).next().is_some() {
            // A picked commit keeps the title, number and trailers of the original.
            let is_own = |pr: &ChangeId| {
                title::is_for_release(&commit.title)
                    || self.review_titles.get(pr).is_some_and(|title| title::is_for_release(title))
            };
            return trailing_pr(commit).filter(is_own).or_else(|| self.backport_request(commit));
        }
        let closed = || {
            let mut prefixes = commit.commit_ids().map(|id| keys::commit_prefix(&id));
            let closing = prefixes.find_map(|prefix| self.closings.get(&prefix))?;
            closing.differential.filter(|_| closing.commit.iter().any(|id| commit.goes_by(id)))
        };
        let revision = commit.differential.or_else(closed).map(ChangeId::Differential);
        // A reland may reopen its revision, but a revert that cites one means the original's.
        let is_own = |revision: &ChangeId| {
            Intent::of(&commit.title) != Intent::Revert
                || self.intent(revision) == Some(Intent::Revert)
        };
        let pr = trailing_pr(commit).filter(|pr| self.is_merge_of(commit, pr));
        pr.or_else(|| revision.filter(is_own))
    }

    fn intent(&self, review: &ChangeId) -> Option<Intent> {
        let title = self.review_titles.get(review).or_else(|| self.first_commit_titles.get(review));
        title.map(|title| Intent::of(title))
    }

    /// A revert or reland that was pushed directly may end in the number of what it undoes.
    fn is_merge_of(&self, commit: &Record, pr: &ChangeId) -> bool {
        let intent = Intent::of(&commit.title);
        if intent == Intent::Plain {
            return true;
        }
        let undone = named_commits(commit, Relation::Reverts);
        let undone = Vec::from_iter(undone.filter_map(|id| self.commit(id, commit)));
        let is_pr =
            |it: &Reference| matches!(it, Reference::Pr { number, .. } if Some(*number) == pr.pr());
        let undoes_pr = undone.iter().any(|(_, undone)| trailing_number(undone) == pr.pr())
            || named(commit, Relation::Reverts).any(is_pr);
        let has_evidence =
            commit.pr.is_some() || !undone.is_empty() || self.review_titles.contains_key(pr);
        !undoes_pr && has_evidence && self.intent(pr) == Some(intent)
    }

    /// The latest pull request that asks for the same original on the same branch.
    fn backport_request(&self, picked: &Record) -> Option<ChangeId> {
        let fits = |request: &&&Record| {
            let wanted = title::release_branch(&request.title);
            let is_wanted =
                |on: &String| wanted.as_ref().map_or(project::is_release(on), |it| it == on);
            request.repository() == picked.repository()
                && (picked.branches.is_empty() || picked.branches.iter().any(is_wanted))
        };
        let mut originals = named_commits(picked, Relation::Backports).map(keys::commit_prefix);
        let request = originals.find_map(|it| self.backport_requests.get(&it)?.iter().rfind(fits));
        ChangeId::of_review(request?)
    }
}
