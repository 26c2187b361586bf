//! Finds a word or a phrase through the index.
//!
//! An identifier is indexed whole and in parts (see `words/token.rs`), so a word can be spelled by
//! several sequences of terms. Take the query `instcombine`:
//!
//! | Text | Terms that match | Score |
//! |---|---|---|
//! | `InstCombine` | the whole `instcombine` | whole |
//! | `runInstCombine` | the parts `inst`, `combine`, one after the other | part |
//! | `inst combine` | none, since those are two identifiers | |
//!
//! `dictionary.rs` looks up the spellings that one segment has, and `phrase.rs` reads their
//! positions. `Pattern::find` does the same on plain text, and `search/tests.rs` compares the two.

mod dictionary;
mod phrase;

use anyhow::Result;

use self::dictionary::SegmentTerms;
use super::candidates::{Among, Candidates};
use super::join::{MatchingDocs, MatchingTexts};
use super::searcher::Searcher;
use super::set::Set;
use crate::index::{DocAddress, DocKind};
use crate::query::Scope;
use crate::words::{Pattern, TextField};

/// Checking one candidate, with its title and diffs, costs about as much as so many postings.
const POSTINGS_PER_CHECK: usize = 128;
/// A posting whose positions are read costs this many times as much.
const POSITIONS_COST: usize = 16;

/// The terms that can spell a pattern, for each segment in turn.
pub(super) struct WordTerms {
    segments: Vec<SegmentTerms>,
    scope: Scope,
}

impl WordTerms {
    pub fn look_up(searcher: Searcher<'_>, pattern: &Pattern, scope: Scope) -> Result<Self> {
        // A look-up in a dictionary costs as much as many documents do.
        let cost = searcher.index.segments.len() * searcher.budget.parallel_threshold() / 8;
        let segments =
            searcher.each_segment(cost, |_, segment| SegmentTerms::new(pattern, scope, segment))?;
        Ok(Self { segments, scope })
    }

    /// In how many documents, at most, it is.
    pub fn frequency(&self) -> usize {
        self.segments.iter().map(SegmentTerms::frequency).sum()
    }

    /// Whether having its terms is not enough, so that their positions must be checked.
    pub fn needs_positions(&self) -> bool {
        self.segments.iter().any(SegmentTerms::is_phrase)
    }

    pub fn find(&self, searcher: Searcher<'_>, among: Among<'_>) -> Result<Set> {
        let cost = self.frequency() * if self.needs_positions() { POSITIONS_COST } else { 1 };
        let few = among.filter(|among| among.set.size() * POSTINGS_PER_CHECK < cost);
        let addresses = match self.scope {
            Scope::TITLE => few.map(|few| few.addresses(DocKind::Change)),
            _ => few.map(Candidates::texts),
        };
        let addresses = addresses.transpose()?;
        let found = searcher.each_segment(addresses.map_or(cost, <[_]>::len), |nth, segment| {
            let docs = addresses.map(|addresses| segment.docs_among(addresses));
            let mut found = MatchingTexts::new(segment);
            phrase::find(&self.segments[nth], &*segment.words()?, docs.as_ref(), &mut found)?;
            Ok(MatchingDocs::of_texts(&searcher.index.segments, segment, found))
        })?;
        searcher.records_with(found, among)
    }

    /// Those of `texts`, which are in order, that have it elsewhere than in their path.
    pub fn in_lines_of(
        &self,
        searcher: Searcher<'_>,
        texts: &[DocAddress],
    ) -> Result<Vec<DocAddress>> {
        let found = searcher.each_segment(texts.len(), |nth, segment| {
            let (docs, mut matching) = (segment.docs_among(texts), Vec::new());
            if !docs.is_empty() {
                let is_a_line = |it| !matches!(it, TextField::File | TextField::Title);
                let terms = self.segments[nth].clone().only(is_a_line);
                let mut found = MatchingTexts::new(segment);
                phrase::find(&terms, &*segment.words()?, Some(&docs), &mut found)?;
                found.others.sorted().each(|doc, _| matching.push(segment.address(doc)));
            }
            Ok(matching)
        })?;
        Ok(found.concat())
    }
}
