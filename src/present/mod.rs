//! The JSON and the phrases that the command line, the site and the digests share.

pub mod json;
pub mod quotation;
pub mod verdict;
pub mod wording;
