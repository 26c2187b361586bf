//! The diff section of a change's page. It shows one push or commit: its files, its diff, and the
//! inline comments at their lines.

use std::collections::BTreeMap;

use askama::Template;

use super::comment_position;
use crate::archive::View;
use crate::change::{Change, Push};
use crate::present::wording;
use crate::record::{Body, CommitId, Kind, PathChange, Record, Reference};
use crate::text;
use crate::triage::patch::obscured_lines;
use crate::web::diff::Diff;
use crate::web::discussion::Entry;
use crate::web::{Error, Result, link, privacy};

const MAX_FILES: usize = 300;

#[derive(Template)]
#[template(path = "web/change/patch.html")]
pub(super) struct Patch<'a> {
    change: &'a Change,
    pushes: Vec<Push<'a>>,
    /// The record whose diff is shown, and its number if it is a push.
    shown: Option<&'a Record>,
    push: Option<usize>,
    pub paths: &'a [PathChange],
    files: Vec<File<'a>>,
    /// The comments on files that this version does not list, by path. The key is None if the mail
    /// names no file.
    elsewhere: BTreeMap<Option<&'a str>, Vec<Thread>>,
    diff: Option<Diff>,
    is_truncated: bool,
    /// How many lines may have had an `@` that a web archive rewrote as " at ".
    obscured: usize,
}

struct File<'a> {
    path: &'a PathChange,
    anchor: Option<String>,
    threads: Vec<Thread>,
}

/// An inline comment and its replies, summarized in one line of the list of files.
struct Thread {
    url: String,
    line: Option<u32>,
    who: String,
    opening: String,
    replies: usize,
    is_placed: bool,
    /// The latest push at the time of the comment.
    push: Option<usize>,
}

/// An inline comment and its replies, as they are shown inside the diff.
#[derive(Template)]
#[template(path = "web/change/note.html")]
struct Note<'a> {
    entry: &'a Entry<'a>,
    anchor: &'a str,
}

/// The push that a URL asks for.
pub(super) fn push<'a>(change: &'a Change, number: &str) -> Result<Push<'a>> {
    let wanted: usize =
        text::number(number).ok_or_else(|| Error::bad_request("`push` takes a number, from 1."))?;
    let pushes = change.pushes();
    pushes.iter().find(|push| push.number == wanted).copied().ok_or_else(|| {
        Error::not_found(match pushes.len() {
            0 => format!("This archive has no push of {}.", change.id.short()),
            last => format!("{} has no push {wanted}. Its last is {last}.", change.id.short()),
        })
    })
}

/// The commit of `change` that `name` refers to.
pub(super) fn commit<'a>(change: &'a Change, name: &str) -> Option<&'a Record> {
    let Reference::Commit(id) = Reference::parse(name)? else { return None };
    change.commits().find(|record| record.goes_by(&id))
}

impl<'a> Patch<'a> {
    /// Shows the diff of `requested`, or else the latest. Sets `in_diff` on those of `entries`
    /// whose line is in that diff.
    pub fn new(
        view: &View<'_>,
        change: &'a Change,
        requested: Option<&'a Record>,
        entries: &mut [Entry<'a>],
    ) -> Result<Option<Self>> {
        let pushes = change.pushes();
        let shown = requested.or(change.latest_diff());
        let paths = shown.filter(|_| requested.is_some()).or(change.latest_with_paths());
        let paths = paths.map_or(&[][..], |record| &record.paths);
        let body = shown.map(|record| body(view, change, record)).transpose()?.unwrap_or_default();
        let mut diff = shown.and_then(|record| Diff::new(&body, link::raw(record)));
        let obscured = shown.map_or(Ok(0), |record| obscured_lines(view, record, &body))?;

        let mut threads = BTreeMap::<_, Vec<Thread>>::new();
        for entry in entries.iter_mut().filter(|entry| entry.is_inline()) {
            let thread = Thread::place(entry, &body, diff.as_mut(), &pushes)?;
            threads.entry(entry.file().map(|file| &*file.path)).or_default().push(thread);
        }
        threads.values_mut().for_each(|all| all.sort_by_key(|it| (!it.is_placed, it.line)));
        let files = paths.iter().take(MAX_FILES).map(|path| File {
            path,
            anchor: diff.as_mut().and_then(|diff| diff.anchor(&path.path)),
            threads: threads.remove(&Some(&*path.path)).unwrap_or_default(),
        });
        let files = Vec::from_iter(files);
        let push = pushes.iter().find(|push| shown.is_some_and(|it| it.id == push.record.id));
        Ok((diff.is_some() || !files.is_empty() || !threads.is_empty()).then(|| Self {
            change,
            push: push.map(|push| push.number),
            pushes: pushes.clone(),
            shown,
            paths,
            files,
            elsewhere: threads,
            diff,
            is_truncated: body.details.is_truncated == Some(true),
            obscured,
        }))
    }

    /// The versions of the diff that are not pushes: each one's name and URL, and whether it is the
    /// one shown.
    fn other_versions(&self) -> Vec<(String, String, bool)> {
        const MOST: usize = 12;
        let change = self.change;
        let is_shown = |record: &Record| self.shown.is_some_and(|shown| shown.id == record.id);
        let landings = change.landings().into_iter().map(|(.., record)| record);
        let commits = Vec::from_iter(landings.filter(|record| record.kind == Kind::Commit));
        if commits.len() > 1 {
            let offered = (0..).zip(commits).filter(|&(nth, it)| nth < MOST || is_shown(it));
            let version = |(_, it): (usize, &Record)| {
                let name = it.commit.as_ref().map(CommitId::short).unwrap_or_default();
                (name, link::commit(&change.id, it) + "#diff", is_shown(it))
            };
            return offered.map(version).collect();
        }
        let is_push = |record: &&Record| self.pushes.iter().any(|push| push.record.id == record.id);
        let version = |latest: &Record| {
            let name = if latest.kind == Kind::Commit { "As committed" } else { "Latest" };
            (name.to_owned(), change.id.route() + "#diff", is_shown(latest))
        };
        change.latest_diff().filter(|it| !is_push(it)).map(version).into_iter().collect()
    }

    /// The URL of the patch of the version that is shown.
    fn download_url(&self) -> String {
        match self.shown.filter(|it| it.kind == Kind::Commit && self.change.commits().count() > 1) {
            Some(commit) => link::patch_of_commit(commit),
            None => link::patch(&self.change.id, self.push),
        }
    }

    /// The name, label and default push of the two fields of the form that compares pushes.
    fn compared(&self) -> [(&'static str, &'static str, usize); 2] {
        let to = self.push.unwrap_or(self.pushes.len()).max(2);
        [("from", "Compare push", to - 1), ("to", "with push", to)]
    }

    fn size(&self) -> (usize, usize) {
        let total =
            |count: fn(&PathChange) -> u32| self.paths.iter().map(|it| count(it) as usize).sum();
        (total(|path| path.added), total(|path| path.removed))
    }
}

/// Loads a record's diff. For a commit, the commit message is put above it, as for a push, unless
/// that message is already the page's description.
fn body(view: &View<'_>, change: &Change, record: &Record) -> Result<Body> {
    let mut body = privacy::body(view, record)?;
    if record.kind == Kind::Commit
        && change.description().is_some_and(|description| description.id != record.id)
        && let Some(patch) = body.patches.first_mut()
    {
        patch.sha = record.commit.as_ref().and_then(|commit| commit.sha()).cloned();
        patch.author = record.actor.clone();
        patch.title = record.title.clone();
        patch.message = body.text.clone();
    }
    Ok(body)
}

impl Thread {
    /// Summarizes the comments of `entry`, and inserts them into `diff` if that has their line.
    fn place(
        entry: &mut Entry<'_>,
        body: &Body,
        diff: Option<&mut Diff>,
        pushes: &[Push<'_>],
    ) -> Result<Self> {
        let (first, mut line) = (entry.first(), entry.first().line);
        if let Some(diff) = diff
            && let Some(position) = comment_position::find(first, &entry.hunk, body.files())
        {
            let anchor = format!("diff-{}", link::anchor(&first.id));
            let note = Note { entry, anchor: &anchor }.render()?;
            if diff.annotate(position.file, position.row, note) {
                (entry.in_diff, line) = (Some(anchor), position.number);
            }
        }
        let post = &entry.posts[0];
        let push = pushes.iter().rfind(|push| push.record.order() < first.order());
        Ok(Self {
            url: entry.in_diff.as_ref().map_or_else(|| post.url.clone(), |it| format!("#{it}")),
            line,
            who: first.actor.label().to_owned(),
            opening: text::shorten(post.opening.as_deref().unwrap_or("(code)"), 100).into_owned(),
            replies: entry.posts.len() - 1,
            is_placed: entry.in_diff.is_some(),
            push: push.map(|push| push.number).filter(|_| first.date.is_some()),
        })
    }
}
