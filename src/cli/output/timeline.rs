//! Prints one change for `listlens show`: its title and verdict, links, stack, description and
//! files, and then its records in order of time.

use anyhow::Result;
use foldhash::HashMap;

use super::terminal::{self, BAD, BOLD, DIM, GOOD, Line, NAME, PERSON, PLAIN, Terminal};
use crate::archive::{StackMember, View};
use crate::change::failure::{self, Occurrences, Trace};
use crate::change::{Change, ChangeId};
use crate::present::verdict::{Piece, verdict};
use crate::present::wording;
use crate::record::Kind::{Action, Commit, Ref, Run, Update};
use crate::record::bot::{Bot, Tool};
use crate::record::quote::{self, Passage};
use crate::record::{Body, Record};
use crate::text;

/// How much of a hunk is shown above an inline comment.
const HUNK_LINES: usize = 4;
const INDENT: usize = 4;

pub struct Timeline<'a> {
    pub view: &'a View<'a>,
    pub change: &'a Change,
    /// Where else each of the change's failures was reported, by the failure's key.
    pub occurrences: HashMap<String, Occurrences>,
    pub terminal: &'a mut Terminal,
}

fn indented() -> Line {
    Line::new().padded(INDENT)
}

impl Timeline<'_> {
    pub fn print(mut self) -> Result<()> {
        let change = self.change;
        self.heading()?;
        self.links()?;
        self.stack()?;
        let description = change.description();
        if let Some(record) = description {
            self.terminal.gap();
            self.terminal.paragraphs(INDENT, PLAIN, &self.view.body(record)?.text)?;
        }
        self.files()?;

        let (routine, shown): (Vec<&Record>, Vec<&Record>) =
            change.records.iter().partition(|record| record.is_routine());
        let mut last_hunk = String::new();
        self.terminal.gap();
        for record in shown {
            self.event(record, Some(record) == description, &mut last_hunk)?;
        }
        if !routine.is_empty() {
            let notices = text::counted(routine.len(), "generated notice");
            self.terminal.line(DIM, format!("Not shown: {notices}."))?;
        }
        Ok(())
    }

    fn heading(&mut self) -> Result<()> {
        let change = self.change;
        let title = Line::new().change_name(&change.id).plain(" ").styled(BOLD, &change.title);
        self.terminal.print_whole(title)?;
        let style = terminal::style_of_state(wording::state(change));
        let linked_facts = self.view.linked_facts(change)?;
        let add_piece = |line: Line, (words, named): Piece| match named {
            Some(id) => line.link(NAME, words, id.upstream_url()),
            None => line.styled(style, words),
        };
        let pieces = verdict(change, &linked_facts).into_iter();
        self.terminal.print_whole(pieces.fold(Line::new(), add_piece))?;
        linked_facts.warning.iter().try_for_each(|it| self.terminal.paragraphs(0, BAD, it))?;
        let (author, reviewers) = (change.author.label(), change.reviewers());
        let mut people = Line::new();
        if !author.is_empty() {
            people = people.plain("By ").styled(PERSON, author);
        }
        if !reviewers.is_empty() {
            let label = if author.is_empty() { "Reviewed by " } else { ", reviewed by " };
            people = people.plain(label).styled(PERSON, Vec::from_iter(reviewers).join(", "));
        }
        let gap = if people.width() > 0 { "  " } else { "" };
        let url = change.id.upstream_url().unwrap_or_default();
        Ok(self.terminal.print_whole(people.plain(gap).styled(DIM, url))?)
    }

    fn links(&mut self) -> Result<()> {
        self.terminal.gap();
        for link in self.change.links_beside_stack() {
            let url = link.change.as_ref().and_then(ChangeId::upstream_url);
            let name = Line::new().plain(link.phrase()).plain(" ").link(NAME, link.label(), url);
            let title = link.title.as_deref().unwrap_or("(not in this archive)");
            self.terminal.print(name.plain(" ").plain(title))?;
            self.terminal.paragraphs(INDENT, DIM, &wording::proof(link))?;
        }
        Ok(())
    }

    fn stack(&mut self) -> Result<()> {
        let stack = self.view.stack_of(self.change)?;
        if stack.is_empty() {
            return Ok(());
        }
        self.terminal.gap();
        self.terminal.print(Line::new().plain("Stack, top first:"))?;
        for StackMember { id, title, state } in stack {
            let pointer = if self.change.id == id { "  > " } else { "    " };
            let state = state.or((!title.is_empty()).then_some("unknown"));
            let about = state.map(|state| format!(" {state:9}{title}")).unwrap_or_default();
            let number = id.pr().unwrap_or_default();
            let name =
                Line::new().plain(pointer).link(NAME, format!("#{number}"), id.upstream_url());
            self.terminal.print(name.plain(about))?;
        }
        Ok(())
    }

    fn files(&mut self) -> Result<()> {
        let Some(patch) = self.change.latest_with_paths() else { return Ok(()) };
        self.terminal.gap();
        let count = |sign, count| if count > 0 { format!(" {sign}{count}") } else { String::new() };
        for file in &patch.paths {
            let from = file.renamed_from.as_ref().map(|from| format!("{from} -> "));
            let path = from.unwrap_or_default() + &file.path;
            let line = indented().plain(format!("{} {path}", file.status.letter()));
            let (added, removed) = (count('+', file.added), count('-', file.removed));
            self.terminal.print_whole(line.styled(GOOD, added).styled(BAD, removed))?;
        }
        Ok(())
    }

    /// `last_hunk` is the code that was last quoted, which is not printed again for a reply.
    fn event(
        &mut self,
        record: &Record,
        is_description: bool,
        last_hunk: &mut String,
    ) -> Result<()> {
        let bot = record.bot.as_deref();
        let style = match bot {
            Some(bot) if bot.has_failed() => BAD,
            _ if record.approves() => GOOD,
            _ => PLAIN,
        };
        let is_result = bot.is_some_and(|bot| bot.outcome.is_some() && bot.tool != Tool::Buildbot);
        // These bots edit their comment later, and only its first version is mailed.
        let who = if is_result {
            Line::new().styled(DIM, "first reported")
        } else {
            Line::new().styled(PERSON, record.actor.label())
        };
        // `wording::when` needs the text only of a record that has no date.
        let body = if record.date.is_none() { self.view.body(record)? } else { Body::default() };
        let when = Line::new().styled(DIM, wording::when(record, &body)).plain("  ");
        let action = wording::action(record);
        self.terminal.print_whole(when.append(who).plain(" ").styled(style, action))?;

        if let Some(run) = &record.run {
            self.terminal.paragraphs(INDENT, PLAIN, &format!("on {}", run.triggers.join(", ")))?;
            for job in &run.jobs {
                let advisory = if job.advisory { ", advisory" } else { "" };
                let runner = format!(" ({}{advisory})", job.runner);
                self.terminal.print(indented().plain(&job.name).styled(DIM, runner))?;
            }
        }
        let is_comment = !matches!(record.kind, Commit | Update | Action | Ref | Run);
        match bot {
            Some(bot) if bot.outcome.is_some() => self.bot_failures(bot),
            _ if is_description || !is_comment => Ok(()),
            _ => self.comment(&self.view.body(record)?, last_hunk),
        }
    }

    fn bot_failures(&mut self, bot: &Bot) -> Result<()> {
        for same_cause in failure::by_cause(bot, &self.occurrences) {
            for failure in &same_cause {
                let advice = failure.verdict.as_ref().map(|advice| format!(" (advisor: {advice})"));
                let name = indented().styled(BOLD, &failure.name);
                self.terminal.print_whole(name.plain(advice.unwrap_or_default()))?;
            }
            let failure = same_cause[0];
            let error = failure.error.as_ref().map(ToString::to_string).unwrap_or_default();
            self.terminal.paragraphs(INDENT + 2, DIM, &error)?;
            if let Some(occurrences) = self.occurrences.get(Trace::of(failure).key()) {
                let evidence = occurrences.evidence(self.change, 5);
                self.terminal.paragraphs(INDENT + 2, PLAIN, &evidence)?;
            }
        }
        let build_url = bot.build.as_ref().and_then(|build| build.url());
        for detail in bot.flagged.iter().chain(&build_url) {
            self.terminal.print_whole(indented().styled(DIM, detail))?;
        }
        Ok(())
    }

    fn comment(&mut self, body: &Body, last_hunk: &mut String) -> Result<()> {
        if body.hunk != *last_hunk {
            let lines: Vec<&str> = body.hunk.lines().collect();
            for line in &lines[lines.len().saturating_sub(HUNK_LINES)..] {
                let style = terminal::style_in_hunk(line);
                self.terminal.print(indented().styled(DIM, "| ").styled(style, line))?;
            }
            last_hunk.clone_from(&body.hunk);
        }
        for passage in quote::passages(&body.text) {
            match passage {
                Passage::New(text) => self.terminal.paragraphs(INDENT, PLAIN, text)?,
                Passage::Quoted(text) => {
                    let count = text.lines().count();
                    let summary = format!("> [{} quoted]", text::counted(count, "line"));
                    let shown = if count <= HUNK_LINES { text } else { &*summary };
                    self.terminal.paragraphs(INDENT, DIM, shown)?
                }
            }
        }
        for attachment in &body.attachments {
            self.terminal.paragraphs(INDENT, DIM, &format!("[attached: {}]", attachment.name))?;
        }
        for patch in body.patches.iter().filter(|_| !body.attachments.is_empty()) {
            self.terminal.paragraphs(INDENT + 2, BOLD, &patch.title)?;
            self.terminal.paragraphs(INDENT + 2, PLAIN, &patch.message)?;
        }
        if !body.text.is_empty() {
            self.terminal.gap();
        }
        Ok(())
    }
}
