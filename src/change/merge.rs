//! Makes one message of its copies, and one record of a commit's mails.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::echo;
use super::sighting::unite;
use crate::git::DiffKept;
use crate::mail::{CopyQuality, MessageId};
use crate::raw::{CopyHash, RawItem};
use crate::record::{Item, Parsed};

/// One stored copy, parsed.
#[derive(Clone, Debug)]
pub struct Reading {
    pub message: MessageId,
    pub arrival: u64,
    pub records: Vec<Parsed>,
    hash: CopyHash,
    former_id: Option<MessageId>,
    rank: Rank,
}

/// The greater is the better copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Mail(CopyQuality),
    Git(DiffKept),
}

impl Reading {
    pub fn new(item: &Item<'_>, hash: CopyHash, arrival: u64) -> Self {
        let (former_id, rank) = match item {
            Item::Mail(message) => (message.former_id, Rank::Mail(message.quality)),
            Item::Git(item) => (None, Rank::Git(item.diff_kept)),
        };
        Self { message: item.id(), arrival, records: item.records(), hash, former_id, rank }
    }

    pub fn is_from_git(&self) -> bool {
        matches!(self.rank, Rank::Git(_))
    }

    /// Mail is parsed before the store gives it a number.
    pub fn arrived_as(self, arrival: u64) -> Self {
        Self { arrival, ..self }
    }

    pub fn of(raw: &RawItem, arrival: u64) -> Self {
        Self::new(&Item::decode(raw), raw.hash(), arrival)
    }
}

/// The records of some readings, by id. Every copy of each message must be among them.
pub fn merge(mut readings: Vec<Reading>) -> BTreeMap<String, Parsed> {
    readings
        .sort_unstable_by_key(|reading| (reading.message, Reverse(reading.rank), reading.hash.0));
    let mut sightings = BTreeMap::<String, Vec<(bool, Parsed)>>::new();
    for copies in readings.chunk_by_mut(|a, b| a.message == b.message) {
        let arrivals: Vec<u64> = copies.iter().map(|copy| copy.arrival).collect();
        let former_ids: BTreeSet<MessageId> =
            copies.iter().filter_map(|copy| copy.former_id).collect();
        let mut records = std::mem::take(&mut copies[0].records);
        for (nth, parsed) in records.iter_mut().enumerate() {
            for other in
                copies[1..].iter().filter_map(|copy| copy.records.get(nth).or(copy.records.first()))
            {
                unite(&mut parsed.record.lists, &other.record.lists);
                // Commit mail shows its branch only by the list that it came on.
                if other.record.id == parsed.record.id {
                    unite(&mut parsed.record.branches, &other.record.branches);
                }
            }
            for source in &mut parsed.record.sources {
                source.former_ids.extend(&former_ids);
                source.copies.clone_from(&arrivals);
                source.branches.clone_from(&parsed.record.branches);
            }
        }
        for (nth, parsed) in records.into_iter().enumerate() {
            sightings.entry(parsed.record.id.clone()).or_default().push((nth == 0, parsed));
        }
    }
    sightings
        .into_iter()
        .filter_map(|(id, sightings)| Some((id, echo::merge(sightings)?)))
        .collect()
}
