//! A change's story, for a terminal.

use anyhow::Result;
use foldhash::HashMap;

use super::terminal::{self, BAD, BOLD, DIM, GOOD, Line, NAME, PERSON, PLAIN, Terminal};
use crate::archive::View;
use crate::change::failure::{self, Occurrences, Trace};
use crate::change::{Change, ChangeId};
use crate::present::verdict::verdict;
use crate::present::wording;
use crate::record::bot::{self, Bot, Tool};
use crate::record::quote::{self, Passage};
use crate::record::{Body, Kind, Record};
use crate::text;

/// How much of a hunk is shown above an inline comment.
const HUNK_LINES: usize = 4;
const INDENT: usize = 4;

pub struct Story<'a> {
    pub view: &'a View<'a>,
    pub change: &'a Change,
    pub spreads: HashMap<String, Occurrences>,
    pub terminal: &'a mut Terminal,
}

fn indented() -> Line {
    Line::new().padded(INDENT)
}

impl Story<'_> {
    pub fn tell(mut self, with_diff: bool) -> Result<()> {
        let change = self.change;
        self.heading()?;
        self.links()?;
        self.stack()?;
        let described = change.description();
        if let Some(record) = described {
            let text = self.view.body(record)?.text;
            self.terminal.gap();
            self.terminal.paragraphs(INDENT, PLAIN, &text)?;
        }
        self.files()?;

        let (folded, told): (Vec<&Record>, Vec<&Record>) =
            change.records.iter().partition(|record| record.is_routine());
        let mut last_hunk = String::new();
        self.terminal.gap();
        for record in told {
            self.event(record, Some(record) == described, &mut last_hunk)?;
        }
        if !folded.is_empty() {
            self.terminal.print(Line::new().styled(
                DIM,
                format!("Not shown: {}.", text::counted(folded.len(), "generated notice")),
            ))?;
        }
        if let Some(record) = change.latest_diff().filter(|_| with_diff) {
            self.diff(&self.view.body(record)?)?;
        }
        Ok(())
    }

    fn heading(&mut self) -> Result<()> {
        let change = self.change;
        let title = Line::new()
            .link(NAME, change.id.short(), change.id.upstream_url())
            .plain(" ")
            .styled(BOLD, &change.title);
        self.terminal.print_whole(title)?;
        let style = terminal::style_of_state(wording::state(change));
        let linked_facts = self.view.linked_facts(change)?;
        let verdict =
            verdict(change, &linked_facts).into_iter().fold(Line::new(), |line, (words, named)| {
                match named {
                    Some(id) => line.link(NAME, words, id.upstream_url()),
                    None => line.styled(style, words),
                }
            });
        self.terminal.print_whole(verdict)?;
        linked_facts.warning.iter().try_for_each(|it| self.terminal.paragraphs(0, BAD, it))?;
        let mut people = Line::new();
        if !change.author.label().is_empty() {
            people = people.plain("By ").styled(PERSON, change.author.label());
        }
        if !change.reviewers().is_empty() {
            people = people
                .plain(if change.author.label().is_empty() {
                    "Reviewed by "
                } else {
                    ", reviewed by "
                })
                .styled(PERSON, Vec::from_iter(change.reviewers()).join(", "));
        }
        let gap = if people.width() > 0 { "  " } else { "" };
        Ok(self.terminal.print_whole(
            people.plain(gap).styled(DIM, change.id.upstream_url().unwrap_or_default()),
        )?)
    }

    fn links(&mut self) -> Result<()> {
        self.terminal.gap();
        for link in self.change.links_beside_stack() {
            let name = Line::new().plain(format!("{} ", link.phrase())).link(
                NAME,
                link.label(),
                link.change.as_ref().and_then(ChangeId::upstream_url),
            );
            self.terminal.print(
                name.plain(" ").plain(link.title.as_deref().unwrap_or("(not in this archive)")),
            )?;
            self.terminal.paragraphs(INDENT, DIM, &wording::proof(link))?;
        }
        Ok(())
    }

    fn stack(&mut self) -> Result<()> {
        let stack = self.view.stack_of(self.change)?;
        if stack.is_empty() {
            return Ok(());
        }
        let list = self.change.stack_list().map(|list| self.view.body(list)).transpose()?;
        let list = list.unwrap_or_default().text;
        let titles = HashMap::from_iter(bot::stack_titles(&list));
        self.terminal.gap();
        self.terminal.print(Line::new().plain("Stack, top first:"))?;
        for (number, member) in stack {
            let pointer = if self.change.id.pr() == Some(number) { "  > " } else { "    " };
            let about = member
                .as_ref()
                .map(|member| (wording::state(member), &*member.title))
                .or_else(|| Some(("unknown", titles.get(&number)?)))
                .map(|(state, title)| format!(" {state:9}{title}"));
            let url = member.and_then(|member| member.id.upstream_url());
            self.terminal.print(
                Line::new()
                    .plain(pointer)
                    .link(NAME, format!("#{number}"), url)
                    .plain(about.unwrap_or_default()),
            )?;
        }
        Ok(())
    }

    fn files(&mut self) -> Result<()> {
        let Some(patch) = self.change.latest_patch() else { return Ok(()) };
        self.terminal.gap();
        for file in &patch.paths {
            let from =
                file.renamed_from.as_ref().map(|from| format!("{from} -> ")).unwrap_or_default();
            let count =
                |sign, count| if count > 0 { format!(" {sign}{count}") } else { String::new() };
            let line = indented().plain(format!("{} {from}{}", file.status.letter(), file.path));
            self.terminal.print_whole(
                line.styled(GOOD, count('+', file.added)).styled(BAD, count('-', file.removed)),
            )?;
        }
        Ok(())
    }

    fn event(
        &mut self,
        record: &Record,
        is_description: bool,
        last_hunk: &mut String,
    ) -> Result<()> {
        let has_failed = record.bot.as_ref().is_some_and(|bot| bot.has_failed());
        let style = if has_failed {
            BAD
        } else if record.approves() {
            GOOD
        } else {
            PLAIN
        };
        let is_result = record
            .bot
            .as_ref()
            .is_some_and(|bot| bot.outcome.is_some() && bot.tool != Tool::Buildbot);
        let who = if is_result {
            Line::new().styled(DIM, "first reported")
        } else {
            Line::new().styled(PERSON, record.actor.label())
        };
        // Only an undated record needs its text for this.
        let body = if record.date.is_none() { self.view.body(record)? } else { Body::default() };
        let when = Line::new().styled(DIM, wording::when(record, &body)).plain("  ");
        self.terminal
            .print_whole(when.append(who).plain(" ").styled(style, wording::action(record)))?;

        if let Some(run) = &record.run {
            self.terminal.paragraphs(INDENT, PLAIN, &format!("on {}", run.triggers.join(", ")))?;
            for job in &run.jobs {
                let advisory = if job.advisory { ", advisory" } else { "" };
                self.terminal.print(
                    indented().plain(&job.name).styled(DIM, format!(" ({}{advisory})", job.runner)),
                )?;
            }
        }
        match record.bot.as_deref() {
            Some(bot) if bot.outcome.is_some() => self.findings(bot),
            _ if is_description
                || matches!(
                    record.kind,
                    Kind::Commit | Kind::Update | Kind::Action | Kind::Ref | Kind::Run
                ) =>
            {
                Ok(())
            }
            _ => self.remark(&self.view.body(record)?, last_hunk),
        }
    }

    fn findings(&mut self, bot: &Bot) -> Result<()> {
        for alike in failure::by_cause(bot, &self.spreads) {
            for failure in &alike {
                let advice = failure.verdict.as_ref().map(|advice| format!(" (advisor: {advice})"));
                let name = indented().styled(BOLD, &failure.name);
                self.terminal.print_whole(name.plain(advice.unwrap_or_default()))?;
            }
            let failure = alike[0];
            let error = failure.error.as_ref().map(ToString::to_string).unwrap_or_default();
            self.terminal.paragraphs(INDENT + 2, DIM, &error)?;
            let evidence = self
                .spreads
                .get(Trace::of(failure).key())
                .map(|spread| spread.evidence(self.change, 5))
                .unwrap_or_default();
            self.terminal.paragraphs(INDENT + 2, PLAIN, &evidence)?;
        }
        let mut details =
            bot.flagged.iter().cloned().chain(bot.build.as_ref().and_then(|build| build.url()));
        Ok(details
            .try_for_each(|detail| self.terminal.print_whole(indented().styled(DIM, detail)))?)
    }

    fn remark(&mut self, body: &Body, last_hunk: &mut String) -> Result<()> {
        if body.hunk != *last_hunk {
            let lines: Vec<&str> = body.hunk.lines().collect();
            for line in &lines[lines.len().saturating_sub(HUNK_LINES)..] {
                self.terminal.print(indented().styled(DIM, "| ").append(diff_line(line)))?;
            }
            last_hunk.clone_from(&body.hunk);
        }
        for passage in quote::passages(&body.text) {
            match passage {
                Passage::New(text) => self.terminal.paragraphs(INDENT, PLAIN, text)?,
                Passage::Quoted(text) if text.lines().count() <= HUNK_LINES => {
                    self.terminal.paragraphs(INDENT, DIM, text)?
                }
                Passage::Quoted(text) => self.terminal.paragraphs(
                    INDENT,
                    DIM,
                    &format!("> [{} quoted]", text::counted(text.lines().count(), "line")),
                )?,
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

    fn diff(&mut self, body: &Body) -> Result<()> {
        for file in body.files() {
            self.terminal.gap();
            self.terminal.print_whole(
                Line::new()
                    .styled(BOLD, format!("{} {}", file.change.status.letter(), file.change.path)),
            )?;
            file.hunks.lines().try_for_each(|line| self.terminal.print_whole(diff_line(line)))?;
        }
        Ok(())
    }
}

fn diff_line(line: &str) -> Line {
    let style = match line.as_bytes().first() {
        Some(b'+') => GOOD,
        Some(b'-') => BAD,
        Some(b'@') => PERSON,
        _ => PLAIN,
    };
    Line::new().styled(style, line)
}
