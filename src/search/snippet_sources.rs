//! Makes the snippets of a page. The index says which texts have the query's words, so that the other files
//! of a large commit are not unpacked.

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::matches::Matches;
use super::rank::Hit;
use super::snippet::{Redact, Snippet};
use crate::index::{DocAddress, Text};
use crate::query::Query;
use crate::sorted;

/// The texts of one record that its snippet may come from.
struct Sources {
    /// Whether its own text may match. If not, that is read only for want of any match.
    has_own: bool,
    /// In the order of its mail.
    diffs: Vec<DocAddress>,
}

impl Matches<'_> {
    /// For each of `hits`, a snippet if it `needs_one`.
    pub fn snippets(
        &self,
        hits: &[Hit],
        query: &Query,
        redact: Redact,
        needs_one: impl Fn(&Hit) -> bool,
    ) -> Result<Vec<Option<Snippet>>> {
        let index = self.searcher.index;
        let all_of = |hit: &Hit| {
            self.searcher.budget.check()?;
            let diffs = query.has_words().then(|| index.diff_addresses(hit.address));
            let diffs = diffs.into_iter().flatten().collect::<Result<_>>()?;
            anyhow::Ok(Sources { has_own: true, diffs })
        };
        let sources = hits.iter().map(|hit| needs_one(hit).then(|| all_of(hit)).transpose());
        let mut sources = sources.collect::<Result<Vec<_>>>()?;
        self.narrow(hits, &mut sources)?;

        let snippet = |(hit, sources): (&Hit, Option<Sources>)| {
            self.searcher.budget.check()?;
            let Some(Sources { has_own, diffs }) = sources else { return Ok(None) };
            let quote = |text: &Text<'_>| {
                let diffs = index.diffs_at(diffs.iter().copied().map(Ok));
                Snippet::new(hit.record(), text, diffs, query, redact)
            };
            if !has_own && let Some(snippet) = quote(&Text::default())? {
                return Ok(Some(snippet));
            }
            let (segment, doc) = index.locate(hit.address);
            quote(&segment.text_reader().text(doc)?)
        };
        hits.par_iter().zip(sources).map(snippet).collect()
    }

    fn narrow(&self, hits: &[Hit], sources: &mut [Option<Sources>]) -> Result<()> {
        let Some(words) = &self.words else { return Ok(()) };
        let with_diffs = hits.iter().zip(sources).filter_map(|(hit, it)| Some((hit, it.as_mut()?)));
        let with_diffs = Vec::from_iter(with_diffs.filter(|(_, it)| !it.diffs.is_empty()));
        let texts = with_diffs.iter().flat_map(|(hit, it)| it.diffs.iter().chain([&hit.address]));
        let (texts, mut matching) =
            (sorted::in_order(texts.copied().collect()), HashSet::default());
        for word in words {
            matching.extend(word.in_lines_of(self.searcher, &texts)?);
        }
        for (hit, sources) in with_diffs {
            sources.has_own = matching.contains(&hit.address);
            sources.diffs.retain(|diff| matching.contains(diff));
        }
        Ok(())
    }
}
