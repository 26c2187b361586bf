//! Generated comments.
//!
//! They are known by a marker at the start of the text, since bots change their logins, some
//! tools post under a person's, and people quote reports.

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

/// Marks a comment or review as generated if it is, and reads what it reports.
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

/// The same for a comment on a saved page, which has lost its markers.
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
        failure.confine_to(record.pr);
    }
    if record.kind == Kind::Comment && bot.tool != Tool::Command {
        record.kind = Kind::Bot;
    }
    record.is_unrecognised = bot.tool == Tool::Other;
    record.bot = Some(Box::new(bot));
}
