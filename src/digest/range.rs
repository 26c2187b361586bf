//! The commits between two points of history, each of which is a commit, a release or a version.
//!
//! Main is one line of history, and a release branch is another that leaves it. So what `NEW` has and
//! `OLD` lacks is a stretch of main, and perhaps then a stretch of `NEW`'s branch.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use crate::archive::View;
use crate::project::{self, ReleaseTag};
use crate::record::Reference;
use crate::time::second_after;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct CommitRange {
    /// `OLD..NEW`
    pub name: String,
    on_main: Range<Timestamp>,
    /// The names of `NEW`'s release branch, if it is on one.
    branches: Vec<String>,
    on_branch: Range<Timestamp>,
}

/// A point of history. Each time is the first second after it.
struct RangeEnd {
    /// Where it left main, or is on main.
    main: Timestamp,
    branch: Option<(Vec<String>, Timestamp)>,
}

impl CommitRange {
    pub fn new(view: &View, typed: &str, name_of: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let ends = typed.split_once("..").filter(|(old, new)| !old.is_empty() && !new.is_empty());
        let (old, new) =
            ends.context("a range is OLD..NEW, with a commit, a release or a version at each end")?;
        let old = RangeEnd::of(view, old.trim(), &name_of)?;
        let new = RangeEnd::of(view, new.trim(), &name_of)?;
        let (branches, end) = new.branch.unwrap_or((Vec::new(), new.main));
        let same_branch = old.branch.filter(|(own, _)| own.iter().any(|it| branches.contains(it)));
        let start = same_branch.map_or(new.main, |(_, time)| time);
        let (on_main, on_branch) = (old.main..new.main, start..end);
        let range = Self { name: typed.to_owned(), on_main, branches, on_branch };
        let runs_forward = old.main <= new.main && !range.period().is_empty();
        ensure!(runs_forward, "{typed} ends before it starts, or is empty");
        Ok(range)
    }

    pub fn period(&self) -> Range<Timestamp> {
        let start = if self.on_main.is_empty() { self.on_branch.start } else { self.on_main.start };
        start..self.on_branch.end
    }

    pub fn has(&self, branch: &str, date: Timestamp) -> bool {
        project::is_main(branch) && self.on_main.contains(&date)
            || self.branches.iter().any(|own| own == branch) && self.on_branch.contains(&date)
    }
}

impl RangeEnd {
    fn of(view: &View<'_>, typed: &str, name_of: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let search = view.search();
        let cut = |branches: &[String]| {
            let unknown = || format!("where {typed} left main is not known");
            anyhow::Ok(second_after(search.cut(branches)?.with_context(unknown)?.1))
        };
        let latest = || second_after(search.period().map_or(Timestamp::MIN, |(_, last)| last));
        if let Some(tag) = ReleaseTag::of_version(typed) {
            let time = search.releases.tagged(search.index, &tag)?;
            let time = time.with_context(|| format!("the archive lacks the tag of {typed}"))?;
            let main = cut(&tag.branches)?;
            return Ok(Self { main, branch: Some((tag.branches, second_after(time))) });
        }
        if project::is_main(typed) {
            return Ok(Self { main: latest(), branch: None });
        }
        let branches = project::release_branches(typed);
        // A bare number is a pull request's, unless it is short enough to be a release's.
        let may_be_release = crate::text::number::<u32>(typed).is_none_or(|number| number < 100);
        if may_be_release && !branches.is_empty() {
            return Ok(Self { main: cut(&branches)?, branch: Some((branches, latest())) });
        }
        let name = name_of(typed)?;
        let change = view.resolve_one(&name)?;
        let landings = change.landings();
        let named = Reference::parse(&name)
            .and_then(|it| if let Reference::Commit(id) = it { Some(id) } else { None });
        let landing =
            landings.iter().find(|(.., record)| named.as_ref().is_none_or(|id| record.goes_by(id)));
        let (_, branches, record) = landing.with_context(|| format!("{typed} has not landed"))?;
        let time = second_after(record.date.with_context(|| format!("{typed} has no date"))?);
        if branches.iter().any(|branch| project::is_main(branch)) {
            return Ok(Self { main: time, branch: None });
        }
        let branches = Vec::from_iter(branches.iter().map(|&branch| branch.to_owned()));
        Ok(Self { main: cut(&branches)?, branch: Some((branches, time)) })
    }
}
