//! How results are grouped and sorted.

use strum::{EnumString, IntoStaticStr, VariantNames};

/// Whether results are changes or single records. It decides what a negation excludes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grouping {
    #[default]
    Changes,
    Records,
}

#[derive(
    Clone, Copy, Debug, PartialEq, clap::ValueEnum, EnumString, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Sort {
    Newest,
    Oldest,
    Relevance,
}
