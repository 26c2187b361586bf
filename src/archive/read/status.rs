//! Counts what an archive holds, and says which lists, branches and dates it covers.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::View;
use crate::archive::generation;
use crate::archive::recovery::omitted::Omitted;
use crate::coverage::{Coverage, Gap, Run};
use crate::project;
use crate::query::{Attribute, Filter, Grouping, Query};

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Status {
    /// The version of the on-disk format.
    pub format: usize,
    pub messages: u64,
    /// A message that came by several routes has several copies.
    pub copies: usize,
    /// The commits, branch points and tags that were read from git.
    pub git_items: u64,
    pub records: usize,
    pub changes: usize,
    /// Messages that fit no known format and are not plainly a person's reply.
    pub unrecognised: usize,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub first_date: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_date: Option<Timestamp>,
    pub lists: Vec<ListStatus>,
    /// LLVM's commit lists of which it has no mail.
    pub lacking_lists: Vec<&'static str>,
    /// The branches whose commits it can prove to have, but for the gaps.
    pub branches: Vec<BranchStatus>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct BranchStatus {
    pub repo: String,
    pub branch: String,
    /// mail for pushes, or git.
    pub source: &'static str,
    /// The one project that it has, if it was read from that project's mirror.
    pub project: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub first_date: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub last_date: Timestamp,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct ListStatus {
    pub name: String,
    pub records: usize,
    /// The hour of its first mail.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub first_date: Option<Timestamp>,
    /// The date of its latest mail.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_date: Option<Timestamp>,
}

impl View<'_> {
    pub fn status(&self) -> Result<Status> {
        let (first_date, last_date) = self.search().period().unzip();
        let (coverage, lists) = (self.index.coverage()?, self.lists()?);
        let mut lacking_lists = project::lists_for(&[]);
        lacking_lists.retain(|name| lists.iter().all(|list| list.name != *name));
        if !coverage.repos().iter().any(|repo| repo == project::REPO)
            && !lists.iter().any(|list| project::is_own_list(&list.name))
        {
            lacking_lists.clear();
        }
        Ok(Status {
            format: self.store_pool.with(|store| store.format())?,
            messages: self.index.progress.mails(),
            git_items: self.index.progress.git_items,
            copies: self.index.progress.copies as usize + self.omitted_copies()?,
            records: self.index.record_count(),
            changes: self.index.changes().count(),
            unrecognised: self
                .find(&Query::of(Filter::unrecognised()), Grouping::Records)?
                .count()?,
            first_date,
            last_date,
            lists,
            lacking_lists,
            branches: branches(coverage),
            gaps: self.search().gaps()?,
        })
    }

    fn omitted_copies(&self) -> Result<usize> {
        Ok(Omitted::load(&generation::current(&self.store_pool.folder)?)?.0.len())
    }

    /// The status of each list, sorted by name.
    pub fn lists(&self) -> Result<Vec<ListStatus>> {
        let describe = |name: String| {
            let records = self.index.count(Attribute::List, &name)?;
            let first_date =
                self.index.coverage()?.of_list(&name, Timestamp::MAX).map(|it| it.start);
            Ok(ListStatus { first_date, last_date: self.last_date(&name)?, records, name })
        };
        self.index.lists()?.into_iter().map(describe).collect()
    }

    /// The date of a list's latest mail. Every page of the site shows this, so the archive's last
    /// days are searched first.
    fn last_date(&self, list: &str) -> Result<Option<Timestamp>> {
        let Some((first, last)) = self.search().period() else { return Ok(None) };
        let back = |days: i64| last.checked_sub(SignedDuration::from_hours(24 * days));
        for start in [2, 64].into_iter().flat_map(back).chain([first]) {
            let query = Query::of(Filter::list(list)).and(Filter::Date(start..Timestamp::MAX));
            if let Some((_, date)) = self.find(&query, Grouping::Records)?.period()? {
                return Ok(Some(date));
            }
        }
        Ok(None)
    }

    /// A sentence on the dates that the archive covers, for when a search finds nothing.
    pub fn coverage(&self) -> Result<String> {
        Ok(match self.search().period() {
            Some((first, last)) => {
                format!("The archive covers {} to {}.", first.strftime("%F"), last.strftime("%F"))
            }
            None if self.index.progress.messages == 0 => "The archive is empty.".to_owned(),
            None => "The archive has only undated mail.".to_owned(),
        })
    }
}

fn branches(coverage: &Coverage) -> Vec<BranchStatus> {
    let runs = Vec::from_iter(coverage.runs());
    let describe = |runs: &[Run<'_>]| BranchStatus {
        repo: runs[0].repo.to_owned(),
        branch: runs[0].branch.to_owned(),
        source: if runs[0].is_from_git() { "git" } else { "mail" },
        project: runs[0].mirror_of.map(str::to_owned),
        first_date: runs[0].first,
        last_date: runs[runs.len() - 1].last,
    };
    runs.chunk_by(|a, b| a.repo == b.repo && a.shares_chain(b)).map(describe).collect()
}

impl BranchStatus {
    pub fn period(&self) -> Option<(Timestamp, Timestamp)> {
        Some((self.first_date, self.last_date))
    }

    /// A name such as `main of llvm/circt` or `release_90, clang only`.
    pub fn name(&self) -> String {
        match (&self.project, &*self.repo) {
            (Some(project), _) => format!("{}, {project} only", self.branch),
            (None, project::REPO) => self.branch.clone(),
            (None, repo) => format!("{} of {repo}", self.branch),
        }
    }
}
