//! Where LLVM's code and reviews are kept.

/// The repository that is assumed where mail names none.
pub const REPO: &str = "llvm/llvm-project";
/// What people call the repository before a number, as in `llvm#123`.
pub const REPO_NICKNAME: &str = "llvm";
pub const REPO_NAME: &str = "llvm-project";
pub const PHABRICATOR: &str = "https://reviews.llvm.org";
/// The repository browser that Subversion's commit mail linked to.
pub const VIEWVC: &str = "llvm.org/viewvc/";
/// The mailer of pull requests puts this before the repository in a `Message-ID`.
pub const MESSAGE_ID_PREFIX: &str = "llvm.org/";

/// The GitHub organisation that mirrored each Subversion project as a repository of its own.
pub const MIRRORS: &str = "llvm-mirror/";

/// Whether `host` has served LLVM's Phabricator or its Subversion.
pub fn is_own_host(host: &str) -> bool {
    let host = format!(".{}", host.to_ascii_lowercase());
    [".llvm.org", ".llvm-reviews.chandlerc.com"].iter().any(|own| host.ends_with(own))
}
