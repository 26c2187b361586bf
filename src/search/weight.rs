//! What a match counts for. Ranking goes by where a word stands, not by how often.

use crate::words::Place;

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

pub(super) fn of(place: Place, fit: Fit) -> u16 {
    let weights = match place {
        Place::Title => [160, 100, 70],
        Place::Prose => [44, 30, 20],
        Place::Added | Place::Removed | Place::Function | Place::File => [16, 10, 0],
        Place::Context | Place::Hunk => [6, 4, 0],
        Place::Quoted | Place::Log => [2, 1, 0],
    };
    weights[fit as usize]
}
