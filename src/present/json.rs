//! The public JSON. Keys may be added, but never renamed or removed.

use serde::Serialize;
use utoipa::ToSchema;

use crate::change::failure::Spread;
use crate::record::{self, Body, CommitId, Kind, bot, quote};
use crate::search::snippet;
use crate::{change, mail};

/// One line of JSON, without the keys that have no value.
pub fn line(value: &impl Serialize) -> String {
    fn prune(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Object(object) => {
                object.retain(|_, value| !value.is_null());
                object.values_mut().for_each(prune);
            }
            serde_json::Value::Array(items) => items.iter_mut().for_each(prune),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value).unwrap_or_default();
    prune(&mut value);
    value.to_string()
}

fn present<T: Clone>(items: &[T]) -> Option<Vec<T>> {
    (!items.is_empty()).then(|| items.to_vec())
}

fn written(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn sha(commit: Option<&CommitId>) -> Option<String> {
    Some(commit?.sha()?.as_str().to_owned())
}

fn revision(commit: Option<&CommitId>) -> Option<String> {
    commit.filter(|commit| commit.sha().is_none()).map(ToString::to_string)
}

fn date(date: Option<jiff::Timestamp>) -> Option<String> {
    date.map(|date| date.to_string())
}

/// One event, read from a message.
#[derive(Serialize, ToSchema)]
pub struct Record {
    id: String,
    /// commit, pr, update, review, inline, comment, bot, action, ref, run or message.
    kind: &'static str,
    change: String,
    lists: Vec<String>,
    date: Option<String>,
    /// The login of whoever caused it, or else their name.
    actor: Option<String>,
    actor_name: Option<String>,
    /// Not given by the site.
    actor_address: Option<String>,
    title: String,
    text: Option<String>,
    /// Where `text` has quotes: the rest of it.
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
    /// Such as approved, changes_requested or closed.
    actions: Option<Vec<String>>,
    /// Who wrote the change, where a summary or Phabricator says so.
    author: Option<String>,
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
#[derive(Clone, Serialize, ToSchema)]
struct Patch {
    sha: String,
    author: String,
    title: String,
}

#[derive(Serialize, ToSchema)]
struct Message {
    /// As in `/mail/{id}`.
    id: String,
    message_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Bot {
    tool: &'static str,
    /// passed or failed, as first reported. A notice has none.
    outcome: Option<&'static str>,
    /// test, compile, link, build or timeout.
    cause: Option<&'static str>,
    platform: Option<String>,
    arch: Option<String>,
    checker: Option<String>,
    builder: Option<String>,
    worker: Option<String>,
    building: Option<String>,
    step: Option<String>,
    step_number: Option<u32>,
    url: Option<String>,
    passed: Option<u32>,
    skipped: Option<u32>,
    failed: Option<u32>,
    failures: Vec<Failure>,
    flagged: Option<Vec<String>>,
    teams: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct Failure {
    name: String,
    key: String,
    /// The first real error line. The next four are its parts.
    error: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    message: Option<String>,
    flag: Option<String>,
    verdict: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Snippet {
    by: String,
    place: &'static str,
    file: Option<String>,
    text: String,
}

/// A pull request, revision, direct commit or thread.
#[derive(Serialize, ToSchema)]
pub struct Change {
    id: String,
    repo: Option<String>,
    pr: Option<u32>,
    title: String,
    author: Option<String>,
    /// open, closed, landed, reverted or relanded.
    status: Option<&'static str>,
    /// The date of its latest record.
    date: Option<String>,
    url: Option<String>,
    paths: Vec<String>,
    commits: Vec<Commit>,
    /// The release branches that hold it.
    releases: Option<Vec<String>>,
    reviewers: Option<Vec<String>>,
    links: Vec<Link>,
    /// Only where one change is shown.
    failures: Option<Vec<FailureSpread>>,
    records: Option<Vec<Record>>,
    snippet: Option<Snippet>,
}

#[derive(Serialize, ToSchema)]
struct Commit {
    sha: Option<String>,
    revision: Option<String>,
    branches: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Link {
    relation: &'static str,
    /// Absent if the archive lacks the other change.
    change: Option<String>,
    pr: Option<u32>,
    differential: Option<String>,
    sha: Option<String>,
    revision: Option<String>,
    title: Option<String>,
    branches: Option<Vec<String>>,
    evidence: String,
}

/// One failure, and the changes that it hit.
#[derive(Serialize, ToSchema)]
pub struct FailureSpread {
    key: String,
    /// How many changes it hit. The other keys tell of those in `changes`.
    count: usize,
    first_date: Option<String>,
    last_date: Option<String>,
    /// How many of them can be picked so that no two share a file.
    unrelated: usize,
    common_files: Vec<String>,
    changes: Vec<FailureHit>,
}

#[derive(Serialize, ToSchema)]
struct FailureHit {
    change: String,
    pr: Option<u32>,
    title: String,
    date: Option<String>,
    /// Platforms and builders.
    places: Vec<String>,
    error: Option<String>,
}

fn label(person: &mail::Person) -> Option<String> {
    written(person.label())
}

impl Record {
    pub fn with_snippet(self, snippet: Option<snippet::Snippet>) -> Self {
        Self { snippet: snippet.map(Into::into), ..self }
    }

    pub fn without_address(self) -> Self {
        Self { actor_address: None, ..self }
    }

    pub fn new(record: &record::Record, body: &Body, change: &change::ChangeId) -> Self {
        let (new_text, quoted) =
            if record.is_talk() { quote::separate(&body.text) } else { Default::default() };
        let patches = body.patches.iter().filter_map(|patch| {
            Some(Patch {
                sha: patch.sha.as_ref()?.as_str().to_owned(),
                author: patch.author.label().to_owned(),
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
            change: change.to_string(),
            lists: record.lists.clone(),
            date: date(record.date),
            actor: label(&record.actor),
            actor_name: record.actor.name.clone(),
            actor_address: record.actor.address.clone(),
            title: record.title.clone(),
            text: written(&body.text),
            new_text: (!quoted.is_empty()).then_some(new_text),
            quoted: written(&quoted),
            repo: record.repo.clone(),
            // Whether a commit's last number is its own is settled only among other records.
            pr: if record.kind == Kind::Commit { change.pr() } else { record.pr.or(change.pr()) },
            differential: record.differential.map(|number| format!("D{number}")),
            sha: sha(record.commit.as_ref()),
            revision: revision(record.commit.as_ref()),
            branches: record.branches.clone(),
            projects: present(&record.projects),
            paths: record.paths.iter().map(Path::new).collect(),
            hunk: written(&body.hunk),
            line: record.line,
            actions: present(&record.actions),
            author: record.author.as_ref().and_then(label),
            credited: present(&record.credited.iter().filter_map(label).collect::<Vec<_>>()),
            reviewers: present(&record.reviewers),
            stack: present(&record.stack),
            patches: present(&patches.collect::<Vec<_>>()),
            attachments: present(
                &body
                    .attachments
                    .iter()
                    .map(|attachment| attachment.name.clone())
                    .collect::<Vec<_>>(),
            ),
            generated: record.is_generated(),
            bot: record.bot.as_deref().map(Bot::new),
            run: record.run.as_deref().cloned(),
            messages: record.sources.iter().map(message).collect(),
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

impl Bot {
    fn new(bot: &bot::Bot) -> Self {
        let build = bot.build.as_ref();
        Self {
            tool: bot.tool.name(),
            outcome: bot.outcome.map(bot::Outcome::name),
            cause: bot.cause.map(bot::Cause::name),
            platform: bot.platform.clone(),
            arch: bot.arch.clone(),
            checker: bot.checker.clone(),
            builder: build.map(|build| build.builder.clone()),
            worker: build.map(|build| build.worker.clone()),
            building: build.map(|build| build.projects.clone()),
            step: build.map(|build| build.step.clone()),
            step_number: build.and_then(|build| build.step_number),
            url: build.and_then(bot::Build::url),
            passed: bot.counts.map(|counts| counts.passed),
            skipped: bot.counts.map(|counts| counts.skipped),
            failed: bot.counts.map(|counts| counts.failed),
            failures: bot.failures.iter().map(Failure::new).collect(),
            flagged: present(&bot.flagged),
            teams: present(&bot.teams),
        }
    }
}

impl Failure {
    fn new(failure: &bot::Failure) -> Self {
        let error = failure.error.as_ref();
        Self {
            name: failure.name.clone(),
            key: failure.key.clone(),
            error: error.map(ToString::to_string),
            file: error.and_then(|error| error.file.clone()),
            line: error.and_then(|error| error.line),
            message: error.map(|error| error.message.clone()),
            flag: error.and_then(|error| error.flag.clone()),
            verdict: failure.verdict.clone(),
        }
    }
}

impl From<snippet::Snippet> for Snippet {
    fn from(snippet: snippet::Snippet) -> Self {
        Self { by: snippet.by, place: snippet.place, file: snippet.file, text: snippet.line.text }
    }
}

impl Change {
    pub fn with_snippet(self, snippet: Option<snippet::Snippet>) -> Self {
        Self { snippet: snippet.map(Into::into), ..self }
    }

    pub fn without_addresses(self) -> Self {
        Self {
            records: self
                .records
                .map(|records| records.into_iter().map(Record::without_address).collect()),
            ..self
        }
    }

    pub fn new(change: &change::Change) -> Self {
        let commit = |id: Option<&CommitId>, branches| Commit {
            sha: sha(id),
            revision: revision(id),
            branches,
        };
        let mut commits: Vec<Commit> = change
            .commits()
            .map(|record| commit(record.commit.as_ref(), record.branches.clone()))
            .collect();
        if commits.is_empty() {
            commits.extend(
                change.landings().iter().map(|(id, ..)| commit(Some(id), vec!["main".to_owned()])),
            );
        }
        Self {
            id: change.id.to_string(),
            repo: change.repo().map(str::to_owned),
            pr: change.id.pr(),
            title: change.title.clone(),
            author: label(&change.author),
            status: change.status.map(change::Status::name),
            date: date(change.last_date()),
            url: change.id.upstream_url(),
            paths: change.paths.clone(),
            commits,
            releases: present(
                &change.releases().into_iter().map(str::to_owned).collect::<Vec<_>>(),
            ),
            reviewers: present(&change.reviewer_labels()),
            links: change.links.iter().map(Link::new).collect(),
            failures: None,
            records: None,
            snippet: None,
        }
    }

    /// With its records, whose text `body` reads, and the evidence on its failures.
    pub fn whole(
        change: &change::Change,
        spreads: impl IntoIterator<Item = Spread>,
        body: impl Fn(&record::Record) -> anyhow::Result<Body>,
    ) -> anyhow::Result<Self> {
        let records =
            change.records.iter().map(|record| Ok(Record::new(record, &body(record)?, &change.id)));
        let mut failures: Vec<FailureSpread> =
            spreads.into_iter().map(|spread| FailureSpread::new(&spread)).collect();
        failures.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(Self {
            records: Some(records.collect::<anyhow::Result<_>>()?),
            failures: Some(failures).filter(|failures| !failures.is_empty()),
            ..Self::new(change)
        })
    }
}

impl Link {
    fn new(link: &change::Link) -> Self {
        Self {
            relation: link.relation.name(),
            change: link.change.as_ref().map(ToString::to_string),
            pr: link.pr,
            differential: link.differential.map(|number| format!("D{number}")),
            sha: sha(link.commit.as_ref()),
            revision: revision(link.commit.as_ref()),
            title: link.title.clone(),
            branches: present(&link.branches),
            evidence: link.evidence.clone(),
        }
    }
}

impl FailureSpread {
    pub fn new(spread: &Spread) -> Self {
        let (first, last) = spread.period().unzip();
        let hit = |hit: &change::failure::Hit| FailureHit {
            change: hit.change.to_string(),
            pr: hit.change.pr(),
            title: hit.title.clone(),
            date: date(hit.date),
            places: hit.places.iter().cloned().collect(),
            error: hit.failure.error.as_ref().map(ToString::to_string),
        };
        Self {
            key: spread.key.clone(),
            count: spread.total,
            first_date: date(first),
            last_date: date(last),
            unrelated: spread.unrelated(),
            common_files: spread
                .common_files()
                .into_iter()
                .filter(|_| spread.hits.len() > 1)
                .map(str::to_owned)
                .collect(),
            changes: spread.hits.iter().map(hit).collect(),
        }
    }
}
