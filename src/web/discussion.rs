//! The discussion on a change's page: its records in order, with inline comments grouped by the
//! hunk that they are about.

use askama::Template;
use foldhash::HashMap;
use rayon::prelude::*;

use super::diff::Hunks;
use super::markdown::{self, SafeHtml};
use super::{Result, link, privacy};
use crate::archive::View;
use crate::change::{Change, ChangeId};
use crate::present::{quotation, wording};
use crate::record::bot::Tool;
use crate::record::quote::{self, Passage};
use crate::record::{Body, Kind, PathChange, Record};
use crate::text;

const HUNK_LINES: usize = 8;
/// How much of one text, and of one attachment, is shown. A link leads to the rest.
const TEXT_BYTES: usize = 60_000;
const FOLDED_BYTES: usize = 12_000;
const MAX_PASSAGES: usize = 200;
const MAX_ATTACHMENTS: usize = 20;

/// One record, or the inline comments on one hunk.
#[derive(Template)]
#[template(path = "web/discussion.html")]
pub(super) struct Entry<'a> {
    /// The code that inline comments are about.
    pub hunk: String,
    /// Never empty.
    pub posts: Vec<Post<'a>>,
    /// The HTML id of these comments in the diff on the same page.
    pub in_diff: Option<String>,
}

pub(super) struct Post<'a> {
    pub record: &'a Record,
    pub url: String,
    pub when: String,
    action: String,
    /// The label and URL of each link in the byline.
    links: Vec<(&'static str, String)>,
    pub text: RecordText,
    /// The first words of an inline comment.
    pub opening: Option<String>,
}

/// A record's text, with long quotes and logs folded.
#[derive(Template)]
#[template(path = "web/record_text.html")]
pub(super) struct RecordText {
    blocks: Vec<Block>,
}

struct Block {
    /// If the block is folded, the summary line that is shown for it.
    fold: Option<String>,
    html: SafeHtml,
    /// If the block is cut short, the URL of the full text.
    rest: Option<String>,
}

impl<'a> Entry<'a> {
    pub fn first(&self) -> &'a Record {
        self.posts[0].record
    }

    pub fn is_inline(&self) -> bool {
        self.first().kind == Kind::Inline
    }

    pub fn file(&self) -> Option<&'a PathChange> {
        self.first().paths.first()
    }

    fn is_card(&self) -> bool {
        self.is_inline() || self.first().is_discussion() && !self.posts[0].text.is_empty()
    }

    fn code(&self) -> Hunks {
        Hunks::ending(&self.hunk, HUNK_LINES)
    }
}

impl<'a> Post<'a> {
    fn new(
        view: &View<'_>,
        change: &Change,
        record: &'a Record,
        body: &Body,
        push: Option<usize>,
    ) -> Self {
        let is_inline = record.kind == Kind::Inline;
        let action = match push {
            _ if is_inline => "commented".to_owned(),
            Some(number) if record.kind == Kind::Update => {
                format!("{} (push {number})", wording::action(record))
            }
            _ => wording::action(record),
        };
        let id = |commit| ChangeId::Commit { repo: record.repository().to_owned(), commit };
        let commit = record.commit.clone().filter(|_| record.kind == Kind::Commit).map(id);
        let has_failed = record.bot.as_ref().is_some_and(|bot| bot.has_failed());
        let mail = record.mails().next().map(|mail| format!("/mail/{}", mail.message));
        let links = [
            ("diff", push.map(|number| link::push(&change.id, number))),
            ("what changed", push.and_then(|number| link::since_push_before(&change.id, number))),
            ("commit", commit.and_then(|commit| commit.upstream_url())),
            (if has_failed { "whole log" } else { "mail" }, mail),
        ];
        let is_description = change.description().is_some_and(|it| it.id == record.id);
        let text = match record.kind {
            _ if is_description => RecordText { blocks: Vec::new() },
            Kind::Commit => RecordText::commit_message(view, record, body),
            _ => RecordText::new(view, record, body),
        };
        Self {
            record,
            url: link::record(change, record),
            when: wording::when(record, body),
            action,
            links: links.into_iter().filter_map(|(label, url)| Some((label, url?))).collect(),
            text,
            opening: is_inline.then(|| quotation::opening(&body.text)).flatten(),
        }
    }

    /// The URL of the author's page. None for a bot, and for a sender without a name.
    pub fn person_url(&self) -> Option<String> {
        let label = self.record.actor.label();
        (!self.record.is_generated() && !label.is_empty()).then(|| link::person(label))
    }

    fn class(&self) -> &'static str {
        match &self.record.bot {
            Some(bot) if bot.has_failed() => "minus",
            _ if self.record.approves() => "plus",
            _ if self.record.did("changes_requested") => "minus",
            _ => "",
        }
    }
}

pub(super) fn entries<'a>(
    view: &View<'_>,
    change: &Change,
    records: &[&'a Record],
) -> Result<Vec<Entry<'a>>> {
    let pushes = change.pushes().into_iter().map(|push| (&*push.record.id, push.number));
    let pushes = HashMap::from_iter(pushes);
    let read = |&record: &&'a Record| {
        // These records have no text worth reading. Of pushes, only Phabricator's updates have any.
        let has_no_text = record.is_routine() || record.is_pr_push() || record.kind == Kind::Ref;
        let body = if has_no_text { Body::default() } else { privacy::body(view, record)? };
        Ok((Post::new(view, change, record, &body, pushes.get(&*record.id).copied()), body.hunk))
    };
    let mut entries: Vec<Entry<'a>> = Vec::new();
    let mut threads = HashMap::default();
    for (post, hunk) in records.par_iter().map(read).collect::<Result<Vec<_>>>()? {
        // Equal hunks are the only sign that two inline comments are of one thread.
        let file = post.record.paths.first().map(|file| &file.path);
        let thread = (!hunk.is_empty()).then(|| (file, hunk.clone()));
        let at =
            thread.map_or(entries.len(), |thread| *threads.entry(thread).or_insert(entries.len()));
        match entries.get_mut(at) {
            Some(entry) => entry.posts.push(post),
            None => entries.push(Entry { hunk, posts: vec![post], in_diff: None }),
        }
    }
    Ok(entries)
}

impl RecordText {
    pub fn new(view: &View<'_>, record: &Record, body: &Body) -> Self {
        let renderer = Renderer { view, record };
        let folded = |summary: &str| Some(summary.to_owned());
        let text = &*body.text;
        let mut blocks = match record.bot.as_deref() {
            _ if text.is_empty() => Vec::new(),
            None if record.kind == Kind::Run => vec![renderer.plain(folded("Workflow"), text)],
            None if record.kind == Kind::Commit => vec![renderer.plain(None, text)],
            None if record.kind == Kind::Message => renderer.mail(text),
            None => vec![renderer.markdown(None, text)],
            Some(bot) => match bot.tool {
                Tool::Summary | Tool::Command => vec![renderer.markdown(None, text)],
                // The page's list of failures has their logs.
                Tool::Premerge | Tool::Buildbot => Vec::new(),
                _ if bot.has_failed() => vec![renderer.markdown(folded("Report"), text)],
                Tool::Format | Tool::Lint => Vec::new(),
                _ => vec![renderer.markdown(folded("Generated text"), text)],
            },
        };
        for attachment in body.attachments.iter().take(MAX_ATTACHMENTS) {
            let text = text::inert(text::head(&attachment.text, FOLDED_BYTES));
            let is_whole = (1..=FOLDED_BYTES).contains(&attachment.text.len());
            let block = renderer.plain(Some(format!("Attached: {}", attachment.name)), &text);
            blocks.push(Block { rest: (!is_whole).then(|| link::raw(record)), ..block });
        }
        Self { blocks }
    }

    fn commit_message(view: &View<'_>, record: &Record, body: &Body) -> Self {
        let message = format!("{}\n\n{}", record.title, body.text);
        let fold = Some("Commit message".to_owned());
        Self { blocks: vec![Renderer { view, record }.plain(fold, message.trim())] }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }
}

/// Renders pieces of one record's text as blocks, with its references linked.
struct Renderer<'a> {
    view: &'a View<'a>,
    record: &'a Record,
}

impl Renderer<'_> {
    fn block(&self, render: markdown::Render, fold: Option<String>, text: &str) -> Block {
        let links = |name: &_| link::named(self.view, self.record, name);
        let rest = (text.len() > TEXT_BYTES).then(|| link::mail(self.record));
        Block { fold, html: render(text::head(text, TEXT_BYTES), &links), rest }
    }

    fn plain(&self, fold: Option<String>, text: &str) -> Block {
        self.block(markdown::plain, fold, text)
    }

    fn markdown(&self, fold: Option<String>, text: &str) -> Block {
        let is_github = self.record.pr.is_some();
        self.block(if is_github { markdown::comment } else { markdown::remarkup }, fold, text)
    }

    /// Renders a mail as plain text, with its long quotes folded.
    fn mail(&self, text: &str) -> Vec<Block> {
        let passages = quote::passages(text);
        let block = |passage: &Passage<'_>| match *passage {
            Passage::New(text) => self.plain(None, text),
            Passage::Quoted(text) => self.plain(markdown::fold_summary(text), text),
        };
        let mut blocks = Vec::from_iter(passages.iter().take(MAX_PASSAGES).map(block));
        if let Some(last) = blocks.last_mut().filter(|_| passages.len() > MAX_PASSAGES) {
            last.rest = Some(link::mail(self.record));
        }
        blocks
    }
}
