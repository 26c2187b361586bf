//! Follows lines back from the commits that blame names to those that wrote them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::origin::{self, Block, Edit};
use crate::archive::View;
use crate::change::Change;
use crate::git::{BlamedLine, Checkout, Commit};
use crate::record::{self, Body, Record, Relation, diff};
use crate::triage::local;
use crate::{project, sorted};

/// How many commits one line is followed through.
const MOST_STEPS: usize = 12;

/// What a commit did to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Formatted,
    Moved,
    /// It reverted a commit that had changed or removed the line.
    Restored,
    Relanded,
    /// It took the line from main to a release or a fork.
    Picked,
    Wrote,
}

/// What one commit did to some lines of one file.
pub(super) struct Step {
    pub commit: Commit,
    pub change: Option<Change>,
    pub role: Role,
    /// As they stand in that commit.
    pub lines: Vec<BlamedLine>,
}

/// Where to look next for a line.
enum Lead {
    /// Blame it in this commit's parent.
    Before(String, String, u32),
    At(BlamedLine),
}

pub(super) struct Tracer<'a> {
    pub view: &'a View<'a>,
    pub checkout: &'a Checkout,
}

impl Tracer<'_> {
    /// The commits that blame names come first, then those that each was looked through to.
    pub fn follow(&self, mut lines: Vec<BlamedLine>) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for _ in 0..MOST_STEPS {
            let mut leads = Vec::new();
            for sha in in_first_order(lines.iter().map(|line| line.sha.clone())) {
                let own = Vec::from_iter(lines.iter().filter(|line| line.sha == sha).cloned());
                let Some(commit) = self.checkout.commit(&sha)? else { continue };
                self.look_at(commit, own, &mut steps, &mut leads)?;
            }
            lines = self.blame(leads)?;
        }
        Ok(steps)
    }

    fn look_at(
        &self,
        commit: Commit,
        lines: Vec<BlamedLine>,
        steps: &mut Vec<Step>,
        leads: &mut Vec<Lead>,
    ) -> Result<()> {
        let id = local::id_of(&commit);
        let changes = self.view.resolve(&id.to_string())?;
        let change = changes.into_iter().find(|it| it.records.iter().any(|own| own.goes_by(&id)));
        let body = self.diff(&commit)?;
        let blocks = origin::blocks(body.files());
        let earlier = self.earlier(&commit, change.as_ref())?;
        let bodies =
            earlier.iter().map(|(_, commit)| self.diff(commit)).collect::<Result<Vec<_>>>()?;
        let theirs = Vec::from_iter(bodies.iter().map(|body| origin::blocks(body.files())));

        let mut by_role = BTreeMap::<_, Vec<BlamedLine>>::new();
        for line in lines {
            let path = diff::unquote(&line.path);
            let place = blocks.iter().find_map(|it| Some((it, it.place_of(&path, line.number)?)));
            let found = place.and_then(|(block, at)| {
                let mut repeated = earlier.iter().zip(&theirs);
                (repeated.find_map(|((role, other), blocks)| {
                    Some((*role, repeats(*role, other, blocks, block, at)?))
                }))
                .or_else(|| Some((Role::Formatted, before(&commit, block.before_formatting(at)?))))
                .or_else(|| {
                    Some((Role::Moved, before(&commit, origin::before_move(&blocks, block, at)?)))
                })
            });
            let (role, lead) = found.unzip();
            leads.extend(lead);
            by_role
                .entry((role.unwrap_or(Role::Wrote), path.clone()))
                .or_default()
                .push(BlamedLine { path, ..line });
        }
        steps.extend(by_role.into_iter().map(|((role, _), lines)| Step {
            commit: commit.clone(),
            change: change.clone(),
            role,
            lines,
        }));
        Ok(())
    }

    /// With the paths of the checkout. It is empty for a merge, and where the clone lacks it.
    fn diff(&self, commit: &Commit) -> Result<Body> {
        let mut body = Body::default();
        self.checkout.each_diff(&[commit], |_, _, diff| {
            body = record::of_git_commit(commit, project::REPO, diff, "").body;
            Ok(())
        })?;
        Ok(body)
    }

    /// The commits whose work `commit` repeats or undoes, oldest first, with its role if it does so
    /// for a line.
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
            let place = landings.iter().position(|(.., record)| record.goes_by(&id)).unwrap_or(0);
            let is_on_main =
                |record: &Record| record.branches.iter().any(|it| project::is_main(it));
            let role = if landings.get(place).is_some_and(|it| is_on_main(it.2)) {
                Role::Relanded
            } else {
                Role::Picked
            };
            names.extend(landings[..place].iter().map(|&(id, ..)| (role, id.clone())));
        } else if let Some(own) = local::read(self.checkout, &[commit])?.get(&commit.sha) {
            names
                .extend(local::originals(self.view, own)?.into_iter().map(|id| (Role::Picked, id)));
        }

        let (own, mut found) = (local::id_of(commit), Vec::new());
        for (role, id) in names.into_iter().filter(|(_, id)| *id != own).take(MOST_STEPS) {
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

    /// One blame for each file of each commit.
    fn blame(&self, leads: Vec<Lead>) -> Result<Vec<BlamedLine>> {
        let (mut lines, mut wanted) = (Vec::new(), BTreeMap::<_, Vec<u32>>::new());
        for lead in leads {
            match lead {
                Lead::At(line) => lines.push(line),
                Lead::Before(sha, path, number) => {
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

fn before(commit: &Commit, line: &Edit<'_>) -> Lead {
    Lead::Before(commit.sha.clone(), line.path.to_owned(), line.number)
}

/// Where `other`, whose diff has `blocks`, added the line at `at` in `block`, or for a revert,
/// removed it.
fn repeats(
    role: Role,
    other: &Commit,
    blocks: &[Block<'_>],
    block: &Block<'_>,
    at: usize,
) -> Option<Lead> {
    let is_restored = role == Role::Restored;
    let sides = blocks.iter().map(|it| if is_restored { &it.removed } else { &it.added });
    let (line, _) = origin::twin(&block.added, at, sides)?;
    let file = |path: &str| path.rsplit('/').next().map(str::to_owned);
    (file(line.path) == file(block.added[at].path)).then(|| match is_restored {
        true => before(other, line),
        false => Lead::At(BlamedLine {
            sha: other.sha.clone(),
            path: line.path.to_owned(),
            number: line.number,
            text: line.text.to_owned(),
        }),
    })
}

fn in_first_order(shas: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    shas.filter(|sha| seen.insert(sha.clone())).collect()
}
