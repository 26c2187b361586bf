//! Adds the mail that arrives in a Maildir, or in a folder of Maildirs, to the archive. The Maildir
//! is only read.
//!
//! The watcher polls the folders' modification times, which costs little and works on every file
//! system.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use walkdir::WalkDir;

use crate::archive::Intake;
use crate::mail::posting::Private;
use crate::mail::{InputError, split, walk};
use crate::raw::RawItem;
use crate::text;

const POLL: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);
/// File times can be this coarse, so a folder may change again without its time doing so.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// How long a file is watched for growth, since some programs write straight to `new`.
const LONGEST_WRITE: Duration = Duration::from_mins(10);

pub struct Watcher {
    root: PathBuf,
    archive: PathBuf,
    /// The modification time of each `new` and `cur` folder.
    folder_times: HashMap<PathBuf, FolderTime>,
    stored: HashSet<FileId>,
    /// Only mail that was posted to these lists is stored.
    lists: Vec<String>,
    /// The files that may still be growing, each with its length when it was read.
    growing: HashMap<PathBuf, u64>,
}

#[derive(Clone, Copy)]
struct FolderTime {
    modified: SystemTime,
    first_seen: Instant,
    /// Whether the folder was listed more than a [`CLOCK_TICK`] after this time was first seen. Any
    /// later change then gives it a new time.
    is_final: bool,
}

/// Identifies a file in a Maildir, even after a mail client has moved it to `cur` or flagged it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FileId(blake3::Hash);

impl FileId {
    fn of(file: &Path) -> Self {
        let maildir = file.ancestors().nth(2).unwrap_or(file);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let unique = name.split([':', ';']).next().unwrap_or_default();
        Self(blake3::hash(maildir.join(unique).as_os_str().as_encoded_bytes()))
    }
}

impl Watcher {
    pub fn new(root: &Path, archive: &Path, lists: Vec<String>) -> Result<Self> {
        fs::read_dir(root).with_context(|| format!("cannot watch {}", root.display()))?;
        if mail_folders(root).is_empty() {
            tracing::warn!("{} holds no Maildir yet: it has no `new` or `cur`", root.display());
        }
        Ok(Self {
            root: root.to_owned(),
            archive: archive.to_owned(),
            folder_times: HashMap::default(),
            stored: HashSet::default(),
            lists,
            growing: HashMap::default(),
        })
    }

    /// Stores the mail that is there, and then each new mail. Never returns.
    pub fn run(mut self) {
        loop {
            let files = self.new_files();
            if let Err(error) = self.store(&files) {
                tracing::warn!("watch: {error:#}; trying again in {PAUSE_AFTER_FAILURE:?}");
                self.folder_times.clear();
                thread::sleep(PAUSE_AFTER_FAILURE);
            }
            thread::sleep(POLL);
        }
    }

    fn new_files(&mut self) -> Vec<PathBuf> {
        // Writing to a file does not change the time of its folder.
        self.growing.retain(|file, length| {
            let (now, is_recent) = length_and_recency(file);
            if now != *length {
                self.stored.remove(&FileId::of(file));
                self.folder_times.clear();
            }
            now == *length && is_recent
        });
        let mut folders = mail_folders(&self.root);
        folders.retain(|folder| self.may_have_changed(folder));
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let is_new = |file: &PathBuf| !self.stored.contains(&FileId::of(file)) && file.is_file();
        let mut files = Vec::from_iter(entries.map(|entry| entry.path()).filter(is_new));
        // Maildir names start with the time, and neighbours in time compress well together.
        files.sort_unstable();
        files
    }

    fn may_have_changed(&mut self, folder: &Path) -> bool {
        let Ok(modified) = folder.metadata().and_then(|folder| folder.modified()) else {
            return true;
        };
        let fresh = FolderTime { modified, first_seen: Instant::now(), is_final: false };
        let time = self.folder_times.entry(folder.to_owned()).or_insert(fresh);
        if time.modified != modified {
            *time = fresh;
        }
        !std::mem::replace(&mut time.is_final, time.first_seen.elapsed() > CLOCK_TICK)
    }

    fn store(&mut self, files: &[PathBuf]) -> Result<()> {
        let (mut intake, mut done) = (Intake::new(&self.archive), Vec::new());
        let mut skipped = BTreeMap::<&str, usize>::new();
        for input in walk::walk(files) {
            let (length, is_recent) = length_and_recency(&input.path);
            self.growing.extend(is_recent.then(|| (input.path.clone(), length)));
            // A folder that is named after a list does not prove that its mail was posted there, so
            // the list is filled in only after the check for private mail.
            let mails = match input.open() {
                Ok(file) => split::split(file, None),
                // A mail client moved it, and it will be found under its new name.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => Box::new([Err(InputError::Io(error))].into_iter()),
            };
            let draft = input.is_draft().then_some(Private::Draft);
            let mut was_read = true;
            for mail in mails {
                match mail {
                    Ok(mail) => match draft.or_else(|| Private::of_live(&mail, &self.lists)) {
                        Some(private) => *skipped.entry(private.into()).or_default() += 1,
                        None => {
                            let list = mail.list.or_else(|| input.list.clone());
                            intake.push(RawItem { list, ..mail })?;
                        }
                    },
                    Err(InputError::Empty) => {}
                    Err(error) => {
                        was_read &= !matches!(error, InputError::Io(_));
                        tracing::warn!("watch: {}: {error}", text::inert(&input.name()));
                    }
                }
            }
            done.extend(was_read.then(|| FileId::of(&input.path)));
        }
        if done.is_empty() {
            return Ok(());
        }
        let new = intake.finish()?.new;
        self.stored.extend(done);
        for (why, count) in skipped {
            tracing::info!("watch: {} skipped ({why})", text::counted(count, "mail"));
        }
        if new > 0 {
            tracing::info!("watch: {}", text::counted(new, "new message"));
        }
        Ok(())
    }
}

/// A file's length, and whether it was modified within [`LONGEST_WRITE`].
fn length_and_recency(file: &Path) -> (u64, bool) {
    let Ok(metadata) = file.metadata() else { return (0, false) };
    let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
    (metadata.len(), age.is_none_or(|age| age < LONGEST_WRITE))
}

/// The `new` and `cur` folders under `root`.
fn mail_folders(root: &Path) -> Vec<PathBuf> {
    let (mut found, mut entries) = (Vec::new(), WalkDir::new(root).follow_links(true).into_iter());
    while let Some(entry) = entries.next() {
        if let Ok(entry) = entry
            && entry.file_type().is_dir()
            && matches!(entry.file_name().to_str(), Some("new" | "cur"))
        {
            entries.skip_current_dir();
            found.push(entry.into_path());
        }
    }
    found
}
