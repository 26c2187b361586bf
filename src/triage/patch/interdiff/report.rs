//! Two pushes, compared commit by commit and file by file.

use std::str::FromStr;

use anyhow::{Result, bail};

use super::compare::{Comparison, compare};
use super::net::{self, Net, is_same};
use super::pairing;
use crate::archive::View;
use crate::change::{Change, ChangeId};
use crate::text;
use crate::triage::patch::choice::{self, Choice, Unavailable};
use crate::triage::patch::doubt::Doubt;
use crate::triage::patch::file::Hunk;
use crate::triage::patch::model::Series;

/// `A..B`. With no `B` it is the latest push, and with no `A` the one before `B`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pushes {
    pub from: Option<usize>,
    pub to: Option<usize>,
}

pub struct Interdiff {
    pub change: ChangeId,
    pub from: usize,
    pub to: usize,
    /// How many the archive has.
    pub pushes: usize,
    /// What became of the commits and their messages.
    pub notes: Vec<String>,
    pub files: Vec<FileChange>,
    pub doubts: Vec<Doubt>,
}

pub struct FileChange {
    pub path: String,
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
        let (from, to) = ends
            .and_then(|(from, to)| number(from).zip(number(to)))
            .ok_or("pushes are given by their numbers, as in 1..3")?;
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

        let (old, new, untouched) = (net::of(&first), net::of(&second), Net::default());
        let (mut files, mut rebased) = (Vec::new(), 0);
        for [was, path] in pairing::pairs(&old, &new) {
            view.go_on()?;
            let nets = [old.get(was), new.get(path)].map(|net| net.unwrap_or(&untouched));
            let mut file = FileChange::new(path, nets, [from, to]);
            if was != path {
                file.notes.retain(|note| !note.contains(" renames it from "));
                file.notes.insert(0, format!("in push {from} its name is {was}"));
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
            let bearing = series.doubts().into_iter().filter(|doubt| bears_on(doubt, &files));
            bearing.map(move |it| Doubt {
                reason: format!("in push {push}, {}", it.reason),
                commit: None,
                ..it
            })
        });
        let is_outdated = wanted.to.is_none() && choice::has_later_update(change);
        let outdated = is_outdated.then(|| Doubt::new(choice::UPDATED_LATER));
        let doubts = outdated.into_iter().chain(doubts).collect();
        Ok(Self { change: change.id.clone(), from, to, pushes, notes, files, doubts })
    }

    /// What to say if it has no files.
    pub fn sameness(&self) -> &'static str {
        match self.doubts[..] {
            [] => "Both pushes make the same edits.",
            _ => "What can be read of both pushes is the same.",
        }
    }
}

impl FileChange {
    fn new(path: &str, [old, new]: [&Net; 2], [from, to]: [usize; 2]) -> Self {
        let is_disjoint = old.is_disjoint || new.is_disjoint;
        let is_in_both = !old.hunks.is_empty() && !new.hunks.is_empty();
        let has_one_base = is_same(&old.base, &new.base);
        let by_text = is_in_both && (is_disjoint || has_one_base != Some(true));
        let has_one_result = is_same(&old.result, &new.result);
        let Comparison { hunks, mut notes } = match has_one_result {
            Some(true) => Comparison::default(),
            _ => compare(&old.hunks, &new.hunks, by_text),
        };
        for (push, own, other) in [(from, old, new), (to, new, old)] {
            let actions = own.actions.iter().filter(|action| !other.actions.contains(action));
            notes.extend(actions.map(|action| format!("only push {push} {action}")));
        }
        if (old.is_binary || new.is_binary) && has_one_result != Some(true) {
            notes.push("it is binary, and differs".to_owned());
        } else if hunks.is_empty() && (has_one_base, has_one_result) == (Some(true), Some(false)) {
            notes.push("its hashes differ, though the mail does not show how".to_owned());
        } else if is_disjoint && !hunks.is_empty() {
            notes.push(
                "a merge came between its commits, so they are compared one by one".to_owned(),
            );
        }
        let hunks = hunks.iter().map(Hunk::text).collect();
        Self { path: path.to_owned(), is_rebased: has_one_base == Some(false), notes, hunks }
    }
}

/// A doubtful line matters only if it is shown.
fn bears_on(doubt: &Doubt, files: &[FileChange]) -> bool {
    let Some(text) = &doubt.text else { return true };
    let own = files.iter().filter(|file| Some(&file.path) == doubt.path.as_ref());
    own.flat_map(|file| file.hunks.split('\n')).any(|line| line.get(1..) == text.get(1..))
}

fn commit_notes(first: &Series, second: &Series) -> Vec<String> {
    let (mut earlier, mut notes) = (Vec::from_iter(&first.commits), Vec::new());
    for commit in &second.commits {
        match earlier.iter().position(|old| old.title == commit.title).map(|at| earlier.remove(at))
        {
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
