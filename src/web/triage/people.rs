//! The page `/people`, which lists who wrote and reviewed changes in the archive's last year.

use std::collections::BTreeMap;

use askama::Template;
use axum::response::Html;
use jiff::{SignedDuration, Timestamp};

use crate::query::{Facet, Filter, Grouping, Query};
use crate::web::frame::Frame;
use crate::web::{AppState, Result, link};
use crate::{project, text};

const YEAR: SignedDuration = SignedDuration::from_hours(365 * 24);
const MAX_LISTED: usize = 500;

#[derive(Template)]
#[template(path = "web/triage/people.html")]
struct Page<'a> {
    frame: Frame,
    /// Each person with how many changes they wrote and reviewed, the busiest first.
    people: Vec<(&'a str, [usize; 2])>,
    total: usize,
}

pub async fn page(app: AppState) -> Result<Html<String>> {
    app.read(|app, view| {
        let end = view.search().period().map_or(Timestamp::MIN, |(_, last)| last);
        let start = end.checked_sub(YEAR).unwrap_or(end);
        let last_year = Query::of(Filter::Date(start..Timestamp::MAX));
        let roles = [Facet::Author, Facet::Reviewer];
        let facets = view.find(&last_year, Grouping::Changes)?.facets(&roles, "", usize::MAX)?;
        let mut counts = BTreeMap::<&str, [usize; 2]>::new();
        for (nth, role) in roles.into_iter().enumerate() {
            let is_person = |name: &str| role.is_public(name) && !project::bots::is_bot(name);
            for found in facets.of(role).iter().filter(|found| is_person(&found.value)) {
                counts.entry(&found.value).or_default()[nth] = found.count;
            }
        }
        let (total, mut people) = (counts.len(), Vec::from_iter(counts));
        people.sort_by_key(|(_, [wrote, reviewed])| std::cmp::Reverse(wrote + reviewed));
        people.truncate(MAX_LISTED);
        Ok(Html(Page { frame: app.frame(view, "People")?, people, total }.render()?))
    })
    .await
}
