//! What results are counted by.

use clap::ValueEnum;
use strum::{EnumIter, IntoStaticStr};

use super::{Attribute, quote};

/// Those up to `Directory` are counted for every search page, and the index keeps them together.
/// Those before `Kind` belong to changes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum, EnumIter, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Facet {
    Status,
    Project,
    Tag,
    Author,
    Reviewer,
    Branch,
    Repo,
    Kind,
    List,
    Result,
    Platform,
    Test,
    Month,
    #[value(alias = "dir", alias = "path")]
    Directory,
    Day,
    Bot,
    Builder,
    Failure,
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
        quote::term(self.qualifier(), value)
    }

    pub fn is_of_change(self) -> bool {
        self < Self::Kind
    }

    pub fn is_of_people(self) -> bool {
        matches!(self, Self::Author | Self::Reviewer)
    }

    /// Someone who gave no name is known by their address, which pages do not show.
    pub fn is_public(self, value: &str) -> bool {
        if self.is_of_people() { !value.contains('@') } else { crate::text::masked(value) == value }
    }

    /// The facet that counts an attribute's values.
    pub fn of(attribute: Attribute) -> Option<Self> {
        Some(match attribute {
            Attribute::Status => Self::Status,
            Attribute::Project => Self::Project,
            Attribute::Tag => Self::Tag,
            Attribute::Author => Self::Author,
            Attribute::Reviewer => Self::Reviewer,
            Attribute::Branch => Self::Branch,
            Attribute::Repo => Self::Repo,
            Attribute::Kind => Self::Kind,
            Attribute::List => Self::List,
            Attribute::Result => Self::Result,
            Attribute::Platform => Self::Platform,
            Attribute::Test => Self::Test,
            Attribute::Directory => Self::Directory,
            Attribute::Bot => Self::Bot,
            Attribute::Builder => Self::Builder,
            Attribute::Failure => Self::Failure,
            _ => return None,
        })
    }
}
