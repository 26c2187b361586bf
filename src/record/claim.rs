//! What a title or description says about other changes: reverts, relands and backports.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::title::{self, Intent, announcement, quoted};
use super::{Body, CommitId, Kind, Record, Reference};
use crate::text;

/// One record cannot tie up more changes than this.
const MOST_CLAIMS: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub relation: Relation,
    pub target: Target,
    /// The words that say so.
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Named(Reference),
    /// For a revert or reland that gives no number.
    Titled(String),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Relation {
    Reverts,
    RevertedBy,
    Relands,
    RelandedBy,
    Backports,
    BackportedBy,
    StackedOn,
    StackedUnder,
}

impl Relation {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The same link, seen from its other end.
    pub fn inverse(self) -> Self {
        match self {
            Self::Reverts => Self::RevertedBy,
            Self::RevertedBy => Self::Reverts,
            Self::Relands => Self::RelandedBy,
            Self::RelandedBy => Self::Relands,
            Self::Backports => Self::BackportedBy,
            Self::BackportedBy => Self::Backports,
            Self::StackedOn => Self::StackedUnder,
            Self::StackedUnder => Self::StackedOn,
        }
    }
}

/// The relation that a word names, and whether it states a fact wherever it stands.
pub(super) fn verb(word: &str) -> Option<(Relation, bool)> {
    if !word.starts_with(['r', 'R', 'b', 'B', 'M']) || word.len() > 15 {
        return None;
    }
    Some(match word.to_ascii_lowercase().replace('-', "").as_str() {
        "reverts" | "reversemerging" => (Relation::Reverts, true),
        "revert" | "reverting" | "reverted" => (Relation::Reverts, false),
        "relands" | "reapplies" | "recommits" => (Relation::Relands, true),
        "reland" | "relanding" | "reapply" | "reapplying" | "recommit" | "recommitting" => {
            (Relation::Relands, false)
        }
        "backports" => (Relation::Backports, true),
        "backport" | "backporting" | "merging" => (Relation::Backports, false),
        _ => return None,
    })
}

pub(super) fn find(record: &Record, body: &Body) -> Vec<Claim> {
    let intent = Intent::of(&record.title);
    let mut claims = Vec::new();
    in_prose(&body.text, intent, &mut claims);
    let is_for_release = title::release_branch(&record.title).is_some();
    // A series may revert its own commits, which is of no concern to others.
    if intent != Intent::Plain || is_for_release {
        for patch in &body.patches {
            in_prose(&patch.message, intent, &mut claims);
        }
    }
    in_title(record, &mut claims);
    // Subversion's `Merging r123:` is the first line of its log, and a title may list several.
    let first_word = record.title.split(' ').find(|word| *word != "---").unwrap_or_default();
    if intent == Intent::Revert || intent == Intent::Plain && verb(first_word).is_some() {
        in_prose(&record.title, intent, &mut claims);
    }
    let words: Vec<&str> = record.title.split(' ').collect();
    if words.windows(2).any(|pair| title::is_partial(pair[0]) && verb(pair[1]).is_some()) {
        claims.retain(|claim| claim.relation != Relation::Reverts);
    }
    claims
}

fn add(claims: &mut Vec<Claim>, relation: Relation, target: Target, evidence: &str) {
    let is_repeat = claims.iter().any(|known| known.relation == relation && known.target == target);
    if !is_repeat && claims.len() < MOST_CLAIMS {
        let evidence = text::shorten(&text::field(evidence), 240).into_owned();
        claims.push(Claim { relation, target, evidence });
    }
}

fn in_title(record: &Record, claims: &mut Vec<Claim>) {
    // A commit's last number is usually that of its own pull request.
    let own = title::split_number(&record.title).filter(|_| record.kind == Kind::Commit);
    let title = own.map_or(&*record.title, |(rest, _)| rest);
    if title::release_branch(title).is_some()
        && let Some((_, number)) = title::split_number(title)
    {
        add(claims, Relation::Backports, Target::Named(Reference::pr(number)), &record.title);
    }

    let (verb, rest) = announcement(title);
    let mut claim = |relation, rest: &str| {
        let inner = quoted(rest);
        let numbered = inner.and_then(title::split_number).map(|(_, number)| Reference::pr(number));
        // Where there is no sha, a bare number is a revision.
        let is_svn = record.commit.as_ref().is_some_and(|commit| commit.sha().is_none());
        let leading = rest.split(' ').next().and_then(|word| {
            reference(word).or_else(|| reference(&format!("r{word}")).filter(|_| is_svn))
        });
        let is_explained = claims.iter().any(|claim| claim.relation == relation);
        // `Reland "X" (#2)` may end in the number of the revert, so it is the last resort.
        let anywhere = || {
            let outside = &rest[inner.map_or(0, |inner| 1 + inner.len())..];
            let numbers = outside.split(' ').filter(|word| word.contains('#'));
            numbers
                .filter_map(reference)
                .next()
                .filter(|_| relation == Relation::Relands || outside.ends_with(')'))
        };
        let target = match numbered.or(leading) {
            Some(named) => Target::Named(named),
            None if is_explained || rest.is_empty() => return,
            None => anywhere().map_or_else(
                || Target::Titled(title::bare(inner.unwrap_or(rest)).to_owned()),
                Target::Named,
            ),
        };
        add(claims, relation, target, &record.title);
    };
    match verb {
        Intent::Plain if Intent::of(title) == Intent::Reland => {
            claim(Relation::Relands, &title.replace(" (reland)", "").replace(" (Reland)", ""));
        }
        Intent::Plain => {}
        Intent::Reland => claim(Relation::Relands, rest),
        Intent::Revert => {
            claim(Relation::Reverts, rest);
            if let Some((Intent::Revert, original)) = quoted(rest).map(announcement) {
                claim(Relation::Relands, original);
            }
        }
    }
}

fn in_prose(prose: &str, intent: Intent, claims: &mut Vec<Claim>) {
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

    for (at, word) in words.iter().enumerate() {
        let before = at.checked_sub(1).map_or("", |at| words[at].text);
        let after = &words[at + 1..];
        let opens_sentence = word.opens_paragraph || before.ends_with(['.', ':', '*', '-']);
        let relation = match verb(word.text.trim_end_matches(':')) {
            _ if word.text == "picked" && before == "(cherry" => Relation::Backports,
            // "Unlike #2, which reverts #1" is about another change.
            _ if title::is_partial(before) || matches!(before, "which" | "that") => continue,
            Some((relation, true)) => relation,
            Some((relation, false)) => {
                let is_announced = matches!(
                    (relation, intent),
                    (Relation::Reverts, Intent::Revert) | (Relation::Relands, Intent::Reland)
                );
                let is_imperative = opens_sentence && word.text.starts_with(char::is_uppercase);
                let is_noun = matches!(before, "a" | "This")
                    && after.first().is_some_and(|next| next.text == "of");
                if !(is_announced || is_imperative || is_noun) {
                    continue;
                }
                relation
            }
            None => continue,
        };
        for (named, line) in listed_references(after) {
            let evidence = if std::ptr::eq(line, word.line) {
                text::field(line)
            } else {
                format!("{} {}", text::field(word.line), text::field(line))
            };
            add(claims, relation, Target::Named(named), &evidence);
        }
    }
}

struct Word<'a> {
    text: &'a str,
    line: &'a str,
    opens_paragraph: bool,
}

/// The references of `commits a ("Title"), b and c`, or of a list with one on each line, and their lines.
fn listed_references<'a>(words: &[Word<'a>]) -> Vec<(Reference, &'a str)> {
    const FILLERS: [&str; 14] = [
        "of",
        "from",
        "the",
        "following",
        "commit",
        "commits",
        "pr",
        "revision",
        "change",
        "patch",
        "and",
        "&",
        "-",
        "*",
    ];
    let (mut found, mut is_in_title, mut item) = (Vec::new(), false, "");
    for word in words.iter().take(8 * MOST_CLAIMS) {
        let bare = word.text.trim_end_matches([':', ',', '.']);
        if is_in_title || !found.is_empty() && bare.starts_with("(\"") {
            is_in_title = !bare.ends_with("\")");
            continue;
        }
        if std::ptr::eq(word.line, item)
            || FILLERS.iter().any(|filler| bare.eq_ignore_ascii_case(filler))
        {
            continue;
        }
        let named = revisions(bare).unwrap_or_else(|| Vec::from_iter(reference(word.text)));
        if named.is_empty() {
            break;
        }
        found.extend(named.into_iter().map(|named| (named, word.line)));
        if word.line.trim_start().starts_with(['*', '-']) && !word.line.contains("revert") {
            item = word.line;
        } else if word.text.ends_with(['.', ')', ':']) {
            break;
        }
    }
    found
}

/// `r1001-r1003`. In a longer range, other people's commits probably lie between the ends.
fn revisions(range: &str) -> Option<Vec<Reference>> {
    let (first, last) = range.strip_prefix('r')?.split_once("-r")?;
    let (first, last): (u32, u32) = (text::number(first)?, text::number(last)?);
    let numbers =
        if last.checked_sub(first)? < 8 { (first..=last).collect() } else { vec![first, last] };
    Some(numbers.into_iter().map(|number| Reference::Commit(CommitId::Svn(number))).collect())
}

fn reference(word: &str) -> Option<Reference> {
    let word = word.rsplit("](").next()?;
    Reference::parse(word.trim_matches(['.', ',', ':', ';', '(', ')', '`', '"', '<', '>']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(title: &str, text: &str) -> Vec<String> {
        let record = Record { kind: Kind::Pr, title: title.into(), ..Record::default() };
        let found = find(&record, &Body { text: text.into(), ..Body::default() });
        let describe = |claim: Claim| match claim.target {
            Target::Named(reference) => format!("{} {reference}", claim.relation.name()),
            Target::Titled(title) => format!("{} {title:?}", claim.relation.name()),
        };
        found.into_iter().map(describe).collect()
    }

    #[test]
    fn every_spelling_of_a_link() {
        for (title, text, expected) in [
            (
                "Revert \"Spin\"",
                "The bots are red. Reverts llvm/llvm-project#12",
                &["reverts #12"][..],
            ),
            (
                "Revert \"Spin (#12)\"",
                "This reverts commit 1234abc.",
                &["reverts 1234abc", "reverts #12"],
            ),
            (
                "Cog: Undo",
                "This functionally reverts 1234abc and\n5678def.",
                &["reverts 1234abc", "reverts 5678def"],
            ),
            ("Revert \"Spin the…", "", &["reverts \"Spin the…\""]),
            ("Revert r900140, it hangs", "", &["reverts r900140"]),
            ("Revert \"Spin\"", "", &["reverts \"Spin\""]),
            ("Temporarily revert r900140.", "", &["reverts r900140"]),
            ("Reverted r900140 and r900142", "", &["reverts r900140", "reverts r900142"]),
            ("--- Reverse-merging r900140 into '.':", "", &["reverts r900140"]),
            ("Undo", "Revert r900140-r900141.", &["reverts r900140", "reverts r900141"]),
            (
                "Undo",
                "This reverts commit 1234abc (\"A b\") and commit 5678def (\"C\").",
                &["reverts 1234abc", "reverts 5678def"],
            ),
            (
                "Undo",
                "This reverts the following commits:\n* 1234abc A #99\n* 5678def B",
                &["reverts 1234abc", "reverts 5678def"],
            ),
            ("Spin (reland)", "", &["relands \"Spin\""]),
            ("Partially revert \"Spin (#12)\"", "This reverts commit 1234abc for one target.", &[]),
            ("Revert \"Revert \"Spin (#12)\" (#13)\"", "", &["reverts #13", "relands #12"]),
            ("Reland \"Spin\" (#13)", "This is a reland of #12.", &["relands #12"]),
            ("[Cog] Re-land #12: fix #99", "", &["relands #12"]),
            ("[Reland][Cog] Spin", "", &["relands \"[Cog] Spin\""]),
            (
                "release/22.x: Spin (#12)",
                "Backport: 1234abc",
                &["backports 1234abc", "backports #12"],
            ),
            ("Spin", "Merging r900140:\nSpin", &["backports r900140"]),
        ] {
            assert_eq!(claims(title, text), expected, "{title}");
        }
    }

    #[test]
    fn talk_about_reverting_is_no_revert() {
        for text in [
            "I reverted changes in 1234abc.",
            "An alternative to #13, which reverts #12.",
            "This is needed before we can\nReland #12.",
            "It should then be safe to revert https://reviews.llvm.org/D900302 too.",
            "This partially reverts commit 1234abc.",
            "> This reverts commit 1234abc.",
            "```\nThis reverts commit 1234abc.\n```",
        ] {
            assert_eq!(claims("Spin", text), [""; 0], "{text}");
        }
    }
}
