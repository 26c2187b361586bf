//! Folds text to lower case without accents, which is how words and names are compared.

use unicode_normalization::UnicodeNormalization;

pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Normalising is slow, and one accent in a long diff should not slow all of it.
    let fold_line = |line: &str| if line.is_ascii() { fold(line) } else { folded(line).collect() };
    text.split_inclusive('\n').map(fold_line).collect()
}

pub(super) fn folded(text: &str) -> impl Iterator<Item = char> {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    text.nfd().flat_map(char::to_lowercase).filter(move |c| !is_accent(c)).map(|c| match c {
        // Unicode does not take these apart.
        'ł' => 'l',
        'ø' => 'o',
        'đ' => 'd',
        'ı' => 'i',
        'ſ' => 's',
        'ς' => 'σ',
        _ => c,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn case_accents_and_normal_forms_fold_away() {
        for spelling in ["Michał Bär", "MICHAŁ BA\u{308}R", "michal bar"] {
            assert_eq!(super::fold(spelling), "michal bar");
        }
        assert_eq!(super::fold("A\nBär\nC"), "a\nbar\nc");
        assert_eq!(super::fold("한"), super::fold("\u{1112}\u{1161}\u{11ab}"));
    }
}
