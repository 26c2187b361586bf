//! Builds the interdiff of two pushes: notes on their commits, and hunks for each file that
//! differs. The comments on serialized fields are also the API's documentation.

use std::str::FromStr;

use anyhow::{Result, bail};
use serde::Serialize;
use utoipa::ToSchema;

use super::compare::{Comparison, compare};
use super::net_diff::{self, NetDiff, is_same};
use super::pairing;
use crate::archive::View;
use crate::change::{Change, ChangeId};
use crate::text;
use crate::triage::change_line::public_id;
use crate::triage::patch::choice::{self, Choice, Unavailable};
use crate::triage::patch::doubt::Doubt;
use crate::triage::patch::file::Hunk;
use crate::triage::patch::model::Series;

/// A range `A..B` of pushes. `B` defaults to the latest push, and `A` to the one before `B`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pushes {
    pub from: Option<usize>,
    pub to: Option<usize>,
}

/// What changed between two pushes, less what a rebase brought.
#[derive(Serialize, ToSchema)]
pub struct Interdiff {
    #[serde(serialize_with = "public_id")]
    #[schema(value_type = String)]
    pub change: ChangeId,
    pub from: usize,
    pub to: usize,
    pub pushes: usize,
    /// What became of the commits and their messages.
    pub notes: Vec<String>,
    pub files: Vec<InterdiffFile>,
    pub doubts: Vec<Doubt>,
}

#[derive(Serialize, ToSchema)]
pub struct InterdiffFile {
    pub path: String,
    /// The two pushes start from different versions of it, so line numbers are approximate.
    #[serde(rename = "rebased")]
    pub is_rebased: bool,
    /// What hunks cannot show.
    pub notes: Vec<String>,
    pub hunks: String,
}

impl FromStr for Pushes {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let number = |digits: &str| match digits {
            "" => Some(None),
            _ => text::number(digits).map(Some),
        };
        let ends = written.trim().split_once("..");
        let numbers = ends.and_then(|(from, to)| number(from).zip(number(to)));
        let (from, to) = numbers.ok_or("pushes are given by their numbers, as in 1..3")?;
        Ok(Self { from, to })
    }
}

impl Interdiff {
    pub fn new(view: &View<'_>, change: &Change, wanted: Pushes) -> Result<Self> {
        let pushes = change.pushes().len();
        if pushes < 2 {
            let (name, has) = (change.id.short(), if pushes == 0 { "no push" } else { "one push" });
            bail!(Unavailable(format!("{name} has {has}, so there is nothing to compare")));
        }
        let to = wanted.to.unwrap_or(pushes);
        let from = wanted.from.unwrap_or(to.saturating_sub(1));
        let read = |push| Choice { change, name: "", push: Some(push) }.series(view, None);
        let (second, first) = (read(to)?, read(from)?);

        let (old, new) = (net_diff::of(&first), net_diff::of(&second));
        let untouched = NetDiff::default();
        let (mut files, mut rebased) = (Vec::new(), 0);
        for [old_path, path] in pairing::pairs(&old, &new) {
            view.check_budget()?;
            let nets = [old.get(old_path), new.get(path)].map(|net| net.unwrap_or(&untouched));
            let mut file = InterdiffFile::new(path, nets, [from, to]);
            if old_path != path {
                file.notes.retain(|note| !note.contains(" renames it from "));
                file.notes.insert(0, format!("in push {from} its name is {old_path}"));
            }
            rebased += usize::from(is_same(&nets[0].base, &nets[1].base) == Some(false));
            files.extend(Some(file).filter(|it| !it.hunks.is_empty() || !it.notes.is_empty()));
        }
        let mut notes = commit_notes(&first, &second);
        if rebased > 0 {
            let count = text::counted(rebased, "file");
            notes.push(format!("It was rebased. What that brought to {count} is left out."));
        }
        let doubts = [(from, &first), (to, &second)].into_iter().flat_map(|(push, series)| {
            let relevant = series.doubts().into_iter().filter(|doubt| is_relevant(doubt, &files));
            let in_push = move |reason| format!("in push {push}, {reason}");
            relevant.map(move |it| Doubt { reason: in_push(it.reason), commit: None, ..it })
        });
        let is_outdated = wanted.to.is_none() && choice::has_later_update(change);
        let outdated = is_outdated.then(|| Doubt::new(choice::UPDATED_LATER));
        let doubts = outdated.into_iter().chain(doubts).collect();
        Ok(Self { change: change.id.clone(), from, to, pushes, notes, files, doubts })
    }

    /// The message to show if no file differs.
    pub fn sameness(&self) -> &'static str {
        match self.doubts[..] {
            [] => "Both pushes make the same edits.",
            _ => "What can be read of both pushes is the same.",
        }
    }
}

impl InterdiffFile {
    fn new(path: &str, [old, new]: [&NetDiff; 2], [from, to]: [usize; 2]) -> Self {
        let is_disjoint = old.is_disjoint || new.is_disjoint;
        let is_in_both = !old.hunks.is_empty() && !new.hunks.is_empty();
        let has_same_base = is_same(&old.base, &new.base);
        let by_text = is_in_both && (is_disjoint || has_same_base != Some(true));
        let has_same_result = is_same(&old.result, &new.result);
        let Comparison { hunks, mut notes } = match has_same_result {
            Some(true) => Comparison::default(),
            _ => compare(&old.hunks, &new.hunks, by_text),
        };
        for (push, own, other) in [(from, old, new), (to, new, old)] {
            let actions = own.actions.iter().filter(|action| !other.actions.contains(action));
            notes.extend(actions.map(|action| format!("only push {push} {action}")));
        }
        if (old.is_binary || new.is_binary) && has_same_result != Some(true) {
            notes.push("it is binary, and differs".to_owned());
        } else if hunks.is_empty() && has_same_base == Some(true) && has_same_result == Some(false)
        {
            notes.push("its hashes differ, though the mail does not show how".to_owned());
        } else if is_disjoint && !hunks.is_empty() {
            notes.push("a merge came between its commits, so they are compared one by one".into());
        }
        let hunks = hunks.iter().map(Hunk::text).collect();
        Self { path: path.to_owned(), is_rebased: has_same_base == Some(false), notes, hunks }
    }
}

/// A doubt about a line matters only if the interdiff shows that line.
fn is_relevant(doubt: &Doubt, files: &[InterdiffFile]) -> bool {
    let Some(text) = &doubt.text else { return true };
    let own = files.iter().filter(|file| Some(&file.path) == doubt.path.as_ref());
    own.flat_map(|file| file.hunks.split('\n')).any(|line| line.get(1..) == text.get(1..))
}

fn commit_notes(first: &Series, second: &Series) -> Vec<String> {
    let (mut earlier, mut notes) = (Vec::from_iter(&first.commits), Vec::new());
    for commit in &second.commits {
        let position = earlier.iter().position(|old| old.title == commit.title);
        match position.map(|at| earlier.remove(at)) {
            None => notes.push(format!("New commit: {}", commit.title)),
            Some(old) if old.message != commit.message => {
                notes.push(format!("Message changed: {}", commit.title));
            }
            Some(_) => {}
        }
    }
    notes.extend(earlier.iter().map(|commit| format!("Commit gone: {}", commit.title)));
    notes
}
