//! The scores of the eight records of a group, which are worked on all at once.

use wide::u16x8;

use crate::index::GROUP_SIZE;

/// For each record, its score plus one, or 0 if it is absent.
#[derive(Clone, Copy, Default)]
pub(super) struct Scores([u16; GROUP_SIZE]);

impl Scores {
    /// The records in the mask `records`, each with `score`.
    #[inline]
    pub fn of(records: u8, score: u16) -> Self {
        Self([score.saturating_add(1); GROUP_SIZE]).only(records)
    }

    /// Each of `cells` is a record's score plus one, or 0.
    #[inline]
    pub fn of_bytes(cells: [u8; GROUP_SIZE]) -> Self {
        Self(cells.map(u16::from))
    }

    pub fn get(self, bit: usize) -> Option<u16> {
        self.0[bit].checked_sub(1)
    }

    /// None if it has no record.
    pub fn best(self) -> Option<u16> {
        self.cells().reduce_max().checked_sub(1)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.absent().all()
    }

    /// The mask of its records.
    #[inline]
    pub fn records(self) -> u8 {
        !self.absent().to_bitmask() as u8
    }

    #[inline]
    pub fn only(self, records: u8) -> Self {
        const BITS: u16x8 = u16x8::from_array([1, 2, 4, 8, 16, 32, 64, 128]);
        Self::new(self.cells() & (u16x8::splat(records.into()) & BITS).simd_eq(BITS))
    }

    /// Those of its records that `other` has too.
    #[inline]
    pub fn within(self, other: Self) -> Self {
        Self::new(self.cells() & !other.absent())
    }

    /// The records of either, each with the better of its scores.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self::new(self.cells().max(other.cells()))
    }

    /// The records of either, each with the sum of its scores.
    #[inline]
    pub fn plus(self, other: Self) -> Self {
        let counted_twice = !(self.absent() | other.absent()) & u16x8::ONE;
        Self::new(self.cells().saturating_add(other.cells()) - counted_twice)
    }

    #[inline]
    fn new(cells: u16x8) -> Self {
        Self(cells.to_array())
    }

    /// Vectors are not stored, since their alignment would make a set a third larger.
    #[inline]
    fn cells(self) -> u16x8 {
        u16x8::from_array(self.0)
    }

    #[inline]
    fn absent(self) -> u16x8 {
        self.cells().simd_eq(u16x8::ZERO)
    }
}
