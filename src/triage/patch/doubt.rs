//! A doubt is one way in which a patch may differ from what its author wrote, such as a line whose
//! ` at ` may have been `@`. `patch` refuses a patch with doubts unless it is given
//! `--allow-doubts`.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

/// Something in a patch that may not be as its author wrote it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Doubt {
    /// The commit's place in a series of several, from 1.
    pub commit: Option<usize>,
    pub path: Option<String>,
    /// In the new file, or for a removed line in the old one.
    pub line: Option<u32>,
    /// That line of the diff, with its sign.
    pub text: Option<String>,
    pub reason: String,
}

impl Doubt {
    pub(super) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    pub(super) fn of_file(path: &str, reason: impl Into<String>) -> Self {
        Self { path: Some(path.to_owned()), ..Self::new(reason) }
    }
}

/// Writes one line, which starts with `path:line:` as a compiler's diagnostic does.
impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: ")?,
            (Some(path), None) => write!(f, "{path}: ")?,
            (None, _) => {}
        }
        if let Some(commit) = self.commit {
            write!(f, "in commit {commit}, ")?;
        }
        f.write_str(&self.reason)?;
        self.text.iter().try_for_each(|text| write!(f, ": {}", crate::text::shorten(text, 200)))
    }
}
