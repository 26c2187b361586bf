//! A change's records in order, with inline comments gathered under their hunks.

use foldhash::HashMap;
use rayon::prelude::*;

use super::diff::Hunks;
use super::markdown::{self, SafeHtml};
use super::{Result, link, privacy};
use crate::archive::View;
use crate::change::Change;
use crate::present::wording;
use crate::record::bot::Tool;
use crate::record::quote::{self, Passage};
use crate::record::{Body, Kind, PathChange, Record};
use crate::text;

const HUNK_LINES: usize = 8;
/// How much of one text or log is shown. The rest is in the mail.
const TEXT_BYTES: usize = 60_000;
const LOG_BYTES: usize = 12_000;

/// One record, or the inline comments on one hunk.
pub(super) struct Entry<'a> {
    pub hunk: Option<Hunks>,
    pub posts: Vec<Post<'a>>,
}

pub(super) struct Post<'a> {
    pub record: &'a Record,
    pub anchor: String,
    pub url: String,
    pub upstream: Option<String>,
    pub deed: String,
    pub blocks: Vec<Block>,
    /// The files of a push whose diff is not the one on the page.
    pub files: &'a [PathChange],
}

pub(super) struct Block {
    /// The line that stands for it while it is folded.
    pub fold: Option<String>,
    pub html: SafeHtml,
}

impl Post<'_> {
    pub fn is_card(&self) -> bool {
        self.record.is_talk() && !self.blocks.is_empty()
    }

    pub fn tone(&self) -> &'static str {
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
    change: &'a Change,
    records: &'a [Record],
) -> Result<Vec<Entry<'a>>> {
    let [description, latest_diff] =
        [change.description(), change.latest_diff()].map(|record| record.map(|record| &record.id));
    let read = |record: &Record| {
        let is_silent = record.is_routine()
            || Some(&record.id) == description
            || matches!(record.kind, Kind::Update | Kind::Commit | Kind::Ref);
        let body = if is_silent { Body::default() } else { privacy::body(view, record)? };
        Ok((blocks(record, &body), body.hunk))
    };
    let contents = records.par_iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut entries: Vec<Entry<'a>> = Vec::new();
    let mut threads = HashMap::default();
    for (record, (blocks, hunk)) in records.iter().zip(contents) {
        let is_older_push =
            matches!(record.kind, Kind::Pr | Kind::Update) && Some(&record.id) != latest_diff;
        let upstream = match (&record.commit, change.repo()) {
            (Some(commit), Some(repo)) if record.kind == Kind::Commit => {
                crate::change::ChangeId::Commit { repo: repo.to_owned(), commit: commit.clone() }
                    .upstream_url()
            }
            _ => change.id.upstream_url(),
        };
        let post = Post {
            record,
            anchor: link::anchor(&record.id),
            url: link::record(change, record),
            upstream,
            deed: if record.kind == Kind::Inline {
                "commented".to_owned()
            } else {
                wording::deed(record)
            },
            blocks,
            files: if is_older_push { &record.paths[..record.paths.len().min(50)] } else { &[] },
        };
        // Equal hunks are the only sign that two inline comments are of one thread.
        let thread =
            (!hunk.is_empty()).then(|| (record.paths.first().map(|file| &file.path), hunk.clone()));
        let at =
            thread.map_or(entries.len(), |thread| *threads.entry(thread).or_insert(entries.len()));
        match entries.get_mut(at) {
            Some(entry) => entry.posts.push(post),
            None => entries.push(Entry {
                hunk: (record.kind == Kind::Inline).then(|| Hunks::ending(&hunk, HUNK_LINES)),
                posts: vec![post],
            }),
        }
    }
    Ok(entries)
}

/// A record's text, with quotes and logs folded.
pub(super) fn blocks(record: &Record, body: &Body) -> Vec<Block> {
    let repo = record.repo.as_deref();
    let render = |text: &str| {
        let text = cut(text, TEXT_BYTES);
        if matches!(record.kind, Kind::Message | Kind::Commit) {
            markdown::plain(&text, repo)
        } else {
            markdown::comment(&text, repo)
        }
    };
    let folded = |summary: String, text: &str| Block {
        fold: Some(summary),
        html: markdown::plain(&cut(text, LOG_BYTES), repo),
    };
    let mut blocks = Vec::new();
    match record.bot.as_ref().map(|bot| bot.tool) {
        _ if body.text.is_empty() => {}
        None if record.kind == Kind::Run => blocks.push(folded("Workflow".to_owned(), &body.text)),
        None if record.is_talk() => {
            blocks.extend(quote::passages(&body.text).into_iter().take(200).map(|passage| {
                match passage {
                    Passage::New(text) => Block { fold: None, html: render(text) },
                    Passage::Quoted(text) => {
                        let start = text
                            .lines()
                            .map(|line| line.trim_start_matches(['>', ' ']))
                            .find(|line| !line.is_empty());
                        Block {
                            fold: Some(format!(
                                "“{}”",
                                text::shorten(start.unwrap_or_default(), 90)
                            )),
                            html: render(text),
                        }
                    }
                }
            }))
        }
        None | Some(Tool::Summary | Tool::Command) => {
            blocks.push(Block { fold: None, html: render(&body.text) })
        }
        Some(Tool::Copilot) => {
            blocks.push(Block { fold: Some("Generated text".to_owned()), html: render(&body.text) })
        }
        Some(_) if record.bot.as_ref().is_some_and(|bot| bot.has_failed()) => {
            blocks.push(folded("Log".to_owned(), &body.text))
        }
        Some(Tool::Premerge | Tool::Format | Tool::Lint) => {}
        Some(_) => blocks.push(folded("Generated text".to_owned(), &body.text)),
    }
    blocks.extend(body.attachments.iter().take(20).map(|attachment| {
        folded(
            format!("Attached: {}", attachment.name),
            if attachment.text.is_empty() { "(See the mail.)" } else { &attachment.text },
        )
    }));
    blocks
}

fn cut(text: &str, bytes: usize) -> std::borrow::Cow<'_, str> {
    if text.len() > bytes {
        format!("{}\n\n(The rest is in the mail.)", text::head(text, bytes)).into()
    } else {
        text.into()
    }
}
