//! Measures what one change has in common with a report: words, stack frames and lines of IR.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::context::Candidate;
use super::report::normalised_ir;
use super::report_words::{ReportWords, WordSet, unqualified};
use super::score::Score;
use crate::archive::View;
use crate::record::Record;
use crate::record::diff::{self, Line};
use crate::words::{TextField, each_word};
use crate::{project, sorted, text};

/// How much of a description or of one file's diff is read, and how many files of one change.
const MAX_BYTES: usize = 48 * 1024;
const MAX_FILES: usize = 30;

/// Words of English and of every log, which would tell a reader nothing if quoted as evidence.
const STOP_WORDS: &str = "about after all also and any are assertion because been before being \
    but can check code command could cpp does error exit expected fail failed failure file for \
    found from had has have here how http https include into its just lib like line llvm may more \
    not note now only other our out output run same see seems should since some status stderr \
    stdin stdout such test tests than that the their them then there these they this use used \
    uses using was were what when where which while why will with without would you";

/// The fields of a change in which a word can be found, as bits of a mask.
pub(super) mod field {
    pub const TITLE: u8 = 1;
    pub const DESCRIPTION: u8 = 2;
    pub const PATH: u8 = 4;
    /// The diff, with its context, of a file that is not a test.
    pub const CODE: u8 = 8;
    /// The added and removed lines of a test.
    pub const TEST: u8 = 16;
    pub const ANY: u8 = u8::MAX;
}

/// One row of a table of weights, which compares a part of the report with some fields of a change.
pub(super) struct WordSignal<'a> {
    /// The points for a change that has all the words of a long report.
    weight: f32,
    words: &'a WordSet,
    /// The [`field`]s in which the words are looked for.
    fields: u8,
    /// The start of the evidence, which the shared words follow.
    wording: &'static str,
    /// This is added to the words' total rarity, so that a few common words are worth little.
    smoothing: f32,
}

impl<'a> WordSignal<'a> {
    pub fn new(weight: f32, words: &'a WordSet, fields: u8, wording: &'static str) -> Self {
        Self { weight, words, fields, wording, smoothing: 10.0 }
    }

    pub fn smoothed_by(self, smoothing: f32) -> Self {
        Self { smoothing, ..self }
    }
}

pub(super) struct Overlap<'a> {
    words: &'a ReportWords<'a>,
    /// For each word of the report, the [`field`]s in which the change has it.
    found_in: Vec<u8>,
    /// How many different words the change has.
    pub size: usize,
    pub description: String,
    pub changes_code: bool,
    /// The paths of the tests whose diffs were read.
    pub tests: Vec<String>,
    /// Each normalised line of IR that the change adds to a test, with that test's index in `tests`.
    ir_lines: HashMap<String, usize>,
    /// Each of those lines with the line after it.
    ir_pairs: HashSet<[String; 2]>,
}

impl<'a> Overlap<'a> {
    /// Reads the change's description from the records `descriptions`, and its diff from `patch`.
    pub fn new(
        view: &View<'_>,
        words: &'a ReportWords<'a>,
        Candidate { change, .. }: &Candidate,
        descriptions: &[&Record],
        patch: Option<&Record>,
    ) -> Result<Self> {
        let (mut found_in, mut distinct) = (vec![0; words.all.len()], HashSet::default());
        let mut add = |text: &str, field: u8| {
            each_word(text, |word| {
                distinct.insert(words.indexes.hasher().hash_one(word));
                words.indexes.get(word).into_iter().for_each(|&word| found_in[word] |= field);
            });
        };
        let mut description = String::new();
        for record in descriptions {
            let (segment, doc) = view.index.locate(view.index.record_address(record)?);
            let mut reader = segment.text_reader();
            let passages = reader.text(doc)?.passages;
            let prose = passages.iter().filter(|passage| passage.text_field == TextField::Prose);
            prose.for_each(|it| description.extend([text::head(&it.text, MAX_BYTES), "\n"]));
        }
        add(&change.title, field::TITLE);
        add(&description, field::DESCRIPTION);
        let paths = Vec::from_iter(patch.iter().flat_map(|patch| patch.touched()));
        paths.iter().for_each(|path| add(path, field::PATH));

        let (mut ir_lines, mut ir_pairs) = (HashMap::default(), HashSet::default());
        let mut tests = Vec::new();
        let address = patch.map(|patch| view.index.record_address(patch)).transpose()?;
        for file in address.into_iter().flat_map(|at| view.index.diffs_of(at)).take(MAX_FILES) {
            view.check_budget()?;
            let file = file?;
            let hunks = text::head(&file.hunks, MAX_BYTES);
            if !project::is_test(&file.change.path) {
                add(hunks, field::CODE);
                continue;
            }
            let mut previous = None::<String>;
            for line in diff::lines(hunks) {
                if let Line::Added(text) | Line::Removed(text) = line {
                    add(text, field::TEST);
                }
                if let Line::Added(text) = line
                    && !words.report.ir.is_empty()
                    && let Some(line) = normalised_ir(text)
                {
                    ir_pairs.extend(previous.replace(line.clone()).map(|it| [it, line.clone()]));
                    ir_lines.entry(line).or_insert(tests.len());
                }
            }
            tests.push(file.change.path);
        }
        let changes_code = paths.iter().any(|path| !project::is_supporting_file(path));
        let size = distinct.len();
        Ok(Self { words, found_in, size, description, changes_code, tests, ir_lines, ir_pairs })
    }

    /// Gives each signal its weight times the share of its words, by rarity, that the change has.
    pub fn score_words(&self, signals: &[WordSignal<'_>], score: &mut Score) {
        let rarity = |words: &[usize]| words.iter().map(|&it| self.words.rarity(it)).sum::<f32>();
        for &WordSignal { weight, words, fields, wording, smoothing } in signals {
            let mut shared = words.clone();
            shared.retain(|&word| self.found_in[word] & fields != 0);
            let points = weight * rarity(&shared) / (rarity(words) + smoothing);
            match self.words_to_quote(shared).join(", ").as_str() {
                "" => score.add_silently(points),
                quoted => score.add(points, format!("{wording} {quoted}")),
            }
        }
    }

    /// The rarest few of the `shared` words, without stop words, numbers and parts of the others.
    fn words_to_quote(&self, mut shared: WordSet) -> Vec<&'a str> {
        const MAX_QUOTED: usize = 5;
        shared.sort_by(|&a, &b| self.words.rarity(b).total_cmp(&self.words.rarity(a)));
        let shared = Vec::from_iter(shared.into_iter().map(|word| &*self.words.all[word]));
        let is_worth_quoting = |word: &&str| {
            word.len() > 2
                && word.contains(char::is_alphabetic)
                && !STOP_WORDS.split(' ').any(|stop_word| stop_word == *word)
                && !shared.iter().any(|other| other.len() > word.len() && other.contains(word))
        };
        shared.iter().copied().filter(is_worth_quoting).take(MAX_QUOTED).collect()
    }

    /// Gives up to `weight` points if the change names a function of the stack outside its tests.
    /// An inner frame and a rare name are worth the most.
    pub fn score_frames(&self, weight: f32, score: &mut Score) {
        /// A name with this rarity is unlikely to be that of another function too.
        const UNIQUE: f32 = 7.0;
        let points = |(depth, frame): (usize, &'a String)| {
            let &word = self.words.indexes.get(&unqualified(frame).to_ascii_lowercase())?;
            let uniqueness = (self.words.rarity(word) / UNIQUE).min(1.0);
            let is_named = self.found_in[word] & !field::TEST != 0;
            is_named.then_some((frame, weight * uniqueness / (1.0 + depth as f32 / 4.0)))
        };
        let named = self.words.report.frames.iter().enumerate().filter_map(points);
        if let Some((frame, points)) = named.max_by(|a, b| a.1.total_cmp(&b.1)) {
            score.add(points, format!("it names {frame}, which is on the stack"));
        }
    }

    /// Gives points for the report's IR that the change adds to its tests: up to `for_bytes` by the
    /// share of its bytes, and up to `for_pairs` by the share of its pairs of neighbouring lines.
    pub fn score_ir(&self, for_bytes: f32, for_pairs: f32, score: &mut Score) {
        /// Added to the report's totals, since many tests have two of its lines by chance.
        const SMOOTHING_BYTES: f32 = 60.0;
        const SMOOTHING_PAIRS: f32 = 2.0;
        let in_order = &self.words.report.normalised_ir;
        let lines = sorted::in_order(in_order.iter().collect());
        let mut shared = lines.clone();
        shared.retain(|&line| self.ir_lines.contains_key(line));
        let Some(&longest) = shared.iter().max_by_key(|line| line.len()) else { return };
        let test = &self.tests[self.ir_lines[longest]];
        let bytes = |lines: &[&String]| lines.iter().map(|line| line.len()).sum::<usize>() as f32;
        let pairs = in_order.windows(2).map(|pair| [pair[0].clone(), pair[1].clone()]);
        let pairs = sorted::in_order(pairs.collect());
        let shared_pairs = pairs.iter().filter(|&pair| self.ir_pairs.contains(pair)).count();
        let of_bytes = bytes(&shared) / (bytes(&lines) + SMOOTHING_BYTES);
        let of_pairs = shared_pairs as f32 / (pairs.len() as f32 + SMOOTHING_PAIRS);
        let (gained, all) = (shared.len(), lines.len());
        let evidence =
            format!("its tests gain {gained} of the report's {all} lines of IR, as in {test}");
        score.add(for_bytes * of_bytes + for_pairs * of_pairs, evidence);
    }
}
