//! What a search needs at hand.

use anyhow::Result;
use rayon::prelude::*;

use super::budget::Budget;
use super::release::Releases;
use crate::change::Change;
use crate::index::{Address, Segment, Snapshot};

/// Less work than this, in documents, is done sooner than another thread wakes. Tests share
/// sooner, so that their small archive is searched in the ways of a large one.
pub(super) const WORTH_SHARING: usize = if cfg!(test) { 64 } else { 20_000 };

#[derive(Clone, Copy)]
pub struct Searcher<'a> {
    pub index: &'a Snapshot,
    pub releases: &'a Releases,
    pub budget: &'a dyn Budget,
}

impl<'a> Searcher<'a> {
    /// The results of `work` on each segment and its place. `cost` is about how many documents all
    /// of it visits.
    pub(super) fn each_segment<T: Send>(
        self,
        cost: usize,
        work: impl Fn(usize, &'a Segment) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        self.each_segment_with(Vec::from_iter(0..self.index.segments.len()), cost, work)
    }

    /// Likewise, with one of `inputs` for each segment.
    pub(super) fn each_segment_with<I: Send, T: Send>(
        self,
        inputs: Vec<I>,
        cost: usize,
        work: impl Fn(I, &'a Segment) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        let segments = self.index.segments.as_slice();
        let work = |(input, segment)| {
            self.budget.go_on()?;
            work(input, segment)
        };
        if cost < WORTH_SHARING {
            inputs.into_iter().zip(segments).map(work).collect()
        } else {
            inputs.into_par_iter().zip(segments).with_max_len(1).map(work).collect()
        }
    }

    pub(super) fn change_at(self, address: Address) -> Result<Change> {
        self.budget.go_on()?;
        self.index.change_at(address)
    }
}
