//! The facets beside the search results. Each value is a link that adds or removes a query term.

use super::params::Search;
use crate::query::{self, Facet};
use crate::search::{FacetValue, Facets, Matches};
use crate::text;

pub(super) const MAX_VALUES: usize = 25;
/// How many values of a facet are shown before the fold.
const UNFOLDED: usize = 5;

const HEADINGS: [(Facet, &str); 14] = [
    (Facet::Status, "Status"),
    (Facet::Directory, "Directory"),
    (Facet::Author, "Author"),
    (Facet::Reviewer, "Reviewer"),
    (Facet::Tag, "Tag"),
    (Facet::Project, "Project"),
    (Facet::Result, "Bot result"),
    (Facet::Platform, "Platform"),
    (Facet::Test, "Failing test"),
    (Facet::Branch, "Branch"),
    (Facet::Kind, "Kind"),
    (Facet::List, "List"),
    (Facet::Repo, "Repository"),
    (Facet::Month, "Month"),
];

/// One facet with its values.
pub(super) struct Group {
    pub name: &'static str,
    pub heading: &'static str,
    /// For the directory facet, a breadcrumb trail: the name and URL of each parent directory.
    pub trail: Vec<(String, String)>,
    pub first: Vec<Choice>,
    pub more: Vec<Choice>,
    /// A remark for when the facet has more values than are listed.
    pub rest: Option<String>,
}

pub(super) struct Choice {
    pub label: String,
    pub title: String,
    pub count: String,
    pub url: String,
    pub is_active: bool,
}

/// Counts the values of the facets that the page shows.
pub(super) fn count(matches: &Matches<'_>, search: &Search) -> anyhow::Result<Facets> {
    let wanted = HEADINGS.map(|(facet, _)| facet);
    matches.descend(matches.facets(&wanted, search.query.directory(), MAX_VALUES)?, MAX_VALUES)
}

pub(super) fn groups(facets: &Facets, search: &Search) -> Vec<Group> {
    let terms = query::top_level_terms(&search.text);
    let (filtered, directory) = (search.query.directory(), &*facets.directory);
    // A link to a parent or child directory replaces the query's `path:` term if that names the
    // listed directory or one of its parents. Any other `path:` term is kept.
    let is_within_filter = text::strip_prefix_any_case(directory, filtered)
        .is_some_and(|below| !filtered.is_empty() && (below.is_empty() || below.starts_with('/')));
    let is_directory = |term: &str| {
        is_within_filter
            && term.trim_end_matches('/').eq_ignore_ascii_case(&Facet::Directory.term(filtered))
    };
    let depth = directory.split('/').count();
    let group = |&(facet, heading): &(Facet, &'static str)| {
        let choice = |found: &FacetValue| {
            let term = facet.term(&found.value);
            let is_active = terms.iter().any(|typed| typed.eq_ignore_ascii_case(&term));
            let url = match facet {
                _ if is_active => search.refined(|typed| typed.eq_ignore_ascii_case(&term), None),
                Facet::Directory => search.refined(is_directory, Some(&term)),
                _ => search.refined(|_| false, Some(&term)),
            };
            let label = match facet {
                Facet::Directory if directory.is_empty() => None,
                Facet::Directory => found.value.splitn(depth + 1, '/').last(),
                Facet::Test => found.value.rsplit('/').next(),
                _ => None,
            };
            let label = label.unwrap_or(&found.value).to_owned();
            let title = format!("{} {term}", if is_active { "Remove" } else { "Add" });
            Choice { label, title, count: text::grouped(found.count), url, is_active }
        };
        let public = facets.of(facet).iter().filter(|found| facet.is_public(&found.value));
        let mut values = Vec::from_iter(public);
        if facet == Facet::Month {
            values.reverse();
        }
        let mut first: Vec<Choice> = values.into_iter().take(MAX_VALUES).map(choice).collect();
        let rest = (facets.distinct_values(facet) > MAX_VALUES).then(|| {
            let which = if facet == Facet::Month { "latest" } else { "commonest" };
            let (all, name) = (text::grouped(facets.distinct_values(facet)), facet.qualifier());
            format!("The {} {which} of {all}. For another, search with {name}:", first.len())
        });
        // Folding a single value away would save no room.
        let more = if first.len() > UNFOLDED + 1 { first.split_off(UNFOLDED) } else { Vec::new() };

        let mut trail = Vec::new();
        if facet == Facet::Directory && !directory.is_empty() {
            if is_within_filter {
                trail.push(("all".to_owned(), search.refined(is_directory, None)));
            }
            let ends = directory.match_indices('/').map(|(at, _)| at).chain([directory.len()]);
            let url = |end| search.refined(is_directory, Some(&facet.term(&directory[..end])));
            trail.extend(directory.split('/').map(str::to_owned).zip(ends.map(url)));
        }
        let is_useful = first.len() > usize::from(facet == Facet::Repo)
            || !trail.is_empty() && facets.total > 0;
        is_useful.then_some(Group { name: facet.name(), heading, trail, first, more, rest })
    };
    HEADINGS.iter().filter_map(group).collect()
}
