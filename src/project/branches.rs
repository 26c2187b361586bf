//! LLVM's branches, today and in the past.

/// What the main line is called here, whatever its mail calls it.
pub const MAIN: &str = "main";

pub fn is_main(branch: &str) -> bool {
    matches!(branch, "main" | "master")
}

pub fn is_release(branch: &str) -> bool {
    branch.starts_with("release/") || branch.starts_with("release_")
}

/// The branches that a release's name can mean: `22.x`, `22`, `3.6`, `70`, or a whole branch.
pub fn release_branches(name: &str) -> Vec<String> {
    if is_release(name) {
        return vec![name.to_owned()];
    }
    let numbers = name.trim_end_matches(".x").split('.').map(crate::text::number::<u32>);
    match numbers.collect::<Option<Vec<_>>>().unwrap_or_default()[..] {
        // Until 4.0 the second number counted, and until 9 Subversion had the branches.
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

/// Whether a commit on `branch` has landed, as one on a personal branch has not.
pub fn is_landing(branch: &str) -> bool {
    is_main(branch) || is_release(branch)
}
