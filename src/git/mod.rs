//! Runs git. Nothing else in listlens does, and nothing here uses the network or changes a
//! repository.
//!
//! [`Upstream`] reads the public history for the archive. [`Checkout`] answers questions about the
//! user's own work, none of which is stored.

mod blame;
mod checkout;
mod cherry_pick;
mod command;
mod diffs;
mod item;
mod landing;
mod object;
mod remote;
mod upstream;
mod user;

pub use self::blame::BlamedLine;
pub use self::checkout::Checkout;
pub use self::cherry_pick::{Pick, Trial};
pub use self::item::{DiffKept, GitItem, Role};
pub use self::object::Commit;
pub use self::upstream::{Known, KnownRun, Shortfall, Upstream};
pub use self::user::user_names;
