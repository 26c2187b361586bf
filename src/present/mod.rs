//! Records and changes as the CLI, the site and digests all show them: in JSON and in words.

pub mod json;
pub mod quotation;
pub mod verdict;
pub mod wording;
