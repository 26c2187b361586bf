//! All that is particular to LLVM: its tree, branches, lists, hosts and bots.

pub mod bots;
mod branches;
mod hosts;
mod lists;
mod tree;

pub use self::branches::{MAIN, is_landing, is_main, is_release, release_branches};
pub use self::hosts::{MESSAGE_ID_PREFIX, PHABRICATOR, REPO, REPO_NICKNAME, VIEWVC};
pub use self::lists::{
    LISTS, PIPERMAIL, RELAY_ADDRESS, carries_only_main, is_named_like_a_list, is_own_list,
};
pub use self::tree::{
    area, below_checkout, from_svn, guess_project, is_mirrored_build, is_own_svn_path,
    is_project_tag, is_release_notes, is_test, project_tag,
};
