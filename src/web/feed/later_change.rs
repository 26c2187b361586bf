//! Finds the changes in a feed that other changes have reverted, relanded, repaired or backported.
//!
//! That news is in the other change's mail. Unless the query finds that change too, the feed would
//! miss it, or show it only under the date of the first change's own mail.

use jiff::Timestamp;

use crate::archive::View;
use crate::change::{Change, Link};
use crate::index::ChangeNumber;
use crate::limits;
use crate::query::Filter;
use crate::search::Matches;
use crate::web::{Result, privacy};

/// The changes of `found` whose latest revert, reland, repair or backport is dated between `start`
/// and `end`, each with the link to it.
pub fn between(
    view: &View,
    found: &Matches,
    start: Timestamp,
    end: Timestamp,
) -> Result<Vec<(ChangeNumber, Change, Link)>> {
    let since = |time| found.and(&Filter::AmendedSince(time)).map(|it| it.change_numbers());
    let (mut numbers, later) = (since(start)?, since(end)?);
    numbers.retain(|number| later.binary_search(number).is_err());
    let (all, mut later_changes) = (found.change_numbers(), Vec::new());
    for number in numbers.into_iter().rev().take(limits::PAGE_SIZE) {
        let change = privacy::change(view.change(number)?);
        let last = change.later_changes().max_by_key(|link| link.date);
        let Some(link) = last.filter(|link| link.date >= Some(start)).cloned() else { continue };
        let other = view.index.change_numbers(link.change.iter())?;
        if other.iter().all(|other| all.binary_search(other).is_err()) {
            later_changes.push((number, change, link));
        }
    }
    Ok(later_changes)
}
