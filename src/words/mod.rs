//! Words in code and prose: how text is cut up, and how a query's words or regex are found in it.

mod fold;
mod inflect;
mod needle;
mod pattern;
mod regex;
mod term;
mod token;

pub use self::fold::fold;
pub use self::needle::Needle;
pub use self::pattern::{Pattern, Word, run_together};
pub use self::regex::{Fragments, LineRegex};
pub use self::term::{CodeTokenizer, END, Section, TermKey, TextField};
pub use self::token::{LINE_BREAK, TokenKind, each_word, has_more_words_than, is_file_name};
