//! What a title or description says about other changes: reverts, relands and backports.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::title::{self, Intent, announcement, quoted};
use super::{Body, Kind, Record, Reference};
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
    if !word.starts_with(['r', 'R', 'b', 'B', 'M']) || word.len() > 14 {
        return None;
    }
    Some(match word.to_ascii_lowercase().replace('-', "").as_str() {
        "reverts" => (Relation::Reverts, true),
        "revert" | "reverting" => (Relation::Reverts, false),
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
    // Subversion's `Merging r123:` is the first line of its log.
    if intent == Intent::Plain && verb(record.title.split(' ').next().unwrap_or_default()).is_some()
    {
        in_prose(&record.title, intent, &mut claims);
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
        let leading = rest.split(' ').next().and_then(reference);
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
    let words: Vec<Word<'_>> = lines
        .flat_map(|line| {
            line.split_whitespace().enumerate().map(move |(at, text)| Word {
                text,
                line,
                is_first: at == 0,
            })
        })
        .collect();

    for (at, word) in words.iter().enumerate() {
        let before = at.checked_sub(1).map_or("", |at| words[at].text);
        let after = &words[at + 1..];
        let opens_sentence = word.is_first || before.ends_with('.');
        let relation = match verb(word.text.trim_end_matches(':')) {
            _ if word.text == "picked" && before == "(cherry" => Relation::Backports,
            _ if before.to_ascii_lowercase().starts_with("partial") => continue,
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
        for (named, line) in listed_references(after).take(MOST_CLAIMS) {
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
    is_first: bool,
}

/// The references of `commits a, b and c`, each with its line.
fn listed_references<'a>(words: &'a [Word<'a>]) -> impl Iterator<Item = (Reference, &'a str)> {
    const FILLERS: [&str; 12] = [
        "of", "from", "the", "commit", "commits", "pr", "revision", "change", "patch", "and", "&",
        "-",
    ];
    let is_filler = |word: &&Word<'_>| {
        FILLERS.iter().any(|filler| word.text.trim_end_matches(':').eq_ignore_ascii_case(filler))
    };
    let mut has_ended = false;
    words.iter().take(4 * MOST_CLAIMS).filter(move |word| !is_filler(word)).map_while(move |word| {
        let found = reference(word.text).filter(|_| !has_ended)?;
        has_ended = word.text.ends_with(['.', ')', ':']);
        Some((found, word.line))
    })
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
            "It should then be safe to revert https://reviews.llvm.org/D900302 too.",
            "This partially reverts commit 1234abc.",
            "> This reverts commit 1234abc.",
            "```\nThis reverts commit 1234abc.\n```",
        ] {
            assert_eq!(claims("Spin", text), [""; 0], "{text}");
        }
    }
}
