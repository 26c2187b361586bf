//! Words in code and prose: how text is cut up, and how a query's words are found in it.

mod dictionary;
mod pattern;
mod postings;
mod term;
mod token;

pub use self::pattern::Pattern;
pub use self::postings::find_in_index;
pub use self::term::{CodeTokenizer, Text};
pub use self::token::{LINE_BREAK, has_more_words_than, is_file_name};
