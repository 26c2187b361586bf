//! Helps someone who is typing a value, or whose value found nothing.

use anyhow::Result;
use foldhash::HashMap;
use strum::IntoEnumIterator;

use super::attribute::Attribute;
use super::query::{self, Filter, NamePattern, Query};
use super::{Facet, Snapshot};

impl Snapshot {
    /// What a reader must know to trust any answer to `query`.
    pub fn caveats(&self, query: &Query) -> Result<Vec<String>> {
        let doubts = query.releases().map(|(name, branches)| self.doubt_about(name, branches));
        doubts.filter_map(Result::transpose).collect()
    }

    /// For each value in `query` that the archive has never seen, a sentence that says so.
    pub fn hints(&self, query: &Query) -> Result<Vec<String>> {
        let mut hints = Vec::new();
        for filter in query.required_filters() {
            let (qualifier, typed) = match filter {
                Filter::Value(attribute, NamePattern::Exact(value) | NamePattern::Test(value)) => {
                    let Some(facet) = Facet::iter().find(|facet| facet.attribute() == *attribute)
                    else {
                        continue;
                    };
                    (facet.qualifier(), value)
                }
                Filter::Person(role, typed) => (role.qualifier(), typed),
                Filter::Path(NamePattern::Exact(path)) => ("path", path),
                _ => continue,
            };
            if !query::fixed_values(qualifier).is_empty()
                || self.find(&Query::of(filter.clone()), Default::default())?.count() > 0
            {
                continue;
            }
            let mut hint = format!("Nothing in the archive has {}.", query::term(qualifier, typed));
            let known = self.known_values(qualifier, Some(typed))?;
            let containing = known
                .iter()
                .map(String::as_str)
                .find(|value| value.to_lowercase().contains(&typed.to_lowercase()));
            if let Some(nearest) =
                containing.or_else(|| query::nearest(typed, known.iter().map(String::as_str)))
            {
                hint += &format!(" Did you mean {}?", query::term(qualifier, nearest));
            }
            hints.push(hint);
        }
        if query.negates_words() {
            hints.push("A word with a dash before it is left out. To search for the dash too, put it in quotes.".to_owned());
        }
        Ok(hints)
    }

    /// Ways to finish the last term of a query, the most useful first.
    pub fn completions(&self, typed: &str, most: usize) -> Result<Vec<String>> {
        let Some((qualifier, start)) = typed.split_once(':') else {
            let qualifiers = query::QUALIFIERS
                .iter()
                .filter(|qualifier| !typed.is_empty() && qualifier.starts_with(typed));
            return Ok(qualifiers.map(|qualifier| format!("{qualifier}:")).collect());
        };
        let start = start.trim_start_matches('"').to_lowercase();
        let mut values: Vec<String> =
            query::fixed_values(qualifier).into_iter().map(str::to_owned).collect();
        if values.is_empty() {
            values = self.known_values(qualifier, None)?;
        }
        let fits = |value: &&String| {
            let value = value.to_lowercase();
            match value.strip_prefix(&start) {
                Some(rest) => qualifier != "path" || !rest.contains('/'),
                None => qualifier == "test" && value.contains(&start),
            }
        };
        Ok(values
            .iter()
            .filter(fits)
            .take(most)
            .map(|value| query::term(qualifier, value))
            .collect())
    }

    /// The most frequent first. Addresses are left out, since pages show these.
    /// Of the many files, only those are given whose name starts like that of `sought`.
    fn known_values(&self, qualifier: &str, sought: Option<&str>) -> Result<Vec<String>> {
        if qualifier == "release" {
            return self.release_names();
        }
        let attribute =
            Facet::iter().find(|facet| facet.qualifier() == qualifier).map(Facet::attribute);
        let Some(attribute) = attribute.or((qualifier == "by").then_some(Attribute::By)) else {
            return Ok(Vec::new());
        };
        let values = self.values(attribute)?.into_iter();
        let mut values: HashMap<String, u32> =
            values.map(|(value, count)| (value.to_owned(), count)).collect();
        if let Some(path) = sought.filter(|_| attribute == Attribute::Directory) {
            let name = path.rsplit('/').next().unwrap_or(path);
            let files = self.files(crate::text::head(name, 3))?;
            let basenames =
                files.keys().filter_map(|file| Some((file.rsplit('/').next()?.to_owned(), 0)));
            values.extend(basenames.collect::<Vec<_>>().into_iter().chain(files));
        }
        if matches!(attribute, Attribute::Author | Attribute::By | Attribute::Reviewer) {
            values.retain(|handle, _| !handle.contains('@'));
            self.people()?.names().for_each(|name| _ = values.entry(name.to_owned()).or_default());
        }
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_unstable_by(|(a, a_count), (b, b_count)| (b_count, a).cmp(&(a_count, b)));
        Ok(values.into_iter().map(|(value, _)| value).collect())
    }
}
