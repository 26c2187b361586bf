//! LLVM's mailing lists.

use super::tree::project_of_list;

pub const PIPERMAIL: &str = "https://lists.llvm.org/pipermail/";
/// Between them they carry all the commit mail.
pub const LISTS: [&str; 3] = ["llvm-commits", ALL_COMMITS, BRANCH_COMMITS];
/// mlir-commits sends all its mail from here.
pub const RELAY_ADDRESS: &str = "llvmlistbot@llvm.org";

const ALL_COMMITS: &str = "all-commits";
const BRANCH_COMMITS: &str = "llvm-branch-commits";

/// Whether a word in lower case is named like one of the lists.
pub fn is_named_like_a_list(word: &str) -> bool {
    word.ends_with("-commits") || matches!(word, "llvm-dev" | "cfe-dev" | "lldb-dev")
}

pub fn is_own_list(list: &str) -> bool {
    project_of_list(list).is_some() || matches!(list, ALL_COMMITS | BRANCH_COMMITS)
}

/// Whether a commit that is mailed to `list` with no branch named is on main.
pub fn carries_only_main(list: &str) -> bool {
    list.ends_with("-commits") && list != BRANCH_COMMITS
}
