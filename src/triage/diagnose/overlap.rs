//! Measures what a change has in common with a report: words, weighed by their rarity, and lines of IR.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::hash::BuildHasher;

use super::report::{Report, normalised_ir};
use crate::archive::View;
use crate::change::Change;
use crate::index::ChangeNumber;
use crate::project;
use crate::record::Record;
use crate::record::diff::{self, Line};
use crate::search::WordList;
use crate::words::{TextField, each_word};
use crate::{sorted, text};

/// How many different words of a report are looked up. Those of its title and stack come first.
const MOST_WORDS: usize = 300;
/// How much of one file's diff is read, and how many files of one change.
const MOST_BYTES: usize = 48 * 1024;
const MOST_FILES: usize = 30;
/// The frames whose classes and functions may name the file at fault.
const TOP_FRAMES: usize = 6;

/// Some of a report's words, by their places in [`Clues::words`].
#[derive(Default)]
pub(super) struct WordSet(Vec<usize>);

/// The parts of a report in a form that many changes can be held against.
pub(super) struct Clues<'r> {
    pub report: &'r Report,
    words: Vec<String>,
    places: HashMap<String, usize>,
    terms: WordList,
    pub title: WordSet,
    pub frames: WordSet,
    pub passes: WordSet,
    pub prose: WordSet,
    /// The prose and the IR.
    pub text: WordSet,
}

/// Where in a change a word is. The bits can be joined.
pub(super) mod found_in {
    pub const TITLE: u8 = 1;
    pub const MESSAGE: u8 = 2;
    pub const PATH: u8 = 4;
    /// The diff of a file that is no test, with its context.
    pub const CODE: u8 = 8;
    /// The changed lines of a test.
    pub const TEST: u8 = 16;
    pub const ANY: u8 = u8::MAX;
}

impl<'r> Clues<'r> {
    pub fn new(view: &View<'_>, report: &'r Report) -> Result<Self> {
        let (mut words, mut places) = (Vec::new(), HashMap::default());
        let mut set_of = |text: &str| {
            let mut set = Vec::new();
            each_word(text, |word| {
                if word.len() > 1 && words.len() < MOST_WORDS && !places.contains_key(word) {
                    places.insert(word.to_owned(), words.len());
                    words.push(word.to_owned());
                }
                set.extend(places.get(word));
            });
            WordSet(sorted::in_order(set))
        };
        let title = set_of(&report.title);
        let frames = set_of(&report.frames[..report.frames.len().min(TOP_FRAMES)].join(" "));
        set_of(&Vec::from_iter(report.frames.iter().map(|it| last_name(it))).join(" "));
        // The tests of `loop-vectorize` are in `LoopVectorize`.
        let passes = report.passes.join(" ");
        let passes = set_of(&format!("{passes} {}", passes.replace('-', "")));
        let prose = set_of(&report.prose);
        let text = WordSet(sorted::in_order([&prose.0[..], &set_of(&report.code).0].concat()));
        let terms = view.search().look_up_words(&words)?;
        Ok(Self { report, words, places, terms, title, frames, passes, prose, text })
    }

    /// The changes that are worth reading.
    pub fn related(&self, view: &View<'_>, until: u64, most: usize) -> Result<Vec<ChangeNumber>> {
        /// The title, the top frames and the passes say what a report is about.
        const STRESS: f32 = 3.0;
        let mut weights = Vec::from_iter((0..self.words.len()).map(|it| self.terms.rarity(it)));
        for &word in [&self.title, &self.frames, &self.passes].iter().flat_map(|set| &set.0) {
            weights[word] = STRESS * self.terms.rarity(word);
        }
        view.search().related(&self.terms, &weights, until, most)
    }
}

/// One change, or one commit of it, held against a report.
pub(super) struct Overlap<'c> {
    clues: &'c Clues<'c>,
    /// For each of the report's words, where the change has it.
    found: Vec<u8>,
    /// How many different words the change has.
    pub size: usize,
    /// The normalised lines of IR that its tests gain, and each with the one after it.
    ir: HashMap<String, usize>,
    ir_pairs: HashSet<(String, String)>,
    /// The tests whose diffs were read. `ir` gives places in this.
    tests: Vec<String>,
    pub changes_code: bool,
    pub message: String,
}

impl<'c> Overlap<'c> {
    /// The text of `messages` says what the change is for, and `patch` has its files.
    pub fn new(
        view: &View<'_>,
        clues: &'c Clues<'c>,
        (change, number): (&Change, ChangeNumber),
        messages: &[&Record],
        patch: Option<&Record>,
    ) -> Result<Self> {
        let (mut found, mut distinct) = (vec![0; clues.words.len()], HashSet::default());
        let mut note = |text: &str, place: u8| {
            each_word(text, |word| {
                distinct.insert(clues.places.hasher().hash_one(word));
                clues.places.get(word).into_iter().for_each(|&word| found[word] |= place);
            });
        };
        let mut message = String::new();
        for record in messages {
            let (segment, doc) = view.index.locate(view.index.record_address(number, record)?);
            let mut reader = segment.text_reader();
            let passages = reader.text(doc)?.passages;
            let prose = passages.iter().filter(|passage| passage.place == TextField::Prose);
            prose.for_each(|it| message.extend([text::head(&it.text, MOST_BYTES), "\n"]));
        }
        note(&change.title, found_in::TITLE);
        note(&message, found_in::MESSAGE);
        let paths = Vec::from_iter(patch.iter().flat_map(|patch| patch.touched()));
        paths.iter().for_each(|path| note(path, found_in::PATH));

        let (mut ir, mut ir_pairs, mut tests) =
            (HashMap::default(), HashSet::default(), Vec::new());
        let address = patch.map(|patch| view.index.record_address(number, patch)).transpose()?;
        for file in address.into_iter().flat_map(|at| view.index.diffs_of(at)).take(MOST_FILES) {
            view.go_on()?;
            let file = file?;
            let hunks = text::head(&file.hunks, MOST_BYTES);
            if !project::is_test(&file.change.path) {
                note(hunks, found_in::CODE);
                continue;
            }
            let mut above = None::<String>;
            for line in diff::lines(hunks) {
                if let Line::Added(text) | Line::Removed(text) = line {
                    note(text, found_in::TEST);
                }
                if let Line::Added(text) = line
                    && !clues.report.ir.is_empty()
                    && let Some(line) = normalised_ir(text)
                {
                    ir_pairs.extend(above.replace(line.clone()).map(|above| (above, line.clone())));
                    ir.entry(line).or_insert(tests.len());
                }
            }
            tests.push(file.change.path);
        }
        let changes_code = paths.iter().any(|path| !project::is_supporting_file(path));
        Ok(Self { clues, found, size: distinct.len(), ir, ir_pairs, tests, changes_code, message })
    }

    pub fn changes_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    /// From 0 to 1: how much of `words`, by rarity, the change has in `places`. `doubt` counts as
    /// further words that it lacks, so that matching a few common words is worth little.
    pub fn share(&self, words: &WordSet, places: u8, doubt: f32) -> f32 {
        let rarity = |&word: &usize| self.clues.terms.rarity(word);
        let shared = words.0.iter().filter(|&&word| self.found[word] & places != 0);
        shared.map(rarity).sum::<f32>() / (words.0.iter().map(rarity).sum::<f32>() + doubt)
    }

    /// The rarest few of `words` that the change has in `places`, less those that are parts of others.
    pub fn shared_words(&self, words: &WordSet, places: u8) -> Vec<&'c str> {
        const NAMED: usize = 5;
        let rarity = |word| self.clues.terms.rarity(word);
        let mut shared = Vec::from_iter(words.0.iter().filter(|&&it| self.found[it] & places != 0));
        shared.sort_by(|&&a, &&b| rarity(b).total_cmp(&rarity(a)));
        let mut named = Vec::<&str>::new();
        for word in shared.into_iter().map(|&word| &*self.clues.words[word]) {
            if named.len() < NAMED && !named.iter().any(|longer| longer.contains(word)) {
                named.push(word);
            }
        }
        named
    }

    /// The innermost frame whose function the change names, and from 0 to 1 what that is worth.
    pub fn named_frame(&self) -> Option<(&'c str, f32)> {
        /// A name that is this rare is no other function's.
        const TELLING: f32 = 7.0;
        let worth = |(depth, frame): (usize, &'c String)| {
            let &word = self.clues.places.get(&last_name(frame).to_ascii_lowercase())?;
            let telling = (self.clues.terms.rarity(word) / TELLING).min(1.0);
            let is_named = self.found[word] & !found_in::TEST != 0;
            is_named.then_some((&**frame, telling / (1.0 + depth as f32 / 4.0)))
        };
        let frames = self.clues.report.frames.iter().enumerate().filter_map(worth);
        frames.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub fn shared_ir(&self) -> SharedIr<'_> {
        /// In bytes: about two lines, which are in many tests by chance.
        const DOUBT: f32 = 60.0;
        let all = &self.clues.report.ir;
        let lines = sorted::in_order(all.iter().collect());
        let shared = Vec::from_iter(lines.iter().copied().filter(|&it| self.ir.contains_key(it)));
        let bytes = |lines: &[&String]| lines.iter().map(|line| line.len()).sum::<usize>() as f32;
        let pairs =
            sorted::in_order(all.windows(2).map(|it| (it[0].clone(), it[1].clone())).collect());
        let shared_pairs = pairs.iter().filter(|pair| self.ir_pairs.contains(pair)).count();
        let longest = shared.iter().max_by_key(|line| line.len());
        SharedIr {
            lines: (shared.len(), lines.len()),
            share: bytes(&shared) / (bytes(&lines) + DOUBT),
            share_in_order: shared_pairs as f32 / (pairs.len() as f32 + 2.0),
            test: longest.map_or("", |&line| &self.tests[self.ir[line]]),
        }
    }
}

/// What a change's tests have of a report's IR.
pub(super) struct SharedIr<'a> {
    /// How many of its different lines they have, and how many there are.
    pub lines: (usize, usize),
    /// From 0 to 1: of its bytes, and of its pairs of neighbouring lines.
    pub share: f32,
    pub share_in_order: f32,
    /// The test with the longest of those lines.
    pub test: &'a str,
}

/// `getValue` of `llvm::APInt::getValue`.
fn last_name(function: &str) -> &str {
    function.rsplit("::").next().unwrap_or(function)
}
