//! The index and the query language. `index/schema.rs` explains what is indexed and why.

mod attribute;
mod docs;
mod evaluate;
mod facet;
mod hint;
pub mod index;
mod people;
pub mod query;
mod rank;
mod release;
pub mod rewind;
pub mod snippet;
mod weigh;
mod words;

pub use self::evaluate::{Grouping, Matches};
pub use self::facet::{Facet, FacetValue, Facets};
pub use self::index::Snapshot;
pub use self::query::Query;
pub use self::rank::{Hit, Matched, Page, Position, Sort};
pub use self::words::has_more_words_than;

#[cfg(test)]
mod tests;
