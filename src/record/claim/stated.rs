//! Finds the statements that a change reverts, relands or backports another, such as the title
//! `Revert "X (#12)"` or the line `This reverts commit 1234abc`.

use super::{Claim, Relation, Target};
use crate::record::title::{self, Intent, quoted, split_intent, verb};
use crate::record::{Body, Kind, Record, Reference};
use crate::text;

pub(super) fn find(record: &Record, body: &Body) -> Vec<Claim> {
    let intent = Intent::of(&record.title);
    let mut claims = Vec::new();
    in_prose(record, &body.text, &mut claims);
    let is_for_release = title::release_branch(&record.title).is_some();
    // A pull request's commits may revert each other, which concerns no other change.
    if intent != Intent::Plain || is_for_release {
        for patch in &body.patches {
            in_prose(record, &patch.message, &mut claims);
        }
    }
    in_title(record, &mut claims);
    // A Subversion log's first sentence is its title, and any title may list several.
    // The number that GitHub appends is not one of the list.
    let title =
        if record.kind == Kind::Commit { title::bare(&record.title) } else { &record.title };
    in_prose(record, title.split('"').next().unwrap_or_default(), &mut claims);
    if title::is_partial_revert(&record.title) {
        claims.retain(|claim| claim.relation != Relation::Reverts);
    }
    claims
}

fn in_title(record: &Record, claims: &mut Vec<Claim>) {
    // A commit's last number is usually that of its own pull request.
    let own = title::split_number(&record.title).filter(|_| record.kind == Kind::Commit);
    let title = own.map_or(&*record.title, |(rest, _)| rest);
    if title::release_branch(title).is_some()
        && let Some((_, number)) = title::split_number(title)
    {
        let original = Target::Named(Reference::pr(number));
        claims.push(Claim::new(Relation::Backports, original, &record.title));
    }

    let (verb, rest) = split_intent(title);
    let mut claim = |relation, rest: &str| {
        let inner = quoted(rest);
        let numbered = inner.and_then(title::split_number).map(|(_, number)| Reference::pr(number));
        let leading = inner.unwrap_or(rest).split(' ').next().and_then(|word| {
            reference(word).or_else(|| reference(&format!("r{word}")).filter(|_| record.is_svn()))
        });
        let is_in_description = claims.iter().any(|claim| claim.relation == relation);
        // `Reland "X" (#2)` may end in the number of the revert, so that number is the last resort.
        let anywhere = || {
            let outside = &rest[inner.map_or(0, |inner| 1 + inner.len())..];
            let numbers = outside.split(' ').filter(|word| word.contains('#'));
            let is_trusted = relation == Relation::Relands || outside.ends_with(')');
            numbers.filter_map(reference).next().filter(|_| is_trusted)
        };
        // `git revert` ends a reland's title in the number of the revert.
        let is_reland = inner.is_some_and(|inner| Intent::of(inner) == Intent::Reland);
        let numbered = numbered.filter(|_| !(is_reland && is_in_description));
        let leading = leading.filter(|_| inner.is_none() || !is_in_description);
        let named = numbered.or(leading).or_else(|| anywhere().filter(|_| !is_in_description));
        // A quoted title is kept beside a sha, which may be from the author's own clone.
        let titled = inner.or(Some(rest).filter(|_| named.is_none() && !is_in_description));
        let titled = titled.map(title::bare).filter(|title| !title.is_empty());
        let targets = [named.map(Target::Named), titled.map(|title| Target::Titled(title.into()))];
        let targets = targets.into_iter().flatten();
        claims.extend(targets.map(|target| Claim::new(relation, target, &record.title)));
    };
    match verb {
        Intent::Plain if Intent::of(title) == Intent::Reland => {
            claim(Relation::Relands, &title.replace(" (reland)", "").replace(" (Reland)", ""));
        }
        Intent::Plain => {}
        Intent::Reland => claim(Relation::Relands, rest),
        Intent::Revert => {
            claim(Relation::Reverts, rest);
            if let Some((Intent::Revert, original)) = quoted(rest).map(split_intent) {
                claim(Relation::Relands, original);
            }
        }
    }
}

fn in_prose(record: &Record, prose: &str, claims: &mut Vec<Claim>) {
    let (intent, is_svn) = (Intent::of(&record.title), record.is_svn());
    let mut in_fence = false;
    let lines = prose.lines().filter(|line| {
        let is_fence = line.trim_start().starts_with("```");
        in_fence ^= is_fence;
        !(in_fence || is_fence || line.starts_with('>'))
    });
    let (mut words, mut is_new_paragraph) = (Vec::new(), true);
    for line in lines {
        let is_first = std::mem::replace(&mut is_new_paragraph, line.trim().is_empty());
        let word = |(at, text)| Word { text, line, opens_paragraph: is_first && at == 0 };
        words.extend(line.split_whitespace().enumerate().map(word));
    }

    let mut at = 0;
    while at < words.len() {
        let (word, after) = (&words[at], &words[at + 1..]);
        let before = at.checked_sub(1).map_or("", |at| words[at].text);
        // "Unlike #2, which reverts #1" and "#2, which is a revert of #1" are about another change.
        let is_relative = |back| {
            let earlier = at.checked_sub(back).map(|at: usize| words[at].text);
            matches!(earlier, Some("which" | "(which" | "that" | "(that"))
        };
        let is_about_another_change = is_relative(1) || before == "a" && is_relative(3);
        at += 1;
        let relation = stated_by(word, before, after, intent).filter(|_| !is_about_another_change);
        let Some(relation) = relation else { continue };
        let (listed, length) = listed_references(after, is_svn);
        at += length;
        if is_hypothetical_or_partial(&words[at - 1..]) {
            continue;
        }
        for (named, line) in listed {
            let evidence = if std::ptr::eq(line, word.line) {
                text::field(line)
            } else {
                format!("{} {}", text::field(word.line), text::field(line))
            };
            claims.push(Claim::new(relation, Target::Named(named), &evidence));
        }
    }
}

/// The relation that `word` states, given its neighbours and the intent of the title.
fn stated_by(word: &Word, before: &str, after: &[Word], intent: Intent) -> Option<Relation> {
    if word.text == "picked" && before == "(cherry" {
        return Some(Relation::Backports);
    }
    let (relation, is_statement) = verb(word.text.trim_end_matches(':'))?;
    if title::is_partial(before) {
        return None;
    }
    let is_announced = matches!(
        (relation, intent),
        (Relation::Reverts, Intent::Revert) | (Relation::Relands, Intent::Reland)
    );
    let opens_sentence = word.opens_paragraph || before.ends_with(['.', ':', '*', '-']);
    let is_imperative = opens_sentence && word.text.starts_with(char::is_uppercase);
    let is_noun =
        matches!(before, "a" | "This") && after.first().is_some_and(|next| next.text == "of");
    (is_statement || is_announced || is_imperative || is_noun).then_some(relation)
}

/// Whether what follows a list of references makes the statement hypothetical ("would also fix it")
/// or partial ("for Darwin only"). `words` starts with the list's last word.
fn is_hypothetical_or_partial(words: &[Word]) -> bool {
    const PREDICATES: [&str; 13] = [
        "would", "could", "should", "might", "may", "will", "did", "does", "didn't", "doesn't",
        "fixes", "is", "also",
    ];
    let clause = words.windows(2).take(5).take_while(|pair| {
        !pair[0].text.ends_with(['.', ',', ':', ';']) && !pair[1].opens_paragraph
    });
    let clause: Vec<&str> =
        clause.map(|pair| pair[1].text.trim_matches(['.', ',', '(', ')'])).collect();
    match clause[..] {
        [first, ..] if PREDICATES.contains(&first) || title::is_partial(first) => true,
        ["only" | "except", ..] | ["in", "part", ..] => true,
        ["for" | "on" | "in", .., "only"] => true,
        _ => false,
    }
}

struct Word<'a> {
    text: &'a str,
    line: &'a str,
    opens_paragraph: bool,
}

/// Reads a list such as `commits a ("Title"), b and c`, or one with an item on each line. Returns
/// each reference with its line, and how many words the list takes up.
fn listed_references<'a>(words: &[Word<'a>], is_svn: bool) -> (Vec<(Reference, &'a str)>, usize) {
    const FILLERS: &str = "of from the following commit commits pr revision revisions svn change \
                           changes patch and also & - *";
    /// These are skipped only after a first reference, as in `a (and its follow-up b)`.
    const JOINERS: &str = "as well along together with plus its their follow-up follow-ups followup \
                           followups subsequent dependent related fix fixes fixup fixups patches";
    const MAX_WORDS_BETWEEN_REFERENCES: usize = 64;
    let (mut found, mut length, mut is_in_title, mut bullet_line) = (Vec::new(), 0, false, "");
    for (at, word) in words.iter().enumerate() {
        let bare = word.text.trim_end_matches([':', ',', '.']);
        let is_one_of = |list: &str| {
            list.split(' ').any(|filler| bare.trim_start_matches('(').eq_ignore_ascii_case(filler))
        };
        if at > length + MAX_WORDS_BETWEEN_REFERENCES {
            break;
        }
        if is_in_title || !found.is_empty() && bare.starts_with("(\"") {
            is_in_title = !bare.ends_with("\")");
            continue;
        }
        // Any word before a full sha is taken for a misspelling of "commit".
        let is_misspelt = at == 0
            && !title::is_partial(bare)
            && reference(bare).is_none()
            && words.get(1).is_some_and(|next| next.text.len() >= 40 && !next.text.contains('/'));
        if std::ptr::eq(word.line, bullet_line)
            || is_misspelt
            || is_one_of(FILLERS)
            || !found.is_empty() && is_one_of(JOINERS)
        {
            continue;
        }
        let named = references(word.text, is_svn);
        if named.is_empty() {
            break;
        }
        found.extend(named.into_iter().map(|named| (named, word.line)));
        length = at + 1;
        if word.line.trim_start().starts_with(['*', '-']) && !word.line.contains("revert") {
            bullet_line = word.line;
        } else if word.text.ends_with(['.', ')', ':']) {
            break;
        }
    }
    (found, length)
}

/// Reads the references in one word, such as `r1001,r1002`. In the log of a Subversion commit, a
/// bare number is a revision.
fn references(word: &str, is_svn: bool) -> Vec<Reference> {
    let read = |part: &str| {
        let part = part.trim_matches(['.', ':', ';', '(', ')']);
        let numbered = text::number(part).filter(|_| is_svn && part.len() >= 5);
        let one = || Vec::from_iter(numbered.map(Reference::svn).or_else(|| reference(part)));
        revisions(part).unwrap_or_else(one)
    };
    word.split(',').flat_map(read).collect()
}

/// Expands `r1001-r1003`. A long range gives only its ends, since other people's commits probably
/// lie between them.
fn revisions(range: &str) -> Option<Vec<Reference>> {
    let (first, last) = range.strip_prefix('r')?.split_once('-')?;
    let (first, last): (u32, u32) =
        (text::number(first)?, text::number(last.trim_start_matches('r'))?);
    let numbers =
        if last.checked_sub(first)? < 8 { (first..=last).collect() } else { vec![first, last] };
    Some(numbers.into_iter().map(Reference::svn).collect())
}

fn reference(word: &str) -> Option<Reference> {
    let word = word.rsplit("](").next()?;
    Reference::parse(word.trim_matches(['.', ',', ':', ';', '(', ')', '`', '"', '\'', '<', '>']))
}

#[cfg(test)]
mod tests {
    /// Leaves out follow-ups and mentions, and a quoted title where there is also a number.
    fn claims(title: &str, text: &str) -> Vec<String> {
        let mut claims = crate::record::claim::described(title, text);
        claims.retain(|claim| claim.starts_with("re") || claim.starts_with("backports"));
        if claims.iter().any(|claim| !claim.contains('"')) {
            claims.retain(|claim| !claim.contains('"'));
        }
        claims
    }

    #[test]
    fn every_spelling_of_a_link() {
        for (title, text, expected) in [
            ("Revert \"Spin\"", "The bots are red. Reverts llvm/llvm-project#12", "reverts #12"),
            (
                "Revert \"Spin (#12)\"",
                "This reverts commit 1234abc.",
                "reverts 1234abc, reverts #12",
            ),
            (
                "Cog: Undo",
                "This functionally reverts 1234abc and\n5678def.",
                "reverts 1234abc, reverts 5678def",
            ),
            ("Revert \"Spin the…", "", "reverts \"Spin the…\""),
            ("Revert r900140, it hangs", "", "reverts r900140"),
            ("Revert \"Spin\"", "", "reverts \"Spin\""),
            ("Temporarily revert r900140.", "", "reverts r900140"),
            ("Reverted r900140 and r900142", "", "reverts r900140, reverts r900142"),
            ("--- Reverse-merging r900140 into '.':", "", "reverts r900140"),
            ("Undo", "Revert r900140-r900141.", "reverts r900140, reverts r900141"),
            (
                "Undo",
                "This reverts commit 1234abc (\"A b\") and commit 5678def (\"C\").",
                "reverts 1234abc, reverts 5678def",
            ),
            (
                "Undo",
                "This reverts the following commits:\n* 1234abc A #99\n* 5678def B",
                "reverts 1234abc, reverts 5678def",
            ),
            ("Undo", &format!("This reverts comit {}.", "1234abc8".repeat(5)), "reverts 1234abc81"),
            ("This reverts r900140,r900141.", "", "reverts r900140, reverts r900141"),
            ("Revert r900140 (and follow-up r900142)", "", "reverts r900140, reverts r900142"),
            ("Undo", "Reverts r900142, which is a revert of r900140.", "reverts r900142"),
            ("Resubmit r900140 with a fix", "", "relands r900140"),
            ("Spin (reland)", "", "relands \"Spin\""),
            ("Partially revert \"Spin (#12)\"", "This reverts commit 1234abc for one target.", ""),
            ("Revert \"Revert \"Spin (#12)\" (#13)\"", "", "reverts #13, relands #12"),
            ("Reland \"Spin\" (#13)", "This is a reland of #12.", "relands #12"),
            ("[Cog] Re-land #12: fix #99", "", "relands #12"),
            ("[Reland][Cog] Spin", "", "relands \"[Cog] Spin\""),
            ("release/22.x: Spin (#12)", "Backport: 1234abc", "backports 1234abc, backports #12"),
            ("Spin", "Merging r900140:\nSpin", "backports r900140"),
            ("Merge 'r900140 - Spin'", "", "backports r900140"),
        ] {
            assert_eq!(claims(title, text).join(", "), expected, "{title}");
        }
    }

    #[test]
    fn talk_about_reverting_is_no_revert() {
        for text in [
            "I reverted changes in 1234abc.",
            "An alternative to #13, which reverts #12.",
            "This is needed before we can\nReland #12.",
            "It should then be safe to revert https://reviews.llvm.org/D900302 too.",
            "The lid sticks. Reverting #12 would also fix it.",
            "This reverts commit 1234abc for Darwin only.",
            "This reverts most of r900140.",
            "This partially reverts commit 1234abc.",
            "> This reverts commit 1234abc.",
            "```\nThis reverts commit 1234abc.\n```",
        ] {
            assert_eq!(claims("Spin", text), [""; 0], "{text}");
        }
    }
}
