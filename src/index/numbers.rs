//! The small integers that identify changes, diffs and facet values inside one index.
//!
//! They are counted up from 0, so a search can use them as array indexes. A rebuild changes them.

use serde::{Deserialize, Serialize};
use strum::{EnumCount, EnumIter, IntoEnumIterator};

use crate::query::Facet;

/// A number that is small enough to index an array by.
pub trait DenseId: Copy + Ord + Send + Sync {
    fn new(number: u32) -> Self;

    fn get(self) -> u32;
}

macro_rules! dense {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl DenseId for $name {
            fn new(number: u32) -> Self {
                Self(number)
            }

            fn get(self) -> u32 {
                self.0
            }
        }
    };
}

dense! {
    /// A document's number across all segments. It is valid for one snapshot.
    DocAddress
}
dense! {
    /// A change keeps its number when it is written again.
    ChangeNumber
}
dense! {
    DiffNumber
}
dense! {
    /// One value of a facet. The high bits are its column, so values sort by column.
    ValueNumber
}

/// How many records of a change share one bit mask: see `groups.rs`.
pub const GROUP_SIZE: usize = 8;

/// One group of one change. Groups sort by their change's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group(pub(super) u64);

impl Group {
    /// How many groups a change can have.
    pub(super) const MOST: usize = 1 << u16::BITS;
    /// How many bits a pair has left, once it holds a group.
    pub(super) const SPARE_BITS: u32 = 16;

    pub fn new(change: ChangeNumber, nth: u16) -> Self {
        Self(u64::from(change.get()) << u16::BITS | u64::from(nth))
    }

    #[inline]
    pub fn change(self) -> ChangeNumber {
        ChangeNumber::new((self.0 >> u16::BITS) as u32)
    }

    /// Which of its change's groups it is.
    #[inline]
    pub fn nth(self) -> usize {
        usize::from(self.0 as u16)
    }

    /// A pair of `pairs.rs` whose key is the number of its change, and whose value ends in `spare`.
    pub(super) fn pair(self, spare: u16) -> (u32, u32) {
        (self.change().get(), (self.nth() as u32) << Self::SPARE_BITS | u32::from(spare))
    }

    #[inline]
    pub(super) fn of_pair(pair: u64) -> Self {
        Self(pair >> Self::SPARE_BITS)
    }
}

/// Facet values that are counted together. Each facet has one, except for directories.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FacetColumn(u8);

/// Columns that are mostly wanted together. A count reads only the tiers that it needs.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumCount, EnumIter, Serialize, Deserialize,
)]
pub enum Tier {
    /// Those that every search page counts.
    Page,
    Subdirectories,
    Other,
}

impl FacetColumn {
    /// The directories below the few at the top.
    pub const SUBDIRECTORIES: Self = Self(30);

    pub const fn of(facet: Facet) -> Self {
        Self(facet as u8)
    }

    pub fn tier(self) -> Tier {
        match self {
            Self::SUBDIRECTORIES => Tier::Subdirectories,
            _ if self <= Self::of(Facet::Directory) => Tier::Page,
            _ => Tier::Other,
        }
    }

    pub(super) fn is_of_people(self) -> bool {
        Facet::iter().any(|facet| facet.is_of_people() && Self::of(facet) == self)
    }

    pub(super) fn bit(self) -> u32 {
        1 << self.0
    }

    /// The bounds of its values' numbers.
    pub fn range(self) -> std::ops::Range<ValueNumber> {
        ValueNumber::of(self, 0)..ValueNumber::of(Self(self.0 + 1), 0)
    }
}

impl ValueNumber {
    const SERIAL_BITS: u32 = 23;
    pub(super) const MOST: u32 = 1 << Self::SERIAL_BITS;

    pub(super) fn of(column: FacetColumn, serial: u32) -> Self {
        Self(u32::from(column.0) << Self::SERIAL_BITS | serial)
    }

    pub fn column(self) -> FacetColumn {
        FacetColumn((self.0 >> Self::SERIAL_BITS) as u8)
    }

    /// The number without its column. It is unique across all columns.
    pub fn serial(self) -> usize {
        (self.0 % Self::MOST) as usize
    }
}
