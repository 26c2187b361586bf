//! Finds the change that a number or a sha refers to.

use foldhash::HashMap;

use crate::change::{Change, ChangeId, keys};
use crate::project;
use crate::record::{CommitId, Kind, Record, Reference};

pub struct ChangeFinder<'a> {
    changes: &'a [Change],
    by_id: HashMap<&'a ChangeId, usize>,
    by_commit: HashMap<String, Vec<(usize, &'a Record)>>,
}

impl<'a> ChangeFinder<'a> {
    pub fn new(changes: &'a [Change]) -> Self {
        let mut by_commit = HashMap::<_, Vec<_>>::default();
        for (index, change) in changes.iter().enumerate() {
            for record in change.records.iter().filter(|record| record.kind != Kind::Message) {
                for commit in record.commit_ids() {
                    let prefix = keys::commit_prefix(&commit);
                    by_commit.entry(prefix).or_default().push((index, record));
                }
            }
        }
        let by_id = changes.iter().enumerate().map(|(index, it)| (&it.id, index)).collect();
        Self { changes, by_id, by_commit }
    }

    /// The index of the change that `from` means by `name`, and for a sha the commit's record.
    pub fn find(&self, name: &Reference, from: &Change) -> Option<(usize, Option<&'a Record>)> {
        let id = match name {
            Reference::Pr { repo, number } => ChangeId::Pr {
                repo: repo.as_deref().or(from.repo()).unwrap_or(project::REPO).to_owned(),
                number: *number,
            },
            Reference::Differential(number) => ChangeId::Differential(*number),
            Reference::Commit(id) => return self.commit(id, from.repo()),
        };
        Some((*self.by_id.get(&id)?, None))
    }

    /// The commit's own record wins over the mail that closed a revision with that commit.
    fn commit(&self, id: &CommitId, repo: Option<&str>) -> Option<(usize, Option<&'a Record>)> {
        let similar = self.by_commit.get(&keys::commit_prefix(id))?.iter();
        let same = similar.filter(|(at, it)| it.goes_by(id) && self.changes[*at].repo() == repo);
        let best = same.min_by_key(|(at, it)| (it.kind != Kind::Commit, &self.changes[*at].id));
        best.map(|&(index, record)| (index, Some(record)))
    }
}
