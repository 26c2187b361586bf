//! Finds each pull request, commit or review that a text names, and decides from the sentence
//! around it whether this change follows up on it ("Fix the build after #12") or only mentions it
//! ("Similar to #12"). Reverts, relands and backports are in `stated.rs`.

use regex::regex;

use super::{Claim, Relation, Target};
use crate::record::title::{self, Intent};
use crate::record::{Record, Reference, reference};
use crate::{project, text};

/// How far a sentence is read on each side of a reference, in bytes.
const SENTENCE_BYTES: usize = 160;

pub(super) fn find(record: &Record, prose: &str) -> Vec<Claim> {
    let is_fix = fix_words().is_match(&record.title);
    // The title of a revert or reland is mostly that of another change.
    let is_plain = Intent::of(&record.title) == Intent::Plain;
    // `[gn] Port SHA` does for GN's or Bazel's files what that commit did for CMake's.
    let is_port = !record.paths.is_empty() && record.touched().all(project::is_mirrored_build);
    let mut claims = Vec::new();
    let mut read = |text: &str, text_kind: TextKind| {
        let mut last: Option<(usize, Relation)> = None;
        for (span, reference) in reference::all_in(text) {
            // In code and logs, `#1` is the number of an attribute or a stack frame.
            let is_small = matches!(reference, Reference::Pr { number: ..100, .. });
            if is_small && text_kind == TextKind::CodeBlock || text[span.end..].starts_with(" 0x") {
                continue;
            }
            let sentence = Sentence::around(text, span.start, span.end);
            let in_list = last.filter(|&(end, _)| continues_list(&text[end..span.start]));
            let relation = match in_list {
                Some((_, relation)) => relation,
                None if is_port && text_kind == TextKind::Title => Relation::FollowsUp,
                None if sentence.follows_up(text_kind, is_fix) => Relation::FollowsUp,
                None => Relation::Mentions,
            };
            last = Some((span.end, relation));
            claims.push(Claim {
                may_move_code: !is_plain || revert_or_reland_words().is_match(&sentence.before),
                may_follow_up: sentence.may_follow_up(text_kind) && !sentence.only_uses_it(),
                ..Claim::new(relation, Target::Named(reference), sentence.text)
            });
        }
    };
    let quotes_a_title = !is_plain && title::quoted(title::split_intent(&record.title).1).is_some();
    read(&record.title, if quotes_a_title { TextKind::QuotedTitle } else { TextKind::Title });
    for (nth, part) in prose.split("```").enumerate() {
        read(part, if nth % 2 == 0 { TextKind::Prose } else { TextKind::CodeBlock });
    }
    claims
}

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    Title,
    Prose,
    QuotedTitle,
    CodeBlock,
}

/// Whether two references with this text between them are items of one list.
fn continues_list(between: &str) -> bool {
    between.len() < 12 && regex!(r"^[\s,/&+]*(and|or|-|to)?\s*$").is_match(between)
}

fn fix_words() -> &'static regex::Regex {
    regex!(
        r"(?i-u)\b(fix\w*|bugfix|correct(s|ed|ing|ion)?|repair\w*|unbreak\w*|appease\w*|pacify|placate|silenc\w+|work[ -]?around|restor\w+|xfail\w*)\b"
    )
}

fn revert_or_reland_words() -> &'static regex::Regex {
    regex!(
        r"(?i-u)\b(revert|undo|revers|back(s|ed|ing)? ?(\w+ )?out|roll\w*[ -]?back|unrevert|re-?(land|appl|commit|submit|instat|introduc)|restor|resurrect|(second|another|previous) (attempt|try)|(back|forward-)?port|cherry|merg)"
    )
}

/// The sentence around a reference. `before` and `after` are in lower case and on one line.
struct Sentence<'a> {
    text: &'a str,
    before: String,
    after: String,
}

impl<'a> Sentence<'a> {
    fn around(text: &'a str, start: usize, end: usize) -> Self {
        let stop = regex!(r"[.!?]\s|\n\s*(\n|[-*] )");
        let earliest = text.ceil_char_boundary(start.saturating_sub(SENTENCE_BYTES));
        let first = stop.find_iter(&text[earliest..start]).last().map_or(0, |found| found.end());
        let (first, ahead) = (earliest + first, text::head(&text[end..], SENTENCE_BYTES));
        let last = end + stop.find(ahead).map_or(ahead.len(), |found| found.start() + 1);
        let plain = |words: &str| text::field(words).to_lowercase();
        let mut before = plain(&text[first..start]);
        // Filler is dropped, so "broken by my recent LLVM commit (r1)" reads as "broken by r1".
        let filler = regex!(
            r"(?-u)([\s(\[`:]|\b(my|the|this|a|recent|previous|earlier|last|llvm|clang|svn|upstream|commits?|revisions?|rev|changes?|patch|pr|pull request)\b)+$"
        );
        before.truncate(filler.find(&before).map_or(before.len(), |found| found.start()));
        Self { text: &text[first..last], before, after: plain(&text[end..last]) }
    }

    /// Whether the sentence is the author's own, and does more than point to the other change.
    fn may_follow_up(&self, text_kind: TextKind) -> bool {
        let is_mail_quote = self.text.trim_start().starts_with('>');
        matches!(text_kind, TextKind::Title | TextKind::Prose)
            && !is_mail_quote
            && !self.is_only_a_pointer()
    }

    fn follows_up(&self, text_kind: TextKind, is_fix: bool) -> bool {
        if !self.may_follow_up(text_kind) {
            return false;
        }
        let (before, is_title) = (&*self.before, text_kind == TextKind::Title);
        let preposition = regex!(r"(?-u)\b(after|in|from|by|for|since|of|on|to|with|following)$");
        let is_object = regex!(
            r"(?-u)\b(fix(es|ing)?|fix(es|ing)?[ -]forward( for| of)?|forward[ -]fix( for| of)?|corrects?|improves?|extends?|generali[sz]es?|restricts?|refines?|simplif(y|ies)|tweaks?|completes?|finish(es)?|clean ?up|adjusts?|rework|rewrite|expands?|augments?|limits?|match)$"
        );
        let opens = regex!(r"^(summary)?:? ?(in|after|since|with|as of)?$");
        self.says_follow_up()
            || self.blames()
            || is_object.is_match(before)
            || self.extends_it()
            || self.was_made_necessary()
            || preposition.is_match(before)
                && (is_title || fix_words().is_match(before) || self.adds_test())
            || is_fix && is_title
            || is_fix && (opens.is_match(before) && self.after.len() > 8 || self.names_origin())
    }

    /// Matches "similar to r1", "see r1" and "fixed by r1".
    fn is_only_a_pointer(&self) -> bool {
        let pointing = regex!(
            r"(?-u)\b(just as|in the same spirit as|identical to|similar(ly)?( \w+){0,3} (to|in|as)|analogous to|(un)?like( in)?|as( \w+){0,3} in|same( \w+){0,3} (as|in)|see( also)?|cf\.?|cc|based on( (?u:\S)+){0,6}|inspired by|builds? (up)?on|on top of|(context|background|reference)( in| is in)?|now that|thanks to|related to|(^|is )part of|depends on|requires|(bump|upgrade)\w*( (?u:\S)+){1,3} to|(fixed|resolved|addressed|reverted|discussed) (\w+ly |upstream )?(in|by|with)|issue|bug)$"
        );
        let is_feedback = regex!(
            r"(?-u)\b(pointed out|brought up|suggested|requested|feedback|review of|post-commit)\b"
        );
        pointing.is_match(&self.before) && !is_feedback.is_match(&self.before)
    }

    /// Matches "This uses the helper from r1". Such a change may touch r1's files without fixing
    /// it.
    fn only_uses_it(&self) -> bool {
        regex!(r"(?-u)\b((re)?us(es?|ing)|relies on|calls)\b").is_match(&self.before)
    }

    fn says_follow_up(&self) -> bool {
        let pattern = regex!(
            r"(?-u)\b(follow(s|ing)?[ -]?(up|on)|amend\w*|addendum|fix-?ups?|post[- ]?(commit|merge)|(review|code review) (comments?|feedback)|feedback|forgot(ten)?|missed|missing|omitted|overlooked|oversight|accident\w+|[iu]nadvertent\w*|premature\w*|in response to|review of|supposed to|apologies|sorry|tweak to|lost|reflect|in sync with|out-of-date|pointed out|brought up|suggest(ed|ions?)|unintend?\w+|should have been|left ?over|fall ?out|refinement|continu(es?|ation)|(partial\w*|partly) (revert|undo|re-?(land|appl))\w*|revert\w*|undo(es|ing)?|backs? out)\b( (?u:\S)+){0,7}$"
        );
        pattern.is_match(&self.before)
    }

    /// Matches "broken by r1" and "r1 caused a crash".
    fn blames(&self) -> bool {
        let harm = regex!(
            r"(?-u)\b(regress\w+|broke\w*|break\w*|(bug|crash|crasher|leak|warning|error|failure|fail|typo|mistake|miscompile|issue|problem)(s|es|ing|ed)?)\b( (?u:\S)+){0,6} (after|since|in|from|by|with)$"
        );
        let did_harm = regex!(
            r"(?-u)^[)\]`,]* ?(which |that |has |had |i |we )*(broke|breaks|regressed|caus(ed|es)|missed|forgot|unwittingly|exposed|accidentally|inadvertently|unintentionally|mistakenly|incorrectly|mishandle[ds]|failed to|was (missing|incomplete|wrong|too)|(introduced|exposed) (\w+ ){0,3}(bug|regression|issue|crash|warning|error|problem|leak))"
        );
        let is_cause = regex!(
            r"(?-u)\b((exposed|triggered|caused) by( diff)?|regression of|leftovers? (of|from)|better fix (for|than) ((?u:\S)+ ){0,4}(in|of))[ :-]*$"
        );
        let went_on_to_harm = regex!(
            r"(?-u)\b(which|but( it)?|and (this|it|the)( test)?|this) (broke|breaks|fails|caused|regressed|missed|did ?n[o']t|was (wrong|never|not))\b"
        );
        harm.is_match(&self.before)
            || is_cause.is_match(&self.before)
            || did_harm.is_match(&self.after)
            || went_on_to_harm.is_match(&self.after)
    }

    /// Matches "This expands the logic from r1".
    fn extends_it(&self) -> bool {
        let reworks = regex!(
            r"(?-u)^this (patch |commit |change )?(expands|extends|limits|completes|corrects|refines)( (?u:\S)+){1,4} (from|in|of|by)$|\bprevious attempt (at|in)$|\bbots? did ?n[o']t like$"
        );
        reworks.is_match(&self.before)
    }

    /// Matches "This was introduced in r1" and "It is needed after r1".
    fn was_made_necessary(&self) -> bool {
        let pattern = regex!(
            r"(?-u)^(this|that|it|which) (was|is) introduced (in|by|with)$|\bas a result of\b|\b(needed|required|necessary|unused|dead|obsolete|no longer \w+) (after|since|as of)$"
        );
        pattern.is_match(&self.before)
    }

    fn names_origin(&self) -> bool {
        regex!(
            r"(?-u)\b((introduced|caused|exposed|triggered|lost) (\w+ )?(by|in|with)|introduced|after|since|as of)$"
        )
        .is_match(&self.before)
    }

    fn adds_test(&self) -> bool {
        regex!(r"(?-u)\b(tests?|test ?cases?|coverage|documentation|release notes?) (for|of)$")
            .is_match(&self.before)
    }
}

#[cfg(test)]
mod tests {
    use crate::record::claim::described;

    #[test]
    fn a_fix_is_a_follow_up() {
        for (title, text, cited) in [
            ("Fix the build after #900101", "", "#900101"),
            ("Oil", "Fixes a crash introduced by 1234abc.", "1234abc"),
            ("Oil", "It squeaks. This is a follow-up\nto llvm#900101.", "#900101"),
            ("Add the file missed in rC900140", "", "r900140"),
            ("Oil", "Post-commit review of https://reviews.llvm.org/rL900140.", "r900140"),
            ("Oil", "r900140 broke the lantern bots.", "r900140"),
            ("Oil", "The cog has been failing since my commit (r900140).", "r900140"),
            ("Oil", "This partially reverts commit 1234abc.", "1234abc"),
            ("Oil", "This reverts commit 1234abc for Darwin only.", "1234abc"),
            ("Appease the bots about r900140", "", "r900140"),
            ("Oil", "r900140 spun the cog, which broke the rim.", "r900140"),
            ("Fixed test in r900140", "", "r900140"),
            ("Oil", "The flag got lost in r900140.", "r900140"),
            ("Oil", "It squeaks. This was introduced in r900140.", "r900140"),
            ("Oil", "Based on a review of r900140.", "r900140"),
            ("Oil", "As pointed out in D900301, it squeaks.", "D900301"),
            ("Revert the rim part of r900140", "", "r900140"),
            ("Revert part of r900140", "", "r900140"),
        ] {
            assert_eq!(described(title, text), [format!("follows_up {cited}")], "{title} {text}");
        }
        let both = described("Fix the tests of r900140 and r900141", "");
        assert_eq!(both, ["follows_up r900140", "follows_up r900141"]);
    }

    #[test]
    fn any_other_reference_is_a_mention() {
        for (title, text, cited) in [
            ("Fix the rim", "Similar to #900101, for rims.", "#900101"),
            ("Test a crash that was fixed by r900140", "", "r900140"),
            ("Bump the cogs to 1234abc", "", "1234abc"),
            ("Oil", "It uses the can of revision 900140.", "r900140"),
            ("Oil", "See https://github.com/llvm/llvm-project/pull/900101.", "#900101"),
            ("Oil", "> Fix the build after r900140", "r900140"),
            ("Oil", "```\n#0 0x12 in spin\nbroken by 1234abc\n```", "1234abc"),
        ] {
            assert_eq!(described(title, text), [format!("mentions {cited}")], "{title} {text}");
        }
    }
}
