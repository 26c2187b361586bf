//! A message, or an item from git, to records. Pure and total: mail that fits no format is a `message` record.

pub mod bot;
mod claim;
mod commit_log;
mod credit;
mod cvs_commit;
pub mod diff;
pub mod fingerprint;
mod from_git;
pub mod function;
mod git_commit;
mod github_page;
mod human;
mod item;
mod local_patch;
pub mod mailed;
mod model;
mod pasted_diff;
mod patch_series;
mod path;
mod phabricator;
mod pull_request;
pub mod push;
pub mod quote;
pub mod reference;
pub mod remark;
pub mod rename;
mod run;
mod svn_commit;
pub mod title;
mod workflow_page;

pub use self::claim::{Claim, Relation, Target};
pub use self::fingerprint::Fingerprint;
pub use self::from_git::of_commit as of_git_commit;
pub use self::item::Item;
pub use self::local_patch::LocalPatch;
pub use self::model::{
    Body, CommentKind, Fork, FromGit, Kind, Parsed, Patch, Record, Remark, Source, Start,
};
pub use self::path::{PathChange, PathStatus};
pub use self::reference::{CommitId, Reference, Sha};
pub use self::run::Run;
