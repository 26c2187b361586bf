//! Puts the errors of libraries that have met a damaged file into words that say what to run.

use std::io::{self, ErrorKind};

use anyhow::{Error, anyhow};

use crate::index::DamagedFile;
use crate::store;

/// The index does not open, and is being rebuilt.
#[derive(Debug, thiserror::Error)]
#[error("the index is being rebuilt; try again later")]
pub struct Rebuilding;

/// Leaves any other error as it is.
pub fn explain(error: Error) -> Error {
    if store::is_corruption(&error) || is_misread(&error) {
        anyhow!("a database of the archive is damaged; run `listlens check`")
    } else if is_from_damaged_index(&error) {
        anyhow!("the index is damaged; run `listlens check`, which rebuilds it ({error:#})")
    } else {
        error
    }
}

/// What is the matter with an index, as a clause.
pub(super) fn of_index(fault: &Error) -> String {
    if is_bare(fault) { "its files cannot be read".to_owned() } else { fault.to_string() }
}

/// Whether a row has a value that listlens never writes.
fn is_misread(error: &Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    matches!(
        error.downcast_ref(),
        Some(FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..))
    )
}

/// Other failures, such as a write to a full disk, say what listlens was doing.
fn is_from_damaged_index(error: &Error) -> bool {
    let is_of_content = |error: &io::Error| {
        use ErrorKind::{InvalidData, InvalidInput, Other, UnexpectedEof};
        matches!(error.kind(), InvalidData | InvalidInput | Other | UnexpectedEof)
    };
    error.is::<DamagedFile>() || is_bare(error) && error.downcast_ref().is_none_or(is_of_content)
}

/// Whether an error is in the words of a library that reads the index, and in no others.
fn is_bare(error: &Error) -> bool {
    error.chain().next().is_some_and(|outermost| {
        outermost.is::<tantivy::TantivyError>()
            || outermost.is::<postcard::Error>()
            || outermost.is::<io::Error>()
    })
}
