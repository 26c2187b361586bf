//! Makes one message of its stored copies, and one record of all the messages about a commit.

mod commit;
pub mod repeated_push;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use self::commit::add_sorted;
use crate::git::DiffKept;
use crate::mail::{CopyQuality, MessageId};
use crate::raw::{CopyHash, RawItem};
use crate::record::{Item, Parsed};

/// One stored copy of a mail or of an item from git, with the records that were parsed from it.
#[derive(Clone, Debug)]
pub struct Reading {
    pub message: MessageId,
    pub arrival: u64,
    pub records: Vec<Parsed>,
    hash: CopyHash,
    former_id: Option<MessageId>,
    rank: Rank,
}

/// Of several copies of a message, the text is taken from the one with the greatest rank.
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

    /// Sets the arrival number, which the store gives only after the mail was parsed.
    pub fn arrived_as(self, arrival: u64) -> Self {
        Self { arrival, ..self }
    }

    pub fn of(raw: &RawItem, arrival: u64) -> Self {
        Self::new(&Item::decode(raw), raw.hash(), arrival)
    }
}

/// The merged records, sorted by id. `all` must have every stored copy of each of its messages.
pub fn merge(mut all: Vec<Reading>) -> Vec<Parsed> {
    all.sort_unstable_by_key(|copy| (copy.message, Reverse(copy.rank), copy.hash.0));
    let mut by_id = BTreeMap::<String, Vec<(bool, Parsed)>>::new();
    for copies in all.chunk_by_mut(|a, b| a.message == b.message) {
        let arrivals: Vec<u64> = copies.iter().map(|copy| copy.arrival).collect();
        let former_ids: BTreeSet<MessageId> =
            copies.iter().filter_map(|copy| copy.former_id).collect();
        let mut records = std::mem::take(&mut copies[0].records);
        for (nth, parsed) in records.iter_mut().enumerate() {
            let others = copies[1..].iter().map(|copy| &copy.records);
            for other in others.filter_map(|records| records.get(nth).or(records.first())) {
                add_sorted(&mut parsed.record.lists, &other.record.lists);
                // Commit mail shows its branch only by the list that it came on.
                if other.record.id == parsed.record.id {
                    add_sorted(&mut parsed.record.branches, &other.record.branches);
                }
            }
            for source in &mut parsed.record.sources {
                source.former_ids.extend(&former_ids);
                source.copies.clone_from(&arrivals);
                source.branches.clone_from(&parsed.record.branches);
            }
        }
        for (nth, parsed) in records.into_iter().enumerate() {
            // A record takes a kilobyte and mostly has one version, but a list starts with room for four.
            let versions = by_id.entry(parsed.record.id.clone());
            versions.or_insert_with(|| Vec::with_capacity(1)).push((nth == 0, parsed));
        }
    }
    let mut merged = Vec::with_capacity(by_id.len());
    merged.extend(by_id.into_values().filter_map(repeated_push::merge));
    merged
}
