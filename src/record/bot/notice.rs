//! Recognises the bot comments that report no test result: lists of stacked pull requests, backport
//! notices, greetings, commands to bots and automated reviews.

use super::{Bot, Outcome, Tool};
use crate::project::bots;
use crate::record::{Claim, Parsed, Reference, Relation, Target};
use crate::text;

/// Graphite, the tool that stacks pull requests, allows far fewer than this.
const MAX_STACK_LENGTH: usize = 256;

/// The words that a comment starts with, and the bot that writes them.
const OPENINGS: &[(&str, Tool)] = &[
    (bots::NEWCOMER_MARKER, Tool::Greeting),
    ("Thank you for submitting a Pull Request (PR) to the LLVM", Tool::Greeting),
    (bots::BUILDBOT_ADVICE_MARKER, Tool::Greeting),
    ("We detected that you are using a GitHub private e-mail address", Tool::Policy),
    ("test-suite diff from ", Tool::TestSuite),
    ("Failed to get test-suite diff from ", Tool::TestSuite),
    ("Unable to diff test-suite with PR", Tool::TestSuite),
    ("### Merge activity", Tool::Merge),
    ("/pull-request ", Tool::Backport),
    ("<!--IGNORE-->", Tool::Backport),
    ("Failed to cherry-pick: ", Tool::Backport),
    ("Error: Command failed due to missing milestone", Tool::Backport),
];

/// These follow an `@login`, so they cannot be in [`OPENINGS`].
const BACKPORT_QUESTIONS: [&str; 2] = [
    "What do you think about merging this PR to the release branch?",
    "If you would like to add a note about this fix in the release notes",
];

pub(super) fn parse(Parsed { record, body }: &mut Parsed) -> Option<Bot> {
    // An emoji may come first, or the question marks that an archive made of it.
    let comment =
        body.text.trim_start_matches(|c: char| !c.is_ascii() || c == '?' || c.is_whitespace());
    let is_by_bot = bots::is_bot(record.actor.label());
    if let Some(stack) = stack(&body.text) {
        record.stack = stack;
        return Some(Bot::new(Tool::Stack));
    }
    let backport = comment.strip_prefix("/pull-request ");
    if let Some(backport) = backport.and_then(|rest| Reference::parse(rest.trim())) {
        record.claims.push(Claim::new(Relation::BackportedBy, Target::Named(backport), comment));
    }
    if let Some(&(_, tool)) = OPENINGS.iter().find(|(opening, _)| comment.starts_with(opening)) {
        let has_failed = matches!(tool, Tool::Backport | Tool::TestSuite)
            && text::contains_any(comment, &["Failed to", "Command failed", "Unable to"]);
        return Some(Bot { outcome: has_failed.then_some(Outcome::Failed), ..Bot::new(tool) });
    }
    let tool = if is_command(comment) {
        Tool::Command
    } else if text::lines_starting(comment, bots::FUZZER_MARKER).next().is_some() {
        Tool::Fuzzer
    } else if is_by_bot && text::contains_any(comment, &BACKPORT_QUESTIONS) {
        Tool::Backport
    } else if is_by_bot && comment.contains("Thank you for submitting a Pull Request") {
        Tool::Greeting
    } else {
        is_by_bot.then_some(Tool::Other)?
    };
    Some(Bot::new(tool))
}

pub(super) fn automated_review(Parsed { record, body }: &Parsed) -> Option<Bot> {
    let login = record.actor.label();
    let is_copilot = login == "Copilot"
        || login.starts_with("copilot-pull-request-reviewer")
        || text::strip_prefix_any_case(&body.text, "## pull request overview").is_some()
            && body.text.contains("Copilot reviewed ");
    let tool = if is_copilot { Tool::Copilot } else { Tool::Other };
    (is_copilot || bots::is_bot(login)).then(|| Bot::new(tool))
}

/// Whether a comment has only lines such as `/cherry-pick sha` or `@some-bot verb`.
fn is_command(comment: &str) -> bool {
    let addresses_bot = |line: &str| {
        let mention = line.strip_prefix('@').and_then(|it| it.split_once(' '));
        let Some((name, verb)) = mention else { return false };
        (name.ends_with("-bot") || bots::is_bot(name)) && verb.split(' ').count() <= 2
    };
    let is_command = |line: &str| {
        let commands = ["/cherry-pick", "/branch ", "/test-suite", "/libcxx-bot "];
        commands.iter().any(|command| line.starts_with(command)) || addresses_bot(line)
    };
    !comment.is_empty()
        && comment.lines().map(str::trim).filter(|line| !line.is_empty()).all(is_command)
}

/// Reads the pull request numbers in Graphite's list, which it posts under the author's login.
fn stack(comment: &str) -> Option<Vec<u32>> {
    text::lines_starting(comment, "This stack of pull requests is managed by").next()?;
    let entry = |line: &str| match line.strip_prefix("* **#") {
        Some(entry) => text::leading_number(entry),
        None => Some(rendered_entry(line)?.0),
    };
    Some(comment.lines().filter_map(entry).take(MAX_STACK_LENGTH).collect::<Vec<_>>())
        .filter(|stack| !stack.is_empty())
}

/// The numbers and titles in a stack's list. Only a saved page has titles.
pub fn stack_titles(comment: &str) -> impl Iterator<Item = (u32, &str)> {
    comment.lines().filter_map(rendered_entry).filter(|(_, title)| !title.is_empty())
}

/// Reads `• Title #123`.
fn rendered_entry(line: &str) -> Option<(u32, &str)> {
    let (title, number) = line.strip_prefix("• ")?.rsplit_once(" #")?;
    Some((text::leading_number(number)?, title.trim()))
}
