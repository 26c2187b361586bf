//! The other forms of an English word.
//!
//! The index holds words as they are written, since code must not be stemmed. So a query tries the
//! regular endings, and keeps those that have the word's stem.

use std::collections::BTreeSet;

use frostem::{Algorithm, Stemmer};

const LENGTHS: std::ops::Range<usize> = 3..24;

/// `word` must be folded.
pub(super) fn inflections(word: &str) -> Vec<String> {
    if !LENGTHS.contains(&word.len()) || !word.bytes().all(|b| b.is_ascii_lowercase()) {
        return Vec::new();
    }
    let stemmer = Stemmer::new(Algorithm::English);
    let stem = stemmer.stem(word);
    let cuts = [("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ied", "y")]
        .into_iter()
        .chain(["ed", "ing"].into_iter().flat_map(|ending| [(ending, ""), (ending, "e")]));
    let bases =
        cuts.filter_map(|(ending, base)| Some(word.strip_suffix(ending)?.to_owned() + base));
    // The stemmer knows that `dropped` is of `drop`.
    let undoubled = (word.ends_with("ed") || word.ends_with("ing")).then(|| stem.to_string());
    let is_a_form = |form: &String| stemmer.stem(form) == stem;
    let forms = bases.chain(undoubled).filter(is_a_form).flat_map(|base| regular_forms(&base));
    let forms = BTreeSet::from_iter(forms.filter(|form| form != word && is_a_form(form)));
    forms.into_iter().collect()
}

fn regular_forms(base: &str) -> Vec<String> {
    let is_vowel = |letter: &u8| b"aeiou".contains(letter);
    let with = |root: &str, endings: &[&str]| -> Vec<String> {
        endings.iter().map(|ending| format!("{root}{ending}")).collect()
    };
    match base.as_bytes() {
        [.., b'e'] => with(&base[..base.len() - 1], &["e", "es", "ed", "ing"]),
        [.., before, b'y'] if !is_vowel(before) => {
            with(&base[..base.len() - 1], &["y", "ies", "ied", "ying"])
        }
        [.., b's' | b'x' | b'z'] | [.., b'c' | b's', b'h'] => with(base, &["", "es", "ed", "ing"]),
        [.., before, last] if is_vowel(before) && !is_vowel(last) => {
            let doubled = format!("{base}{}", char::from(*last));
            [with(base, &["", "s", "ed", "ing"]), with(&doubled, &["ed", "ing"])].concat()
        }
        _ => with(base, &["", "s", "ed", "ing"]),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_form_leads_to_the_others() {
        for forms in [
            ["crash", "crashes", "crashed", "crashing"],
            ["drop", "drops", "dropped", "dropping"],
            ["inline", "inlines", "inlined", "inlining"],
            ["simplify", "simplifies", "simplified", "simplifying"],
        ] {
            for typed in forms {
                let found = super::inflections(typed);
                let lacking =
                    forms.iter().find(|&&form| form != typed && !found.contains(&form.into()));
                assert_eq!(lacking, None, "{typed}: {found:?}");
            }
        }
    }

    #[test]
    fn lookalikes_are_not_forms() {
        for (word, other) in [("string", "str"), ("general", "generate"), ("not", "noted")] {
            assert!(!super::inflections(word).contains(&other.into()), "{word}");
        }
    }
}
