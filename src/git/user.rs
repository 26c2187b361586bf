//! Finds out who the user is from git's settings.

use std::path::Path;

use super::command::Git;

/// The user's GitHub login, address and name, in that order, as far as git has them.
pub fn user_names() -> Vec<String> {
    let git = Git::at(Path::new("."));
    let setting = |key| git.try_text(&["config", "--get", key]).ok().flatten();
    let names = ["github.user", "user.email", "user.name"].into_iter().filter_map(setting);
    names.map(|name| name.trim().to_owned()).collect()
}
