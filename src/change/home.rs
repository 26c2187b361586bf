//! Decides which change each record belongs to.

use foldhash::HashMap;

use super::id::{pull_request, review};
use super::{ChangeId, key, thread};
use crate::project;
use crate::record::title::{self, Intent};
use crate::record::{CommitId, Kind, Record, Reference, Relation, Target};

/// The home of each of `records`, which must be in [`Record::order`].
pub(super) fn assign(records: &[Record]) -> Vec<ChangeId> {
    let known = Known::new(records);
    let mut homes: Vec<Option<ChangeId>> =
        records.iter().map(|record| known.home(record)).collect();
    thread::place(records, &mut homes, |reply| {
        Some(known.commit(reply.commit.as_ref()?, reply)?.0)
    });
    homes.into_iter().flatten().collect()
}

fn trailing_number(commit: &Record) -> Option<u32> {
    commit.commit.as_ref()?.sha().and(title::split_number(&commit.title)).map(|(_, number)| number)
}

fn named(record: &Record, relation: Relation) -> impl Iterator<Item = &Reference> {
    record.claims.iter().filter(move |claim| claim.relation == relation).filter_map(|claim| {
        match &claim.target {
            Target::Named(reference) => Some(reference),
            Target::Titled(_) => None,
        }
    })
}

fn named_commits(record: &Record, relation: Relation) -> impl Iterator<Item = &CommitId> {
    named(record, relation).filter_map(|reference| match reference {
        Reference::Commit(commit) => Some(commit),
        _ => None,
    })
}

/// What all the records together say about where a commit belongs.
#[derive(Default)]
struct Known<'a> {
    commits: HashMap<String, Vec<(usize, &'a Record)>>,
    /// The latest title of each review, from its own mail.
    review_titles: HashMap<ChangeId, &'a str>,
    /// The title of the first commit that names each review.
    first_commit_titles: HashMap<ChangeId, &'a str>,
    backport_requests: HashMap<String, Vec<&'a Record>>,
    closings: HashMap<String, &'a Record>,
}

impl<'a> Known<'a> {
    fn new(records: &'a [Record]) -> Self {
        let mut known = Self::default();
        for (index, record) in records.iter().enumerate() {
            let stem = record.commit.as_ref().map(key::stem);
            match record.kind {
                Kind::Message | Kind::Ref | Kind::Run => {}
                Kind::Commit => {
                    for commit in record.commit_ids() {
                        known.commits.entry(key::stem(&commit)).or_default().push((index, record));
                    }
                    let pr = trailing_number(record).map(|number| pull_request(record, number));
                    for review in
                        pr.into_iter().chain(record.differential.map(ChangeId::Differential))
                    {
                        known.first_commit_titles.entry(review).or_insert(&record.title);
                    }
                }
                _ => {
                    known
                        .review_titles
                        .extend(review(record).map(|review| (review, &*record.title)));
                    known.closings.extend(stem.map(|stem| (stem, record)));
                    for commit in named_commits(record, Relation::Backports) {
                        known.backport_requests.entry(key::stem(commit)).or_default().push(record);
                    }
                }
            }
        }
        known
    }

    /// None for plain mail, which needs its thread.
    fn home(&self, record: &Record) -> Option<ChangeId> {
        Some(match (record.kind, &record.commit) {
            (Kind::Message, _) => return None,
            (Kind::Ref, _) => ChangeId::Ref(key::ref_hash(record)),
            (Kind::Commit, Some(commit)) => {
                let direct = || ChangeId::Commit {
                    repo: record.repository().to_owned(),
                    commit: commit.clone(),
                };
                self.review_of_commit(record).unwrap_or_else(direct)
            }
            _ => review(record).unwrap_or_else(|| ChangeId::Thread(record.message())),
        })
    }

    fn commit(&self, wanted: &CommitId, from: &Record) -> Option<(usize, &'a Record)> {
        let is_it =
            |found: &Record| found.repository() == from.repository() && found.goes_by(wanted);
        self.commits.get(&key::stem(wanted))?.iter().copied().find(|(_, found)| is_it(found))
    }

    fn review_of_commit(&self, record: &Record) -> Option<ChangeId> {
        let numbered = trailing_number(record).map(|number| pull_request(record, number));
        let is_on_main = record.branches.iter().any(|branch| project::is_main(branch));
        if !is_on_main && named_commits(record, Relation::Backports).next().is_some() {
            // A picked commit keeps the title, number and trailers of the original.
            let is_own = |pr: &ChangeId| {
                title::is_for_release(&record.title)
                    || self.review_titles.get(pr).is_some_and(|title| title::is_for_release(title))
            };
            return numbered.filter(is_own).or_else(|| self.backport_request(record));
        }
        let closing = || {
            let closing = record.commit_ids().find_map(|id| self.closings.get(&key::stem(&id)))?;
            closing.differential.filter(|_| closing.commit.iter().any(|id| record.goes_by(id)))
        };
        let revision = record.differential.or_else(closing).map(ChangeId::Differential);
        // A reland may reopen its revision, but a revert that cites one means the original's.
        let is_own_revision = |revision: &ChangeId| {
            Intent::of(&record.title) != Intent::Revert
                || self.intent(revision) == Some(Intent::Revert)
        };
        numbered
            .filter(|pr| self.is_merge_of(record, pr))
            .or_else(|| revision.filter(is_own_revision))
    }

    fn intent(&self, review: &ChangeId) -> Option<Intent> {
        self.review_titles
            .get(review)
            .or_else(|| self.first_commit_titles.get(review))
            .map(|title| Intent::of(title))
    }

    /// A revert or reland that was pushed directly may end in the number of what it undoes.
    fn is_merge_of(&self, commit: &Record, pr: &ChangeId) -> bool {
        let intent = Intent::of(&commit.title);
        if intent == Intent::Plain {
            return true;
        }
        let undone: Vec<_> = named_commits(commit, Relation::Reverts)
            .filter_map(|undone| self.commit(undone, commit))
            .collect();
        let undoes_it = undone.iter().any(|(_, undone)| trailing_number(undone) == pr.pr())
            || named(commit, Relation::Reverts).any(
                |target| matches!(target, Reference::Pr { number, .. } if Some(*number) == pr.pr()),
            );
        let has_evidence =
            commit.pr.is_some() || !undone.is_empty() || self.review_titles.contains_key(pr);
        !undoes_it && has_evidence && self.intent(pr) == Some(intent)
    }

    /// The latest pull request that asks for the same commit on the same branch.
    fn backport_request(&self, picked: &Record) -> Option<ChangeId> {
        let is_for_branch = |request: &&&Record| match title::release_branch(&request.title) {
            _ if request.repository() != picked.repository() => false,
            Some(branch) => {
                picked.branches.is_empty() || picked.branches.iter().any(|on| *on == branch)
            }
            None => {
                picked.branches.is_empty()
                    || picked.branches.iter().any(|on| project::is_release(on))
            }
        };
        let mut originals = named_commits(picked, Relation::Backports);
        review(originals.find_map(|original| {
            self.backport_requests.get(&key::stem(original))?.iter().rfind(is_for_branch)
        })?)
    }
}
