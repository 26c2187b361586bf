//! Picks a digest's highlights, and tells routine changes from others.
//!
//! A landing's score is the sum of its signals. The weights are the log odds, rounded, of a
//! logistic regression on the commits that LLVM Weekly picked; docs/quality.md has the method.

use anyhow::Result;
use foldhash::HashMap;
use regex::regex;

use super::activity::Activity;
use super::lookups::Lookups;
use crate::change::{Change, Flag};
use crate::record::PathChange;
use crate::{project, text};

// These four are added for each doubling of the count.
const LINES_CHANGED: f64 = 0.3;
const LINES_GAINED: f64 = 0.2;
const FILES: f64 = 0.3;
const LOG_WORDS: f64 = 0.1;
// These are for words in the title.
const ADDS: f64 = 0.8;
const IS_FEATURE: f64 = 0.5;
const NAMES_A_FLAG: f64 = 0.5;
const MOVES_A_DEFAULT: f64 = 1.4;
const REPAIRS: f64 = -1.0;
// These are for the paths that are touched.
const IS_TESTED_OR_DOCUMENTED: f64 = 0.8;
const IS_MOSTLY_DOCUMENTATION: f64 = 0.9;
/// Not fitted, since few commits of those years had release notes, and Clang has no LangRef.
const IS_ANNOUNCED: f64 = 1.5;
/// This is added for each better landing by the same author, so that one series does not take every
/// place.
const SAME_AUTHOR: f64 = -0.6;

/// One landing in five scores more, and a quiet day may have none that does.
const LEAST_SCORE: f64 = 4.0;
/// Past these, a change is generated or mechanical rather than weighty.
const MAX_LINES: usize = 4095;
const MAX_FILES: usize = 63;
const MAX_WORDS: usize = 255;
/// What a file is taken to gain if its mail has no diff.
const USUAL_LINES: usize = 15;
/// How many landings have their log read for each highlight that is wanted.
const SHORTLISTED: usize = 3;

/// Why few readers will care for a change, if that is so.
pub fn routine(change: &Change) -> Option<&'static str> {
    let paths = &change.paths;
    let all = |is_so: fn(&str) -> bool| !paths.is_empty() && paths.iter().all(|path| is_so(path));
    if all(project::is_mirrored_build) {
        Some("build sync")
    } else if all(project::is_test) {
        Some("tests only")
    } else {
        change.has(Flag::Nfc).then_some("NFC")
    }
}

/// The best of `landings`, at most `capacity` of them.
pub fn pick<'a>(
    landings: impl Iterator<Item = &'a Activity<'a>>,
    capacity: usize,
    lookups: &Lookups,
) -> Result<Vec<&'a Activity<'a>>> {
    let score = |change| signals(change).iter().map(|signal| signal.weight).sum();
    let candidates = landings.filter(|one| routine(one.change).is_none());
    let mut scored: Vec<_> = candidates.map(|one| (score(one.change), one)).collect();
    scored = best_of_varied_authors(scored, capacity * SHORTLISTED);
    for (score, one) in &mut scored {
        let words = one.change.description().map_or(Ok(0), |log| lookups.words(log))?;
        *score += LOG_WORDS * doublings(words, MAX_WORDS);
    }
    scored.retain(|&(score, _)| score >= LEAST_SCORE);
    Ok(best_of_varied_authors(scored, capacity).into_iter().map(|(_, one)| one).collect())
}

type Scored<'a> = (f64, &'a Activity<'a>);

/// The `most` that score best after the penalty for repeating an author.
fn best_of_varied_authors(mut scored: Vec<Scored>, most: usize) -> Vec<Scored> {
    scored.sort_by(|(a, x), (b, y)| b.total_cmp(a).then_with(|| x.change.id.cmp(&y.change.id)));
    let mut penalties = HashMap::<&str, f64>::default();
    let mut adjusted = Vec::new();
    for (score, one) in scored {
        let penalty = penalties.entry(one.change.author.label()).or_default();
        adjusted.push((score + *penalty, (score, one)));
        *penalty += SAME_AUTHOR;
    }
    adjusted.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    adjusted.into_iter().take(most).map(|(_, scored)| scored).collect()
}

/// Why a change was picked, in words.
pub fn reasons(change: &Change) -> String {
    let said: Vec<_> = signals(change).into_iter().filter_map(|signal| signal.words).collect();
    said.join("; ")
}

struct Signal {
    weight: f64,
    /// None if the signal is no reason to pick a change, or if another signal's words cover it.
    words: Option<String>,
}

impl Signal {
    fn with_reason(weight: f64, words: impl Into<String>) -> Self {
        Self { weight, words: Some(words.into()) }
    }

    fn without_reason(weight: f64) -> Self {
        Self { weight, words: None }
    }
}

/// The signals for which no mail need be read.
fn signals(change: &Change) -> Vec<Signal> {
    let patch = change.latest_diff().or(change.latest_with_paths());
    let size = patch.map(|patch| PatchSize::of(&patch.paths, patch.has_diff)).unwrap_or_default();
    let signals = of_title(&change.title).into_iter().chain(of_paths(change, &size)).flatten();
    signals.chain([size.signal()]).collect()
}

fn of_title(title: &str) -> [Option<Signal>; 4] {
    let after_tags = regex!(r"^(\s*(\[[^\]]*\]:?|[^:.]{1,24}:\s))+\s*").replace(title, "");
    let adds = regex!(
        r"(?i)^(add(s|ed)?|implement(s|ed)?|introduces?|support|teach|enable|allow|provide|expose|extend|document)\b"
    );
    let feature =
        regex!(r"(?i)\b(support(s|ed)?|initial|introduc(e|es|ed|ing)|implement(s|ed|ation)?)\b");
    let flag = regex!(r#"(?:^|[\s'"`(])(--?[A-Za-z][\w-]+)"#);
    let default =
        regex!(r"(?i)\bby default\b|\bdefaults? to\b|\b(change|make|switch|flip)\b.*\bdefault\b");
    let repairs = regex!(
        r"(?i)\b(fix\w*|crash\w*|assert\w*|bug\w*|typos?|regression|correct\w*|avoid|don.t|do not|missing|properly|PR\d+)\b"
    );
    let news = [(ADDS, adds.find(&after_tags)), (IS_FEATURE, feature.find(title))];
    let weight = news.iter().filter(|(_, word)| word.is_some()).map(|(weight, _)| weight).sum();
    let word = news.iter().find_map(|(_, word)| *word);
    let word = word.map(|word| format!("its title says \"{}\"", word.as_str()));
    let flag = flag.captures(title).map(|found| format!("names {}", &found[1]));
    let default = default.is_match(title).then_some("its title tells of a default");
    [
        default.map(|reason| Signal::with_reason(MOVES_A_DEFAULT, reason)),
        word.map(|reason| Signal::with_reason(weight, reason)),
        flag.map(|reason| Signal::with_reason(NAMES_A_FLAG, reason)),
        repairs.is_match(title).then(|| Signal::without_reason(REPAIRS)),
    ]
}

fn of_paths(change: &Change, size: &PatchSize) -> [Option<Signal>; 3] {
    let announcements = [("/ReleaseNotes", "release notes"), ("/LangRef.", "LangRef")];
    let touches = |name| change.paths.iter().any(|path| path.contains(name));
    let announcement = announcements.into_iter().find(|&(name, _)| touches(name));
    let is_mostly_prose = size.documented >= 20 && size.documented * 2 > size.added;
    let support = match (size.has_tests, size.documented >= 10 && !is_mostly_prose) {
        (true, true) => Some("tests and documentation"),
        (true, false) => Some("tests"),
        (false, true) => Some("documentation"),
        (false, false) => None,
    };
    [
        announcement.map(|(_, words)| Signal::with_reason(IS_ANNOUNCED, words)),
        is_mostly_prose
            .then(|| Signal::with_reason(IS_MOSTLY_DOCUMENTATION, "mostly documentation")),
        (support.is_some() || is_mostly_prose).then(|| Signal {
            weight: IS_TESTED_OR_DOCUMENTED,
            words: support.map(|support| format!("comes with {support}")),
        }),
    ]
}

/// How large a patch is. Lines of tests are not counted.
#[derive(Default)]
struct PatchSize {
    files: usize,
    added: usize,
    removed: usize,
    /// How many of the added lines are documentation.
    documented: usize,
    has_tests: bool,
    /// Whether the lines were counted, and not guessed.
    has_diff: bool,
}

impl PatchSize {
    fn of(files: &[PathChange], has_diff: bool) -> Self {
        let mut size = Self { files: files.len(), has_diff, ..Self::default() };
        for file in files {
            if project::is_test(&file.path) {
                size.has_tests = true;
            } else if has_diff {
                size.added += file.added as usize;
                size.removed += file.removed as usize;
                size.documented += if is_prose(&file.path) { file.added as usize } else { 0 };
            } else {
                size.added += USUAL_LINES;
            }
        }
        size
    }

    fn signal(&self) -> Signal {
        let weight = LINES_CHANGED * doublings(self.added + self.removed, MAX_LINES)
            + LINES_GAINED * doublings(self.added.saturating_sub(self.removed), MAX_LINES)
            + FILES * doublings(self.files, MAX_FILES);
        /// A change of fewer lines than this does not stand out by its size.
        const LARGE: usize = 50;
        if self.added + self.removed < LARGE {
            return Signal::without_reason(weight);
        }
        let files = text::counted(self.files, "file");
        if !self.has_diff {
            return Signal::with_reason(weight, format!("size ({files})"));
        }
        let [added, removed] = [self.added, self.removed].map(text::grouped);
        let counted = if self.has_tests { " outside tests" } else { "" };
        Signal::with_reason(weight, format!("size ({files}, +{added} -{removed}{counted})"))
    }
}

fn is_prose(path: &str) -> bool {
    let is_in_manual = path.split('/').any(|part| matches!(part, "docs" | "www"));
    is_in_manual || path.ends_with(".rst") || path.ends_with(".md")
}

fn doublings(count: usize, most: usize) -> f64 {
    (count.min(most) as f64 + 1.0).log2()
}
