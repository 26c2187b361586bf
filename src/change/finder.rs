//! Finds the change that a number or a sha means.

use foldhash::HashMap;

use super::{Change, ChangeId, key};
use crate::project;
use crate::record::{CommitId, Kind, Record, Reference};

pub(super) struct Finder<'a> {
    changes: &'a [Change],
    by_id: HashMap<&'a ChangeId, usize>,
    by_commit: HashMap<String, Vec<(usize, &'a Record)>>,
}

impl<'a> Finder<'a> {
    pub fn new(changes: &'a [Change]) -> Self {
        let mut by_commit = HashMap::<_, Vec<_>>::default();
        for (index, change) in changes.iter().enumerate() {
            for record in change.records.iter().filter(|record| record.kind != Kind::Message) {
                for commit in record.commit_ids() {
                    by_commit.entry(key::stem(&commit)).or_default().push((index, record));
                }
            }
        }
        let by_id = changes.iter().enumerate().map(|(at, change)| (&change.id, at)).collect();
        Self { changes, by_id, by_commit }
    }

    /// The index of the change that `from` means, and its record of the commit if one is named.
    pub fn find(&self, named: &Reference, from: &Change) -> Option<(usize, Option<&'a Record>)> {
        let id = match named {
            Reference::Pr { repo, number } => ChangeId::Pr {
                repo: repo.as_deref().or(from.repo()).unwrap_or(project::REPO).to_owned(),
                number: *number,
            },
            Reference::Differential(number) => ChangeId::Differential(*number),
            Reference::Commit(wanted) => return self.holder(wanted, from.repo()),
        };
        Some((*self.by_id.get(&id)?, None))
    }

    fn holder(&self, wanted: &CommitId, repo: Option<&str>) -> Option<(usize, Option<&'a Record>)> {
        let holders = self
            .by_commit
            .get(&key::stem(wanted))?
            .iter()
            .filter(|(at, record)| record.goes_by(wanted) && self.changes[*at].repo() == repo);
        let best =
            holders.min_by_key(|(at, record)| (record.kind != Kind::Commit, &self.changes[*at].id));
        best.map(|&(at, record)| (at, Some(record)))
    }
}
