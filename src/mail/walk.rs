//! Finds the files under the paths that a user named.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::is_list_name;

/// A file that may hold mail.
#[derive(Debug)]
pub struct Input {
    /// `-` is standard input.
    pub path: PathBuf,
    /// Named by the user, and not just found in a folder, so it ought to be mail.
    pub is_named: bool,
    /// The list that its place suggests.
    pub list: Option<String>,
}

impl Input {
    pub fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }

    pub fn name(&self) -> String {
        if self.is_stdin() { "standard input".to_owned() } else { self.path.display().to_string() }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(if self.is_stdin() { Box::new(io::stdin()) } else { Box::new(File::open(&self.path)?) })
    }
}

/// Every file at or under `paths`, in natural order, which keeps related mail together.
///
/// A path that cannot be listed is returned too, and fails when it is opened.
pub fn walk(paths: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for root in paths {
        let mut found = Vec::new();
        if root.is_dir() {
            let entries = WalkDir::new(root).follow_links(true).into_iter();
            for entry in entries.filter_entry(|entry| !is_scratch(entry)) {
                match entry {
                    Ok(entry) if entry.file_type().is_file() => {
                        found.push((entry.into_path(), false))
                    }
                    Err(error) if error.loop_ancestor().is_none() => {
                        found.push((error.path().unwrap_or(root).to_owned(), false));
                    }
                    _ => {}
                }
            }
            let key = |path: &Path| path.to_string_lossy().into_owned();
            let mut keyed: Vec<_> = found.into_iter().map(|file| (key(&file.0), file)).collect();
            keyed.sort_unstable_by(|a, b| natord::compare(&a.0, &b.0));
            found = keyed.into_iter().map(|(_, file)| file).collect();
        } else {
            found.push((root.clone(), true));
        }

        let mut folder: Option<(PathBuf, Option<String>)> = None;
        for (path, is_named) in found {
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

/// A Maildir's `tmp` holds mail that is still being written.
fn is_scratch(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.depth() > 0
        && (name == ".git" || name == "tmp" && entry.path().with_file_name("cur").is_dir())
}

/// `llvm-commits`, `llvm-commits.mbox` or `.INBOX.llvm-commits`.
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
