//! What a change did to one file: how many lines it added and removed, and under which name.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PathChange {
    pub status: PathStatus,
    pub path: String,
    pub renamed_from: Option<String>,
    /// The mail gave only the end of the path, and the project's directory is a guess.
    pub guessed: bool,
    pub added: u32,
    pub removed: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum PathStatus {
    Added,
    #[default]
    Modified,
    Removed,
    Renamed,
}

impl PathChange {
    pub fn new(status: PathStatus, path: &str) -> Self {
        let path = crate::text::head(path, crate::limits::FIELD_BYTES).to_owned();
        Self { status, path, ..Self::default() }
    }
}

impl PathStatus {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The letter that git prints.
    pub fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Modified => 'M',
            Self::Removed => 'D',
            Self::Renamed => 'R',
        }
    }
}
