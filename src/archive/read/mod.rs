//! Reads an archive. An [`Archive`] stays open while writers commit, and gives a [`View`] of one
//! commit for each question. Most files here add methods to [`View`].

mod archive;
mod failures;
mod follower;
mod linked_facts;
mod lookup;
mod stack;
mod status;
pub mod store_pool;
mod view;

pub use self::archive::Archive;
pub use self::lookup::Unresolved;
pub use self::stack::StackMember;
pub use self::status::{ListStatus, Status};
pub use self::view::{View, copies_of};
