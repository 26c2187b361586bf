//! [`Searcher`], the entry point of every search, and its way of running work on each segment.

use anyhow::Result;
use rayon::prelude::*;

use super::budget::Budget;
use super::release::Releases;
use crate::change::Change;
use crate::index::{ChangeNumber, Segment, Snapshot};

#[derive(Clone, Copy)]
pub struct Searcher<'a> {
    pub index: &'a Snapshot,
    pub releases: &'a Releases,
    pub budget: &'a dyn Budget,
}

impl<'a> Searcher<'a> {
    /// Runs `work` on each segment and its index, in parallel if `cost` makes that worthwhile.
    /// `cost` estimates how many documents are visited in all.
    pub(super) fn each_segment<T: Send>(
        self,
        cost: usize,
        work: impl Fn(usize, &'a Segment) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        self.each_segment_with(Vec::from_iter(0..self.index.segments.len()), cost, work)
    }

    /// Like [`Self::each_segment`], with one of `inputs` for each segment.
    pub(super) fn each_segment_with<I: Send, T: Send>(
        self,
        inputs: Vec<I>,
        cost: usize,
        work: impl Fn(I, &'a Segment) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        let segments = self.index.segments.as_slice();
        let work = |(input, segment)| {
            self.budget.check()?;
            work(input, segment)
        };
        if cost < self.budget.parallel_threshold() {
            inputs.into_iter().zip(segments).map(work).collect()
        } else {
            inputs.into_par_iter().zip(segments).with_max_len(1).map(work).collect()
        }
    }

    pub(super) fn change(self, number: ChangeNumber) -> Result<Change> {
        self.budget.check()?;
        self.index.change(number)
    }
}
