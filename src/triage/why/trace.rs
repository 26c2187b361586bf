//! Follows lines back from the commits that `git blame` names to the commits that wrote them.

use std::collections::BTreeMap;
use std::iter::zip;

use anyhow::Result;
use serde::Serialize;

use super::origin::{self, Block, ChangedLine};
use crate::archive::View;
use crate::change::Change;
use crate::git::{BlamedLine, Checkout, Commit};
use crate::record::{self, Body, Relation, diff};
use crate::text::file_name;
use crate::triage::local;
use crate::{project, sorted};

/// How many commits one line is followed through.
const MAX_STEPS: usize = 12;

/// What a commit did to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Formatted,
    Moved,
    /// The commit reverted one that had changed or removed the line.
    Restored,
    Relanded,
    /// The commit copied the line from main to a release or a fork.
    Picked,
    Wrote,
}

/// What one commit did to some lines of one file.
pub(super) struct Step {
    pub commit: Commit,
    pub change: Option<Change>,
    pub role: Role,
    /// The lines, with their numbers in this commit.
    pub lines: Vec<BlamedLine>,
}

/// Where a line came from, and so where the trace goes on.
enum Source {
    /// The line has to be blamed in the parent of the commit `sha`.
    Before { sha: String, path: String, number: u32 },
    /// The commit that added the line is already known.
    At(BlamedLine),
}

pub(super) struct Tracer<'a> {
    pub view: &'a View<'a>,
    pub checkout: &'a Checkout,
}

impl Tracer<'_> {
    /// Returns steps for the commits that blame names, and then for those that the lines came from.
    pub fn follow(&self, mut lines: Vec<BlamedLine>) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for _ in 0..MAX_STEPS {
            let mut sources = Vec::new();
            while let Some(sha) = lines.first().map(|line| line.sha.clone()) {
                let own = Vec::from_iter(lines.extract_if(.., |line| line.sha == sha));
                let Some(commit) = self.checkout.commit(&sha)? else { continue };
                self.trace_commit(commit, own, &mut steps, &mut sources)?;
            }
            lines = self.blame(sources)?;
        }
        Ok(steps)
    }

    /// Adds steps for what `commit` did to `lines`, and a source for each line that it did not
    /// write.
    fn trace_commit(
        &self,
        commit: Commit,
        lines: Vec<BlamedLine>,
        steps: &mut Vec<Step>,
        sources: &mut Vec<Source>,
    ) -> Result<()> {
        let id = local::id_of(&commit);
        let changes = self.view.resolve(&id.to_string())?;
        let change = changes.into_iter().find(|it| it.records.iter().any(|own| own.goes_by(&id)));
        let body = self.diff(&commit)?;
        let blocks = origin::blocks(body.files());
        let earlier = self.earlier(&commit, change.as_ref())?;
        let bodies = earlier.iter().map(|(_, commit)| self.diff(commit));
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        let earlier_blocks = Vec::from_iter(bodies.iter().map(|body| origin::blocks(body.files())));

        let mut by_role = BTreeMap::<_, Vec<BlamedLine>>::new();
        for line in lines {
            let path = diff::unquote(&line.path);
            let position =
                blocks.iter().find_map(|it| Some((it, it.index_of_added(&path, line.number)?)));
            let found = position.and_then(|(block, index)| {
                let repeated =
                    zip(&earlier, &earlier_blocks).find_map(|((role, other), blocks)| {
                        Some((*role, source_in_earlier_commit(*role, other, blocks, block, index)?))
                    });
                let in_parent = |role, old: Option<_>| Some((role, before(&commit, old?)));
                repeated
                    .or_else(|| in_parent(Role::Formatted, block.before_formatting(index)))
                    .or_else(|| in_parent(Role::Moved, origin::before_move(&blocks, block, index)))
            });
            let (role, source) = found.unzip();
            sources.extend(source);
            let key = (role.unwrap_or(Role::Wrote), path.clone());
            by_role.entry(key).or_default().push(BlamedLine { path, ..line });
        }
        for ((role, _), lines) in by_role {
            steps.push(Step { commit: commit.clone(), change: change.clone(), role, lines });
        }
        Ok(())
    }

    /// The diff has the checkout's paths. It is empty for a merge, or if the clone lacks the files.
    fn diff(&self, commit: &Commit) -> Result<Body> {
        let mut body = Body::default();
        self.checkout.each_diff(&[commit], |_, _, diff| {
            body = record::of_git_commit(commit, project::REPO, diff, "").body;
            Ok(())
        })?;
        Ok(body)
    }

    /// The commits that `commit` picks, relands or reverts, each with the role that `commit` has
    /// for a line taken from there. The originals of a pick come first, and then the oldest.
    fn earlier(&self, commit: &Commit, change: Option<&Change>) -> Result<Vec<(Role, Commit)>> {
        let mut names = Vec::new();
        if let Some(change) = change {
            names.extend(change.links.iter().filter_map(|link| {
                let role = match link.relation {
                    Relation::Relands => Role::Relanded,
                    Relation::Backports => Role::Picked,
                    Relation::Reverts => Role::Restored,
                    _ => return None,
                };
                Some((role, link.commit.clone()?))
            }));
            // A review's later commit has no link to its earlier ones.
            let (id, landings) = (local::id_of(commit), change.landings());
            let position =
                landings.iter().position(|(.., record)| record.goes_by(&id)).unwrap_or(0);
            let is_on_main = landings.get(position).is_some_and(|it| it.2.is_on_main());
            let role = if is_on_main { Role::Relanded } else { Role::Picked };
            names.extend(landings[..position].iter().map(|&(id, ..)| (role, id.clone())));
        } else if let Some(own) = local::read(self.checkout, &[commit])?.get(&commit.sha) {
            let originals = local::originals(self.view, own)?;
            names.extend(originals.into_iter().map(|id| (Role::Picked, id)));
        }

        let (own, mut found) = (local::id_of(commit), Vec::new());
        for (role, id) in names.into_iter().filter(|(_, id)| *id != own).take(MAX_STEPS) {
            let changes = self.view.resolve(&id.to_string())?;
            let records = changes.iter().flat_map(Change::commits).filter(|it| it.goes_by(&id));
            let tip = match role {
                Role::Picked => local::upstream_main(self.view, self.checkout)?,
                _ => Some(commit.sha.clone()),
            };
            let commits =
                local::find(self.checkout, &Vec::from_iter(records.take(1)), tip.as_slice())?;
            let is_earlier = |it: &Commit| role == Role::Picked || it.committed <= commit.committed;
            found.extend(commits.into_iter().flatten().filter(is_earlier).map(|it| (role, it)));
        }
        found.sort_by_key(|(role, commit)| (*role != Role::Picked, commit.committed));
        Ok(found)
    }

    /// Resolves `sources` to lines, running `git blame` once for each file of each commit.
    fn blame(&self, sources: Vec<Source>) -> Result<Vec<BlamedLine>> {
        let (mut lines, mut wanted) = (Vec::new(), BTreeMap::<_, Vec<u32>>::new());
        for source in sources {
            match source {
                Source::At(line) => lines.push(line),
                Source::Before { sha, path, number } => {
                    wanted.entry((sha, path)).or_default().push(number)
                }
            }
        }
        for ((sha, path), numbers) in wanted {
            let parent = format!("{sha}^");
            lines.extend(self.checkout.blame(Some(&parent), &path, &sorted::in_order(numbers))?);
        }
        Ok(lines)
    }
}

fn before(commit: &Commit, line: &ChangedLine<'_>) -> Source {
    Source::Before { sha: commit.sha.clone(), path: line.path.to_owned(), number: line.number }
}

/// Finds the added line at `index` in `block` in the earlier commit `other`, whose diff has
/// `blocks`. A revert restores a line that `other` removed, and a pick or a reland repeats one that
/// it added.
fn source_in_earlier_commit(
    role: Role,
    other: &Commit,
    blocks: &[Block<'_>],
    block: &Block<'_>,
    index: usize,
) -> Option<Source> {
    let is_restored = role == Role::Restored;
    let sides = blocks.iter().map(|it| if is_restored { &it.removed } else { &it.added });
    let (line, _) = origin::best_match(&block.added, index, sides)?;
    if file_name(line.path) != file_name(block.added[index].path) {
        return None;
    }
    if is_restored {
        return Some(before(other, line));
    }
    let (path, text) = (line.path.to_owned(), line.text.to_owned());
    Some(Source::At(BlamedLine { sha: other.sha.clone(), path, number: line.number, text }))
}
