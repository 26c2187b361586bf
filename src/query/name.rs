//! How the value of a qualifier is compared with a name. Letter case and accents never matter.

use std::borrow::Cow;

use globset::{GlobBuilder, GlobMatcher};

use crate::words::fold;

#[derive(Clone, Debug)]
pub enum NamePattern {
    Exact(String),
    Glob {
        whole: GlobMatcher,
        by_directory: GlobMatcher,
    },
    /// A failure's key, or whole parts from its start or its end.
    Test(String),
}

impl NamePattern {
    pub(super) fn new(value: &str, is_literal: bool) -> Result<Self, String> {
        if is_literal || !value.contains(['*', '?', '[', '{']) {
            return Ok(Self::Exact(value.to_owned()));
        }
        // Compiling a glob panics if it comes out too large.
        if value.len() > 256 || value.matches('{').count() > 8 {
            return Err("this glob is too long".to_owned());
        }
        let value = unaccented(value);
        let compile = |stops_at_slash| {
            let mut builder = GlobBuilder::new(&value);
            match builder.case_insensitive(true).literal_separator(stops_at_slash).build() {
                Ok(glob) => Ok(glob.compile_matcher()),
                Err(error) => Err(format!("this glob is faulty: {}", error.kind())),
            }
        };
        Ok(Self::Glob { whole: compile(false)?, by_directory: compile(true)? })
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exact(exact) => fold(exact) == fold(name),
            Self::Glob { whole, .. } => whole.is_match(&*unaccented(name)),
            Self::Test(test) => is_same_test(test, name),
        }
    }

    /// As in `.gitignore`: a glob matches a file or a directory above it, at any depth unless it
    /// has a slash.
    pub fn matches_path(&self, file: &str) -> bool {
        let Self::Glob { by_directory: glob, .. } = self else { return self.matches(file) };
        let file = &*unaccented(file);
        if !glob.glob().glob().contains('/') {
            return file.split('/').any(|name| glob.is_match(name));
        }
        let directories = file.match_indices('/').map(|(at, _)| &file[..at]);
        directories.chain([file]).any(|path| glob.is_match(path))
    }
}

fn unaccented(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { fold(name).into() }
}

fn is_same_test(typed: &str, key: &str) -> bool {
    let is_joint = |byte: u8| byte == b'/' || byte == b'.';
    // lit's reports rewrite the dots of directories, and the one in gtest's `Suite.Test`.
    let plain =
        |byte: &u8| if matches!(byte, b'/' | b'_') { b'.' } else { byte.to_ascii_lowercase() };
    let ends_with = |long: &[u8], short: &[u8]| {
        let Some(at) = long.len().checked_sub(short.len()) else { return false };
        let is_same = long[at..].iter().map(plain).eq(short.iter().map(plain));
        is_same && (at == 0 || is_joint(long[at - 1]))
    };
    let (typed_bytes, key_bytes) = (typed.as_bytes(), key.as_bytes());
    let starts_key = key_bytes.get(typed.len()).is_some_and(|&next| is_joint(next))
        && key_bytes[..typed.len()].eq_ignore_ascii_case(typed_bytes);
    // A test may be given by its path in the tree, which has no suite.
    let is_source_path = || {
        typed.contains("test/")
            && key.split_once('.').is_some_and(|(_, path)| ends_with(typed_bytes, path.as_bytes()))
    };
    ends_with(key_bytes, typed_bytes) || starts_key || is_source_path()
}

impl std::fmt::Display for NamePattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exact(name) | Self::Test(name) => f.write_str(name),
            Self::Glob { whole, .. } => write!(f, "like {}", whole.glob()),
        }
    }
}
