//! Finds where two diffs edit the same code. An edit is identified by its text and its function,
//! not by its line number, so the diffs may be against different versions of a file.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::record::diff::{self, FileDiff, Line};
use crate::record::function;

/// A line with fewer letters and digits, such as `return false;`, does not identify an edit.
const MIN_CHARS: usize = 16;

/// A removed line, or the two context lines between which lines are added.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Site<'a> {
    path: &'a str,
    function: Option<&'a str>,
    lines: [&'a str; 2],
}

/// The sites and the functions that one diff edits.
#[derive(Default)]
pub(super) struct Footprint<'a> {
    /// The value is the line number in the old file.
    sites: HashMap<Site<'a>, u32>,
    functions: HashSet<(&'a str, &'a str)>,
}

#[derive(Default)]
pub(super) struct Overlap {
    /// How many sites both diffs edit.
    pub sites: usize,
    /// The path and line number of the first such site.
    pub first_line: Option<(String, u32)>,
    /// The path and name of each function that both diffs change.
    pub functions: BTreeSet<(String, String)>,
}

impl Overlap {
    pub fn is_empty(&self) -> bool {
        self.sites == 0 && self.functions.is_empty()
    }
}

impl<'a> Footprint<'a> {
    pub fn of(files: impl Iterator<Item = &'a FileDiff>) -> Self {
        let mut footprint = Self::default();
        files.for_each(|file| footprint.add(file));
        footprint
    }

    fn add(&mut self, file: &'a FileDiff) {
        let path = file.change.renamed_from.as_ref().unwrap_or(&file.change.path).as_str();
        let numbers = diff::numbered_lines(&file.hunks).map(|(old, ..)| old.unwrap_or_default());
        // `above` is the last context line, and `added_to` the function of any lines added since.
        let (mut above, mut added_to) = (None, None);
        for ((line, changed), number) in function::lines(file).zip(numbers) {
            let function = changed.filter(|it| !it.is_class).map(|it| it.name);
            self.functions.extend(function.map(|name| (path, name)));
            let site = match line {
                Line::Header(_) => {
                    (above, added_to) = (None, None);
                    None
                }
                Line::Added(_) => {
                    added_to.get_or_insert(function);
                    None
                }
                Line::Removed(text) => {
                    above = None;
                    Some(Site { path, function, lines: [text.trim(), ""] })
                }
                Line::Context(text) if text.trim().is_empty() => None,
                Line::Context(text) => (above.replace(text.trim()).zip(added_to.take()))
                    .map(|(above, function)| Site { path, function, lines: [above, text.trim()] }),
            };
            if let Some(site) = site.filter(Site::is_distinctive) {
                self.sites.entry(site).or_insert(number);
            }
        }
    }

    pub fn overlap<'b>(&self, files: impl Iterator<Item = &'b FileDiff>) -> Overlap {
        let other = Footprint::of(files);
        let shared = self.sites.iter().filter(|(site, _)| other.sites.contains_key(site));
        let shared = BTreeSet::from_iter(shared.map(|(site, &line)| (site.path, line)));
        let functions = self.functions.iter().filter(|it| other.functions.contains(it));
        Overlap {
            sites: shared.len(),
            first_line: shared.first().map(|&(path, line)| (path.to_owned(), line)),
            functions: functions.map(|&(path, name)| (path.to_owned(), name.to_owned())).collect(),
        }
    }
}

impl Site<'_> {
    /// Within a known function, a shorter line is distinctive enough.
    fn is_distinctive(&self) -> bool {
        let letters =
            self.lines.iter().flat_map(|line| line.chars()).filter(|c| c.is_alphanumeric());
        letters.count() >= if self.function.is_some() { MIN_CHARS / 2 } else { MIN_CHARS }
    }
}
