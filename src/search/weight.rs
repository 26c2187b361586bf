//! What a match counts for. Ranking goes by where a word stands, not by how often.

use crate::words::TextField;

#[derive(Clone, Copy)]
pub(super) enum Fit {
    Whole,
    /// A part of an identifier.
    Part,
    /// Another form of the word.
    Inflected,
}

/// For being the very change that a number or sha names.
pub(super) const NAMED: u16 = 1000;
/// For each word of its author's name.
pub(super) const AUTHOR: u16 = 50;

pub(super) fn of(place: TextField, fit: Fit) -> u16 {
    let weights = match place {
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
