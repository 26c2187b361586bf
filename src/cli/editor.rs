//! Inline comments as `path:line:text`, which editors read as a list of places.

use anyhow::Result;

use crate::archive::View;
use crate::record::{Kind, Record, quote};
use crate::text;

/// None for any other kind of record.
pub fn comment_line(view: &View<'_>, record: &Record) -> Result<Option<String>> {
    if record.kind != Kind::Inline {
        return Ok(None);
    }
    let (own, _) = quote::separate(&view.body(record)?.text);
    let words = Vec::from_iter(own.split_whitespace()).join(" ");
    // GitHub's mail names no file, so one is known only where a diff of the change has those lines.
    let (path, doubt) = match record.paths.first() {
        Some(file) => (&*file.path, if file.guessed { " (file guessed)" } else { "" }),
        None => ("(unknown file)", ""),
    };
    let line =
        format!("{path}:{}:{}{doubt}: {words}", record.line.unwrap_or(1), record.actor.label());
    Ok(Some(text::inert(&line).into_owned()))
}
