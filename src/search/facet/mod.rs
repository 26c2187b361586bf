//! What results are counted by.

mod count;
mod table;

use strum::{EnumCount, EnumIter, IntoStaticStr};

pub use self::count::{FacetValue, Facets};
pub use self::table::{Catalogue, PerColumn, Table};
use super::attribute::Attribute;
use super::query;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, EnumCount, EnumIter, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum Facet {
    Status,
    Project,
    #[value(alias = "dir", alias = "path")]
    Directory,
    Tag,
    Author,
    Reviewer,
    Kind,
    List,
    Branch,
    Bot,
    Result,
    Platform,
    Builder,
    Test,
    Failure,
    Repo,
    Month,
    Day,
}

impl Facet {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn qualifier(self) -> &'static str {
        match self {
            Self::Directory => "path",
            Self::Month | Self::Day => "date",
            _ => self.name(),
        }
    }

    /// The query term that narrows to `value`.
    pub fn term(self, value: &str) -> String {
        query::term(self.qualifier(), value)
    }

    /// Someone who gave no name is known by their address, which pages do not show.
    pub fn is_public(self, value: &str) -> bool {
        !(matches!(self, Self::Author | Self::Reviewer) && value.contains('@'))
    }

    pub(super) fn attribute(self) -> Attribute {
        match self {
            Self::Status => Attribute::Status,
            Self::Project => Attribute::Project,
            Self::Directory => Attribute::Directory,
            Self::Tag => Attribute::Tag,
            Self::Author => Attribute::Author,
            Self::Reviewer => Attribute::Reviewer,
            Self::Kind => Attribute::Kind,
            Self::List => Attribute::List,
            Self::Branch => Attribute::Branch,
            Self::Bot => Attribute::Bot,
            Self::Result => Attribute::Result,
            Self::Platform => Attribute::Platform,
            Self::Builder => Attribute::Builder,
            Self::Test => Attribute::Test,
            Self::Failure => Attribute::Failure,
            Self::Repo => Attribute::Repo,
            Self::Month => Attribute::Month,
            Self::Day => Attribute::Day,
        }
    }
}
