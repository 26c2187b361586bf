//! Looks up attribute values in every segment's term dictionary.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;
use memchr::memmem;
use tantivy::postings::TermInfo;

use super::numbers::FacetColumn;
use super::postings::{Postings, terms_starting};
use super::schema::FIELDS;
use super::segment::{Segment, StoredValue};
use super::snapshot::Snapshot;
use super::term;
use crate::query::{Attribute, Facet};
use crate::sorted;

/// The terms that a look-up found, with one list for each segment.
#[derive(Clone, Default)]
pub struct TermSet(Vec<Vec<TermInfo>>);

impl TermSet {
    pub fn in_segment(&self, nth: usize) -> &[TermInfo] {
        self.0.get(nth).map_or(&[], |terms| terms)
    }

    /// In how many documents, at most, one of them is.
    pub fn frequency(&self) -> usize {
        self.0.iter().flatten().map(|term| term.doc_freq as usize).sum()
    }

    pub fn or(mut self, other: Self) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), Vec::new());
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| own.extend(more));
        self
    }
}

impl Snapshot {
    fn terms(&self, prefix: &str, is_wanted: impl Fn(&str) -> bool) -> Result<TermSet> {
        let in_segment = |segment: &Segment| {
            let mut terms = Vec::new();
            if segment.may_have(FIELDS.terms, prefix.as_bytes()) {
                let field = segment.terms()?;
                let mut all = terms_starting(&field, prefix.as_bytes())?;
                while let Some((term, info)) = all.next() {
                    terms.extend(is_wanted(term::parse(term).1).then(|| info.clone()));
                }
            }
            Ok(terms)
        };
        self.segments.iter().map(in_segment).collect::<Result<_>>().map(TermSet)
    }

    /// The terms of `value`, whatever their case and accents.
    pub fn exactly(&self, attribute: Attribute, value: &str) -> Result<TermSet> {
        self.keyed_like(attribute, value, |_| true)
    }

    /// The wanted terms that have the key of `value`, which for a path is its last part.
    pub fn keyed_like(
        &self,
        attribute: Attribute,
        value: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<TermSet> {
        self.terms(&term::exact(attribute, value), is_wanted)
    }

    /// The terms of the file or directory that lies at `path` from the root.
    pub fn at_path(&self, path: &str) -> Result<TermSet> {
        let terms = |attribute| self.keyed_like(attribute, path, |found| found == path);
        Ok(terms(Attribute::File)?.or(terms(Attribute::Directory)?))
    }

    pub fn starting(&self, attribute: Attribute, start: &str) -> Result<TermSet> {
        self.terms(&term::starting(attribute, start), |_| true)
    }

    pub fn matching(
        &self,
        attribute: Attribute,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<TermSet> {
        /// With more values than this, scanning each dictionary is faster than looking each value
        /// up.
        const FEW: usize = 200;
        // A facet lists each value once, and not once in each segment.
        if let Some(facet) = Facet::of(attribute).filter(|&facet| facet != Facet::Directory) {
            let values = self.values_in(FacetColumn::of(facet)).map(StoredValue::text);
            let values = Vec::from_iter(values.filter(|value| is_wanted(value)).take(FEW));
            if values.len() < FEW {
                let add = |all: TermSet, value| Ok(all.or(self.exactly(attribute, value)?));
                return values.into_iter().try_fold(TermSet::default(), add);
            }
        }
        self.terms(&term::starting(attribute, ""), is_wanted)
    }

    /// How many live documents have `value`, spelled just so.
    pub fn count(&self, attribute: Attribute, value: &str) -> Result<usize> {
        let (terms, mut count) = (self.keyed_like(attribute, value, |found| found == value)?, 0);
        for (segment, terms) in self.segments.iter().zip(&terms.0) {
            for term in terms {
                count += segment.count(&mut Postings::new(&*segment.terms()?), term)?;
            }
        }
        Ok(count)
    }

    /// Whether a live document has one of `terms`.
    pub fn has_any(&self, terms: &TermSet) -> Result<bool> {
        for (segment, terms) in self.segments.iter().zip(&terms.0) {
            for term in terms {
                if segment.has(&mut Postings::new(&*segment.terms()?), term)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Calls `visit` with the key, value and frequency of each live term that starts with `prefix`,
    /// in order. A frequency may include deleted documents.
    pub(super) fn each_live(&self, prefix: &str, visit: impl FnMut(&str, &str, u32)) -> Result<()> {
        self.each_live_with(prefix, "", visit)
    }

    /// Like [`Self::each_live`], for only the terms that contain `part`. Ruling a term out by its
    /// text is far quicker than finding out whether a live document has it.
    pub(super) fn each_live_with(
        &self,
        prefix: &str,
        part: &str,
        mut visit: impl FnMut(&str, &str, u32),
    ) -> Result<()> {
        let (prefix, part) = (prefix.as_bytes(), memmem::Finder::new(part));
        let mut live = HashMap::<Vec<u8>, u32>::default();
        for segment in self.segments.iter().filter(|it| it.may_have(FIELDS.terms, prefix)) {
            let field = segment.terms()?;
            let (mut terms, mut postings) =
                (terms_starting(&field, prefix)?, Postings::new(&field));
            while let Some((term, info)) = terms.next() {
                if let Some(frequency) = live.get_mut(term) {
                    *frequency += info.doc_freq;
                } else if part.find(term).is_some() && segment.has(&mut postings, info)? {
                    live.insert(term.to_owned(), info.doc_freq);
                }
            }
        }
        for (term, frequency) in sorted::in_order(live.into_iter().collect()) {
            let (key, value) = term::parse(&term);
            visit(key, value, frequency);
        }
        Ok(())
    }

    /// The values whose key begins with `start`, each with about how often it occurs.
    pub fn values(&self, attribute: Attribute, start: &str) -> Result<BTreeMap<String, u32>> {
        let mut values = BTreeMap::new();
        self.each_live(&term::starting(attribute, start), |_, value, frequency| {
            values.insert(value.to_owned(), frequency);
        })?;
        Ok(values)
    }

    pub fn lists(&self) -> Result<BTreeSet<String>> {
        Ok(self.values(Attribute::List, "")?.into_keys().collect())
    }
}
