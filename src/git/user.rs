//! Who the user is, by git's settings.

use std::path::Path;

use super::command::Git;

/// The surest first. Empty where there is no git.
pub fn user_names() -> Vec<String> {
    let git = Git::at(Path::new("."));
    let setting = |key| git.ask(&["config", "--get", key]).ok().flatten();
    let names = ["github.user", "user.email", "user.name"].into_iter().filter_map(setting);
    names.map(|name| name.trim().to_owned()).collect()
}
