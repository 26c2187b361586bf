//! Sets of documents, taken a machine word at a time.

use fixedbitset::{Block, FixedBitSet};

/// Segments start at multiples of this, so that none shares a block of a set with another.
pub const BLOCK_BITS: usize = Block::BITS as usize;

/// Calls `visit` with the place of each set bit of the `nth` block.
#[inline(always)]
pub fn each_in_block(nth: usize, mut block: Block, mut visit: impl FnMut(usize)) {
    while block != 0 {
        visit(nth * BLOCK_BITS + block.trailing_zeros() as usize);
        block &= block - 1;
    }
}

#[inline(always)]
pub fn each_in(blocks: &[Block], mut visit: impl FnMut(usize)) {
    blocks.iter().enumerate().for_each(|(nth, &block)| each_in_block(nth, block, &mut visit));
}

/// The members of `block` whose place `is_kept`. There is no branch to mispredict for each.
#[inline(always)]
pub fn retain(block: Block, is_kept: impl Fn(usize) -> bool) -> Block {
    let mut kept = 0;
    each_in_block(0, block, |place| kept |= Block::from(is_kept(place)) << place);
    kept
}

/// A set from the blocks of each segment.
pub fn joined(shares: Vec<Vec<Block>>) -> FixedBitSet {
    let blocks = shares.concat();
    FixedBitSet::with_capacity_and_blocks(blocks.len() * BLOCK_BITS, blocks)
}

/// The block whose members are the `values` above zero.
pub fn positive(values: &[u8; BLOCK_BITS]) -> Block {
    // The product gathers the lowest bit of each of eight bytes in the highest byte.
    let gather =
        |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let flags = values.map(|value| value.min(1));
    flags.as_chunks().0.iter().rev().fold(0, |block, flags| block << 8 | gather(flags) as Block)
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_block_has_the_positive_values(values: [u8; BLOCK_BITS], mask: Block) {
            let values = std::array::from_fn(|bit| values[bit] * u8::from(mask >> bit & 1 == 1));
            let mut members = Vec::new();
            each_in(&[positive(&values)], |member| members.push(member));
            assert_eq!(members, Vec::from_iter((0..BLOCK_BITS).filter(|&bit| values[bit] > 0)));
        }
    }
}
