//! The tantivy index: all that is derived from the store, under one atomic commit.
//!
//! `schema.rs` explains what is indexed, and `tables.rs` what is kept beside each segment.

mod attributes;
mod document;
mod folder;
#[cfg(test)]
mod layout_tests;
mod merging;
mod numbers;
mod people;
mod plugin;
mod postings;
mod progress;
mod reader;
mod renames;
mod row;
mod schema;
mod segment;
mod snapshot;
mod tables;
mod term;
mod term_set;
mod text;
mod values;
mod verify;
mod writer;

pub use self::attributes::{Attributes, Stay, parse_fork};
pub use self::numbers::{Address, ChangeNumber, Dense, DiffNumber, FacetColumn, ValueNumber};
pub use self::postings::{each_block_among, seek_each};
pub use self::progress::Progress;
pub use self::reader::Reader;
pub use self::renames::Rename;
pub use self::row::{DocKind, Row, record_id};
pub use self::schema::Measure;
pub use self::segment::Segment;
pub use self::snapshot::{SamePeople, Snapshot};
pub use self::tables::{Inverse, day_of};
pub use self::term_set::TermSet;
pub use self::text::{carried, placed, prose};
pub use self::verify::verify_touched;
pub use self::writer::Writer;
