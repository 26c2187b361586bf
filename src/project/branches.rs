//! LLVM's branches, today and in the past.

/// The name used for the main branch, also where mail calls it `master` or `trunk`.
pub const MAIN: &str = "main";

pub fn is_main(branch: &str) -> bool {
    matches!(branch, "main" | "master")
}

/// `main` for `master`, and any other name as it is.
pub fn canonical_branch(branch: &str) -> &str {
    if is_main(branch) { MAIN } else { branch }
}

pub fn is_release(branch: &str) -> bool {
    branch.starts_with("release/") || branch.starts_with("release_")
}

/// The branches that a release's name can mean: `22.x`, `22`, `3.6`, `70`, or a branch's name.
pub fn release_branches(name: &str) -> Vec<String> {
    if is_release(name) {
        return vec![name.to_owned()];
    }
    let numbers = name.trim_end_matches(".x").split('.').map(crate::text::number::<u32>);
    match numbers.collect::<Option<Vec<_>>>().unwrap_or_default()[..] {
        // Before 4.0 each minor version had a branch. Up to 9, Subversion named them `release_NN`.
        [major @ 1..=3, minor] => {
            vec![format!("release_{major}{minor}"), format!("release/{major}.{minor}.x")]
        }
        [major @ 4..=9] | [major @ 4..=9, 0 | 1] => {
            vec![format!("release_{major}0"), format!("release/{major}.x")]
        }
        [number @ (10..)] if !name.ends_with(".x") => {
            vec![format!("release/{number}.x"), format!("release_{number}")]
        }
        [major] | [major, 0 | 1] => vec![format!("release/{major}.x")],
        _ => Vec::new(),
    }
}

/// Whether a commit on `branch` counts as landed. A commit on a personal branch does not.
pub fn is_landing(branch: &str) -> bool {
    is_main(branch) || is_release(branch)
}
