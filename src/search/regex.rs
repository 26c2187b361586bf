//! Finds a regex. The index narrows it to the documents whose words have its literal fragments, and
//! it is then tried on their stored text.

use std::sync::OnceLock;

use anyhow::Result;
use memchr::memmem;
use rayon::prelude::*;
use tantivy::DocId;

use super::candidates::Candidates;
use super::collector::Collector;
use super::join::{MatchingDocs, MatchingTexts};
use super::searcher::Searcher;
use super::set::Set;
use super::weight::{self, Fit};
use crate::index::{DocKind, Docs, Postings, Segment, Text, field_of_line, terms_starting};
use crate::once::get_or_try;
use crate::query::Scope;
use crate::record::diff::Line;
use crate::sorted;
use crate::words::{Fragments, LineRegex, Section, TermKey, TextField};

/// With this few candidates, reading them all is faster than searching the vocabularies.
const FEW_RECORDS: usize = 500;
/// Reading one text costs about as much as finding the documents of so many records.
const RECORDS_PER_READ: usize = 32;
/// How many documents a thread takes at a time.
const BATCH: usize = 256;

pub(super) struct RegexSearch<'q> {
    scope: Scope,
    regex: &'q LineRegex,
    /// For each segment, the documents that may match. It is worked out once.
    likely: OnceLock<Vec<Vec<DocId>>>,
}

impl<'q> RegexSearch<'q> {
    pub fn new(scope: Scope, regex: &'q LineRegex) -> Self {
        Self { scope, regex, likely: OnceLock::new() }
    }

    /// How many texts it must be tried on, if no other term narrows it.
    pub fn reads(&self, searcher: Searcher<'_>) -> Result<usize> {
        Ok(self.likely(searcher)?.iter().map(Vec::len).sum())
    }

    pub fn find(&self, searcher: Searcher<'_>, among: Option<&Candidates<'_>>) -> Result<Set> {
        let is_few = among.is_some_and(|among| among.set.size() <= FEW_RECORDS);
        let likely = (!is_few).then(|| self.likely(searcher)).transpose()?;
        let reads = if is_few { usize::MAX } else { self.reads(searcher)? };
        let among = among.filter(|among| among.set.size() / RECORDS_PER_READ < reads);
        let among = among.map(Candidates::texts).transpose()?;
        let found = searcher.each_segment(usize::MAX, |nth, segment| {
            let likely = likely.map(|likely| &likely[nth]);
            let Some(among) = among else {
                return self.read(searcher, segment, likely.map_or(&[], |docs| docs));
            };
            let mut docs = segment.docs_among(among).to_vec();
            docs.retain(|doc| likely.is_none_or(|likely| likely.binary_search(doc).is_ok()));
            self.read(searcher, segment, &docs)
        })?;
        searcher.records_with(found, None)
    }

    fn likely(&self, searcher: Searcher<'_>) -> Result<&Vec<Vec<DocId>>> {
        let narrow = |_, segment| {
            let prefilter = Prefilter { searcher, segment, scope: self.scope };
            let docs = prefilter.narrow(&self.regex.fragments, None)?;
            let mut docs = docs.map_or_else(|| (0..segment.len()).collect(), |docs| docs.to_vec());
            docs.retain(|&doc| segment.is_live(doc) && can_match(segment.kind(doc), self.scope));
            Ok(docs)
        };
        get_or_try(&self.likely, || searcher.each_segment(usize::MAX, narrow))
    }

    fn read(
        &self,
        searcher: Searcher<'_>,
        segment: &Segment,
        docs: &[DocId],
    ) -> Result<MatchingDocs> {
        let read_batch = |docs: &[DocId]| {
            let (mut reader, mut found) = (segment.text_reader(), Vec::new());
            for &doc in docs {
                searcher.budget.check()?;
                found.extend(self.best_match(&reader.text(doc)?).map(|weight| (doc, weight)));
            }
            Ok(found)
        };
        let batches = docs.par_chunks(BATCH).map(read_batch).collect::<Result<Vec<_>>>()?;
        let mut found = MatchingTexts::new(segment);
        batches
            .into_iter()
            .flatten()
            .for_each(|(doc, score)| found.collector_for(score).add(doc, score));
        Ok(MatchingDocs::of_texts(&searcher.index.segments, segment, found))
    }

    /// The score of the best match in a document, if there is one.
    fn best_match(&self, Text { passages, hunks }: &Text<'_>) -> Option<u8> {
        let weigh = |text_field| weight::of(text_field, Fit::Whole);
        let passages = passages.iter().filter(|it| self.scope.has(it.text_field));
        let mut best =
            passages.filter(|it| self.regex.is_in(&it.text)).map(|it| weigh(it.text_field)).max();
        let mut lines = self.regex.likely_lines(hunks).map(Line::parse).map(field_of_line);
        // No line of a diff counts for more than an added one.
        while best < Some(weigh(TextField::Added))
            && let Some((text_field, line)) = lines.next()
        {
            if self.scope.has(text_field)
                && Some(weigh(text_field)) > best
                && self.regex.is_match(line)
            {
                best = Some(weigh(text_field));
            }
        }
        best
    }
}

fn can_match(kind: DocKind, scope: Scope) -> bool {
    match scope {
        Scope::Anywhere => matches!(kind, DocKind::Record | DocKind::Change | DocKind::Diff),
        Scope::Only(TextField::Title) => kind == DocKind::Change,
        Scope::Only(TextField::Prose | TextField::Quoted | TextField::Log | TextField::Hunk) => {
            kind == DocKind::Record
        }
        Scope::Only(_) => kind == DocKind::Diff,
    }
}

struct Prefilter<'a> {
    searcher: Searcher<'a>,
    segment: &'a Segment,
    scope: Scope,
}

/// None stands for all of the segment's.
type Narrowed = Option<Docs>;

impl Prefilter<'_> {
    /// Those of `docs` that may have `fragments`.
    fn narrow(&self, fragments: &Fragments, mut docs: Narrowed) -> Result<Narrowed> {
        self.searcher.budget.check()?;
        match fragments {
            _ if docs.as_ref().is_some_and(|docs| docs.is_empty()) => {}
            Fragments::One(fragment) => return self.having(fragment, docs),
            Fragments::All(all) => {
                let mut longest_first = Vec::from_iter(all);
                longest_first.sort_by_key(|fragments| std::cmp::Reverse(fragments.length()));
                for fragments in longest_first {
                    docs = self.narrow(fragments, docs)?;
                }
            }
            Fragments::Any(any) => {
                let each = any.iter().map(|fragments| self.narrow(fragments, docs.clone()));
                let each: Option<Vec<Docs>> = each.collect::<Result<_>>()?;
                let all = each.map(|each| each.iter().flat_map(|it| it.iter().copied()).collect());
                docs = all.map(|all| sorted::in_order(all).into());
            }
        }
        Ok(docs)
    }

    fn having(&self, fragment: &str, among: Narrowed) -> Result<Narrowed> {
        // A look-up costs nearly as much as a read. And a fragment of very many words is in most
        // documents, so the regex is better tried on them all.
        let most = (self.segment.len() as usize / 256).max(64);
        let most = among.as_ref().map_or(most, |docs| docs.len().min(most));
        let words = Vec::from_iter(words_with(self.segment.vocabulary(), fragment).take(most));
        if words.len() == most {
            return Ok(among);
        }
        let (field, mut docs) = (self.segment.words()?, Collector::new(self.segment.len()));
        let mut postings = Postings::new(&field);
        for word in words {
            self.searcher.budget.check()?;
            let start = Section::Wholes.key(str::from_utf8(word)?, false);
            let mut terms = terms_starting(&field, &start)?;
            while terms.advance() {
                if TermKey::parse(terms.key()).is_some_and(|term| self.scope.has(term.text_field)) {
                    postings
                        .each_block(terms.value(), among.as_ref(), |it| docs.add_best(it, 0))?;
                }
            }
        }
        let mut found = Vec::new();
        docs.sorted().each(|doc, _| found.push(doc));
        Ok(Some(found.into()))
    }
}

/// The lines of `vocabulary` that have `fragment`, which may begin or end with a line feed.
fn words_with<'a>(vocabulary: &'a [u8], fragment: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let (finder, mut rest) = (memmem::Finder::new(fragment), vocabulary);
    std::iter::from_fn(move || {
        let inside = finder.find(rest)? + 1;
        let start = memchr::memrchr(b'\n', &rest[..inside])? + 1;
        let end = inside + memchr::memchr(b'\n', &rest[inside..])?;
        let word = &rest[start..end];
        rest = &rest[end..];
        Some(word)
    })
}
