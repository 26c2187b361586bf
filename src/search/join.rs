//! Turns matching documents into matching records. A diff stands for the records that have it, and a
//! change for all of its own.
//!
//! Say that a word is in a pull request's title, and in a diff that its first and third records have:
//!
//! | Document | Gives | Scores of the three records |
//! |---|---|---|
//! | the diff | its slots: a row of its segment, and the mask 101 | 16, none, 16 |
//! | the change | its number, which each segment joins to its rows | 176, 160, 176 |

use anyhow::Result;
use tantivy::DocId;

use super::candidates::Among;
use super::collector::{CHUNK, Collected, Collector, chunks, each_bit};
use super::record_scores::RecordScores;
use super::scores::Scores;
use super::searcher::Searcher;
use super::set::{Changes, Member, RECORDS_PER_CHANGE, Scored, Set};
use super::weight;
use crate::index::{
    ChangeNumber, DenseId, DiffNumber, DocAddress, GroupRow, JoinTable, Segment, Slots,
};

/// Finding one document's number costs about as much as reading so many changes in a row.
const CHANGES_PER_LOOK_UP: usize = 128;

/// The documents of one segment in which a word or a regex is found.
pub(super) struct MatchingTexts {
    titles: Collector,
    /// Records and diffs.
    pub others: Collector,
}

impl MatchingTexts {
    pub fn new(segment: &Segment) -> Self {
        Self { titles: Collector::new(segment.len()), others: Collector::new(segment.len()) }
    }

    /// Where the documents with `score` go.
    pub fn collector_for(&mut self, score: u8) -> &mut Collector {
        if weight::is_of_title(score) { &mut self.titles } else { &mut self.others }
    }
}

/// What matches a word or a regex in one segment, each with its best score.
pub(super) struct MatchingDocs {
    /// Some may have been deleted.
    records: RecordScores,
    changes: Changes,
    /// The numbers of diffs that records of other segments may have.
    diffs: Vec<(DiffNumber, u8)>,
}

impl MatchingDocs {
    /// `all` are the snapshot's segments.
    pub fn of_texts(all: &[Segment], segment: &Segment, texts: MatchingTexts) -> Self {
        let (mut records, mut diffs) = (RecordScores::new(segment.row_count()), Vec::new());
        let docs = texts.others.sorted();
        docs.join(segment.pairs(JoinTable::MoreSlots), |it, score| records.add(Slots(it), score));
        match &docs {
            Collected::Few(docs) => {
                for &(doc, score) in docs {
                    let slots = segment.slots()(doc);
                    records.add(slots, score);
                    diffs.extend(slots.is_of_diff().then(|| (segment.number(doc), score)));
                }
            }
            Collected::Many(cells) => {
                for (first, cells, mask) in chunks(cells) {
                    let slots = segment.slots_from::<CHUNK>(first);
                    each_bit(mask, |nth| records.add(slots[nth], cells[nth] - 1));
                }
                // Of many diffs, only the few that other segments use are worth listing.
                for &(number, doc) in segment.shared_diffs(all) {
                    diffs.extend(cells[doc as usize].checked_sub(1).map(|score| (number, score)));
                }
            }
        }
        Self { records, changes: live_changes(segment, texts.titles), diffs }
    }
}

/// Is given the documents that pass a filter, some at a time. They may have been deleted.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&[DocId]);

/// The changes that `find` visits.
pub(super) fn changes_found(
    segment: &Segment,
    find: impl FnOnce(Visit<'_>) -> Result<()>,
) -> Result<Changes> {
    let mut changes = Collector::new(segment.len());
    find(&mut |docs| changes.add_best(docs, 0))?;
    Ok(live_changes(segment, changes))
}

/// For each row, the mask of its records that `find` visits, and how many those are. With none, there
/// are no masks.
fn masks_found(
    segment: &Segment,
    find: impl FnOnce(Visit<'_>) -> Result<()>,
) -> Result<(Vec<u8>, usize)> {
    let (slots, mut masks, mut count) = (segment.slots(), Vec::<u8>::new(), 0);
    find(&mut |docs| {
        if count == 0 && !docs.is_empty() {
            masks = vec![0; segment.row_count().next_multiple_of(CHUNK)];
        }
        count += docs.len();
        let masks = &mut masks[..];
        docs.iter().map(|&doc| slots(doc)).for_each(|slot| masks[slot.row()] |= slot.records());
    })?;
    Ok((masks, count))
}

/// The records that `find` visits. Those whose change is not `among` some may be left out.
pub(super) fn records_found(
    segment: &Segment,
    among: Among<'_>,
    find: impl FnOnce(Visit<'_>) -> Result<()>,
) -> Result<Set> {
    let (masks, count) = masks_found(segment, find)?;
    if count == 0 {
        return Ok(Set::default());
    }
    let (groups, most) = (segment.groups(), count.min(masks.len()));
    let fewer = among.map(|among| &among.set.0).filter(|members| members.len() < count);
    let mut set = Set(Vec::with_capacity(fewer.map_or(most, |members| members.len().min(most))));
    let mut add =
        |row: GroupRow| set.push(row.group, Scores::of(masks[row.index] & row.records, 0));
    match fewer {
        Some(members) => groups.join_changes(members, |it| it.group.change(), |_, row| add(row)),
        None => chunks(&masks).for_each(|(first, _, rows)| {
            each_bit(rows, |nth| add(groups.row(first as usize + nth)));
        }),
    }
    Ok(set)
}

/// Of the changes in `among`, the records that `find` visits, each with a score of 1, and the others
/// that name no path, with 0.
pub(super) fn records_found_or_pathless(
    segment: &Segment,
    among: &Set,
    find: impl FnOnce(Visit<'_>) -> Result<()>,
) -> Result<Set> {
    let (masks, _) = masks_found(segment, find)?;
    let mut set = Set(Vec::with_capacity(among.0.len().min(segment.row_count())));
    let add = |_, row: GroupRow| {
        let found = masks.get(row.index).map_or(0, |mask| mask & row.records);
        set.push(row.group, Scores::of(found, 1).max(Scores::of(row.pathless, 0)));
    };
    segment.groups().join_changes(&among.0, |it| it.group.change(), add);
    Ok(set)
}

fn live_changes(segment: &Segment, mut docs: Collector) -> Changes {
    // Reading the table of changes from end to end is soon quicker than finding each one's number.
    let table = segment.pairs(JoinTable::Changes);
    docs.grow_beyond(table.len() / CHANGES_PER_LOOK_UP);
    let mut changes = Vec::new();
    let mut add = |key, doc, score: u8| {
        changes.extend(segment.is_live(doc).then_some(Scored { key, score: score.into() }));
    };
    match docs.sorted() {
        Collected::Few(docs) => docs.into_iter().for_each(|(it, n)| add(segment.number(it), it, n)),
        Collected::Many(cells) => table.within(0..u32::MAX).for_each(|(number, doc)| {
            if let Some(score) = cells[doc as usize].checked_sub(1) {
                add(ChangeNumber::new(number), doc, score);
            }
        }),
    }
    changes
}

impl Searcher<'_> {
    /// The records that the matching documents of each segment stand for.
    pub(super) fn records_with(self, found: Vec<MatchingDocs>, among: Among<'_>) -> Result<Set> {
        let (mut records, mut changes, mut diffs) = (Vec::new(), Vec::new(), Vec::new());
        for found in found {
            records.push(found.records);
            changes.extend(found.changes);
            diffs.extend(found.diffs);
        }
        changes.sort_by_key(Scored::key);
        diffs.sort();
        let cost = records.iter().map(RecordScores::size).sum::<usize>() + diffs.len();
        if cost == 0 {
            return self.records_of(&changes, among);
        }
        let cost = (cost + changes.len()) * RECORDS_PER_CHANGE;
        let sets = self.each_segment_with(records, cost, |mut records, segment| {
            let add = |nth: usize, slots| records.add(Slots(slots), diffs[nth].1);
            segment.pairs(JoinTable::SlotsByDiff).join(&diffs, |(number, _)| number.get(), add);
            let groups = segment.groups();
            let raise = |nth: usize, row: GroupRow| {
                records.add(Slots::new(row.index, row.records), changes[nth].score as u8);
            };
            groups.join_changes(&changes, Scored::key, raise);

            let most = among.map_or(usize::MAX, |among| among.set.0.len());
            let mut set = Set(Vec::with_capacity(records.size().min(most)));
            let mut add =
                |row: GroupRow, scores: Scores| set.push(row.group, scores.only(row.records));
            if let Some((among, scores)) = among.zip(records.by_row()) {
                let change = |member: &Member| member.group.change();
                groups.join_changes(&among.set.0, change, |_, row| add(row, scores(row.index)));
                return Ok(set);
            }
            records.each(|index, scores| add(groups.row(index), scores));
            Ok(set)
        })?;
        Ok(Set::union(sets))
    }

    /// All records of `changes`, each with its change's score.
    pub(super) fn records_of(self, changes: &Changes, among: Among<'_>) -> Result<Set> {
        match among {
            Some(among) => Ok(among.set.of_changes(changes)),
            None => self.some_records_of(changes, |row| row.records),
        }
    }

    /// The records of `changes` that `choose` takes from their rows.
    pub(super) fn some_records_of(
        self,
        changes: &Changes,
        choose: impl Fn(GroupRow) -> u8 + Sync,
    ) -> Result<Set> {
        let in_segment = |_, segment: &Segment| {
            let mut set = Set(Vec::with_capacity(segment.row_count().min(changes.len())));
            let add = |nth: usize, row: GroupRow| {
                set.push(row.group, Scores::of(choose(row), changes[nth].score));
            };
            segment.groups().join_changes(changes, Scored::key, add);
            Ok(set)
        };
        self.each_segment(changes.len() * RECORDS_PER_CHANGE, in_segment).map(Set::union)
    }

    pub(super) fn everything(self) -> Result<Set> {
        let sets = self.each_segment(self.index.progress.messages as usize, |_, segment| {
            let mut set = Set(Vec::with_capacity(segment.row_count()));
            segment.groups().all().for_each(|row| set.push(row.group, Scores::of(row.records, 0)));
            Ok(set)
        });
        sets.map(Set::union)
    }

    /// The live documents that have one of `keys` in a table of documents, sorted.
    pub(super) fn look_up<K: DenseId>(
        self,
        table: JoinTable,
        keys: &[Scored<K>],
    ) -> Result<Vec<DocAddress>> {
        let found = self.each_segment(keys.len() * RECORDS_PER_CHANGE, |_, segment| {
            let mut found = Vec::new();
            let add = |_, doc| found.extend(segment.live_address(doc));
            segment.pairs(table).join(keys, |it| it.key.get(), add);
            found.sort_unstable();
            Ok(found)
        })?;
        Ok(found.concat())
    }
}
