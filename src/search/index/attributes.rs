//! The documents that have an attribute's value, and the values that there are.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use anyhow::Result;
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;

use super::{Snapshot, each_term, get_or_try};
use crate::search::attribute::Attribute;
use crate::search::people::People;

/// The sets that nearly every search needs.
#[derive(Default)]
pub(super) struct Sets {
    records: OnceLock<FixedBitSet>,
    pathless_records: OnceLock<FixedBitSet>,
    changes: OnceLock<FixedBitSet>,
    diffs: OnceLock<FixedBitSet>,
}

impl Snapshot {
    pub(in crate::search) fn all_records(&self) -> Result<&FixedBitSet> {
        get_or_try(&self.sets.records, || self.exactly(Attribute::Record, ""))
    }

    pub(in crate::search) fn pathless_records(&self) -> Result<&FixedBitSet> {
        get_or_try(&self.sets.pathless_records, || self.exactly(Attribute::Pathless, ""))
    }

    pub(in crate::search) fn all_changes(&self) -> Result<&FixedBitSet> {
        get_or_try(&self.sets.changes, || self.exactly(Attribute::Change, ""))
    }

    pub(in crate::search) fn all_diffs(&self) -> Result<&FixedBitSet> {
        get_or_try(&self.sets.diffs, || self.exactly(Attribute::Diff, ""))
    }

    pub(in crate::search) fn exactly(
        &self,
        attribute: Attribute,
        value: &str,
    ) -> Result<FixedBitSet> {
        self.with_term(&attribute.exact(value), |_| true)
    }

    /// The live documents with an attribute term that starts with `prefix` and whose value is wanted.
    pub(in crate::search) fn with_term(
        &self,
        prefix: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<FixedBitSet> {
        let mut docs = FixedBitSet::with_capacity(self.docs);
        for segment in &self.segments {
            let field = segment.terms()?;
            each_term(&field, prefix.as_bytes(), |term, info| {
                if is_wanted(Attribute::value(term)) {
                    segment.mark(&field, info, &mut docs)
                } else {
                    Ok(())
                }
            })?;
        }
        Ok(docs)
    }

    /// The live documents with any wanted value. Not for files, which are too many to keep listed.
    pub(in crate::search) fn with_value(
        &self,
        attribute: Attribute,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<FixedBitSet> {
        let mut docs = FixedBitSet::with_capacity(self.docs);
        for segment in &self.segments {
            let field = segment.terms()?;
            let mut wanted =
                segment.values(attribute)?.iter().filter(|(value, _)| is_wanted(value));
            wanted.try_for_each(|(_, term)| segment.mark(&field, term, &mut docs))?;
        }
        Ok(docs)
    }

    /// The values of an attribute, each with about how often it occurs.
    pub(in crate::search) fn values(&self, attribute: Attribute) -> Result<HashMap<&str, u32>> {
        let listed = self.segments.par_iter().map(|segment| segment.values(attribute));
        let mut values = HashMap::<&str, u32>::default();
        for (segment, listed) in self.segments.iter().zip(listed.collect::<Result<Vec<_>>>()?) {
            let field = segment.terms()?;
            for (value, term) in listed {
                if let Some(count) = values.get_mut(&**value) {
                    *count += term.doc_freq;
                } else if segment.has(&field, term)? {
                    values.insert(value, term.doc_freq);
                }
            }
        }
        Ok(values)
    }

    /// The files whose name starts with `start`, each with about how often it occurs.
    pub(in crate::search) fn files(&self, start: &str) -> Result<HashMap<String, u32>> {
        let mut files = HashMap::<String, u32>::default();
        for segment in &self.segments {
            let field = segment.terms()?;
            each_term(&field, Attribute::File.starting(start).as_bytes(), |term, info| {
                if segment.has(&field, info)? {
                    *files.entry(Attribute::value(term).to_owned()).or_default() += info.doc_freq;
                }
                Ok(())
            })?;
        }
        Ok(files)
    }

    pub fn lists(&self) -> Result<BTreeSet<String>> {
        Ok(self.values(Attribute::List)?.into_keys().map(str::to_owned).collect())
    }

    pub(in crate::search) fn people(&self) -> Result<&People> {
        get_or_try(&self.people, || {
            let mut people = People::default();
            self.values(Attribute::Alias)?.keys().for_each(|alias| people.learn(alias));
            Ok(people)
        })
    }
}
