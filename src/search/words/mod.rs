//! Words in code and prose: how text is cut up, and how a query's words are found in it.

mod pattern;
mod postings;
mod token;

pub use self::pattern::Pattern;
pub use self::postings::find_in_index;
pub use self::token::{CodeTokenizer, LINE_BREAK, is_file_name};
