//! The earlier and later names of a file or directory.

use std::ops::Range;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::candidates::Candidates;
use super::plan::Planner;
use super::searcher::Searcher;
use crate::index::Rename;
use crate::project;
use crate::query::{Attribute, Filter, Grouping, Node};
use crate::words::fold;

/// How many other names are followed.
const MOST_NAMES: usize = 64;
const SECOND: SignedDuration = SignedDuration::from_secs(1);

pub struct OtherName {
    pub path: String,
    pub is_earlier: bool,
    /// When it was given up, if it is earlier, or else taken.
    pub date: Timestamp,
    /// Given if at other times another file had that name.
    pub(super) only_within: Option<Range<Timestamp>>,
}

impl Searcher<'_> {
    /// The other names of what `path:` finds for `typed`, the nearest first.
    pub fn other_names(self, typed: &str) -> Result<Vec<OtherName>> {
        let folded = fold(typed);
        let is_rooted = self.index.has_any(&self.index.at_path(typed)?)?;
        let is_meant = |path: &str| match fold(path).strip_suffix(&folded) {
            Some(above) => above.is_empty() || !is_rooted && above.ends_with('/'),
            None => false,
        };
        let mut steps = Vec::new();
        for rename in self.index.renames(typed)? {
            let ways = [(true, is_meant(&rename.new)), (false, is_meant(&rename.old))];
            let ways = ways.into_iter().filter(|&(_, is_way)| is_way);
            steps.extend(ways.map(|(is_earlier, _)| (is_earlier, rename.clone())));
        }
        let (mut names, mut next) = (Vec::new(), 0);
        while let Some((is_earlier, rename)) =
            steps.get(next).cloned().filter(|_| next < MOST_NAMES)
        {
            next += 1;
            let Some(name) = self.across(&rename, is_earlier)? else { continue };
            // A walk keeps its direction in time, so that it never strays into another file's past.
            let further =
                self.index.renames(&name.path)?.into_iter().filter(|it| match is_earlier {
                    true => it.new == name.path && it.date < name.date,
                    false => it.old == name.path && it.date > name.date,
                });
            let further =
                Vec::from_iter(further.map(|it| (is_earlier, it)).filter(|it| !steps.contains(it)));
            steps.extend(further);
            names.extend((!is_meant(&name.path)).then_some(name));
        }
        Ok(names)
    }

    /// The name on the far side of a move. A directory has moved only if it left nothing in use
    /// behind, and its new name was free.
    fn across(self, rename: &Rename, is_earlier: bool) -> Result<Option<OtherName>> {
        let Rename { date, old, new, is_directory } = rename;
        let after = date.saturating_add(SECOND)?;
        let is_reused = || self.is_committed_to(old, after..Timestamp::MAX);
        let was_used = || self.is_committed_to(new, Timestamp::MIN..*date);
        if *is_directory && (is_reused()? || was_used()?) {
            return Ok(None);
        }
        let (path, only_within) = match is_earlier {
            true => (old, is_reused()?.then_some(Timestamp::MIN..after)),
            false => (new, was_used()?.then_some(*date..Timestamp::MAX)),
        };
        Ok(Some(OtherName { path: path.clone(), is_earlier, date: *date, only_within }))
    }

    fn is_committed_to(self, path: &str, period: Range<Timestamp>) -> Result<bool> {
        let planner = Planner::new(self, Grouping::Records);
        let touching = self.evaluate(&planner.at_path(path)?, None)?;
        let on_main = Node::All(Vec::from(
            [
                Filter::exact(Attribute::Kind, "commit"),
                Filter::exact(Attribute::Branch, project::MAIN),
                Filter::Date(period),
            ]
            .map(Node::Filter),
        ));
        let touching = Candidates::new(self, touching);
        Ok(!self.evaluate(&planner.plan(&on_main)?, Some(&touching))?.is_empty())
    }
}
