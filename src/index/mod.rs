//! The tantivy index. Everything derived from the store is in it, so one tantivy commit is one
//! consistent state.
//!
//! Start at `schema.rs`, which explains the documents, and then `tables.rs`, which explains the
//! extra file that listlens keeps beside each segment.

mod attributes;
mod checksum;
mod column;
mod damage;
mod document;
mod facet_rows;
mod folder;
mod groups;
mod join_table;
mod key_filter;
#[cfg(test)]
mod layout_tests;
mod merging;
mod numbers;
mod packing;
mod pairs;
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
mod text_blocks;
mod values;
mod writer;

pub use self::attributes::{Attributes, TimeOnBranch, parse_fork};
pub use self::checksum::{with_checksum, without_checksum};
pub use self::damage::{DamagedFile, catch_damage};
pub use self::document::NewRecord;
pub use self::facet_rows::{ENTRIES_PER_ROW, FacetEntry, FacetRow, LANES};
pub use self::groups::{GroupRow, Slots};
pub use self::join_table::{JoinTable, day_of, seconds_of};
pub use self::numbers::{
    ChangeNumber, DenseId, DiffNumber, DocAddress, FacetColumn, GROUP_SIZE, Group, Tier,
    ValueNumber,
};
pub use self::pairs::Pairs;
pub use self::postings::{Docs, Postings, some_terms_starting, terms_starting};
pub use self::progress::Progress;
pub use self::reader::Reader;
pub use self::renames::Rename;
pub use self::row::{DocKind, record_id};
pub use self::schema::RangeField;
pub use self::segment::{Segment, StoredValue};
pub use self::snapshot::{SamePeople, Snapshot};
pub use self::term_set::TermSet;
pub use self::text::{Text, field_of_line};
pub use self::values::ordinals;
pub use self::writer::Writer;
