//! What is known of LLVM's source tree, today and in the past.

use super::branches::MAIN;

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

pub fn is_project_tag(tag: &str) -> bool {
    TAGGED.contains(&tag)
}

/// The tag that the mailer gives a change to `path`.
pub fn project_tag(path: &str) -> &str {
    path.split('/').next().filter(|top| is_project_tag(top)).unwrap_or("llvm")
}

pub(super) fn project_of_list(list: &str) -> Option<&str> {
    match list.strip_suffix("-commits")? {
        "cfe" => Some("clang"),
        project => Some(project).filter(|project| is_project_tag(project)),
    }
}

pub fn is_own_svn_path(path: &str) -> bool {
    from_svn(path).is_some_and(|(_, path)| path.split('/').next().is_some_and(is_project_tag))
}

/// Cuts a build machine's path down to the part below `llvm-project/`, if it has that directory.
pub fn below_checkout(path: &str) -> &str {
    path.rsplit("llvm-project/").next().unwrap_or(path)
}

/// The branch of a Subversion path, and where the file is in today's tree.
pub fn from_svn(path: &str) -> Option<(&str, String)> {
    let (project, rest) = path.trim_start_matches('/').split_once('/')?;
    let (branch, file) = match rest.split_once('/').unwrap_or((rest, "")) {
        ("trunk", file) => (MAIN, file),
        (kind @ ("branches" | "tags"), rest) => {
            // Nothing in a path marks where the name of a vendor's branch or tag ends.
            let parts = match rest.split('/').next() {
                Some("google") if kind == "tags" => 3,
                Some("google" | "Apple") => 2,
                _ => 1,
            };
            let end = rest.match_indices('/').nth(parts - 1);
            end.map_or((rest.trim_end_matches('/'), ""), |(at, _)| (&rest[..at], &rest[at + 1..]))
        }
        _ => return None,
    };
    let project = if project == "cfe" { "clang" } else { project };
    Some((branch, format!("{project}/{file}")))
}

/// Phabricator's paths may be relative to a project, as in `lib/Sema/Sema.cpp`. This guesses that
/// project from the repository's callsign, a distinctive directory, the title's tags, or the list.
pub fn guess_project<'a>(
    paths: &[&str],
    callsign: Option<&str>,
    tags: &[&str],
    list: Option<&'a str>,
) -> Option<&'a str> {
    /// A project, its callsign, and the top directories that only it has.
    const SIGNS: [(&str, &str, &[&str]); 9] = [
        ("clang", "rC", &[]),
        ("clang-tools-extra", "rCTE", &["clang-tidy", "clangd"]),
        ("compiler-rt", "rCRT", &[]),
        ("libcxx", "rCXX", &[]),
        ("libcxxabi", "rCXXA", &[]),
        ("libunwind", "rUNW", &[]),
        ("lld", "rLLD", &["ELF", "COFF", "MinGW", "wasm"]),
        ("lldb", "rLLDB", &["source"]),
        ("polly", "rPLO", &[]),
    ];
    const INSIDE_A_PROJECT: [&str; 9] =
        ["bindings", "docs", "examples", "include", "lib", "src", "test", "tools", "unittests"];
    let tops: Vec<&str> = paths.iter().filter_map(|path| Some(path.split_once('/')?.0)).collect();
    if callsign == Some("rG") || tops.iter().any(|top| is_project_tag(top) || *top == "cfe") {
        return None;
    }
    let by_callsign = SIGNS.iter().find(|(_, own, _)| Some(*own) == callsign);
    let by_directory = || SIGNS.iter().find(|(.., own)| tops.iter().any(|top| own.contains(top)));
    if let Some((project, ..)) = by_callsign.or_else(by_directory) {
        return Some(project);
    }
    let is_tag =
        |project: &&str| tags.iter().any(|tag| tag.replace('+', "x").eq_ignore_ascii_case(project));
    let guess = TAGGED.into_iter().find(is_tag).or_else(|| project_of_list(list?));
    guess.filter(|_| tops.iter().any(|top| INSIDE_A_PROJECT.contains(top)))
}

pub fn is_test(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, "test" | "tests" | "unittests"))
}

pub fn is_release_notes(path: &str) -> bool {
    path.contains("/ReleaseNotes")
}

/// Whether a file belongs to the GN or Bazel builds, which are updated to follow CMake's.
pub fn is_mirrored_build(path: &str) -> bool {
    path.starts_with("llvm/utils/gn/") || path.starts_with("utils/bazel/")
}

/// The top directory, or within the very large `llvm` a library or target, as in `llvm: X86`.
pub fn area(directory: &str) -> Option<String> {
    match directory.split('/').collect::<Vec<_>>()[..] {
        ["llvm", "lib", "Target", part, ..]
        | ["llvm", "lib", part, ..]
        | ["llvm", "include", "llvm", part, ..] => Some(format!("llvm: {part}")),
        [""] | [] => None,
        [top, ..] => Some(top.to_owned()),
    }
}

/// Whether a file is a test, a document or a build file, and so is not shipped as code.
pub fn is_supporting_file(path: &str) -> bool {
    const ENDINGS: [&str; 8] =
        [".md", ".rst", ".html", ".cmake", "CMakeLists.txt", "LLVMBuild.txt", ".gn", ".bazel"];
    is_test(path)
        || is_mirrored_build(path)
        || path.split('/').any(|part| matches!(part, "docs" | "www" | "integration_test"))
        || ENDINGS.iter().any(|ending| path.ends_with(ending))
}
