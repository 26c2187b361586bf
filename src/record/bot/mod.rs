//! Recognises the comments that bots write, and reads what they report into a [`Bot`].
//!
//! A comment is recognised by a marker at the start of its text and not by its sender, since bots
//! change their logins, some tools post under a person's login, and people quote reports.
//! `docs/architecture.md` says how to add a format.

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
    let text = &parsed.body.text;
    let report = || premerge::parse_rendered(text).or_else(|| checker::parse_rendered(text));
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
