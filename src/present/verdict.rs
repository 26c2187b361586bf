//! The line that settles a change: landed as what, reverted by whom and why, back, in which releases.

use super::wording::{self, Piece, day};
use crate::change::{Change, ChangeId, Flag, Link, Status};
use crate::record::{Kind, Relation};
use crate::text;

/// The most landings, turns or backports that are named.
const MOST: usize = 8;
const MOST_FOLLOW_UPS: usize = 3;

/// What other changes add to the story of one.
#[derive(Default)]
pub struct LinkedFacts {
    /// Why [`last_revert`] was made, in its author's words.
    pub reason: Option<String>,
    /// The earliest release that had it when it was cut from main.
    pub first_release: Option<String>,
    /// The version of the first tagged release that had it.
    pub first_version: Option<String>,
    pub later_changes: Vec<LaterChange>,
    /// That a gap in the archive may hide some of its story.
    pub warning: Option<String>,
}

impl LinkedFacts {
    /// Its first release, unless a revert on a branch that the mail does not name may be there.
    pub fn sure_release(&self, change: &Change) -> Option<&str> {
        let may_be_out = change.links_of(Relation::RevertedBy).any(Link::is_unplaced);
        self.first_release.as_deref().filter(|_| !may_be_out)
    }
}

/// What happened on main to the original of a backport, afterwards.
pub struct LaterChange {
    /// The original's link to what reverted, relanded or repaired it.
    pub link: Link,
    /// Whether the backport's release has that too.
    pub is_backported: bool,
}

impl LaterChange {
    /// The words before and after the other change's name.
    fn words(&self) -> (String, String) {
        let there = if self.is_backported { "backported too" } else { "not backported" };
        (format!("{} ", self.link.phrase()), format!(" ({}, {there})", day(self.link.date)))
    }
}

/// The revert that says most about where a change stands.
pub fn last_revert(change: &Change) -> Option<&Link> {
    let reverts = change.links_of(Relation::RevertedBy);
    reverts.max_by_key(|link| (link.is_on_main(), !link.branches.is_empty(), link.date))
}

pub fn verdict(change: &Change, linked_facts: &LinkedFacts) -> Vec<Piece> {
    let mut line = Sentence::default();
    line.landings(change);
    line.turns(change, linked_facts.reason.as_deref());
    line.follow_ups(change);
    if let Some(release) = linked_facts.sure_release(change) {
        line.say(format!("; in {release} since it was cut"));
    }
    line.backports(change, linked_facts.reason.as_deref());
    if let Some(version) = &linked_facts.first_version {
        line.say(format!("; first released in {version}"));
    }
    line.say(".");
    if !linked_facts.later_changes.is_empty() {
        line.say(" On main, its original was ");
        line.later_changes(&linked_facts.later_changes);
        line.say(".");
    }
    line.0
}

/// As in `on main, its original was reverted by #2 (2026-03-03, not backported)`.
pub fn later_changes(later_changes: &[LaterChange]) -> Option<String> {
    let mut line = Sentence::default();
    line.say("on main, its original was ");
    line.later_changes(later_changes);
    (!later_changes.is_empty()).then(|| line.0.into_iter().map(|(words, _)| words).collect())
}

#[derive(Default)]
struct Sentence(Vec<Piece>);

impl Sentence {
    fn say(&mut self, words: impl Into<String>) {
        self.0.push((words.into(), None));
    }

    fn name(&mut self, link: &Link) {
        self.0.push((link.label(), link.change.clone()));
    }

    fn say_rest(&mut self, all: usize, named: usize) {
        if all > named {
            self.say(format!(" and {} more", text::grouped(all - named)));
        }
    }

    fn landings(&mut self, change: &Change) {
        let landings = change.landings();
        for (nth, &(commit, ref branches, record)) in landings.iter().take(MOST).enumerate() {
            let id =
                |repo: &str| ChangeId::Commit { repo: repo.to_owned(), commit: commit.clone() };
            self.say(if nth == 0 { "Landed as " } else { ", and as " });
            self.0.push((commit.short(), change.repo().map(id)));
            let when = record.date.map(|date| format!(" on {}", day(Some(date))));
            self.say(format!(" in {}{}", branches.join(" and "), when.unwrap_or_default()));
        }
        self.say_rest(landings.len(), MOST);
        if landings.is_empty() {
            self.say(without_landing(change));
        }
    }

    /// Its reverts and relands as they happened, but for those that come after a backport.
    fn turns(&mut self, change: &Change, reason: Option<&str>) {
        use Relation::*;
        let mut turns = turns(change);
        turns.retain(|link| !follows_a_backport(change, link));
        // Of many, the last ones count.
        let skipped = turns.len().saturating_sub(MOST);
        if skipped > 0 {
            self.say(format!("; {} more reverts and relands", text::grouped(skipped)));
        }
        turns[skipped..].iter().for_each(|link| self.turn(change, link, reason));
        // A review's own later commit has no link to it.
        let last = turns.iter().rfind(|link| link.is_on_main()).map(|link| link.relation);
        match (change.status, last) {
            (Some(Status::Reverted), Some(RelandedBy)) => self.say("; since reverted again"),
            (Some(Status::Relanded), Some(RevertedBy)) => self.say("; back in since"),
            _ => {}
        }
    }

    fn follow_ups(&mut self, change: &Change) {
        let landed = change.links_of(Relation::FollowedUpBy).filter(|link| link.is_on_main());
        let landed: Vec<&Link> = landed.collect();
        for (nth, link) in landed.iter().take(MOST_FOLLOW_UPS).enumerate() {
            self.say(if nth == 0 { "; followed up by " } else { ", " });
            self.name(link);
        }
        self.say_rest(landed.len(), MOST_FOLLOW_UPS);
    }

    fn turn(&mut self, change: &Change, link: &Link, reason: Option<&str>) {
        self.say(format!("; {} ", link.phrase()));
        self.name(link);
        let who = link.author.as_ref().map(|author| author.label().to_owned());
        let when = link.date.map(|date| day(Some(date)));
        let mut facts =
            Vec::from_iter(who.into_iter().filter(|who| !who.is_empty()).chain(when)).join(", ");
        if let Some(reason) = reason.filter(|_| last_revert(change) == Some(link)) {
            facts += &format!("{}\"{reason}\"", if facts.is_empty() { "" } else { ": " });
        }
        if !facts.is_empty() {
            self.say(format!(" ({facts})"));
        }
    }

    /// Its backports, and what became of them on their releases, as that happened.
    fn backports(&mut self, change: &Change, reason: Option<&str>) {
        let mut links = turns(change);
        links.retain(|link| follows_a_backport(change, link));
        links.extend(change.links_of(Relation::BackportedBy));
        links.sort_by_key(|link| (link.date.is_none(), link.date));
        for link in links.iter().take(MOST) {
            match &link.branches[..] {
                _ if link.relation != Relation::BackportedBy => {
                    self.turn(change, link, reason);
                    continue;
                }
                [] => self.say(format!("; {} ", link.phrase())),
                branches => self.say(format!("; in {} through ", branches.join(" and "))),
            }
            self.name(link);
        }
        self.say_rest(links.len(), MOST);
    }

    fn later_changes(&mut self, later_changes: &[LaterChange]) {
        for (nth, later_change) in later_changes.iter().take(MOST).enumerate() {
            let (before, after) = later_change.words();
            self.say(format!("{}{before}", if nth == 0 { "" } else { ", " }));
            self.name(&later_change.link);
            self.say(after);
        }
        self.say_rest(later_changes.len(), MOST);
    }
}

/// Its reverts and relands, oldest first.
fn turns(change: &Change) -> Vec<&Link> {
    use Relation::*;
    let is_turn = |link: &&Link| matches!(link.relation, RevertedBy | RelandedBy | OverturnedBy);
    let mut turns = Vec::from_iter(change.links.iter().filter(is_turn));
    turns.sort_by_key(|link| (link.date.is_none(), link.date));
    turns
}

fn follows_a_backport(change: &Change, turn: &Link) -> bool {
    let mut backports = change.links_of(Relation::BackportedBy);
    !turn.is_on_main() && backports.any(|backport| backport.date <= turn.date)
}

fn without_landing(change: &Change) -> String {
    let last = |action| change.records.iter().rfind(|record| record.did(action));
    match (change.status, &change.id) {
        (Some(Status::Open), _) => {
            let opened = change
                .records
                .iter()
                .find(|record| record.kind == Kind::Pr)
                .and_then(|record| record.date);
            let since = match opened {
                Some(_) => format!(" since {}", day(opened)),
                None if change.last_date().is_none() => " as of mail that has no date".to_owned(),
                None => String::new(),
            };
            format!("Open{since}{}", if change.has(Flag::Approved) { ", and approved" } else { "" })
        }
        (Some(Status::Closed), _) if last("abandoned").is_some() => "Abandoned".to_owned(),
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
