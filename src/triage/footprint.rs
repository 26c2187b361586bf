//! Where a diff works, in terms that hold whatever base it was made against.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::record::diff::{self, FileDiff, Line};
use crate::record::function;

/// With fewer letters and digits, such as `return false;` has, a line is in many places.
const LEAST_TELLING: usize = 16;

/// A line that is removed, or the two lines between which some are added.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spot<'a> {
    path: &'a str,
    function: Option<&'a str>,
    lines: [&'a str; 2],
}

#[derive(Default)]
pub(super) struct Footprint<'a> {
    /// Each with its line in the old file.
    spots: HashMap<Spot<'a>, u32>,
    functions: HashSet<(&'a str, &'a str)>,
}

#[derive(Default)]
pub(super) struct Overlap {
    /// At how many spots both work, and the path and line of the first.
    pub lines: usize,
    pub first_line: Option<(String, u32)>,
    /// Paths and names.
    pub functions: BTreeSet<(String, String)>,
}

impl Overlap {
    pub fn is_empty(&self) -> bool {
        self.lines == 0 && self.functions.is_empty()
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
        // The last line of context, and the function of what was added since, if anything was.
        let (mut above, mut added_to) = (None, None);
        for ((line, changed), number) in function::lines(file).zip(numbers) {
            let function = changed.filter(|it| !it.is_class).map(|it| it.name);
            self.functions.extend(function.map(|name| (path, name)));
            let spot = match line {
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
                    Some(Spot { path, function, lines: [text.trim(), ""] })
                }
                Line::Context(text) if text.trim().is_empty() => None,
                Line::Context(text) => (above.replace(text.trim()).zip(added_to.take()))
                    .map(|(above, function)| Spot { path, function, lines: [above, text.trim()] }),
            };
            if let Some(spot) = spot.filter(Spot::is_telling) {
                self.spots.entry(spot).or_insert(number);
            }
        }
    }

    pub fn overlap<'b>(&self, files: impl Iterator<Item = &'b FileDiff>) -> Overlap {
        let other = Footprint::of(files);
        let shared = self.spots.iter().filter(|(spot, _)| other.spots.contains_key(spot));
        let shared = BTreeSet::from_iter(shared.map(|(spot, &line)| (spot.path, line)));
        let functions = self.functions.iter().filter(|it| other.functions.contains(it));
        Overlap {
            lines: shared.len(),
            first_line: shared.first().map(|&(path, line)| (path.to_owned(), line)),
            functions: functions.map(|&(path, name)| (path.to_owned(), name.to_owned())).collect(),
        }
    }
}

impl Spot<'_> {
    /// Within a function, little is enough.
    fn is_telling(&self) -> bool {
        let letters =
            self.lines.iter().flat_map(|line| line.chars()).filter(|c| c.is_alphanumeric());
        letters.count() >= if self.function.is_some() { LEAST_TELLING / 2 } else { LEAST_TELLING }
    }
}
