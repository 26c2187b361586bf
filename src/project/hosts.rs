//! Where LLVM's code and reviews are kept.

/// The repository of mail that names none.
pub const REPO: &str = "llvm/llvm-project";
/// What people call it before a number, as in `llvm#123`.
pub const REPO_NICKNAME: &str = "llvm";
pub const REPO_NAME: &str = "llvm-project";
pub const PHABRICATOR: &str = "https://reviews.llvm.org";
/// Subversion's mail linked to it.
pub const VIEWVC: &str = "llvm.org/viewvc/";
/// The mailer of pull requests puts it before the repository in a `Message-ID`.
pub const MESSAGE_ID_PREFIX: &str = "llvm.org/";

/// The owner of the mirrors that Subversion's projects had, one repository each.
pub const MIRRORS: &str = "llvm-mirror/";

/// Whether `host` has served LLVM's Phabricator or its Subversion.
pub fn is_own_host(host: &str) -> bool {
    let host = format!(".{}", host.to_ascii_lowercase());
    [".llvm.org", ".llvm-reviews.chandlerc.com"].iter().any(|own| host.ends_with(own))
}
