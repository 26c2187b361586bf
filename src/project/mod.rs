//! All that is particular to LLVM: its tree, branches, lists, hosts and bots.

pub mod bots;
mod branches;
mod hosts;
mod lists;
mod subversion;
mod tree;
mod versions;

pub use self::branches::{
    MAIN, canonical_branch, is_landing, is_main, is_release, release_branches,
};
pub use self::hosts::{
    MESSAGE_ID_PREFIX, MIRRORS, PHABRICATOR, REPO, REPO_NAME, REPO_NICKNAME, VIEWVC, is_own_host,
};
pub use self::lists::{
    ALL_COMMITS, BRANCH_COMMITS, PIPERMAIL, RELAY_ADDRESS, carries_only_main, is_named_like_a_list,
    is_own_list, list_of, lists_for, projects,
};
pub use self::subversion::{MOVE_TO_GIT, SvnTrailer};
pub use self::tree::{
    area, below_checkout, from_svn, guess_project, is_mirrored_build, is_own_svn_path,
    is_project_tag, is_release_notes, is_supporting_file, is_test, project_tag,
};
pub use self::versions::{ReleaseTag, release_ended_by, release_named_in};
