//! What one event does to another.

use super::Basis;
use crate::record::Relation;

#[derive(Clone)]
pub(super) struct Deed {
    pub relation: Relation,
    pub target: usize,
    pub basis: Basis,
    pub evidence: String,
}

impl Deed {
    /// What follows from it for another event.
    pub fn implying(&self, relation: Relation, target: usize) -> Self {
        Self { relation, target, ..self.clone() }
    }
}
