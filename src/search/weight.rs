//! The score of a match. Ranking goes by which text field a word is in, not by how often it occurs.

use crate::words::TextField;

#[derive(Clone, Copy)]
pub(super) enum Fit {
    Whole,
    /// A part of an identifier.
    Part,
    /// Another form of the word.
    Inflected,
}

/// The score of the change that a pasted number or sha names.
pub(super) const NAMED: u16 = 1000;
/// The score for each word of a query that is part of the author's name.
pub(super) const AUTHOR: u16 = 50;

/// A title's and any other must together be below 255, and each must keep to the rule of [`is_of_title`].
pub(super) fn of(text_field: TextField, fit: Fit) -> u8 {
    let weights = match text_field {
        TextField::Title => [160, 100, 70],
        TextField::Prose => [44, 30, 20],
        TextField::Added | TextField::Removed | TextField::Function | TextField::File => {
            [16, 10, 0]
        }
        TextField::Context | TextField::Hunk => [6, 4, 0],
        TextField::Quoted | TextField::Log => [2, 1, 0],
    };
    weights[fit as usize]
}

/// Any match in a title scores more than the best one elsewhere.
#[inline]
pub(super) fn is_of_title(score: u8) -> bool {
    score > of(TextField::Prose, Fit::Whole)
}
