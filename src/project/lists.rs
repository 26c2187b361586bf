//! LLVM's mailing lists.

use super::tree::project_of_list;

pub const PIPERMAIL: &str = "https://lists.llvm.org/pipermail/";
/// mlir-commits puts this address in the `From` of all its mail.
pub const RELAY_ADDRESS: &str = "llvmlistbot@llvm.org";

/// This list has a mail for each push to any branch, but no diffs.
pub const ALL_COMMITS: &str = "all-commits";
/// This list has every project's commits and pull requests for branches other than main.
pub const BRANCH_COMMITS: &str = "llvm-branch-commits";
const LLVM_COMMITS: &str = "llvm-commits";
/// This list gets no new mail, since its project has left the tree.
const RETIRED_LIST: &str = "parallel_libs-commits";

/// The lists that get a project's reviews and diffs for main, each with its top directories.
/// llvm-commits also gets any directory that is not named here.
const PROJECT_LISTS: [(&str, &[&str]); 9] = [
    (LLVM_COMMITS, &["llvm", "bolt", "compiler-rt", "lld", "offload", "polly"]),
    ("cfe-commits", &["clang", "clang-tools-extra", "libclc", "libunwind"]),
    ("flang-commits", &["flang"]),
    ("libc-commits", &["libc"]),
    ("libcxx-commits", &["libcxx", "libcxxabi", "pstl"]),
    ("lldb-commits", &["lldb"]),
    ("mlir-commits", &["mlir"]),
    ("openmp-commits", &["openmp"]),
    (RETIRED_LIST, &["parallel-libs"]),
];

/// The projects that the `projects` setting may name.
pub fn projects() -> impl Iterator<Item = &'static str> {
    PROJECT_LISTS.into_iter().flat_map(|(_, projects)| projects).copied()
}

/// The list that gets the reviews and diffs of a top directory.
pub fn list_of(directory: &str) -> &'static str {
    let mut lists = PROJECT_LISTS.into_iter();
    lists.find(|(_, own)| own.contains(&directory)).map_or(LLVM_COMMITS, |(list, _)| list)
}

/// The lists that carry all the mail of `projects`, or of the whole tree if none is named.
pub fn lists_for(projects: &[String]) -> Vec<&'static str> {
    let is_wanted = |&(list, _): &(&str, _)| match projects {
        [] => list != RETIRED_LIST,
        named => named.iter().any(|project| list_of(project) == list),
    };
    let own = PROJECT_LISTS.into_iter().filter(is_wanted);
    own.map(|(list, _)| list).chain([ALL_COMMITS, BRANCH_COMMITS]).collect()
}

/// Whether a word in lower case looks like the name of an LLVM list.
pub fn is_named_like_a_list(word: &str) -> bool {
    word.ends_with("-commits") || matches!(word, "llvm-dev" | "cfe-dev" | "lldb-dev")
}

pub fn is_own_list(list: &str) -> bool {
    project_of_list(list).is_some() || [ALL_COMMITS, BRANCH_COMMITS, RETIRED_LIST].contains(&list)
}

/// Whether a commit that is mailed to `list` with no branch named is on main.
pub fn carries_only_main(list: &str) -> bool {
    list.ends_with("-commits") && list != BRANCH_COMMITS
}
