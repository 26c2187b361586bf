//! Assembles a change's page from its sections: verdict, timeline, stack, bots, discussion, diff.

use askama::Template;
use foldhash::HashMap;

use super::advice::Advice;
use super::bots::Bots;
use super::patch::Patch;
use super::timeline::Timeline;
use crate::archive::{StackMember, View};
use crate::change::{Basis, Change, ChangeId, Link};
use crate::present::verdict::{LinkedFacts, verdict};
use crate::present::wording;
use crate::record::{Kind, Record};
use crate::text;
use crate::web::discussion::{self, Entry, RecordText};
use crate::web::frame::Frame;
use crate::web::link::{self, PAGE_RECORDS};
use crate::web::{App, Result, privacy};

const MAX_LINKS: usize = 1000;
/// How many inline comments of a discussion of several pages are put into its diff.
const MAX_INLINE: usize = 600;
const MAX_DIRECTORIES: usize = 5;

#[derive(Template)]
#[template(path = "web/change/page.html")]
struct Page<'a> {
    frame: Frame,
    change: &'a Change,
    /// The sentence on the change's state, in pieces, each with the URL of what it names.
    verdict: Vec<(String, Option<String>)>,
    warning: Option<&'a str>,
    timeline: Option<Timeline>,
    description: Option<RecordText>,
    releases: Vec<&'a str>,
    stack: Vec<StackMember>,
    advice: Advice,
    bots: Option<Bots<'a>>,
    entries: Vec<Entry<'a>>,
    /// Each page's number and URL, and whether it is this one. Empty if there is only one.
    pages: Vec<(usize, String, bool)>,
    /// The diff, which only the first page of a long discussion has.
    patch: Option<Patch<'a>>,
}

impl<'a> Page<'a> {
    fn links(&self) -> Vec<&Link> {
        self.change.links_beside_stack().take(MAX_LINKS).collect()
    }

    fn unlisted_links(&self) -> usize {
        self.change.links_beside_stack().count().saturating_sub(MAX_LINKS)
    }

    fn comment_count(&self) -> usize {
        self.change.records.iter().filter(|record| record.is_discussion()).count()
    }

    /// Each reviewer, with their latest decision and the CSS class that colours it.
    fn reviewers(&self) -> Vec<(String, Option<(&'static str, &'static str)>)> {
        let decision = |record: &Record| match () {
            _ if record.approves() => Some(Some(("approved", "plus"))),
            _ if record.did("changes_requested") => Some(Some(("requested changes", "minus"))),
            _ => record.did("resigned").then_some(None),
        };
        let verdict = |record: &'a Record| Some((record.actor.handle()?, decision(record)?));
        let latest = HashMap::from_iter(self.change.records.iter().filter_map(verdict));
        let reviewers = self.change.reviewer_labels().into_iter().zip(self.change.reviewers());
        reviewers.map(|(label, handle)| (label, latest.get(handle).copied().flatten())).collect()
    }

    fn mbox_url(&self) -> String {
        link::with(&self.change.id.route(), &[("format", "mbox")])
    }

    fn upstream(&self) -> Option<(&'static str, String)> {
        let url = self.change.id.upstream_url()?;
        Some((if url.starts_with("https://github.com/") { "GitHub" } else { "Phabricator" }, url))
    }
}

/// Renders one page of the discussion, counted from 0. `requested` is the push or commit whose diff
/// to show, if not the latest.
pub(super) fn render<'a>(
    app: &App,
    view: &View<'_>,
    change: &'a Change,
    page: usize,
    requested: Option<&'a Record>,
) -> Result<String> {
    let records = Vec::from_iter(&change.records);
    let pages = Vec::from_iter(records.chunks(PAGE_RECORDS));
    let mut entries = discussion::entries(view, change, pages.get(page).unwrap_or(&&[][..]))?;
    let patch = match (page, pages.len()) {
        (0, 0 | 1) => Patch::new(view, change, requested, &mut entries)?,
        (0, _) => {
            let inline = change.records.iter().filter(|record| record.kind == Kind::Inline);
            let inline = Vec::from_iter(inline.take(MAX_INLINE));
            Patch::new(view, change, requested, &mut discussion::entries(view, change, &inline)?)?
        }
        _ => None,
    };
    let page_link = |(nth, records): (usize, &&[&Record])| {
        (nth + 1, link::record(change, records[0]), nth == page)
    };
    let words = |record| anyhow::Ok(RecordText::new(view, record, &privacy::body(view, record)?));
    let linked_facts = view.linked_facts(change)?;
    let mut releases = change.releases();
    releases.extend(linked_facts.sure_release(change));
    let name = change.id.repo().map(|_| change.id.short()).unwrap_or_default();
    let page = Page {
        frame: app.frame(view, &format!("{name} {}", change.title))?,
        change,
        verdict: linked_verdict(change, &linked_facts),
        warning: linked_facts.warning.as_deref(),
        timeline: Timeline::of(change),
        description: change.description().map(words).transpose()?.filter(|it| !it.is_empty()),
        releases: releases.into_iter().collect(),
        stack: stack(view, change)?,
        advice: Advice::of(view, change)?,
        bots: Bots::of(view, change)?,
        entries,
        pages: pages.iter().enumerate().filter(|_| pages.len() > 1).map(page_link).collect(),
        patch,
    };
    Ok(page.render()?)
}

fn linked_verdict(change: &Change, linked_facts: &LinkedFacts) -> Vec<(String, Option<String>)> {
    let url = |id: ChangeId| {
        let is_own = matches!(id, ChangeId::Commit { .. })
            && change.links.iter().all(|link| link.change.as_ref() != Some(&id));
        if is_own { id.upstream_url() } else { Some(id.route()) }
    };
    let pieces = verdict(change, linked_facts).into_iter();
    pieces.map(|(words, named)| (words, named.and_then(url))).collect()
}

fn stack(view: &View<'_>, change: &Change) -> Result<Vec<StackMember>> {
    let mut stack = view.stack_of(change)?;
    for member in &mut stack {
        member.title = privacy::masked(&text::inert(&member.title)).into_owned();
    }
    Ok(stack)
}
