//! Warns of missing data that could change an answer: a gap in time, a project's list, or diffs.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::searcher::Searcher;
use crate::change::Change;
use crate::coverage::Gap;
use crate::query::{Attribute, Facet, Filter, Grouping, NamePattern, Node, Query, Scope};
use crate::record::Kind;
use crate::words::{Needle, TextField};
use crate::{project, text};

/// Lists that were synced together start up to this far apart, since a volume may be a month.
const LONGEST_VOLUME: SignedDuration = SignedDuration::from_hours(35 * 24);

impl Searcher<'_> {
    pub fn gaps(self) -> Result<Vec<Gap>> {
        Ok(self.index.coverage()?.gaps(Timestamp::now()))
    }

    /// A warning if some of the mail about `change` may lie in a gap.
    pub fn gaps_in_story(self, change: &Change) -> Result<Option<String>> {
        let Some(start) = change.records.first().and_then(|record| record.date) else {
            return Ok(None);
        };
        let lists = BTreeSet::from_iter(change.records.iter().flat_map(|record| &record.lists));
        let mut gaps = self.gaps()?;
        gaps.retain(|gap| {
            let may_have_commit = gap.lacks_commits
                && change.status.is_some()
                && gap.repo.as_deref() == change.repo();
            let is_its_list = gap.list.as_ref().is_some_and(|list| lists.contains(list));
            gap.meets(&(start..Timestamp::MAX))
                && if gap.branch.is_some() { may_have_commit } else { is_its_list }
        });
        Ok(Gap::warning(&gaps))
    }

    pub(super) fn lacks(self, query: &Query, period: Range<Timestamp>) -> Result<Vec<String>> {
        let projects = self.projects_named(query)?;
        let needs_mail = !is_about_commits(query) || !self.has_git()?;
        let lists = self.lacking_lists(&projects, &period)?.filter(|_| needs_mail);
        let gaps = Gap::warning(&self.gaps_met(query, &projects, period)?);
        Ok([gaps, lists, self.lacking_diffs(query)?].into_iter().flatten().collect())
    }

    fn gaps_met(
        self,
        query: &Query,
        projects: &BTreeSet<String>,
        mut period: Range<Timestamp>,
    ) -> Result<Vec<Gap>> {
        // Whether a change is open or reverted depends on what came after its own mail.
        let is_state = |filter: &Filter| {
            matches!(
                filter,
                Filter::Value(Attribute::Is | Attribute::Status, _) | Filter::Release(..)
            )
        };
        if query.filters().any(is_state) {
            period.end = Timestamp::MAX;
        }
        // With `OR`, a project that is named need not be the only one that matches.
        let is_narrowed = !projects.is_empty()
            && query.required_filters().any(|filter| {
                path_named(filter).is_some_and(|it| it.contains('/') || projects.contains(it))
            });
        let is_asked = |list: &str| {
            let is_of_project = project::projects().any(|it| project::list_of(it) == list);
            let is_its = projects.iter().any(|it| project::list_of(it) == list);
            (!is_narrowed || !is_of_project || is_its)
                && query.required_filters().all(|filter| match filter {
                    Filter::Value(Attribute::List, pattern) => pattern.matches(list),
                    _ => true,
                })
        };
        let mut gaps = self.gaps()?;
        gaps.retain(|gap| {
            gap.meets(&period)
                && (gap.branch.is_some() || gap.list.as_deref().is_none_or(is_asked))
                && (gap.lacks_commits || !is_about_commits(query))
        });
        Ok(gaps)
    }

    fn has_git(self) -> Result<bool> {
        Ok(self.index.coverage()?.runs().any(|run| run.is_from_git() && run.repo == project::REPO))
    }

    /// The projects of LLVM's that a query names, outright, by a path or by their list.
    fn projects_named(self, query: &Query) -> Result<BTreeSet<String>> {
        let found = RefCell::new(BTreeSet::new());
        let note = |path: &str| {
            let top = path.split('/').next().unwrap_or(path);
            let project = project::projects().find(|project| project.eq_ignore_ascii_case(top));
            found.borrow_mut().extend(project.map(str::to_owned));
            project.is_some()
        };
        for filter in query.root.wanted().into_iter().filter_map(Node::filter) {
            match (filter, path_named(filter)) {
                (Filter::Value(Attribute::List, list), _) => {
                    _ = project::projects().find(|it| list.matches(project::list_of(it))).map(note);
                }
                (Filter::Path(glob), None) => _ = note(&glob.to_string()),
                // The end of a path is in the projects of the files that end so.
                (_, Some(named)) if !note(named) => {
                    for attribute in [Attribute::File, Attribute::Directory] {
                        let is_it = |path: &str| path.ends_with(named) && note(path);
                        self.index.keyed_like(attribute, named, is_it)?;
                    }
                }
                _ => {}
            }
        }
        Ok(found.into_inner())
    }

    /// Says which of `projects` have a list that the archive lacks, for all or part of `period`.
    pub fn lacking_lists(
        self,
        projects: &BTreeSet<String>,
        period: &Range<Timestamp>,
    ) -> Result<Option<String>> {
        if projects.is_empty() {
            return Ok(None);
        }
        let (coverage, now) = (self.index.coverage()?, Timestamp::now());
        let Some((first, last)) = self.period() else { return Ok(None) };
        let (start, end) = (period.start.max(first), period.end.min(last).min(now));
        let (mut lacking, mut lists, mut is_late) = (Vec::new(), Vec::new(), false);
        for list in BTreeSet::from_iter(projects.iter().map(|it| project::list_of(it))) {
            let when = match coverage.of_list(list, now) {
                None => String::new(),
                Some(held) if held.start.duration_since(start) > LONGEST_VOLUME => {
                    is_late = true;
                    format!(" before {}", held.start.strftime("%F"))
                }
                Some(held) if end.duration_since(held.end) > LONGEST_VOLUME => {
                    format!(" after {}", held.end.strftime("%F"))
                }
                Some(_) => continue,
            };
            lacking.push(format!("{list}{when}"));
            lists.push(list);
        }
        let own = projects.iter().filter(|it| lists.contains(&project::list_of(it)));
        let own = Vec::from_iter(own.map(String::as_str)).join(", ");
        let what = if self.has_git()? { "reviews" } else { "reviews and diffs" };
        let since = if is_late { " --since DATE" } else { "" };
        let (lacking, lists) = (lacking.join(" and "), lists.join(" "));
        Ok((!lists.is_empty()).then(|| {
            format!(
                "This archive lacks {lacking}, where the {what} of {own} go. To get them, run \
                 `listlens sync {lists}{since}`."
            )
        }))
    }

    /// Says how many changes pass the filters of a query that looks in diffs, and have none.
    fn lacking_diffs(self, query: &Query) -> Result<Option<String>> {
        let looks_in_diffs = query.root.leaves().into_iter().filter_map(Node::sought).any(|it| {
            matches!(
                it.scope,
                Scope::Only(TextField::Added | TextField::Removed | TextField::Function)
            ) || it.scope == Scope::Anywhere && matches!(it.needle, Needle::Regex(_))
        });
        if !looks_in_diffs {
            return Ok(None);
        }
        let filters = query.required_filters().cloned().chain([Filter::lacks_diff()]);
        let found = self.find(&Query::all_of(filters), Grouping::Changes)?;
        let count = found.count()?;
        if count == 0 {
            return Ok(None);
        }
        let facets = found.facets(&[Facet::Project], "", usize::MAX)?;
        let lists = facets.of(Facet::Project).iter().map(|it| project::list_of(&it.value));
        let lists = String::from_iter(BTreeSet::from_iter(lists).iter().map(|it| format!(" {it}")));
        Ok(Some(format!(
            "This archive has no diff for {} that could match. To get diffs, run `listlens ingest \
             --git DIR` on a full clone, or `listlens sync{lists}`.",
            text::counted(count, "change")
        )))
    }
}

/// The path or the project that a filter names exactly.
fn path_named(filter: &Filter) -> Option<&str> {
    match filter {
        Filter::Path(NamePattern::Exact(named))
        | Filter::Follow(named)
        | Filter::Value(Attribute::Project, NamePattern::Exact(named)) => Some(named),
        _ => None,
    }
}

/// Whether it can match only what has landed, which git has too.
fn is_about_commits(query: &Query) -> bool {
    query.required_filters().any(|filter| match filter {
        Filter::Value(Attribute::Kind, kind) => kind.matches(Kind::Commit.name()),
        Filter::Value(Attribute::Is | Attribute::Status, state) => {
            ["landed", "reverted", "relanded", "backported"].iter().any(|it| state.matches(it))
        }
        Filter::Release(..) | Filter::Commit(_) => true,
        _ => false,
    })
}
