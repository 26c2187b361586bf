//! What a release holds that may need a revert or a repair.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::holding::{Holding, Release};
use super::report::Unknown;
use super::resolve::Held;
use super::walk::Version;
use crate::archive::View;
use crate::change::{Change, Flag, Link};
use crate::project::{self, ReleaseTag};
use crate::query::{Attribute, Filter, Grouping, Node, Query};
use crate::record::Relation;

const AMENDS_THE_UNSEEN: &str =
    "it reverts or repairs a commit that the archive lacks, and that the release may hold";

#[derive(Debug, thiserror::Error)]
#[error("this archive knows no release {0}")]
pub struct UnknownRelease(pub String);

/// `name` is that of a branch, or of a version or its tag.
pub(super) fn named(view: &View<'_>, name: &str, as_of: Option<Timestamp>) -> Result<Release> {
    let folded = name.to_lowercase();
    let tag = ReleaseTag::of_version(&folded);
    let tagged =
        tag.as_ref().map_or(Ok(None), |tag| view.search().releases.tagged(&view.index, tag))?;
    let lacks_tag = tag.is_some() && tagged.is_none();
    let branches = tag.map_or_else(|| project::release_branches(&folded), |tag| tag.branches);
    let (repo, cut) = view.search().cut(&branches)?.unzip();
    let has_commits =
        |branch: &String| view.index.has_any(&view.index.exactly(Attribute::Branch, branch)?);
    if cut.is_none()
        && !branches.iter().map(has_commits).collect::<Result<Vec<_>>>()?.contains(&true)
    {
        return Err(UnknownRelease(name.to_owned()).into());
    }
    let until = tagged.into_iter().chain(as_of).min();
    Ok(Release { name: name.to_owned(), branches, repo, cut, until, lacks_tag })
}

impl Release {
    fn filter(&self) -> Filter {
        Filter::Release(self.name.clone(), self.branches.clone())
    }

    pub fn doubts(&self, view: &View<'_>) -> Result<Vec<String>> {
        let (name, releases) = (&self.name, view.search().releases);
        let mut doubts = Vec::from_iter(releases.doubt_about(&view.index, name, &self.branches)?);
        doubts.extend(self.lacks_tag.then(|| {
            format!("This archive lacks the tag of {name}, so this is its branch as it is now.")
        }));
        let first = view.search().period().map(|(first, _)| first);
        if let Some((first, _)) = first.zip(self.cut).filter(|(first, cut)| first > cut) {
            let first = first.strftime("%F");
            doubts.push(format!("This archive starts on {first}, after {name} left main."));
        }
        Ok(doubts)
    }

    /// Those of its commits that were amended after it was cut, and what cannot be checked.
    pub fn held(&self, view: &View<'_>, holding: &Holding) -> Result<Held> {
        let since = self.cut.unwrap_or(Timestamp::MIN);
        let lately = || Node::Filter(Filter::Date(since..Timestamp::MAX));
        let is = |what| Node::Filter(Filter::is(what));
        // `release:` goes by a review's largest commit, and a release may hold only another.
        let repo = self.repo.as_deref().map(|repo| Filter::exact(Attribute::Repo, repo));
        let amended = [Filter::AmendedSince(since), repo.clone().unwrap_or_else(|| self.filter())];
        let there =
            self.branches.iter().map(|it| Node::Filter(Filter::exact(Attribute::Branch, it)));
        let backports = [is(Flag::Backport), Node::Any(there.collect()), lately()];
        let mut amending = vec![Node::Any(vec![is(Flag::Revert), is(Flag::FollowUp)]), lately()];
        amending.extend(repo.map(Node::Filter));

        let mut held = Held::default();
        for change in changes(view, amended.map(Node::Filter))?.map(Arc::new) {
            for (.., record) in change.landings() {
                if holding.has(view, &change, record)? {
                    held.versions.push(Version::of(&change, Some(record)));
                    break;
                }
            }
        }
        for change in changes(view, backports)? {
            if change.links_of(Relation::Backports).any(|link| link.change.is_none()) {
                let doubt = held.add_originals(view, &change)?;
                held.unknown.extend(doubt.map(|why| Unknown { name: change.id.short(), why }));
            }
        }
        if self.cut.is_some() {
            for change in changes(view, amending)? {
                if amends_an_older_commit(view, holding, &held, &change)? {
                    held.unknown.push(Unknown { name: change.id.short(), why: AMENDS_THE_UNSEEN });
                }
            }
        }
        Ok(held)
    }
}

fn changes(view: &View<'_>, all: impl Into<Vec<Node>>) -> Result<std::vec::IntoIter<Change>> {
    let found = view.find(&Query::from(Node::All(all.into())), Grouping::Changes)?;
    let mut changes = view.changes(found.change_numbers())?;
    changes.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(changes.into_iter())
}

/// Whether the release lacks `change`, and what that amends may be from before the archive's start.
fn amends_an_older_commit(
    view: &View<'_>,
    holding: &Holding,
    held: &Held,
    change: &Change,
) -> Result<bool> {
    let is_absent = |link: &Link| {
        let is_held = |id| held.absent.iter().any(|it| it.agrees_with(id));
        let amends = match link.relation {
            Relation::Reverts => true,
            // Subversion's revisions are shared with projects on other lists.
            Relation::FollowsUp => link.commit.as_ref().is_some_and(|id| id.sha().is_some()),
            _ => false,
        };
        amends && link.change.is_none() && !link.commit.as_ref().is_some_and(is_held)
    };
    // Beside one that is known, it is mostly the same commit in another clone or project.
    let is_known = |link: &Link| {
        matches!(link.relation, Relation::Reverts | Relation::FollowsUp) && link.change.is_some()
    };
    if !change.is_on_main()
        || change.links.iter().any(is_known)
        || !change.links.iter().any(is_absent)
        || !holding.had_landed(change.landings().last().and_then(|(.., record)| record.date))
    {
        return Ok(false);
    }
    change
        .landings()
        .last()
        .map_or(Ok(false), |(.., record)| Ok(!holding.has(view, change, record)?))
}
