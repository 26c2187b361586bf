//! Finds the changes that bots reported the same build or test failure on.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;

use super::View;
use crate::change::Change;
use crate::change::failure::{self, Hit, Occurrences, Trace};
use crate::index::ChangeNumber;
use crate::query::{Facet, Filter, Grouping, Query};
use crate::search::Matches;

impl View<'_> {
    /// The first `limit` failures that `query` finds, the most widespread first, each with at most
    /// `hits` changes, and the number of failures in all. They are grouped by cause, unless the
    /// query asks for a test.
    pub fn failures(
        &self,
        query: &Query,
        limit: usize,
        hits: usize,
    ) -> Result<(Vec<Occurrences>, usize)> {
        let by_test = query.asks_for_a_test();
        let facet = if by_test { Facet::Test } else { Facet::Failure };
        let matches = self.find(query, Grouping::Changes)?;
        let facets = matches.facets(&[facet], "", usize::MAX)?;
        let trace = if by_test { Trace::Test } else { Trace::Cause };
        let traces = facets.of(facet).iter().map(|found| trace(&found.value));
        let keys = Vec::from_iter(traces.filter(|&trace| query.admits_failure(trace)));
        let wanted = Vec::from_iter(keys.iter().take(limit).map(|&key| (key, None)));
        Ok((self.find_occurrences(&wanted, Some(&matches), hits)?, keys.len()))
    }

    /// One failure, with at most `hits` changes: those nearest in time to `when`, or else the latest.
    pub fn spread(
        &self,
        key: Trace<'_>,
        when: Option<Timestamp>,
        hits: usize,
    ) -> Result<Occurrences> {
        Ok(self.find_occurrences(&[(key, when)], None, hits)?.remove(0))
    }

    /// The other changes that each of the first `limit` failures of `change` was reported on, by
    /// the key of the failure.
    pub fn spreads_of(
        &self,
        change: &Change,
        limit: usize,
    ) -> Result<HashMap<String, Occurrences>> {
        const NEAREST: usize = 6;
        let mut seen = HashSet::default();
        let reported =
            failure::reports(change).map(|(record, _, failure)| (Trace::of(failure), record.date));
        let wanted = Vec::from_iter(reported.filter(|&(key, _)| seen.insert(key)).take(limit));
        let found = self.find_occurrences(&wanted, None, NEAREST)?;
        Ok(found.into_iter().map(|it| (it.key.clone(), it)).collect())
    }

    /// For each failure and time, at most `limit` changes that had the failure near that time.
    /// `among` narrows the search to some matches.
    fn find_occurrences(
        &self,
        wanted: &[(Trace<'_>, Option<Timestamp>)],
        among: Option<&Matches<'_>>,
        limit: usize,
    ) -> Result<Vec<Occurrences>> {
        let find = |&(key, when)| {
            let matches = match among {
                Some(among) => among.and(&Filter::failure(key))?,
                None => self.find(&Query::of(Filter::failure(key)), Grouping::Changes)?,
            };
            Ok((key, matches.count()?, matches.nearest(when, limit)?))
        };
        let found = wanted.par_iter().map(find).collect::<Result<Vec<_>>>()?;
        // One broken build fails many tests on the same changes.
        let numbers = HashSet::from_iter(found.iter().flat_map(|(.., numbers)| numbers));
        let load = |&number| Ok((number, self.change(number)?));
        let changes = numbers.into_par_iter().map(load).collect::<Result<HashMap<_, _>>>()?;
        let occurrences = |(key, total, numbers): &(Trace<'_>, usize, Vec<ChangeNumber>)| {
            let hits = numbers.iter().filter_map(|number| Hit::find(&changes[number], *key));
            Occurrences::new(key.key(), *total, hits.collect())
        };
        Ok(found.iter().map(occurrences).collect())
    }
}
