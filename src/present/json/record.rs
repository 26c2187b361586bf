//! A record as JSON.

use serde::Serialize;
use utoipa::ToSchema;

use super::bot::Bot;
use super::{Snippet, date, label, non_empty, non_empty_text, repo, revision, sha_of};
use crate::change;
use crate::record::{self, Body, Kind, quote};
use crate::search::snippet;

/// One event, read from a message.
#[derive(Serialize, ToSchema)]
pub struct Record {
    id: String,
    /// commit, pr, update, review, inline, comment, bot, action, ref, run or message.
    kind: &'static str,
    /// mail, or git if the text and diff were read from a checkout.
    source: &'static str,
    change: String,
    lists: Vec<String>,
    date: Option<String>,
    /// The login of whoever caused it, or else their name.
    actor: Option<String>,
    actor_name: Option<String>,
    /// Not given by the site.
    actor_address: Option<String>,
    /// The name in `From`.
    from_name: Option<String>,
    title: String,
    text: Option<String>,
    /// `text` without its quotations, if it has any.
    new_text: Option<String>,
    quoted: Option<String>,
    repo: Option<String>,
    pr: Option<u32>,
    /// A Phabricator revision, as `D123`.
    differential: Option<String>,
    sha: Option<String>,
    /// A Subversion revision, as `r123`.
    revision: Option<String>,
    branches: Vec<String>,
    projects: Option<Vec<String>>,
    paths: Vec<Path>,
    hunk: Option<String>,
    line: Option<u32>,
    /// Where a comment is on several lines, the last.
    last_line: Option<u32>,
    /// A commit's own date, as its mail writes it.
    commit_date: Option<String>,
    /// The range of a push of several commits.
    compare: Option<String>,
    /// The directories that a Subversion commit added or removed.
    directories: Option<Vec<Path>>,
    /// Whether a summary cut its diff short.
    truncated: Option<bool>,
    /// Such as approved, changes_requested or closed.
    actions: Option<Vec<String>>,
    /// Who wrote the change, where a summary or Phabricator says so.
    author: Option<String>,
    author_name: Option<String>,
    credited: Option<Vec<String>>,
    reviewers: Option<Vec<String>>,
    /// Pull request numbers, top first.
    stack: Option<Vec<u32>>,
    patches: Option<Vec<Patch>>,
    attachments: Option<Vec<String>>,
    generated: bool,
    bot: Option<Bot>,
    run: Option<record::Run>,
    messages: Vec<Message>,
    snippet: Option<Snippet>,
}

#[derive(Serialize, ToSchema)]
struct Path {
    /// added, modified, removed or renamed.
    status: &'static str,
    path: String,
    guessed: bool,
    from: Option<String>,
    added: Option<u32>,
    removed: Option<u32>,
}

/// One commit of a pull request's series.
#[derive(Serialize, ToSchema)]
struct Patch {
    sha: String,
    author: String,
    /// Not given by the site.
    author_address: Option<String>,
    title: String,
}

#[derive(Serialize, ToSchema)]
struct Message {
    /// As in `/mail/{id}`.
    id: String,
    message_id: Option<String>,
}

impl Record {
    pub fn with_snippet(self, snippet: Option<snippet::Snippet>) -> Self {
        Self { snippet: snippet.map(Into::into), ..self }
    }

    pub fn without_address(mut self) -> Self {
        self.patches.iter_mut().flatten().for_each(|patch| patch.author_address = None);
        self.from_name = self.from_name.map(|name| crate::text::masked(&name).into_owned());
        Self { actor_address: None, ..self }
    }

    pub fn new(record: &record::Record, body: &Body, change: &change::ChangeId) -> Self {
        let (new_text, quoted) =
            if record.is_discussion() { quote::separate(&body.text) } else { Default::default() };
        let patches = body.patches.iter().filter_map(|patch| {
            Some(Patch {
                sha: patch.sha.as_ref()?.as_str().to_owned(),
                author: patch.author.label().to_owned(),
                author_address: patch.author.address.clone(),
                title: patch.title.clone(),
            })
        });
        let message = |source: &record::Source| Message {
            id: source.message.to_string(),
            message_id: source.header_id.clone(),
        };
        Self {
            id: record.id.clone(),
            kind: record.kind.name(),
            source: if record.is_from_git() { "git" } else { "mail" },
            change: change.to_string(),
            lists: record.lists.clone(),
            date: date(record.date),
            actor: label(&record.actor),
            actor_name: record.actor.name.clone(),
            actor_address: record.actor.address.clone(),
            from_name: body.details.sender.clone(),
            title: record.title.clone(),
            text: non_empty_text(&body.text),
            new_text: (!quoted.is_empty()).then_some(new_text),
            quoted: non_empty_text(&quoted),
            repo: repo(record.repo.as_deref()),
            // The number that ends a commit's title may be another change's, so the change decides.
            pr: if record.kind == Kind::Commit { change.pr() } else { record.pr.or(change.pr()) },
            differential: record.differential.map(|number| format!("D{number}")),
            sha: sha_of(record),
            revision: revision(record.commit.as_ref()),
            branches: record.branches.clone(),
            projects: non_empty(record.projects.clone()),
            paths: record.paths.iter().map(Path::new).collect(),
            hunk: non_empty_text(&body.hunk),
            line: record.line,
            last_line: record.last_line,
            commit_date: body.details.commit_date.clone(),
            compare: body.details.compare.clone(),
            directories: non_empty(body.details.directories.iter().map(Path::new)),
            truncated: body.details.is_truncated,
            actions: non_empty(record.actions.clone()),
            author: record.author.as_ref().and_then(label),
            author_name: record.author.as_ref().and_then(|author| author.name.clone()),
            credited: non_empty(record.credited.iter().filter_map(label)),
            reviewers: non_empty(record.reviewers.clone()),
            stack: non_empty(record.stack.clone()),
            patches: non_empty(patches),
            attachments: non_empty(body.attachments.iter().map(|it| it.name.clone())),
            generated: record.is_generated(),
            bot: record.bot.as_deref().map(Bot::new),
            run: record.run.as_deref().cloned(),
            messages: record.mails().map(message).collect(),
            snippet: None,
        }
    }
}

impl Path {
    fn new(path: &record::PathChange) -> Self {
        let is_counted = path.added > 0 || path.removed > 0;
        Self {
            status: path.status.name(),
            path: path.path.clone(),
            guessed: path.guessed,
            from: path.renamed_from.clone(),
            added: is_counted.then_some(path.added),
            removed: is_counted.then_some(path.removed),
        }
    }
}
