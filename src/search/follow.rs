//! Follows a file or directory through its renames, for `follow:`.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::candidates::Candidates;
use super::matches::Matches;
use super::searcher::Searcher;
use super::step::{Operation, Step};
use crate::index::{DocKind, Rename, TermSet};
use crate::project;
use crate::query::{Attribute, Grouping};
use crate::record::Kind;
use crate::words::fold;

/// How many other names are followed.
const MAX_NAMES: usize = 64;
const SECOND: SignedDuration = SignedDuration::from_secs(1);

/// For each path, the dates of the first and the last commit to it on main.
type CommitPeriods = HashMap<String, Option<(Timestamp, Timestamp)>>;

pub struct OtherName {
    pub path: String,
    pub is_earlier: bool,
    /// The date of the rename.
    pub date: Timestamp,
    /// The period in which the name meant this file, if another file had it at other times.
    pub(super) only_within: Option<Range<Timestamp>>,
}

impl Searcher<'_> {
    /// The other names of what `path:` finds for `typed`, the nearest first.
    pub fn other_names(self, typed: &str) -> Result<Vec<OtherName>> {
        let (renames, folded) = (self.index.renames(typed)?, fold(typed));
        if renames.is_empty() {
            return Ok(Vec::new());
        }
        let is_rooted = self.index.has_any(&self.index.at_path(typed)?)?;
        let is_meant = |path: &str| match fold(path).strip_suffix(&folded) {
            Some(above) => above.is_empty() || !is_rooted && above.ends_with('/'),
            None => false,
        };
        let mut steps = Vec::new();
        for rename in renames {
            let ways = [(true, is_meant(&rename.new)), (false, is_meant(&rename.old))];
            let ways = ways.into_iter().filter(|&(_, is_way)| is_way);
            steps.extend(ways.map(|(is_earlier, _)| (is_earlier, rename.clone())));
        }
        let (mut names, mut next, mut periods) = (Vec::new(), 0, CommitPeriods::default());
        while let Some((is_earlier, rename)) =
            steps.get(next).cloned().filter(|_| names.len() < MAX_NAMES)
        {
            next += 1;
            let Some(name) = self.across(&rename, is_earlier, &mut periods)? else { continue };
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

    /// The old name of a rename if `is_earlier`, or else the new one. A directory counts as renamed
    /// only if no later commit touches its old name, and no earlier one its new name.
    fn across(
        self,
        rename: &Rename,
        is_earlier: bool,
        periods: &mut CommitPeriods,
    ) -> Result<Option<OtherName>> {
        let Rename { date, old, new, is_directory } = rename;
        let mut is_shared = |is_old| {
            let path = if is_old { old } else { new };
            if !periods.contains_key(path) {
                periods.insert(path.clone(), self.commit_period(path)?);
            }
            let is_beyond = |(first, last)| if is_old { last > *date } else { first < *date };
            anyhow::Ok(periods[path].is_some_and(is_beyond))
        };
        // The name that is already known is tested first, since its dates are cached.
        if *is_directory && (is_shared(!is_earlier)? || is_shared(is_earlier)?) {
            return Ok(None);
        }
        let (path, period) = match is_earlier {
            true => (old, Timestamp::MIN..date.saturating_add(SECOND)?),
            false => (new, *date..Timestamp::MAX),
        };
        let only_within = is_shared(is_earlier)?.then_some(period);
        Ok(Some(OtherName { path: path.clone(), is_earlier, date: *date, only_within }))
    }

    fn commit_period(self, path: &str) -> Result<Option<(Timestamp, Timestamp)>> {
        let having = |kind, terms: TermSet| Step {
            estimate: terms.frequency(),
            operation: Operation::Terms(kind, terms),
        };
        let steps = vec![
            having(DocKind::Record, self.index.at_path(path)?),
            having(DocKind::Record, self.index.exactly(Attribute::Kind, Kind::Commit.name())?),
            having(DocKind::Change, self.index.exactly(Attribute::Branch, project::MAIN)?),
        ];
        let commits =
            self.evaluate(&Step { operation: Operation::All(steps), estimate: usize::MAX }, None)?;
        Matches::new(Grouping::Records, Candidates::new(self, commits)).period()
    }
}
