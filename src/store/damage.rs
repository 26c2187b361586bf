//! Recognises damage to the store, and words the errors that tell the user what to do about it.

use anyhow::Result;
use rusqlite::{ErrorCode, ffi};

/// The name of the store's file in an archive's folder.
pub const FILE: &str = "mail.sqlite";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Damaged {
    #[error("a stored message is damaged; run `listlens check`")]
    Copy,
    /// The text says what is wrong with the file, as in "is missing".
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

/// Turns an error that damage to the file explains into None. Use it only for queries that succeed
/// on any intact store.
pub(super) fn unless_damaged<T>(result: rusqlite::Result<T>) -> Result<Option<T>> {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, TooBig, Unknown};
    let is_damage = |error: &ffi::Error| {
        matches!(error.code, DatabaseCorrupt | NotADatabase | TooBig | Unknown)
            || error.extended_code == ffi::SQLITE_IOERR_CORRUPTFS
    };
    match result {
        Err(error) if error.sqlite_error().is_none_or(is_damage) => Ok(None),
        result => Ok(Some(result?)),
    }
}
