//! An archive is a folder with a store of raw mail and a search index that is derived from it. All
//! other modules reach the two through this one.
//!
//! | Folder | Job |
//! |---|---|
//! | `read/` | Opens an archive and answers questions from it, without waiting for a writer |
//! | `write/` | Stores new mail, and joins it into the index |
//! | `recovery/` | Deals with crashes, damage, and mail that cannot be indexed |
//! | `upkeep/` | The commands `backup`, `check`, `export`, `forget` and `reindex` |
//! | `state/` | What is saved beside the mail: the progress of `sync`, and a user's marks |

mod folder;
mod generation;
mod lock;
pub mod priority;
mod read;
mod recovery;
mod state;
mod upkeep;
mod write;

pub use self::folder::require;
pub use self::read::{Archive, ListStatus, StackMember, Status, Unresolved, View, copies_of};
pub use self::recovery::errors::{Rebuilding, explain};
pub use self::recovery::loss::Loss;
pub use self::recovery::worker;
pub use self::state::{bookmarks, checkouts, marks};
pub use self::upkeep::{Contents, backup, check, export, forget, reindex, salvage};
pub use self::write::intake::Intake;
pub use crate::index::catch_damage;
pub use crate::store::Damaged;
