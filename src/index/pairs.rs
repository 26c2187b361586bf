//! Reads a sorted table of pairs of numbers, and joins it with a sorted list.

use std::ops::Range;

use super::column::Column;
use super::numbers::Group;
use crate::sorted;

/// A look-up reads one block of this many pairs, which it finds by a short list of their last pairs.
pub(super) const BLOCK_PAIRS: usize = 256;

/// Each pair is a key in the high half and a value in the low half of a number. Deleted
/// documents are included.
#[derive(Clone, Copy)]
pub struct Pairs<'a> {
    pub(super) all: Column<'a, 8>,
    pub(super) block_ends: Column<'a, 8>,
}

pub(super) fn encode(&(key, value): &(u32, u32)) -> [u8; 8] {
    (u64::from(key) << 32 | u64::from(value)).to_le_bytes()
}

#[inline]
fn split(pair: u64) -> (u32, u32) {
    ((pair >> 32) as u32, pair as u32)
}

impl<'a> Pairs<'a> {
    pub fn len(self) -> usize {
        self.all.len
    }

    /// From its least key to just past its greatest.
    pub fn keys(self) -> Range<u32> {
        let key = |nth| split(u64::from_le_bytes(self.all.get(nth))).0;
        self.len().checked_sub(1).map_or(0..0, |last| key(0)..key(last) + 1)
    }

    #[inline]
    pub fn within(self, keys: Range<u32>) -> impl DoubleEndedIterator<Item = (u32, u32)> + use<'a> {
        self.all.part(self.places(keys)).iter().map(|it| split(u64::from_le_bytes(it)))
    }

    /// Where the pairs with `keys` are.
    pub fn places(self, keys: Range<u32>) -> Range<usize> {
        let place = |key: u32| self.block_from(u64::from(key) << 32, 0).0;
        place(keys.start)..place(keys.end.max(keys.start))
    }

    /// The place of the first pair that is not below `least`, and the rest of its block. Blocks
    /// before `first_block` are left out.
    #[inline]
    fn block_from(self, least: u64, first_block: usize) -> (usize, &'a [[u8; 8]]) {
        let is_below = |pair| u64::from_le_bytes(pair) < least;
        // A join of many keys mostly goes on in the next block.
        let later = self.block_ends.part(first_block..self.block_ends.len);
        let is_next = first_block > 0 && later.len > 0 && !is_below(later.get(0));
        let nth = first_block + if is_next { 0 } else { later.partition_point(is_below) };
        if nth == self.block_ends.len {
            return (self.len(), &[]);
        }
        let places = nth * BLOCK_PAIRS..self.len().min((nth + 1) * BLOCK_PAIRS);
        let block = self.all.part(places.clone()).bytes().as_chunks().0;
        // Keys are spread evenly, and a guess saves the cache misses of a binary search.
        let end_of = |block| u64::from_le_bytes(self.block_ends.get(block));
        let (low, high) = (end_of(nth.saturating_sub(1)), end_of(nth));
        let share = least.saturating_sub(low) as f64 / (high - low + 1) as f64;
        let guess = ((share * block.len() as f64) as usize).saturating_sub(8);
        let start = if is_below(block[guess]) { guess } else { 0 };
        let rest = sorted::skip_while(&block[start..], |&pair| is_below(pair));
        (places.end - rest.len(), rest)
    }

    /// Calls `visit` with the value of each pair that has the key of one of `items`, and with the index
    /// of the first such item. Their keys must be in order.
    #[inline]
    pub fn join<T>(self, items: &[T], key: impl Fn(&T) -> u32, mut visit: impl FnMut(usize, u32)) {
        self.merge(items, |it| key(it).into(), u32::BITS, |item, _, pair| visit(item, pair as u32));
    }

    /// For a table of [`Group::pair`]. Calls `visit` with the index of each of `items`, which are in order,
    /// and with the place and the whole of each pair of its group.
    #[inline]
    pub(super) fn join_groups<T>(
        self,
        items: &[T],
        group: impl Fn(&T) -> Group,
        visit: impl FnMut(usize, usize, u64),
    ) {
        self.merge(items, |it| group(it).0, Group::SPARE_BITS, visit);
    }

    /// Like [`Self::join`], where a key is all of a pair but its `low_bits`. It gives the pair's place
    /// too. Each side skips ahead to the other.
    #[inline]
    pub(super) fn merge<T>(
        self,
        items: &[T],
        key: impl Fn(&T) -> u64,
        low_bits: u32,
        mut visit: impl FnMut(usize, usize, u64),
    ) {
        let key_of_pair = |pair: &[u8; 8]| u64::from_le_bytes(*pair) >> low_bits;
        let (mut rest, mut next_block) = (items, 0);
        while let Some(first) = rest.first() {
            let (start, mut pairs) = self.block_from(key(first) << low_bits, next_block);
            if pairs.is_empty() {
                return;
            }
            let end = start + pairs.len();
            while let Some(item) = rest.first() {
                let wanted = key(item);
                pairs = sorted::skip_while(pairs, |it| key_of_pair(it) < wanted);
                while let Some(pair) = pairs.first().filter(|it| key_of_pair(it) == wanted) {
                    visit(items.len() - rest.len(), end - pairs.len(), u64::from_le_bytes(*pair));
                    pairs = &pairs[1..];
                }
                let Some(found) = pairs.first().map(key_of_pair) else { break };
                rest = sorted::skip_while(&rest[1..], |it| key(it) < found);
            }
            next_block = end.div_ceil(BLOCK_PAIRS);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::index::checksum::CheckedFile;

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn a_join_gives_every_pair_of_its_keys_even_if_equal_ones_span_blocks(
            mut pairs in prop::collection::vec((0..60_u32, 0..2_u32), 0..1000),
            mut keys in prop::collection::vec(0..70_u32, 0..40),
        ) {
            pairs.sort_unstable();
            keys.sort_unstable();
            let ends = pairs.chunks(BLOCK_PAIRS).flat_map(<[_]>::last);
            let [all, ends] = [Vec::from_iter(&pairs), Vec::from_iter(ends)]
                .map(|pairs| CheckedFile::of(&Vec::from_iter(pairs.into_iter().flat_map(encode))));
            let table = Pairs { all: Column::whole(&all), block_ends: Column::whole(&ends) };
            let mut found = Vec::new();
            table.join(&keys, |&key| key, |nth, it| found.push((keys[nth], it)));
            pairs.retain(|(key, _)| keys.contains(key));
            prop_assert_eq!(found, pairs);
        }
    }
}
