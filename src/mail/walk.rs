//! Finds the files under the paths that a user named, and guesses the list of each from its path.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use regex::regex;
use walkdir::{DirEntry, WalkDir};

use super::is_list_name;
use crate::text;

/// A file that may hold mail.
#[derive(Debug)]
pub struct Input {
    /// `-` is standard input.
    pub path: PathBuf,
    /// Whether the user named this very file. If so, it is an error that it is not mail.
    pub is_named: bool,
    /// The list that the name of the file or its folder suggests.
    pub list: Option<String>,
}

impl Input {
    pub fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }

    /// Whether the file is named like a pipermail volume.
    pub fn is_volume(&self) -> bool {
        let name = self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let Some(stem) = name.trim_end_matches(".gz").strip_suffix(".txt") else { return false };
        stem.starts_with("Week-of-Mon-") || stem.get(..4).and_then(text::number::<u16>).is_some()
    }

    /// Whether the file holds drafts, judging by its Maildir flag, its folder or its name.
    pub fn is_draft(&self) -> bool {
        let mut names = self.path.iter().rev().map(|name| name.to_string_lossy());
        let (file, parent) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let maildir = names.next().filter(|_| matches!(&*parent, "cur" | "new"));
        let is_flagged = regex!("[:;!]2,[A-Z]*D[A-Za-z]*$").is_match(&file);
        is_flagged || regex!(r"(?i-u)(^|\.)drafts(\.mbox)?$").is_match(&maildir.unwrap_or(file))
    }

    pub fn name(&self) -> String {
        if self.is_stdin() { "standard input".to_owned() } else { self.path.display().to_string() }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        if self.is_stdin() {
            return Ok(Box::new(io::stdin()));
        }
        // Telling a file's kind takes several small reads.
        Ok(Box::new(BufReader::with_capacity(32 * 1024, File::open(&self.path)?)))
    }
}

/// Every file at or under `paths`, in natural order, which keeps related mail together.
///
/// A path that cannot be listed is returned too, and fails when it is opened.
pub fn walk(paths: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for root in paths {
        let is_named = !root.is_dir();
        let found = if is_named { vec![root.clone()] } else { files_under(root) };
        let mut folder: Option<(PathBuf, Option<String>)> = None;
        for path in found {
            let parent = path.parent().unwrap_or(&path);
            let (_, of_folder) = match folder.take().filter(|(known, _)| known == parent) {
                Some(same) => folder.insert(same),
                None => folder.insert((parent.to_owned(), list_of_folder(parent))),
            };
            let is_stdin = path.as_os_str() == "-";
            let list = list_in_name(&path).or_else(|| of_folder.clone()).filter(|_| !is_stdin);
            inputs.push(Input { path, is_named, list });
        }
    }
    inputs
}

fn files_under(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let entries = WalkDir::new(root).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| !is_skipped_folder(entry)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => found.push(entry.into_path()),
            Err(error) if error.loop_ancestor().is_none() => {
                found.push(error.path().unwrap_or(root).to_owned())
            }
            _ => {}
        }
    }
    found.sort_by_cached_key(|path| natural_key(path.strip_prefix(root).unwrap_or(path)));
    found
}

/// A key that sorts `9` before `10`, by putting each number's length in front of it.
fn natural_key(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let runs = bytes.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let length = |run: &[u8]| {
        run[0].is_ascii_digit().then_some([b'0', run.len() as u8]).into_iter().flatten()
    };
    runs.flat_map(|run| length(run).chain(run.iter().copied())).collect()
}

/// Whether a folder is `.git`, or a Maildir's `tmp`, which holds mail that is still being written.
fn is_skipped_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.depth() > 0
        && (name == ".git" || name == "tmp" && entry.path().with_file_name("cur").is_dir())
}

/// Finds the list in a name such as `llvm-commits`, `llvm-commits.mbox` or `.INBOX.llvm-commits`.
fn list_in_name(path: &Path) -> Option<String> {
    path.file_name()?.to_str()?.split('.').find(|word| is_list_name(word)).map(str::to_lowercase)
}

fn list_of_folder(folder: &Path) -> Option<String> {
    let folder = Path::new(".").join(folder).canonicalize().ok()?;
    let in_site = folder.parent().is_some_and(|parent| parent.ends_with("pipermail"));
    let index = std::fs::read(folder.join("index.html")).unwrap_or_default();
    let is_mirror = in_site || memchr::memmem::find(&index, b" Archives").is_some();
    let mirrored = folder.file_name().filter(|_| is_mirror).and_then(|name| name.to_str());
    let mirrored = mirrored.filter(|name| name.bytes().all(|b| b.is_ascii_graphic()));
    mirrored.map(str::to_lowercase).or_else(|| folder.ancestors().take(2).find_map(list_in_name))
}
