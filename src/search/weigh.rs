//! Where a run of words is found, and what it counts for there.

use anyhow::Result;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::docs::{self, BLOCK_BITS};
use super::index::{Run, Segment, Snapshot};
use super::words::{self, Pattern, Text};

/// How a word was found in a document: a bit for each kind of place, and one above it if the word
/// was whole there. Bits are merged without the branches that a maximum compiles to.
fn mark(text: Text, is_whole: bool) -> u8 {
    let level = match text {
        Text::Quoted | Text::Log => 0,
        Text::Context | Text::Hunk => 2,
        Text::Added | Text::Removed | Text::Function | Text::File => 4,
        Text::Prose | Text::Title => 6,
    };
    1 << (level + u8::from(is_whole))
}

/// Where a run of words was found.
pub(super) struct Found {
    /// By address, deleted documents included.
    pub docs: FixedBitSet,
    marks: Vec<u8>,
}

impl Found {
    /// What its best match counts for in a record.
    pub fn record_weight(&self, address: usize) -> u16 {
        [44, 30, 16, 10, 6, 4, 2, 1, 0][self.marks[address].leading_zeros() as usize]
    }

    /// What it counts for in a change's title.
    pub fn title_weight(&self, address: usize) -> u16 {
        if self.marks[address] & mark(Text::Title, true) == 0 { 100 } else { 160 }
    }
}

impl Snapshot {
    /// A record also matches through the diffs that it carries.
    pub(super) fn weigh(&self, pattern: &Pattern, places: &[Text]) -> Result<Found> {
        let mut marks = vec![0; self.docs];
        let direct = self.mark_by_segment(&mut marks, |segment, marks| {
            let mut any = false;
            words::find_in_index(pattern, places, &*segment.words()?, |docs, place, is_whole| {
                let mark = mark(place, is_whole);
                docs.iter().for_each(|&doc| marks[doc as usize] |= mark);
                any = true;
            })?;
            Ok(any)
        })?;

        let mut of_diff = vec![0; self.progress.diff_numbers as usize + Run::LONGEST];
        let (mut least, mut greatest) = (usize::MAX, 0);
        self.each_number(&(&direct & self.all_diffs()?), |address, number| {
            of_diff[number] = marks[address];
            (least, greatest) = (least.min(number), greatest.max(number));
        });
        let carriers = self.mark_by_segment(&mut marks, |segment, marks| {
            let mut any = 0;
            for run in segment.carried(least, greatest) {
                let carried = run.union(&of_diff);
                marks[run.carrier as usize] |= carried;
                any |= carried;
            }
            Ok(any != 0)
        })?;
        Ok(Found { docs: &direct | &carriers, marks })
    }

    /// Lets `work` add to each segment's share of `marks`, on all cores. Returns the documents with
    /// a mark, in the segments where it says that it did.
    fn mark_by_segment(
        &self,
        mut marks: &mut [u8],
        work: impl Fn(&Segment, &mut [u8]) -> Result<bool> + Sync,
    ) -> Result<FixedBitSet> {
        let shares = self.segments.iter().filter_map(|segment| {
            Some((segment, marks.split_off_mut(..segment.len().next_multiple_of(BLOCK_BITS))?))
        });
        let blocks =
            Vec::from_iter(shares).into_par_iter().with_max_len(1).map(|(segment, marks)| {
                let has_marked = work(segment, marks)?;
                let block = |marks| if has_marked { docs::positive(marks) } else { 0 };
                Ok(marks.as_chunks().0.iter().map(block).collect())
            });
        Ok(docs::joined(blocks.collect::<Result<_>>()?))
    }
}
