//! The commands that look after an archive as a whole, one in each file.

mod backup;
mod check;
mod export;
mod forget;
mod reindex;

pub use self::backup::{Contents, backup};
pub use self::check::check;
pub use self::export::export;
pub use self::forget::forget;
pub use self::reindex::{reindex, salvage};
