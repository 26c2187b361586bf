//! Answers a query from the index.
//!
//! `plan.rs` looks its terms up, `evaluate.rs` runs them with the rarest first, and the
//! [`Matches`] are then ranked, counted by facet, and cut into snippets.

mod budget;
mod candidates;
mod caveat;
mod collector;
mod evaluate;
mod facets;
mod follow;
mod hint;
mod join;
mod looser;
mod matches;
mod missing_data;
mod partial;
mod plan;
mod rank;
mod record_scores;
mod regex;
mod related;
mod release;
mod release_ref;
pub mod rewind;
mod scores;
mod searcher;
mod set;
mod shortlist;
pub mod snippet;
mod snippet_sources;
mod step;
mod tally;
mod weight;
mod words;

pub use self::budget::{Budget, Refusal, Unlimited};
pub use self::caveat::STALE;
pub use self::facets::{FacetValue, Facets};
pub use self::follow::OtherName;
pub use self::matches::{Matched, Matches};
pub use self::partial::PageRequest;
pub use self::rank::{Hit, Position};
pub use self::related::WordList;
pub use self::release::Releases;
pub use self::searcher::Searcher;

#[cfg(test)]
mod tests;
