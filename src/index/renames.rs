//! The moves of files and directories, each found by its old name and by its new one.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::snapshot::Snapshot;
use super::term;
use crate::query::Attribute;
use crate::record::{Body, Kind, Record, rename};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rename {
    pub date: Timestamp,
    pub old: String,
    pub new: String,
    /// A directory counts as renamed if any of its files moved. `search/follow.rs` checks the rest.
    pub is_directory: bool,
}

impl Rename {
    fn parse(value: &str) -> Option<Self> {
        let [second, kind, old, new] = value.splitn(4, '\n').collect::<Vec<_>>()[..] else {
            return None;
        };
        let date = Timestamp::from_second(second.parse().ok()?).ok()?;
        Some(Self { date, old: old.to_owned(), new: new.to_owned(), is_directory: kind == "d" })
    }
}

/// The terms of what a commit on main moved.
pub(super) fn terms(record: &Record, body: &Body) -> BTreeSet<String> {
    let is_on_main = record.kind == Kind::Commit && record.is_on_main();
    let mut terms = BTreeSet::new();
    let Some(date) = record.date.filter(|_| is_on_main) else { return terms };
    for (old, new) in rename::find(record, body) {
        let above = rename::directories(old, new).map(|paths| ("d", paths));
        for (kind, (old, new)) in above.chain([("f", (old, new))]) {
            let value = format!("{}\n{kind}\n{old}\n{new}", date.as_second());
            let keys = [old, new].map(|path| term::key(Attribute::Rename, path));
            terms.extend(keys.map(|key| term::keyed(Attribute::Rename, &key, &value)));
        }
    }
    terms
}

impl Snapshot {
    /// The moves from or to any path that has the last part of `path`, oldest first.
    pub fn renames(&self, path: &str) -> Result<BTreeSet<Rename>> {
        let mut found = BTreeSet::new();
        let prefix = term::exact(Attribute::Rename, path);
        self.each_live(&prefix, |_, value, _| found.extend(Rename::parse(value)))?;
        Ok(found)
    }
}
