//! Records to changes, links and failures. Pure, and blind to the order in which mail came.
//!
//! [`join`] needs every record that can affect its result. [`Keys`] says which those are.

mod attention;
mod base;
mod branch_history;
mod citation;
mod deed;
pub mod echo;
mod event;
pub mod failure;
mod finder;
mod home;
mod id;
mod joining;
mod judge;
mod key;
mod likeness;
mod link;
mod linking;
pub mod locate;
pub mod merge;
mod model;
mod outcome;
mod pushes;
mod replay;
mod sighting;
mod stack;
mod statement;
mod summary;
mod thread;

pub use self::attention::{Wait, Why};
pub use self::base::Base;
pub use self::branch_history::{BranchEvent, BranchHistory};
pub use self::id::ChangeId;
pub use self::joining::{join, join_among};
pub use self::key::{Key, Keys};
pub use self::link::{Basis, Link};
pub use self::model::{Change, Flag, Status};
pub use self::pushes::Push;
