//! A change on one line, as `audit`, `queue`, `reviewers` and `similar` print it.

use super::terminal::{DIM, Line, NAME, PERSON, style_of_state};
use crate::present::wording;
use crate::triage::Brief;

pub fn line(brief: &Brief) -> Line {
    named(&brief.id.short(), brief)
}

pub fn named(name: &str, brief: &Brief) -> Line {
    let state = Line::new().styled(style_of_state(brief.status), brief.status).padded(8);
    (Line::new().link(NAME, name, brief.url.clone()).padded(9).plain(" ").append(state))
        .styled(DIM, format!(" {} ", wording::day(brief.date)))
        .plain(&brief.title)
        .styled(PERSON, format!("  {}", brief.author))
}
