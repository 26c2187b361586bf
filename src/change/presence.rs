//! What each branch holds of a change.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// When a change went in and out of one branch, itself or as a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub branch: String,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub date: Option<Timestamp>,
    pub is_in: bool,
}

impl Presence {
    pub fn is_in(&self) -> bool {
        self.turns.last().is_some_and(|turn| turn.is_in)
    }

    /// Each time that it went in, with the time that it next went out.
    pub fn stays(&self) -> impl Iterator<Item = (Timestamp, Option<Timestamp>)> {
        let dated = self.turns.iter().filter_map(|turn| Some((turn.date?, turn.is_in)));
        let mut turns: Vec<_> = dated.skip_while(|&(_, is_in)| !is_in).collect();
        turns.dedup_by_key(|&mut (_, is_in)| is_in);
        let stays = turns.chunks(2).map(|pair| (pair[0].0, pair.get(1).map(|&(date, _)| date)));
        stays.collect::<Vec<_>>().into_iter()
    }
}
