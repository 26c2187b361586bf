//! The versions of a change's proposed diff, numbered as commands and URLs name them.

use super::{Change, ChangeId};
use crate::record::{Kind, Record};

/// One version of the proposed diff.
#[derive(Clone, Copy, Debug)]
pub struct Push<'a> {
    /// From 1, oldest first. It counts what the archive has, so older mail that comes later moves it.
    pub number: usize,
    pub record: &'a Record,
}

impl Change {
    /// The records that bring a version of the proposed diff: the opening and the updates of a
    /// review, or the patches of a thread. What landed is no push, nor is a bot's copy.
    pub fn pushes(&self) -> Vec<Push<'_>> {
        let proposes = |record: &&Record| match record.kind {
            Kind::Pr | Kind::Update => record.has_diff,
            Kind::Message => record.has_diff && matches!(self.id, ChangeId::Thread(_)),
            _ => false,
        };
        let records = self.records.iter().filter(proposes);
        (1..).zip(records).map(|(number, record)| Push { number, record }).collect()
    }
}
