//! Finds the comments that report a miscompile or a crash, so that a digest can put them first.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::regex;

use super::Window;
use crate::index::ChangeNumber;
use crate::present::quotation;
use crate::query::{Grouping, Query};
use crate::record::quote;
use crate::search::{Matched, Searcher};
use crate::text;

const SEARCHED_BYTES: usize = 64 * 1024;

/// This query finds every comment that [`FaultReport::read`] could accept, so that few need be
/// read.
const CANDIDATES: &str = "kind:comment,review,inline,message is:human \
                        miscompil* OR crash* OR segfault* OR assert*";

#[derive(Clone, Debug)]
pub struct FaultReport {
    /// `miscompile` or `crash`
    pub what: &'static str,
    /// The writer's words, from the sentence that tells of it.
    pub words: String,
}

/// The comments in `window` that may report a fault, sorted by the number of their change.
pub fn candidates(search: Searcher<'_>, window: &Window) -> Result<Vec<(ChangeNumber, Matched)>> {
    let query = Query::parse(CANDIDATES, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC))?;
    search.find(&window.narrow(&query), Grouping::Records)?.by_change()
}

impl FaultReport {
    pub fn is_miscompile(&self) -> bool {
        self.what == "miscompile"
    }

    /// A question, a denial, a supposition or news of a fix is not a report.
    pub fn read(comment: &str) -> Option<Self> {
        let fault = regex!(
            r"(?i)\b((?<wrong>miscompil)|crash|segfault|assert(ion)? fail|(hit|trigger|trip|fail)\w* (an? |the |this )?assert|(this|it) (now )?asserts)"
        );
        let hedge = regex!(
            r"(?i)\b(if|whether|[cw]ould|might|no|not|never|without|avoid\w*|prevent\w*|fix\w*|thanks?|initially|previously|used to)\b|n't\b"
        );
        let is_over = regex!(r"(?i)\b(is|was|been|now) (fixed|gone|resolved)\b|\bto fix it\b");
        let (own, _) = quote::separate(text::head(comment, SEARCHED_BYTES));
        let code = regex!(r"(?s)```.*?(```|\z)|`[^`\n]*`");
        // Code is replaced by as many blanks, so that offsets still fit the original text.
        let prose = code.replace_all(&own, |code: &regex::Captures| " ".repeat(code[0].len()));
        regex!(r"(?s)\S.*?([.?!]+(\s|\z)|:\n|\n\s*\n|\z)").find_iter(&prose).find_map(|sentence| {
            let (start, sentence) = (sentence.start(), sentence.as_str());
            let found = fault.captures(sentence)?;
            let clause = sentence[..found.get(0)?.start()].rsplit([',', ';']).next()?;
            let is_question = sentence.trim().ends_with('?');
            if hedge.is_match(clause) || is_over.is_match(sentence) || is_question {
                return None;
            }
            // Code may open the sentence.
            let blanks = prose[..start].trim_end_matches(' ').len();
            let mut words = quotation::opening(&own[blanks..])?;
            // If the report is nearly all code, the tool's own error line is the best thing to
            // quote.
            let error_line = regex!(r"(?m)^ *((?:LLVM )?ERROR: .*|.*Assertion .*|UNREACHABLE .*)");
            let verdict = error_line.captures(&own).filter(|it| !words.contains(&it[1]));
            if let Some(verdict) = verdict.filter(|_| words.ends_with('…')) {
                let most = 2 * words.len().max(100);
                words = quotation::line(&format!("{words} {}", &verdict[1]), most);
            }
            Some(Self { what: found.name("wrong").map_or("crash", |_| "miscompile"), words })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_quoted_from_its_own_sentence() {
        for (comment, what, words) in [
            ("Miscompile, reduced:\n```\nret i1 0\n```", "miscompile", "Miscompile, reduced: …"),
            ("Nice work. `opt` now\ncrashes here.", "crash", "`opt` now crashes here."),
            ("Not sure why, but we hit an assert.", "crash", "Not sure why, but we hit an assert."),
        ] {
            let fault_report = FaultReport::read(comment).unwrap();
            assert_eq!((fault_report.what, &*fault_report.words), (what, words));
        }
    }

    #[test]
    fn talk_about_crashes_is_no_report() {
        for comment in [
            "Does this still crash?",
            "> It crashes.\n\nLGTM",
            "Thanks for fixing the miscompile.",
            "It doesn't crash for me.",
            "The crash was fixed last week.",
            "Rename it to `crash.ll`, and add an assert.",
        ] {
            assert!(FaultReport::read(comment).is_none(), "{comment}");
        }
    }
}
