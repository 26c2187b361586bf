//! Formats a change's name, status, date, title and author as one line, for the triage commands.

use super::terminal::{DIM, Line, NAME, PERSON, style_of_state};
use crate::present::wording;
use crate::triage::ChangeLine;

pub fn line(change_line: &ChangeLine) -> Line {
    named(&change_line.id.short(), change_line)
}

/// Shows `name`, such as a commit's sha, in place of the change's own.
pub fn named(name: &str, change_line: &ChangeLine) -> Line {
    let ChangeLine { url, status, date, title, author, .. } = change_line;
    let name = Line::new().link(NAME, name, url.clone()).padded(9).plain(" ");
    let state = Line::new().styled(style_of_state(status), status).padded(8);
    let day = format!(" {} ", wording::day(*date));
    name.append(state).styled(DIM, day).plain(title).styled(PERSON, format!("  {author}"))
}
