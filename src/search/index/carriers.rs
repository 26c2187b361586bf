//! Which records carry which diffs.

use std::iter;

use tantivy::DocId;
use tantivy::columnar::column_index::MultiValueIndex;
use tantivy::columnar::{Column, ColumnIndex};

use super::segment::unpack;

/// Some diffs of one record whose numbers follow each other, as those of one mail mostly do.
#[derive(Clone, Copy)]
pub struct Run {
    pub carrier: DocId,
    first: u32,
    length: u8,
}

impl Run {
    pub const LONGEST: usize = 8;

    /// The runs of a segment's column of diff numbers.
    pub(super) fn all(column: &Column<u64>) -> Vec<Self> {
        let mut runs = Vec::<Self>::new();
        let diffs = unpack(&*column.values, |number| number as u32);
        for (carrier, diff) in iter::zip(owners(column), diffs) {
            match runs.last_mut().filter(|run| run.can_take(carrier, diff)) {
                Some(run) => run.length += 1,
                None => runs.push(Self { carrier, first: diff, length: 1 }),
            }
        }
        runs.shrink_to_fit();
        runs
    }

    fn can_take(&self, carrier: DocId, diff: u32) -> bool {
        (self.carrier, self.first + u32::from(self.length)) == (carrier, diff)
            && usize::from(self.length) < Self::LONGEST
    }

    /// The bits that any of its diffs has. `by_number` must go on for [`Self::LONGEST`] past the
    /// last diff, since every run is read as one machine word.
    pub fn union(self, by_number: &[u8]) -> u8 {
        let window = by_number[self.first as usize..].first_chunk().copied().unwrap_or_default();
        let own = u64::from_le_bytes(window) << (8 * (Self::LONGEST as u8 - self.length));
        [32, 16, 8].into_iter().fold(own, |bits, half| bits | bits >> half) as u8
    }
}

/// The document of each value of a column.
fn owners(column: &Column<u64>) -> Vec<DocId> {
    match &column.index {
        // Asking for each document's values takes several times as long.
        ColumnIndex::Multivalued(MultiValueIndex::MultiValueIndexV2(index)) => {
            let starts = unpack(&*index.start_index_column, |start| start as usize);
            let counts = starts.windows(2).map(|bounds| bounds[1] - bounds[0]);
            let owners = index.optional_index.iter_non_null_docs().zip(counts);
            owners.flat_map(|(doc, count)| iter::repeat_n(doc, count)).collect()
        }
        index => {
            let rows = |doc| index.value_row_ids(doc).map(move |_| doc);
            (0..column.num_docs()).flat_map(rows).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_has_the_bits_of_its_own_diffs_only() {
        let by_number = [255, 1, 2, 4, 8, 16, 32, 64, 128, 255, 0, 0, 0, 0, 0, 0, 0, 0];
        let union = |first, length| Run { carrier: 0, first, length }.union(&by_number);
        assert_eq!([union(1, 1), union(2, 3), union(1, 8), union(8, 1)], [1, 14, 255, 128]);
        assert_eq!(union(1, 7), 127);
    }
}
