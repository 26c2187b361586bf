//! What each branch holds of a change.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// When a change went in and out of one branch, itself or as a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchHistory {
    pub branch: String,
    pub events: Vec<BranchEvent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchEvent {
    pub date: Option<Timestamp>,
    pub is_in: bool,
}

impl BranchHistory {
    pub fn is_in(&self) -> bool {
        self.events.last().is_some_and(|event| event.is_in)
    }

    /// Each time that it went in, with the time that it next went out.
    pub fn times_on_branch(&self) -> impl Iterator<Item = (Timestamp, Option<Timestamp>)> {
        let dated = self.events.iter().filter_map(|event| Some((event.date?, event.is_in)));
        let mut events: Vec<_> = dated.skip_while(|&(_, is_in)| !is_in).collect();
        events.dedup_by_key(|&mut (_, is_in)| is_in);
        let times_on_branch =
            events.chunks(2).map(|pair| (pair[0].0, pair.get(1).map(|&(date, _)| date)));
        times_on_branch.collect::<Vec<_>>().into_iter()
    }
}
