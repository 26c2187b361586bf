//! Warns when a digest may be quiet only because mail has stopped coming.

use jiff::{SignedDuration, Timestamp};

use super::Window;
use super::activity::Activity;
use crate::archive::ListStatus;
use crate::present::quotation;

/// The lists together are never silent for this long.
const SILENCE_OF_ALL: SignedDuration = SignedDuration::from_hours(24);
/// One list may be silent over a weekend. After a month, it is taken to be no longer followed.
const SILENCE_OF_ONE: std::ops::Range<SignedDuration> =
    SignedDuration::from_hours(3 * 24)..SignedDuration::from_hours(30 * 24);

/// Whether the digest's own changes show that `list` is alive, which spares a look at all its mail.
pub fn is_seen_alive(list: &str, activities: &[Activity], window: &Window) -> bool {
    activities.iter().flat_map(|activity| &activity.change.records).any(|record| {
        record.date.is_some_and(|date| window.fed_until.duration_since(date) < SILENCE_OF_ALL)
            && record.lists.iter().any(|name| name == list)
    })
}

pub fn warnings(lists: &[ListStatus], window: &Window) -> Vec<String> {
    let silence = |last| window.fed_until.duration_since(last);
    let warn = |who: &str, last: Timestamp| {
        let since = window.zone.to_datetime(last).strftime("%a %-d %b %Y %R");
        let who = quotation::line(who, 80);
        format!("{who} has had no mail since {since}, so its feed may be stale.")
    };
    let latest = lists.iter().filter_map(|list| list.last_date).max();
    if let Some(latest) = latest.filter(|&latest| silence(latest) >= SILENCE_OF_ALL) {
        return vec![warn("The archive", latest)];
    }
    let dated = lists.iter().filter_map(|list| Some((&list.name, list.last_date?)));
    let silent = dated.filter(|&(_, last)| SILENCE_OF_ONE.contains(&silence(last)));
    silent.map(|(name, last)| warn(name, last)).collect()
}
