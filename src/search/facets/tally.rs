//! A count for each value of every facet.

use crate::index::{SamePeople, ValueNumber};

pub(super) struct Tally<'a> {
    /// For each value's serial, its count and the last result that it was counted for.
    counts: Vec<[u32; 2]>,
    result: u32,
    same: &'a SamePeople,
}

impl<'a> Tally<'a> {
    pub fn new(values: u32, same: &'a SamePeople) -> Self {
        Self { counts: vec![[0; 2]; values as usize], result: 0, same }
    }

    /// No value counts twice for one result.
    #[inline]
    pub fn start_result(&mut self) {
        self.result += 1;
    }

    #[inline]
    pub fn add(&mut self, values: impl IntoIterator<Item = ValueNumber>, weight: u32) {
        let (counts, result) = (&mut self.counts[..], self.result);
        for value in values {
            let [count, last] = &mut counts[self.same.counted_as(value)];
            *count += weight * u32::from(*last != result);
            *last = result;
        }
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.counts.iter_mut().zip(&other.counts).for_each(|(own, more)| own[0] += more[0]);
        self
    }

    pub fn of(&self, value: ValueNumber) -> u32 {
        self.counts[value.serial()][0]
    }
}
