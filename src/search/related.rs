//! Finds the changes that have the most of many words, for a text that no change has all of.
//!
//! This is only the first, rough step of a diagnosis. It goes by the rarest words, since those say
//! the most and cost the least, and it gives a few dozen changes whose text can then be read.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use tantivy::DocId;
use tantivy::postings::TermInfo;

use super::candidates::Candidates;
use super::searcher::Searcher;
use super::set;
use crate::index::{ChangeNumber, DocAddress, DocKind, Postings, Segment, terms_starting};
use crate::sorted;
use crate::words::{Section, TermKey, TextField};

/// Logs and quotes repeat a failure, and say nothing of its cause.
const LEFT_OUT: [TextField; 3] = [TextField::Log, TextField::Quoted, TextField::Hunk];
/// How many postings are read, rarest word first.
const MAX_POSTINGS: usize = 600_000;
/// How many of the best titles, records and diffs count towards their changes.
const BEST_OF_EACH_KIND: usize = 200;
/// How many documents of a kind are tried, if the best are later than the time asked about.
const MAX_TRIED: usize = 5000;

/// The terms of some folded words, as whole identifiers or as parts of them.
pub struct WordList {
    /// For each segment, for each word.
    terms: Vec<Vec<Vec<TermInfo>>>,
    /// For each word, about how many documents have it.
    frequencies: Vec<usize>,
    documents: usize,
}

impl WordList {
    /// The inverse document frequency of a word. One that the archive lacks can match nothing, and
    /// gets 0.
    pub fn rarity(&self, word: usize) -> f32 {
        match self.frequencies[word] {
            0 => 0.0,
            frequency => (self.documents as f32 / (frequency + 1) as f32).ln_1p(),
        }
    }
}

impl Searcher<'_> {
    pub fn look_up_words(self, words: &[String]) -> Result<WordList> {
        let terms = self.each_segment(usize::MAX, |_, segment| {
            let field = segment.words()?;
            let terms_of = |word: &String| {
                let mut found = Vec::new();
                let keys = [Section::Wholes, Section::Parts].map(|it| it.key(word, false));
                for key in keys.iter().filter(|key| segment.may_have_word(key)) {
                    let mut terms = terms_starting(&field, key)?;
                    while let Some((key, info)) = terms.next() {
                        let is_wanted = |term: TermKey<'_>| !LEFT_OUT.contains(&term.text_field);
                        found.extend(
                            TermKey::parse(key).is_none_or(is_wanted).then(|| info.clone()),
                        );
                    }
                }
                Ok(found)
            };
            words.iter().map(terms_of).collect::<Result<Vec<_>>>()
        })?;
        let frequency = |word: usize| {
            terms.iter().flat_map(|all| &all[word]).map(|term| term.doc_freq as usize).sum()
        };
        Ok(WordList {
            frequencies: (0..words.len()).map(frequency).collect(),
            documents: self.index.segments.iter().map(|segment| segment.len() as usize).sum(),
            terms,
        })
    }

    /// The `most` changes whose best title, record and diff have the greatest sum of `weights`,
    /// which has one for each of `words`. No record after the second `until` counts.
    pub fn related(
        self,
        words: &WordList,
        weights: &[f32],
        until: u64,
        most: usize,
    ) -> Result<Vec<ChangeNumber>> {
        let mut rarest = Vec::from_iter((0..weights.len()).filter(|&word| weights[word] > 0.0));
        rarest.sort_by_key(|&word| words.frequencies[word]);
        let mut postings = 0;
        rarest.retain(|&word| {
            postings += words.frequencies[word];
            postings <= MAX_POSTINGS
        });
        let scored = self.each_segment(postings, |nth, segment| {
            let weighted = rarest.iter().map(|&word| (&words.terms[nth][word][..], weights[word]));
            score_documents(segment, weighted)
        })?;

        let mut totals = HashMap::<ChangeNumber, u32>::default();
        for kind in [DocKind::Change, DocKind::Record, DocKind::Diff] {
            let mut best = Vec::from_iter(scored.iter().flatten().filter(|it| it.kind == kind));
            if best.len() > MAX_TRIED {
                best.select_nth_unstable_by_key(MAX_TRIED, |it| Reverse((it.score, it.address)));
                best.truncate(MAX_TRIED);
            }
            best.sort_unstable_by_key(|it| Reverse((it.score, it.address)));
            let mut scores = HashMap::default();
            for found in best {
                self.budget.check()?;
                for change in self.changes_with(found, until)? {
                    scores.entry(change).or_insert(found.score);
                }
                if scores.len() >= BEST_OF_EACH_KIND {
                    break;
                }
            }
            scores
                .into_iter()
                .for_each(|(it, score)| *totals.entry(it).or_default() += u32::from(score));
        }
        let mut totals = Vec::from_iter(totals);
        totals.sort_unstable_by_key(|&(change, score)| Reverse((score, change)));
        Ok(totals.into_iter().take(most).map(|(change, _)| change).collect())
    }

    /// The changes that had a document at the second `until`.
    fn changes_with(self, found: &ScoredDocument, until: u64) -> Result<Vec<ChangeNumber>> {
        /// A diff that is in more records than this was pushed again and again to one change.
        const MAX_RECORDS: usize = 8;
        let (index, info) = (self.index, self.index.info(found.address));
        let records = match found.kind {
            DocKind::Diff => index.records_with_diff(found.address),
            _ if info.date <= until => return Ok(vec![info.number()]),
            DocKind::Change => {
                let all = self.records_of(&set::unscored([info.number()].into_iter()), None)?;
                Candidates::new(self, all).addresses(DocKind::Record)?.to_vec()
            }
            _ => Vec::new(),
        };
        let infos = records.into_iter().map(|at| index.info(at)).filter(|info| info.date <= until);
        Ok(infos.take(MAX_RECORDS).map(|info| info.number()).collect())
    }
}

struct ScoredDocument {
    address: DocAddress,
    kind: DocKind,
    score: u16,
}

/// The live documents that have any of `words`, which are given by their terms and their weights.
fn score_documents<'a>(
    segment: &Segment,
    words: impl Iterator<Item = (&'a [TermInfo], f32)>,
) -> Result<Vec<ScoredDocument>> {
    let (field, mut scores) = (segment.words()?, vec![0_u16; segment.len() as usize]);
    let mut postings = Postings::new(&field);
    for (terms, weight) in words {
        let mut docs = Vec::new();
        for term in terms {
            postings.each_block(term, None, |found| docs.extend(found))?;
        }
        for doc in sorted::in_order::<DocId>(docs) {
            scores[doc as usize] = scores[doc as usize].saturating_add((4.0 * weight) as u16);
        }
    }
    let found = (0..).zip(scores).filter(|&(doc, score)| score > 0 && segment.is_live(doc));
    let scored = |(doc, score)| ScoredDocument {
        address: segment.address(doc),
        kind: segment.kind(doc),
        score,
    };
    Ok(found.map(scored).collect())
}
