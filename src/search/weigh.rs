//! Where a run of words is found, and what it counts for there.

use anyhow::Result;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::docs::{self, BLOCK_BITS};
use super::index::{Segment, Snapshot};
use super::words::{self, Pattern, Text};

/// What a word counts for in each place: as part of an identifier, and as a whole one.
fn weights(text: Text) -> (u8, u8) {
    match text {
        Text::Title => (100, 160),
        Text::Prose => (30, 44),
        Text::Added | Text::Removed | Text::Function | Text::File => (10, 16),
        Text::Context | Text::Hunk => (4, 6),
        Text::Quoted | Text::Log => (1, 2),
    }
}

impl Snapshot {
    /// The documents that match, deleted ones included, and the best weight at each address.
    /// A record also matches through the diffs that it carries.
    pub(super) fn weigh(
        &self,
        pattern: &Pattern,
        places: &[Text],
    ) -> Result<(FixedBitSet, Vec<u8>)> {
        let mut best = vec![0; self.docs];
        let found = self.raise(&mut best, |segment, best| {
            let mut is_raised = false;
            words::find_in_index(pattern, places, &*segment.words()?, |docs, place, is_whole| {
                let (of_part, of_whole) = weights(place);
                let weight = if is_whole { of_whole } else { of_part };
                docs.iter().for_each(|&doc| best[doc as usize] = best[doc as usize].max(weight));
                is_raised = true;
            })?;
            Ok(is_raised)
        })?;

        let mut of_diff = vec![0; self.progress.diff_numbers as usize];
        let (mut least, mut greatest) = (usize::MAX, 0);
        self.each_number(&(&found & self.all_diffs()?), |address, number| {
            of_diff[number] = best[address];
            (least, greatest) = (least.min(number), greatest.max(number));
        });
        let carriers = self.raise(&mut best, |segment, best| {
            let (diffs, carriers) = segment.carried(least, greatest);
            let mut is_raised = false;
            for (diffs, carriers) in diffs.chunks(16).zip(carriers.chunks(16)) {
                // Most runs have no match, and this finds that out without a branch for each.
                if diffs.iter().fold(0, |any, &diff| any | of_diff[diff as usize]) != 0 {
                    for (&diff, &doc) in diffs.iter().zip(carriers) {
                        best[doc as usize] = best[doc as usize].max(of_diff[diff as usize]);
                    }
                    is_raised = true;
                }
            }
            Ok(is_raised)
        })?;
        Ok((&found | &carriers, best))
    }

    /// Lets `work` raise each segment's share of `best`, on all cores. Returns the documents with a
    /// weight, in the segments where it says that it did.
    fn raise(
        &self,
        mut best: &mut [u8],
        work: impl Fn(&Segment, &mut [u8]) -> Result<bool> + Sync,
    ) -> Result<FixedBitSet> {
        let shares = self.segments.iter().filter_map(|segment| {
            Some((segment, best.split_off_mut(..segment.len().next_multiple_of(BLOCK_BITS))?))
        });
        let blocks =
            Vec::from_iter(shares).into_par_iter().with_max_len(1).map(|(segment, best)| {
                let is_raised = work(segment, best)?;
                let block = |weights| if is_raised { docs::positive(weights) } else { 0 };
                Ok(best.as_chunks().0.iter().map(block).collect())
            });
        let blocks = blocks.collect::<Result<Vec<Vec<usize>>>>()?;
        Ok(FixedBitSet::with_capacity_and_blocks(self.docs, blocks.into_iter().flatten()))
    }
}
