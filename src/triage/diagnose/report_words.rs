//! Cuts a report into words, and looks up how rare each word is in the archive.

use anyhow::Result;
use foldhash::HashMap;

use super::report::Report;
use crate::archive::View;
use crate::index::ChangeNumber;
use crate::search::WordList;
use crate::sorted;
use crate::words::each_word;

/// How many different words of a report are looked up. The title and the stack are taken first.
const MAX_WORDS: usize = 300;
/// How many frames, from the innermost, are expected to name the code at fault.
const TOP_FRAMES: usize = 6;

/// The words of one part of a report, as indexes into [`ReportWords::all`].
pub(super) type WordSet = Vec<usize>;

pub(super) struct ReportWords<'r> {
    pub report: &'r Report,
    /// Each different word in lower case. An identifier gives both itself and its parts.
    pub all: Vec<String>,
    /// The index of each word in `all`.
    pub indexes: HashMap<String, usize>,
    terms: WordList,
    pub title: WordSet,
    pub top_frames: WordSet,
    pub passes: WordSet,
    /// The names of the failed tests, which say what part of the compiler they test.
    pub tests: WordSet,
    pub prose: WordSet,
    pub prose_and_ir: WordSet,
}

impl<'r> ReportWords<'r> {
    pub fn new(view: &View<'_>, report: &'r Report) -> Result<Self> {
        let (mut all, mut indexes) = (Vec::new(), HashMap::default());
        let mut add = |text: &str| {
            let mut set = Vec::new();
            each_word(text, |word| {
                if word.len() > 1 && all.len() < MAX_WORDS && !indexes.contains_key(word) {
                    indexes.insert(word.to_owned(), all.len());
                    all.push(word.to_owned());
                }
                set.extend(indexes.get(word));
            });
            sorted::in_order::<usize>(set)
        };
        let title = add(&report.title);
        let top_frames = add(&report.frames[..report.frames.len().min(TOP_FRAMES)].join(" "));
        add(&Vec::from_iter(report.frames.iter().map(|frame| unqualified(frame))).join(" "));
        // The tests of `loop-vectorize` are in `LoopVectorize`.
        let passes = report.passes.join(" ");
        let passes = add(&format!("{passes} {}", passes.replace('-', "")));
        let tests = add(&Vec::from_iter(report.test_paths()).join(" "));
        let prose = add(&report.prose);
        let prose_and_ir = sorted::in_order([prose.clone(), add(&report.ir)].concat());
        let terms = view.search().look_up_words(&all)?;
        Ok(Self {
            report,
            all,
            indexes,
            terms,
            title,
            top_frames,
            passes,
            tests,
            prose,
            prose_and_ir,
        })
    }

    /// The word's inverse document frequency, or 0 if the archive lacks the word.
    pub fn rarity(&self, word: usize) -> f32 {
        self.terms.rarity(word)
    }

    /// The `most` changes with the most of the report's rare words, up to the Unix time `until`.
    pub fn related(&self, view: &View<'_>, until: u64, most: usize) -> Result<Vec<ChangeNumber>> {
        /// The title, the top frames and the passes say best what a report is about.
        const BOOST: f32 = 3.0;
        let mut weights = Vec::from_iter((0..self.all.len()).map(|word| self.rarity(word)));
        for &word in [&self.title, &self.top_frames, &self.passes].into_iter().flatten() {
            weights[word] = BOOST * self.rarity(word);
        }
        view.search().related(&self.terms, &weights, until, most)
    }
}

/// Gives `getValue` for `llvm::APInt::getValue`.
pub(super) fn unqualified(function: &str) -> &str {
    function.rsplit("::").next().unwrap_or(function)
}
