//! Gathers the evidence on failures.

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use super::View;
use crate::change::Change;
use crate::change::failure::{self, Hit, Spread};
use crate::search::query::Filter;
use crate::search::{Facet, Grouping, Query};

/// The changes already loaded, by number. One broken build fails many tests on the same changes.
type Loaded = HashMap<u32, Change>;

impl View<'_> {
    /// The failures that `query` finds, the most widespread first, each with at most `hits` changes.
    /// Also how many there are in all.
    pub fn failures(
        &self,
        query: &Query,
        most: usize,
        hits: usize,
    ) -> Result<(Vec<Spread>, usize)> {
        let facets =
            self.index.find(query, Grouping::Changes)?.facets(&[Facet::Test], "", usize::MAX)?;
        let keys: Vec<&str> = facets
            .of(Facet::Test)
            .iter()
            .map(|found| &*found.value)
            .filter(|key| query.admits_failure(key))
            .collect();
        let mut loaded = Loaded::default();
        let spreads =
            keys.iter().take(most).map(|key| self.gather(key, query, None, hits, &mut loaded));
        Ok((spreads.collect::<Result<_>>()?, keys.len()))
    }

    /// One failure, with at most `hits` changes: those nearest in time to `when`, or else the latest.
    pub fn spread(&self, key: &str, when: Option<Timestamp>, hits: usize) -> Result<Spread> {
        self.gather(key, &Query::everything(), when, hits, &mut Loaded::default())
    }

    /// Where else the first `most` failures of a change struck, by key.
    pub fn spreads_of(&self, change: &Change, most: usize) -> Result<HashMap<String, Spread>> {
        const NEAREST: usize = 6;
        let (mut spreads, mut loaded) = (HashMap::default(), Loaded::default());
        for (record, _, failure) in failure::reports(change) {
            if spreads.len() < most && !spreads.contains_key(&failure.key) {
                spreads.insert(
                    failure.key.clone(),
                    self.gather(
                        &failure.key,
                        &Query::everything(),
                        record.date,
                        NEAREST,
                        &mut loaded,
                    )?,
                );
            }
        }
        Ok(spreads)
    }

    fn gather(
        &self,
        key: &str,
        among: &Query,
        when: Option<Timestamp>,
        most: usize,
        loaded: &mut Loaded,
    ) -> Result<Spread> {
        let matches = self.index.find(&among.and(Filter::failure(key)), Grouping::Changes)?;
        let mut hits = Vec::new();
        for number in matches.nearest(when, most) {
            if let std::collections::hash_map::Entry::Vacant(entry) = loaded.entry(number) {
                entry.insert(self.index.change(number)?);
            }
            hits.extend(Hit::find(&loaded[&number], key));
        }
        Ok(Spread::new(key, matches.count(), hits))
    }
}
