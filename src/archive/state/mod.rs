//! The small records that an archive keeps beside its mail, and that a rebuild of the index keeps.

pub mod bookmarks;
pub mod checkouts;
pub mod marks;
