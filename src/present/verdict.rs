//! Writes the sentence that sums up a change's history, such as "Landed as 1a2b3c4d in main on
//! 2026-03-02; reverted by #12 (ada, 2026-03-03: "It hangs."); relanded by #15 (bo, 2026-03-05)."

use super::wording::{self, day};
use crate::change::{Change, ChangeId, Flag, Link, Status};
use crate::record::{Kind, Relation};
use crate::text;

/// The sentence names at most this many landings, reverts and relands, or backports.
const MAX_NAMED: usize = 8;
const MAX_FOLLOW_UPS: usize = 3;

/// A piece of the sentence, with the change that a page should link it to.
pub type Piece = (String, Option<ChangeId>);

/// The facts about a change that must be loaded from other changes.
#[derive(Default)]
pub struct LinkedFacts {
    /// Why [`last_revert`] was made, in its author's words.
    pub reason: Option<String>,
    /// The earliest release branch that was cut from main with the change in it.
    pub first_release: Option<String>,
    /// The version of the first tagged release that had the change.
    pub first_version: Option<String>,
    pub later_changes: Vec<LaterChange>,
    /// A warning that a gap in the archive may hide some of the change's history.
    pub warning: Option<String>,
}

impl LinkedFacts {
    /// The first release, unless a revert on an unnamed branch may have taken the change out of it.
    pub fn sure_release(&self, change: &Change) -> Option<&str> {
        let may_be_out = change.links_of(Relation::RevertedBy).any(Link::is_on_unnamed_branch);
        self.first_release.as_deref().filter(|_| !may_be_out)
    }
}

/// A revert, reland or follow-up of a backport's original on main.
pub struct LaterChange {
    /// The link from the original.
    pub link: Link,
    /// Whether the later change has reached the backport's release too.
    pub is_backported: bool,
}

/// A change's latest revert, preferring one on main to one on a release, and that to a proposal.
pub fn last_revert(change: &Change) -> Option<&Link> {
    let reverts = change.links_of(Relation::RevertedBy);
    reverts.max_by_key(|link| (link.is_on_main(), !link.branches.is_empty(), link.date))
}

/// The verdict without its links.
pub fn plain(change: &Change, linked_facts: &LinkedFacts) -> String {
    verdict(change, linked_facts).into_iter().map(|(words, _)| words).collect()
}

pub fn verdict(change: &Change, linked_facts: &LinkedFacts) -> Vec<Piece> {
    let mut sentence = Sentence::default();
    sentence.landings(change);
    sentence.reverts_and_relands(change, linked_facts.reason.as_deref());
    sentence.follow_ups(change);
    if let Some(release) = linked_facts.sure_release(change) {
        sentence.push(format!("; in {release} since it was cut"));
    }
    sentence.backports(change, linked_facts.reason.as_deref());
    if let Some(version) = &linked_facts.first_version {
        sentence.push(format!("; first released in {version}"));
    }
    sentence.push(".");
    if !linked_facts.later_changes.is_empty() {
        sentence.push(" On main, its original was ");
        sentence.later_changes(&linked_facts.later_changes);
        sentence.push(".");
    }
    sentence.0
}

/// As in `on main, its original was reverted by #2 (2026-03-03, not backported)`.
pub fn later_changes(later_changes: &[LaterChange]) -> Option<String> {
    let mut sentence = Sentence::default();
    sentence.push("on main, its original was ");
    sentence.later_changes(later_changes);
    (!later_changes.is_empty()).then(|| sentence.0.into_iter().map(|(words, _)| words).collect())
}

#[derive(Default)]
struct Sentence(Vec<Piece>);

impl Sentence {
    fn push(&mut self, words: impl Into<String>) {
        self.0.push((words.into(), None));
    }

    fn push_name(&mut self, link: &Link) {
        self.0.push((link.label(), link.change.clone()));
    }

    fn push_rest(&mut self, all: usize, named: usize) {
        if all > named {
            self.push(format!(" and {} more", text::grouped(all - named)));
        }
    }

    fn landings(&mut self, change: &Change) {
        let landings = change.landings();
        for (nth, &(commit, ref branches, record)) in landings.iter().take(MAX_NAMED).enumerate() {
            let id =
                |repo: &str| ChangeId::Commit { repo: repo.to_owned(), commit: commit.clone() };
            self.push(if nth == 0 { "Landed as " } else { ", and as " });
            self.0.push((commit.short(), change.repo().map(id)));
            let when = record.date.map(|date| format!(" on {}", day(Some(date))));
            self.push(format!(" in {}{}", branches.join(" and "), when.unwrap_or_default()));
        }
        self.push_rest(landings.len(), MAX_NAMED);
        if landings.is_empty() {
            self.push(without_landing(change));
        }
    }

    /// The reverts and relands that follow a backport are left to [`Self::backports`].
    fn reverts_and_relands(&mut self, change: &Change, reason: Option<&str>) {
        use Relation::*;
        let links = reverts_and_relands(change).filter(|link| !follows_a_backport(change, link));
        let links = oldest_first(links);
        let skipped = links.len().saturating_sub(MAX_NAMED);
        if skipped > 0 {
            self.push(format!("; {} more reverts and relands", text::grouped(skipped)));
        }
        links[skipped..].iter().for_each(|link| self.revert_or_reland(change, link, reason));
        // A change has no link to its own later commits, so only its status shows what they did.
        let last = links.iter().rfind(|link| link.is_on_main()).map(|link| link.relation);
        match (change.status, last) {
            (Some(Status::Reverted), Some(RelandedBy)) => self.push("; since reverted again"),
            (Some(Status::Relanded), Some(RevertedBy)) => self.push("; back in since"),
            _ => {}
        }
    }

    fn follow_ups(&mut self, change: &Change) {
        let landed = change.links_of(Relation::FollowedUpBy).filter(|link| link.is_on_main());
        let landed: Vec<&Link> = landed.collect();
        for (nth, link) in landed.iter().take(MAX_FOLLOW_UPS).enumerate() {
            self.push(if nth == 0 { "; followed up by " } else { ", " });
            self.push_name(link);
        }
        self.push_rest(landed.len(), MAX_FOLLOW_UPS);
    }

    fn revert_or_reland(&mut self, change: &Change, link: &Link, reason: Option<&str>) {
        self.push(format!("; {} ", link.phrase()));
        self.push_name(link);
        let who = link.author.as_ref().map(|author| author.label()).filter(|who| !who.is_empty());
        let when = link.date.map(|date| day(Some(date)));
        let mut facts = Vec::from_iter(who.into_iter().chain(when.as_deref())).join(", ");
        if let Some(reason) = reason.filter(|_| last_revert(change) == Some(link)) {
            facts += &format!("{}\"{reason}\"", if facts.is_empty() { "" } else { ": " });
        }
        if !facts.is_empty() {
            self.push(format!(" ({facts})"));
        }
    }

    /// Names the backports, and the reverts and relands on their releases, in order of time.
    fn backports(&mut self, change: &Change, reason: Option<&str>) {
        let later = reverts_and_relands(change).filter(|link| follows_a_backport(change, link));
        let links = oldest_first(later.chain(change.links_of(Relation::BackportedBy)));
        for link in links.iter().take(MAX_NAMED) {
            if link.relation != Relation::BackportedBy {
                self.revert_or_reland(change, link, reason);
                continue;
            }
            match &link.branches[..] {
                [] => self.push(format!("; {} ", link.phrase())),
                branches => self.push(format!("; in {} through ", branches.join(" and "))),
            }
            self.push_name(link);
        }
        self.push_rest(links.len(), MAX_NAMED);
    }

    fn later_changes(&mut self, later_changes: &[LaterChange]) {
        let named = later_changes.iter().take(MAX_NAMED);
        for (nth, LaterChange { link, is_backported }) in named.enumerate() {
            self.push(format!("{}{} ", if nth == 0 { "" } else { ", " }, link.phrase()));
            self.push_name(link);
            let there = if *is_backported { "backported too" } else { "not backported" };
            self.push(format!(" ({}, {there})", day(link.date)));
        }
        self.push_rest(later_changes.len(), MAX_NAMED);
    }
}

fn reverts_and_relands(change: &Change) -> impl Iterator<Item = &Link> {
    change.links.iter().filter(|link| link.is_revert_or_reland())
}

fn oldest_first<'a>(links: impl Iterator<Item = &'a Link>) -> Vec<&'a Link> {
    let mut links = Vec::from_iter(links);
    links.sort_by_key(|link| (link.date.is_none(), link.date));
    links
}

fn follows_a_backport(change: &Change, link: &Link) -> bool {
    let mut backports = change.links_of(Relation::BackportedBy);
    !link.is_on_main() && backports.any(|backport| backport.date <= link.date)
}

/// The start of the sentence for a change that has no known landing.
fn without_landing(change: &Change) -> String {
    let is_abandoned = change.records.iter().any(|record| record.did("abandoned"));
    match (change.status, &change.id) {
        (Some(Status::Open), _) => {
            let opening = change.records.iter().find(|record| record.kind == Kind::Pr);
            let since = match opening.and_then(|record| record.date) {
                Some(date) => format!(" since {}", day(Some(date))),
                None if change.last_date().is_none() => " as of mail that has no date".to_owned(),
                None => String::new(),
            };
            format!("Open{since}{}", if change.has(Flag::Approved) { ", and approved" } else { "" })
        }
        (Some(Status::Closed), _) if is_abandoned => "Abandoned".to_owned(),
        (Some(Status::Closed), _) => "Closed, with no landing in this archive".to_owned(),
        (Some(_), _) => "Its landing is not in this archive".to_owned(),
        (None, ChangeId::Thread(_)) => {
            format!("A thread of {}", text::counted(change.records.len(), "message"))
        }
        (None, ChangeId::Ref(_)) => {
            format!("Last {}", change.records.last().map(wording::action).unwrap_or_default())
        }
        (None, _) if wording::is_only_run(change) => {
            "Only a workflow run is in this archive, and it does not say whether this landed"
                .to_owned()
        }
        (None, _) => match Vec::from_iter(change.branches())[..] {
            [] => "Committed to a branch that the mail does not name".to_owned(),
            [branch] => format!("Pushed to {branch}, not landed"),
            ref branches => format!("Pushed to {} branches, not landed", branches.len()),
        },
    }
}
