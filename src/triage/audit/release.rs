//! Looks up a release by name, and finds those of its commits that may need a revert or a fix.

use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::audited_set::{AuditedSet, Release};
use super::report::Unknown;
use super::resolve::Resolved;
use super::walk::Version;
use crate::archive::View;
use crate::change::{Change, Flag, Link};
use crate::project::{self, ReleaseTag};
use crate::query::{Attribute, Filter, Grouping, Node, Query};
use crate::record::Relation;

const AMENDS_ABSENT_COMMIT: &str =
    "it reverts or repairs a commit that the archive lacks, and that the release may hold";

#[derive(Debug, thiserror::Error)]
#[error("this archive knows no release {0}")]
pub struct UnknownRelease(pub String);

/// Finds the release that `name` means, which is a branch, a version or a tag.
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
    if cut.is_none() {
        let found = branches.iter().map(has_commits).collect::<Result<Vec<_>>>()?;
        ensure!(found.contains(&true), UnknownRelease(name.to_owned()));
    }
    let until = tagged.into_iter().chain(as_of).min();
    Ok(Release { name: name.to_owned(), branches, repo, cut, until, lacks_tag })
}

impl Release {
    /// What the archive does not know about the release.
    pub fn warnings(&self, view: &View<'_>) -> Result<Vec<String>> {
        let (name, releases) = (&self.name, view.search().releases);
        let doubt = releases.doubt_about(&view.index, name, &self.branches)?;
        let mut warnings = Vec::from_iter(doubt);
        warnings.extend(self.lacks_tag.then(|| {
            format!("This archive lacks the tag of {name}, so this is its branch as it is now.")
        }));
        let first = view.search().period().map(|(first, _)| first);
        if let Some((first, _)) = first.zip(self.cut).filter(|(first, cut)| first > cut) {
            let first = first.strftime("%F");
            warnings.push(format!("This archive starts on {first}, after {name} left main."));
        }
        Ok(warnings)
    }

    /// The release's commits that were reverted or repaired after it branched, and the changes that
    /// cannot be checked because the archive lacks the commit that they amend.
    pub fn commits_to_check(&self, view: &View<'_>, audited: &AuditedSet) -> Result<Resolved> {
        let since = self.cut.unwrap_or(Timestamp::MIN);
        let since_cut = || Node::Filter(Filter::Date(since..Timestamp::MAX));
        let is = |what| Node::Filter(Filter::is(what));
        // The filter `release:` looks only at a change's largest commit, and the release may have
        // just one of the others. So the whole repository is searched, if it is known.
        let repo = self.repo.as_deref().map(|repo| Filter::exact(Attribute::Repo, repo));
        let release = Filter::Release(self.name.clone(), self.branches.clone());
        let amended = [Filter::AmendedSince(since), repo.clone().unwrap_or(release)];
        let on_branch =
            self.branches.iter().map(|it| Node::Filter(Filter::exact(Attribute::Branch, it)));
        let backports = [is(Flag::Backport), Node::Any(on_branch.collect()), since_cut()];
        let mut amending = vec![Node::Any(vec![is(Flag::Revert), is(Flag::FollowUp)]), since_cut()];
        amending.extend(repo.map(Node::Filter));

        let unknown = |change: &Change, why| Unknown { name: change.id.short(), why };
        let mut resolved = Resolved::default();
        for change in changes(view, amended.map(Node::Filter))?.map(Arc::new) {
            for (.., record) in change.landings() {
                if audited.has(view, &change, record)? {
                    resolved.versions.push(Version::of(&change, Some(record)));
                    break;
                }
            }
        }
        for change in changes(view, backports)? {
            if change.links_of(Relation::Backports).any(|link| link.change.is_none()) {
                let problem = resolved.add_originals(view, &change)?;
                resolved.unknown.extend(problem.map(|why| unknown(&change, why)));
            }
        }
        if self.cut.is_some() {
            for change in changes(view, amending)? {
                if amends_absent_commit(view, audited, &resolved, &change)? {
                    resolved.unknown.push(unknown(&change, AMENDS_ABSENT_COMMIT));
                }
            }
        }
        Ok(resolved)
    }
}

fn changes(view: &View<'_>, all: impl Into<Vec<Node>>) -> Result<std::vec::IntoIter<Change>> {
    let found = view.find(&Query::from(Node::All(all.into())), Grouping::Changes)?;
    let mut changes = view.changes(found.change_numbers())?;
    changes.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(changes.into_iter())
}

/// Whether the release lacks `change`, and `change` reverts or repairs a commit that is not in the
/// archive. That commit may be older than the archive, and so be in the release.
fn amends_absent_commit(
    view: &View<'_>,
    audited: &AuditedSet,
    resolved: &Resolved,
    change: &Change,
) -> Result<bool> {
    let is_absent = |link: &Link| {
        let is_accounted_for = |id| resolved.absent.iter().any(|it| it.agrees_with(id));
        let amends = match link.relation {
            Relation::Reverts => true,
            // An unknown Subversion revision may belong to a project on another list.
            Relation::FollowsUp => link.commit.as_ref().is_some_and(|id| id.sha().is_some()),
            _ => false,
        };
        amends && link.change.is_none() && !link.commit.as_ref().is_some_and(is_accounted_for)
    };
    // If the change also amends a known commit, the unknown one is usually the same commit in
    // another clone or project.
    let is_known = |link: &Link| {
        matches!(link.relation, Relation::Reverts | Relation::FollowsUp) && link.change.is_some()
    };
    let Some(&(.., record)) = change.landings().last() else { return Ok(false) };
    Ok(change.is_on_main()
        && !change.links.iter().any(is_known)
        && change.links.iter().any(is_absent)
        && audited.is_in_time(record.date)
        && !audited.has(view, change, record)?)
}
