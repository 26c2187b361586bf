//! Rewords the errors that libraries give on a damaged file, so that they say which command to run.

use std::io::{self, ErrorKind};

use anyhow::{Error, anyhow};

use crate::index::DamagedFile;
use crate::store;

/// The index does not open, and is being rebuilt.
#[derive(Debug, thiserror::Error)]
#[error("the index is being rebuilt; try again later")]
pub struct Rebuilding;

/// Rewords an error that comes from damage, and leaves any other as it is.
pub fn explain(error: Error) -> Error {
    if store::is_corruption(&error) || is_bad_column_value(&error) {
        anyhow!("a database of the archive is damaged; run `listlens check`")
    } else if is_from_damaged_index(&error) {
        anyhow!("the index is damaged; run `listlens check`, which rebuilds it ({error:#})")
    } else {
        error
    }
}

/// Says what is wrong with the index, as a clause such as "it is missing".
pub fn describe_index_error(error: &Error) -> String {
    if is_from_index_library(error) {
        "its files cannot be read".to_owned()
    } else {
        error.to_string()
    }
}

/// Whether a row has a value that listlens never writes.
fn is_bad_column_value(error: &Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    matches!(
        error.downcast_ref(),
        Some(FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..))
    )
}

/// Other failures, such as a write to a full disk, have a context that says what listlens was
/// doing.
fn is_from_damaged_index(error: &Error) -> bool {
    let is_of_content = |error: &io::Error| {
        use ErrorKind::{InvalidData, InvalidInput, Other, UnexpectedEof};
        matches!(error.kind(), InvalidData | InvalidInput | Other | UnexpectedEof)
    };
    error.is::<DamagedFile>()
        || is_from_index_library(error) && error.downcast_ref().is_none_or(is_of_content)
}

/// Whether an error comes straight from a library that reads the index, with no context added.
fn is_from_index_library(error: &Error) -> bool {
    error.chain().next().is_some_and(|outermost| {
        outermost.is::<tantivy::TantivyError>()
            || outermost.is::<postcard::Error>()
            || outermost.is::<io::Error>()
    })
}
