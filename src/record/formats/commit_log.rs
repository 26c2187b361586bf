//! Parses a commit message into a record: its title, its pull request or review, and the people it
//! names. Every format that carries commits uses this.

use regex::regex;

use super::credit;
use crate::mail::Person;
use crate::record::title::{self, Intent};
use crate::record::{CommitId, Kind, Parsed, Record, Reference};
use crate::text;

pub(super) fn commit(repo: String, id: CommitId, author: Person, log: &str) -> Parsed {
    let (title, message) = text::split_line(log.trim_start());
    // A pull request's title can end in a newline, which puts GitHub's number on the next line.
    let (second, rest) = text::split_line(message);
    let (title, message) = match title::split_number(second.trim()) {
        _ if id.sha().is_none() => split_first_sentence(log.trim_start()),
        Some(("", _)) => (text::field(&format!("{title} {second}")), rest),
        _ => (text::field(title), message),
    };
    let record = Record {
        kind: Kind::Commit,
        actor: author,
        repo: Some(repo),
        pr: id.sha().and_then(|_| own_pull_request(&title, message)),
        differential: differential(message),
        commit: Some(id),
        credited: credit::find(log),
        reviewers: credit::listed_after(&["reviewers:", "reviewer:"], message),
        reviewed_by: credit::listed_after(&["reviewed by:", "reviewed-by:"], message),
        title,
        ..Record::default()
    };
    Parsed::new(record, message)
}

/// The number that GitHub appended to the title on merging, as far as this commit alone can tell.
fn own_pull_request(title: &str, message: &str) -> Option<u32> {
    let (rest, number) = title::split_number(title)?;
    // A cherry-pick and git's `Reapply` keep the title of another commit, number included.
    let is_picked = message.contains("(cherry picked from commit ");
    let is_git_reapply = Intent::of(title) == Intent::Reland
        && rest.starts_with("Reapply \"")
        && rest.ends_with('"')
        && message.contains("This reverts commit ");
    (!is_picked && !is_git_reapply).then_some(number)
}

/// A Subversion log need not start with a title: its first sentence may wrap, and end mid-line.
fn split_first_sentence(log: &str) -> (String, &str) {
    const MAX_WRAPPED_LINES: usize = 4;
    /// A line shorter than this was ended on purpose, and not wrapped.
    const MIN_WRAPPED_LENGTH: usize = 45;
    let (first, rest) = text::split_line(log);
    let (mut line, mut end) = (first, first.len());
    for next in rest.split('\n').take(MAX_WRAPPED_LINES) {
        let written = line.trim_end();
        if next.trim().is_empty() || written.ends_with(['.', '!', '?', ':']) {
            break;
        }
        // A line that starts with a capital is a new sentence, unless the line above cannot end
        // one.
        let is_unfinished = regex!(
            r"(?i-u)(,|\b(a|an|the|of|to|in|on|for|from|by|with|as|at|and|or|that|when|if|is|are|into|than))$"
        );
        let starts_sentence =
            regex!(r"(?-u)^\s*([A-Z][a-z]*\b[ ,]|[-*+>]|[0-9]+[.)]|\w+://|[\w -]+: )");
        let is_list_or_link = regex!(r"(?-u)^\s*([-*+] |[0-9]+[.)] |\w+://)").is_match(next);
        let is_wrapped = is_unfinished.is_match(written)
            || written.len() >= MIN_WRAPPED_LENGTH && !starts_sentence.is_match(next);
        if is_list_or_link || !is_wrapped {
            break;
        }
        let stop = regex!(r"(?-u)[.!?]\s+[A-Z(]").find(next).map(|found| found.start() + 1);
        line = &next[..stop.unwrap_or(next.len())];
        end += 1 + line.len();
    }
    (text::field(&log[..end]), log[end..].trim_start_matches(' '))
}

/// The number of the commit's own Phabricator review. A URL alone on its line may be the wrapped
/// end of a sentence about another review, so a labelled one is preferred.
fn differential(message: &str) -> Option<u32> {
    const LABELS: [&str; 8] = [
        "differential revision:",
        "differential review:",
        "phabricator review:",
        "phabricator revision:",
        "phabricator:",
        "review:",
        "reviewed at",
        "reviewed in",
    ];
    let number = |link: &str| Reference::parse(link.trim_end_matches('.'))?.differential();
    let labelled = |label: &&str| {
        message.lines().rev().find_map(|line| {
            let link = text::strip_prefix_any_case(line.trim_start(), label)?;
            number(link.split_whitespace().find(|word| *word != ":")?)
        })
    };
    let alone = || {
        let lines: Vec<&str> = [""].into_iter().chain(message.lines().map(str::trim)).collect();
        let stands_alone = |pair: &&[&str]| {
            let ends_sentence = pair[0].is_empty() || pair[0].ends_with(['.', '!', ')']);
            let is_link = pair[0].contains("://") || pair[0].starts_with("Reviewed ");
            (ends_sentence || is_link) && pair[1].starts_with("http") && !pair[1].contains(' ')
        };
        let mut numbers = lines.windows(2).filter(stands_alone).filter_map(|pair| number(pair[1]));
        numbers.next().filter(|_| numbers.next().is_none())
    };
    message.contains('D').then(|| LABELS.iter().find_map(labelled).or_else(alone))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_read_to_the_end_of_its_sentence_and_no_further() {
        let long = "Let the cog pass read its direction from the loop rather";
        for (rest, joined) in [
            ("\nthan from a flag. It goes\naway.", " than from a flag."),
            (" than\nCogInfo\n\nMore.", " than CogInfo"),
            ("\nThe flag goes away.", ""),
            (" than\nhttp://example.org/1", " than"),
            ("\n- spin\n- stop", ""),
            (".\nand more", "."),
        ] {
            assert_eq!(split_first_sentence(&format!("{long}{rest}")).0, format!("{long}{joined}"));
        }
        assert_eq!(split_first_sentence("Merging r900140:\nspin the cog").0, "Merging r900140:");
    }

    #[test]
    fn a_label_is_read_however_it_meets_its_link() {
        for label in ["Differential Revision:", "Reviewed at: http", "Reviewed in http"] {
            assert_eq!(differential(&format!("{label}://reviews.llvm.org/D900301")), Some(900_301));
            assert_eq!(differential(&format!("{label}://reviews.example.org/D900301")), None);
        }
    }

    #[test]
    fn another_review_is_not_the_commits_own() {
        for message in [
            "It goes with the one in\nhttp://reviews.llvm.org/D900301",
            "> Review: http://reviews.llvm.org/D900301",
            "Original review: http://reviews.llvm.org/D900301",
        ] {
            assert_eq!(differential(message), None, "{message}");
        }
    }
}
