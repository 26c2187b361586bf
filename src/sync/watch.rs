//! Follows a Maildir, or a folder of them, and never changes it.
//!
//! It polls the folders' modification times, which costs little and works on every file system.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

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

/// A program that copies mail in without the detour through `tmp` may pause for this long.
const LONGEST_WRITE: Duration = Duration::from_mins(10);

pub struct Watcher {
    root: PathBuf,
    archive: PathBuf,
    /// Of each `new` and `cur` folder.
    stamps: HashMap<PathBuf, Stamp>,
    stored: HashSet<Delivery>,
    /// The lists whose postings it takes.
    followed: Vec<String>,
    /// The length at which each file was read that may still be growing.
    young: HashMap<PathBuf, u64>,
}

#[derive(Clone, Copy)]
struct Stamp {
    modified: SystemTime,
    first_seen: Instant,
    /// Whether the folder was listed after that tick of its clock had surely ended.
    is_final: bool,
}

/// Stands for a file, and stays the same when a mail client moves it to `cur` or flags it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Delivery(blake3::Hash);

impl Delivery {
    fn of(file: &Path) -> Self {
        let maildir = file.ancestors().nth(2).unwrap_or(file);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let unique = name.split([':', ';']).next().unwrap_or_default();
        Self(blake3::hash(maildir.join(unique).as_os_str().as_encoded_bytes()))
    }
}

impl Watcher {
    pub fn new(root: &Path, archive: &Path, followed: Vec<String>) -> Result<Self> {
        fs::read_dir(root).with_context(|| format!("cannot watch {}", root.display()))?;
        if mail_folders(root).is_empty() {
            tracing::warn!("{} holds no Maildir yet: it has no `new` or `cur`", root.display());
        }
        Ok(Self {
            root: root.to_owned(),
            archive: archive.to_owned(),
            stamps: HashMap::default(),
            stored: HashSet::default(),
            followed,
            young: HashMap::default(),
        })
    }

    /// Takes in the mail that is there, then all that comes. Never returns.
    pub fn run(mut self) {
        loop {
            let files = self.new_files();
            if let Err(error) = self.take_in(&files) {
                tracing::warn!("watch: {error:#}; trying again in {PAUSE_AFTER_FAILURE:?}");
                self.stamps.clear();
                thread::sleep(PAUSE_AFTER_FAILURE);
            }
            thread::sleep(POLL);
        }
    }

    fn new_files(&mut self) -> Vec<PathBuf> {
        // Writing to a file does not change the time of its folder.
        self.young.retain(|file, length| {
            let (now, is_young) = size_of(file);
            if now != *length {
                self.stored.remove(&Delivery::of(file));
                self.stamps.clear();
            }
            now == *length && is_young
        });
        let mut folders = mail_folders(&self.root);
        folders.retain(|folder| self.may_have_changed(folder));
        let mut files: Vec<PathBuf> = folders
            .iter()
            .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten())
            .map(|entry| entry.path())
            .filter(|file| !self.stored.contains(&Delivery::of(file)) && file.is_file())
            .collect();
        // Maildir names start with the time, and neighbours in time compress well together.
        files.sort_unstable();
        files
    }

    fn may_have_changed(&mut self, folder: &Path) -> bool {
        let Ok(modified) = folder.metadata().and_then(|folder| folder.modified()) else {
            return true;
        };
        let fresh = Stamp { modified, first_seen: Instant::now(), is_final: false };
        let stamp = self.stamps.entry(folder.to_owned()).or_insert(fresh);
        if stamp.modified != modified {
            *stamp = fresh;
        }
        !std::mem::replace(&mut stamp.is_final, stamp.first_seen.elapsed() > CLOCK_TICK)
    }

    fn take_in(&mut self, files: &[PathBuf]) -> Result<()> {
        let (mut intake, mut taken) = (Intake::new(&self.archive), Vec::new());
        let mut left = BTreeMap::<&str, usize>::new();
        for input in walk::walk(files) {
            let (length, is_young) = size_of(&input.path);
            self.young.extend(is_young.then(|| (input.path.clone(), length)));
            // The folder's name is no sign that a mail in it was posted, so it is added afterwards.
            let mails = match input.open() {
                Ok(file) => split::split(file, None),
                // A mail client moved it, and it will be found under its new name.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => Box::new([Err(InputError::Io(error))].into_iter()),
            };
            let mut is_settled = true;
            for mail in mails {
                match mail {
                    Ok(mail) => {
                        let draft = input.is_draft().then_some(Private::Draft);
                        match draft.or_else(|| Private::of_live(&mail, &self.followed)) {
                            Some(private) => *left.entry(private.into()).or_default() += 1,
                            None => {
                                let list = mail.list.or_else(|| input.list.clone());
                                intake.push(RawItem { list, ..mail })?;
                            }
                        }
                    }
                    Err(InputError::Empty) => {}
                    Err(error) => {
                        is_settled &= !matches!(error, InputError::Io(_));
                        tracing::warn!("watch: {}: {error}", text::inert(&input.name()));
                    }
                }
            }
            taken.extend(is_settled.then(|| Delivery::of(&input.path)));
        }
        if taken.is_empty() {
            return Ok(());
        }
        let new = intake.finish()?.new;
        self.stored.extend(taken);
        for (why, count) in left {
            tracing::info!("watch: {} skipped ({why})", text::counted(count, "mail"));
        }
        if new > 0 {
            tracing::info!("watch: {}", text::counted(new, "new message"));
        }
        Ok(())
    }
}

/// A file's length, and whether it was written lately. One that is gone has neither.
fn size_of(file: &Path) -> (u64, bool) {
    file.metadata().map_or((0, false), |file| {
        let age = file.modified().ok().and_then(|time| time.elapsed().ok());
        (file.len(), age.is_none_or(|age| age < LONGEST_WRITE))
    })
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
