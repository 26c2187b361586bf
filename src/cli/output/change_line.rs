//! Formats a change's name, status, date, title and author as one line, for the triage commands.

use super::terminal::{DIM, Line, NAME, PERSON, style_of_state};
use crate::present::wording;
use crate::triage::ChangeLine;

pub fn line(change_line: &ChangeLine) -> Line {
    named(&change_line.id.short(), change_line)
}

/// Shows `name`, such as a commit's sha, in place of the change's own.
pub fn named(name: &str, change_line: &ChangeLine) -> Line {
    let state =
        Line::new().styled(style_of_state(change_line.status), change_line.status).padded(8);
    (Line::new().link(NAME, name, change_line.url.clone()).padded(9).plain(" ").append(state))
        .styled(DIM, format!(" {} ", wording::day(change_line.date)))
        .plain(&change_line.title)
        .styled(PERSON, format!("  {}", change_line.author))
}
