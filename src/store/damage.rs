//! How damage to the store shows, and what is said of it.

use anyhow::Result;
use rusqlite::{ErrorCode, ffi};

/// The store, in an archive's folder.
pub const FILE: &str = "mail.sqlite";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Damaged {
    #[error("a stored message is damaged; run `listlens check`")]
    Copy,
    /// With what is the matter with it.
    #[error(
        "{FILE} {0}; restore the archive from a backup, or give up the missing mail with `listlens reindex --accept-loss`, then sync or ingest it again"
    )]
    File(&'static str),
}

/// Whether SQLite found a database to be malformed.
pub fn is_corruption(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// None if a query that any sound store answers has failed through what is in the file.
pub(super) fn sound<T>(result: rusqlite::Result<T>) -> Result<Option<T>> {
    let is_damage = |error: &rusqlite::Error| {
        error.sqlite_error().is_none_or(|error| {
            use ErrorCode::{DatabaseCorrupt, NotADatabase, TooBig, Unknown};
            matches!(error.code, DatabaseCorrupt | NotADatabase | TooBig | Unknown)
                || error.extended_code == ffi::SQLITE_IOERR_CORRUPTFS
        })
    };
    match result {
        Err(error) if is_damage(&error) => Ok(None),
        result => Ok(Some(result?)),
    }
}
