//! Finds a regex: the index narrows it to the texts that have its plain fragments, and it is then
//! tried on those, as read from the mail.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use memchr::memmem;
use rayon::prelude::*;
use tantivy::DocId;

use super::budget::Refusal;
use super::candidates::{Candidates, Docs};
use super::gather::Gatherer;
use super::join::TextMatches;
use super::searcher::Searcher;
use super::set::{Scored, Set};
use super::weight::{self, Fit};
use crate::index::{
    self, Address, ChangeNumber, Dense, DiffNumber, DocKind, Inverse, Segment, each_block_among,
};
use crate::query::Scope;
use crate::sorted;
use crate::words::{Fragments, LineRegex, Place, Section, TermKey};

/// Looking up this many words costs about as much as reading one mail.
const WORDS_PER_READ: usize = 32;

/// What is to be tried of one record.
#[derive(Default)]
struct Trial {
    own_text: bool,
    /// Each is tried on only one of its carriers.
    diffs: HashSet<DiffNumber>,
}

/// What is to be tried of one change: its title, and some records.
type Trials = (bool, BTreeMap<Address, Trial>);

#[derive(Clone, Copy)]
enum Found {
    Doc(Address),
    Diff(DiffNumber),
}

impl Searcher<'_> {
    pub(super) fn find_regex(
        self,
        scope: Scope,
        regex: &LineRegex,
        among: Option<&Candidates<'_>>,
    ) -> Result<Set> {
        let among = among.map(|among| among.addresses(Docs::Texts)).transpose()?;
        let likely = self.each_segment(usize::MAX, |_, segment| {
            let among = among.map(|addresses| segment.docs_among(addresses));
            let docs =
                Narrower { searcher: self, segment, scope }.narrow(&regex.fragments, among)?;
            let docs = docs.unwrap_or_else(|| (0..segment.len()).collect());
            let in_scope = docs.into_iter().filter(|&doc| has_place(segment.kind(doc), scope));
            Ok(Vec::from_iter(in_scope.filter_map(|doc| segment.live_address(doc))))
        })?;
        let trials = self.trials(&likely.concat())?;
        let numbers = Vec::from_iter(trials.keys().map(|&key| Scored { key, score: 0 }));
        let try_one = |change: Scored<Address>| {
            self.try_on(change.key, &trials[&self.index.change_number(change.key)], scope, regex)
        };
        let found = self.look_up(Inverse::Changes, &numbers)?.into_par_iter().map(try_one);
        self.records_with(self.by_segment(&found.collect::<Result<Vec<_>>>()?.concat()))
    }

    fn trials(self, likely: &[Address]) -> Result<BTreeMap<ChangeNumber, Trials>> {
        let most = self.budget.most_reads();
        let (mut trials, mut reads) = (BTreeMap::<ChangeNumber, Trials>::new(), 0);
        let mut add = |address, what: Option<Option<DiffNumber>>| {
            let (title, records) = trials.entry(self.index.change_number(address)).or_default();
            reads += usize::from(what.is_none() || !records.contains_key(&address));
            match what {
                None => *title = true,
                Some(None) => records.entry(address).or_default().own_text = true,
                Some(Some(diff)) => _ = records.entry(address).or_default().diffs.insert(diff),
            }
            if reads > most { Err(Refusal::TooBroad(most)) } else { Ok(()) }
        };
        let mut diffs = Vec::new();
        for &address in likely {
            let (segment, doc) = self.index.locate(address);
            match segment.kind(doc) {
                DocKind::Change => add(address, None)?,
                DocKind::Record => add(address, Some(None))?,
                DocKind::Diff => diffs.push(segment.number::<DiffNumber>(doc)),
                DocKind::Value | DocKind::Coverage => {}
            }
        }
        let mut diffs = sorted::in_order(diffs);
        for segment in &self.index.segments {
            let mut carriers = Vec::<(DiffNumber, Address)>::new();
            segment.join(
                Inverse::Carriers,
                &diffs,
                |diff| diff.get(),
                |&diff, doc| {
                    if carriers.last().is_none_or(|&(last, _)| last != diff) {
                        carriers.push((diff, segment.address(doc)));
                    }
                },
            );
            carriers.iter().try_for_each(|&(diff, carrier)| add(carrier, Some(Some(diff))))?;
            diffs.retain(|diff| carriers.binary_search_by_key(diff, |&(diff, _)| diff).is_err());
        }
        Ok(trials)
    }

    fn try_on(
        self,
        address: Address,
        (title, records): &Trials,
        scope: Scope,
        regex: &LineRegex,
    ) -> Result<Vec<(Found, u16)>> {
        let weigh = |place, text: &str| {
            (scope.has(place) && regex.is_in(text)).then(|| weight::of(place, Fit::Whole))
        };
        let (change, mut found) = (self.change_at(address)?, Vec::new());
        let in_title = weigh(Place::Title, &change.title).filter(|_| *title);
        found.extend(in_title.map(|weight| (Found::Doc(address), weight)));
        let by_id: HashMap<u64, _> =
            records.iter().map(|(&at, trial)| (self.index.row(at).id(), (at, trial))).collect();
        for record in change.records.iter().take_while(|_| !by_id.is_empty()) {
            let Some(&(at, trial)) = by_id.get(&index::record_id(record)) else { continue };
            let body = self.bodies.body(record)?;
            if trial.own_text {
                let texts = index::prose(record, &body);
                let best = texts.iter().filter_map(|(place, text)| weigh(*place, text)).max();
                found.extend(best.map(|weight| (Found::Doc(at), weight)));
            }
            let carried =
                if trial.diffs.is_empty() { Vec::new() } else { index::carried(record, &body) };
            for (number, diff) in self.index.row(at).diffs().zip(carried) {
                let lines = trial.diffs.contains(&number).then(|| diff.lines());
                let weights =
                    lines.into_iter().flatten().filter_map(|(place, it)| weigh(place, it));
                found.extend(weights.max().map(|weight| (Found::Diff(number), weight)));
            }
        }
        Ok(found)
    }

    fn by_segment(self, found: &[(Found, u16)]) -> Vec<TextMatches> {
        let segments = &self.index.segments;
        let mut docs = Vec::from_iter(segments.iter().map(|it| Gatherer::new(it.len())));
        let mut diffs = Vec::new();
        for &(found, score) in found {
            match found {
                Found::Diff(key) => diffs.push(Scored { key, score }),
                Found::Doc(key) => {
                    let nth = segments.partition_point(|segment| segment.address(0) <= key) - 1;
                    docs[nth].add(self.index.locate(key).1, score);
                }
            }
        }
        let in_segment = |(segment, docs)| {
            let mut found = TextMatches::in_segment(segment, docs);
            found.diffs.append(&mut diffs);
            found
        };
        segments.iter().zip(docs).map(in_segment).collect()
    }
}

fn has_place(kind: DocKind, scope: Scope) -> bool {
    match scope {
        Scope::Anywhere => true,
        Scope::Only(Place::Title) => kind == DocKind::Change,
        Scope::Only(Place::Prose | Place::Quoted | Place::Log | Place::Hunk) => {
            kind == DocKind::Record
        }
        Scope::Only(_) => kind == DocKind::Diff,
    }
}

struct Narrower<'a> {
    searcher: Searcher<'a>,
    segment: &'a Segment,
    scope: Scope,
}

/// In order. None stands for all.
type Narrowed = Option<Vec<DocId>>;

impl Narrower<'_> {
    /// Those of `docs` that may have `fragments`.
    fn narrow(&self, fragments: &Fragments, mut docs: Narrowed) -> Result<Narrowed> {
        self.searcher.budget.go_on()?;
        match fragments {
            _ if docs.as_ref().is_some_and(Vec::is_empty) => {}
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
                let each: Option<Vec<_>> = each.collect::<Result<_>>()?;
                docs = each.map(|each| sorted::in_order(each.concat()));
            }
        }
        Ok(docs)
    }

    fn having(&self, fragment: &str, among: Narrowed) -> Result<Narrowed> {
        let most = among.as_ref().map_or(usize::MAX, |docs| docs.len() * WORDS_PER_READ);
        let words = Vec::from_iter(words_with(self.segment.vocabulary(), fragment).take(most));
        if words.len() == most {
            return Ok(among);
        }
        let (field, mut docs) = (self.segment.words()?, Gatherer::new(self.segment.len()));
        for word in words {
            self.searcher.budget.go_on()?;
            let start = Section::Wholes.key(str::from_utf8(word)?, false);
            let mut terms = field.terms().range().ge(&start).into_stream()?;
            while terms.advance() && terms.key().starts_with(&start) {
                if TermKey::parse(terms.key()).is_some_and(|term| self.scope.has(term.place)) {
                    each_block_among(&field, terms.value(), among.as_deref(), |found| {
                        found.iter().for_each(|&doc| docs.add(doc, 0));
                    })?;
                }
            }
        }
        Ok(Some(docs.finish(|doc| doc).into_iter().map(|found| found.key).collect()))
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
