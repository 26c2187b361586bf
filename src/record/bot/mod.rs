//! Recognises the comments that bots write, and reads what they report into a [`Bot`].
//!
//! A comment is recognised by a marker at the start of its text and not by its sender, since bots
//! change their logins, some tools post under a person's login, and people quote reports.
//!
//! To add a bot's format:
//!
//! 1. Put its marker in `project/bots.rs`, and its login too unless that ends in `[bot]`.
//! 2. Add a variant at the end of [`Tool`] in `report.rs`. Its name becomes a value of `bot:`.
//! 3. If the comment reports no result, add a row to `OPENINGS` in `notice.rs`. Otherwise write a
//!    file like `checker.rs`, and call its `parse` in [`recognise`] before `notice::parse`.
//! 4. Add an invented mail and its facts as `tests/fixtures/cases/bot-NAME.{eml,facts.txt}`, and
//!    list the new value in `docs/queries.md`.
//! 5. Raise `LAYOUT` in `index/`, so that existing archives parse their mail again.

mod buildbot;
mod checker;
mod crash;
mod excerpt;
mod failure;
mod notice;
mod premerge;
mod report;
mod summary;

pub use self::crash::{frame, output_line};
pub use self::excerpt::{Excerpt, Log};
pub use self::failure::{Cause, ErrorLine, Failure, test_key, without_colour};
pub use self::notice::stack_titles;
pub use self::report::{Bot, Build, Counts, Outcome, Tool};
use super::{Kind, Parsed};

/// If a bot wrote this comment or review, sets the record's `bot` and `kind`.
pub(super) fn recognise(parsed: &mut Parsed) {
    let bot = match parsed.record.kind {
        Kind::Comment => (summary::parse(parsed))
            .or_else(|| premerge::parse(&parsed.body.text))
            .or_else(|| buildbot::parse(&parsed.body.text))
            .or_else(|| checker::parse(&parsed.body.text))
            .or_else(|| notice::parse(parsed)),
        Kind::Review | Kind::Inline => notice::automated_review(parsed),
        _ => None,
    };
    mark(parsed, bot);
}

/// Like [`recognise`], for a saved web page, which has lost the hidden HTML markers.
pub(super) fn recognise_rendered(parsed: &mut Parsed) {
    if parsed.record.kind != Kind::Comment {
        return;
    }
    let is_by_bot = parsed.record.actor.label().starts_with("github-actions");
    let report = || {
        premerge::parse_rendered(&parsed.body.text)
            .or_else(|| checker::parse_rendered(&parsed.body.text))
    };
    match is_by_bot.then(report).flatten() {
        Some(bot) => mark(parsed, Some(bot)),
        None => recognise(parsed),
    }
}

fn mark(Parsed { record, .. }: &mut Parsed, bot: Option<Bot>) {
    let Some(mut bot) = bot else { return };
    for failure in &mut bot.failures {
        failure.limit_vague_crash_to_pr(record.pr);
    }
    if record.kind == Kind::Comment && bot.tool != Tool::Command {
        record.kind = Kind::Bot;
    }
    record.is_unrecognised = bot.tool == Tool::Other;
    record.bot = Some(Box::new(bot));
}
