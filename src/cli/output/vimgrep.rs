//! Formats an inline review comment as `path:line:text`, which an editor can jump to.

use anyhow::Result;

use crate::archive::View;
use crate::record::{Kind, Record, quote};
use crate::text;

/// Returns None if `record` is not an inline comment.
pub fn comment_line(view: &View<'_>, record: &Record) -> Result<Option<String>> {
    if record.kind != Kind::Inline {
        return Ok(None);
    }
    let (unquoted, _) = quote::separate(&view.body(record)?.text);
    let words = Vec::from_iter(unquoted.split_whitespace()).join(" ");
    // GitHub's mail names no file, so it is known only if a diff has the quoted lines.
    let (path, caveat) = match record.paths.first() {
        Some(file) => (&*file.path, if file.guessed { " (file guessed)" } else { "" }),
        None => ("(unknown file)", ""),
    };
    let (line, who) = (record.line.unwrap_or(1), record.actor.label());
    Ok(Some(text::inert(&format!("{path}:{line}:{who}{caveat}: {words}")).into_owned()))
}
