//! What is known of LLVM's source tree and branches, today and in the past.

/// The directories that the pull request mailer tags. It counts all others as `llvm`.
const TAGGED: [&str; 19] = [
    "clang",
    "clang-tools-extra",
    "compiler-rt",
    "debuginfo-tests",
    "flang",
    "libc",
    "libclc",
    "libcxx",
    "libcxxabi",
    "libunwind",
    "lld",
    "lldb",
    "llvm",
    "mlir",
    "openmp",
    "parallel-libs",
    "polly",
    "pstl",
    "zorg",
];

pub(super) fn is_project_tag(tag: &str) -> bool {
    TAGGED.contains(&tag)
}

/// The tag that the mailer gives a change to `path`.
pub(super) fn project_tag(path: &str) -> &str {
    path.split('/').next().filter(|top| is_project_tag(top)).unwrap_or("llvm")
}

pub fn is_main(branch: &str) -> bool {
    matches!(branch, "main" | "master")
}

pub fn is_release(branch: &str) -> bool {
    branch.starts_with("release/") || branch.starts_with("release_")
}

/// Whether a commit on `branch` has landed, as one on a personal branch has not.
pub fn is_landing(branch: &str) -> bool {
    is_main(branch) || is_release(branch)
}

/// The branch of a Subversion path, and where the file is in today's tree.
pub fn from_svn(path: &str) -> Option<(&str, String)> {
    let (project, rest) = path.trim_start_matches('/').split_once('/')?;
    let (branch, file) = match rest.split_once('/').unwrap_or((rest, "")) {
        ("trunk", file) => ("main", file),
        ("branches" | "tags", rest) => rest.split_once('/').unwrap_or((rest, "")),
        _ => return None,
    };
    let project = if project == "cfe" { "clang" } else { project };
    Some((branch, format!("{project}/{file}")))
}

/// Where a path that is relative to its project probably lies, given the list that heard of it.
pub(super) fn guess_project(path: &str, list: Option<&str>) -> Option<String> {
    const INSIDE_A_PROJECT: [&str; 9] =
        ["bindings", "docs", "examples", "include", "lib", "source", "test", "tools", "unittests"];
    let project = match list? {
        "cfe-commits" => "clang",
        list => list.strip_suffix("-commits").filter(|project| is_project_tag(project))?,
    };
    INSIDE_A_PROJECT.contains(&path.split_once('/')?.0).then(|| format!("{project}/{path}"))
}

/// Whether a path lies among tests.
pub fn is_test(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, "test" | "tests" | "unittests"))
}
