//! What an archive holds, and how fresh it is.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::View;
use crate::index::Inverse;
use crate::query::{Attribute, Filter, Grouping, Query};
use crate::store;

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Status {
    /// The version of the on-disk format.
    pub format: usize,
    pub messages: u64,
    /// A message that came by several routes has several copies.
    pub copies: usize,
    pub records: usize,
    pub changes: usize,
    /// Messages that fit no known format and are not plainly a person's reply.
    pub unrecognised: usize,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub first_date: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_date: Option<Timestamp>,
    pub lists: Vec<ListStatus>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct ListStatus {
    pub name: String,
    pub records: usize,
    /// The date of its latest mail.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_date: Option<Timestamp>,
}

impl View<'_> {
    pub fn status(&self) -> Result<Status> {
        let (first_date, last_date) = self.search().period().unzip();
        Ok(Status {
            format: store::FORMAT,
            messages: self.index.progress.messages,
            copies: self.stores.with(|store| store.count())?,
            records: self.index.all(Inverse::Records).count(),
            changes: self.index.changes().count(),
            unrecognised: self
                .find(&Query::of(Filter::unrecognised()), Grouping::Records)?
                .count()?,
            first_date,
            last_date,
            lists: self.lists()?,
        })
    }

    /// The lists by name.
    pub fn lists(&self) -> Result<Vec<ListStatus>> {
        let describe = |name: String| {
            let records = self.index.count(Attribute::List, &name)?;
            Ok(ListStatus { last_date: self.last_date(&name)?, records, name })
        };
        self.index.lists()?.into_iter().map(describe).collect()
    }

    /// It looks at the archive's last days first, since every page shows this.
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
