//! Copies an archive that may be in use.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Archive, generation, writer};
use crate::{settings, store};

const SUBSCRIBERS: &str = "subscribers.sqlite";

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Everything,
    /// No subscribers, and no settings, since those may hold a password.
    MailOnly,
}

/// Makes `destination` an archive of its own. It appears whole or not at all.
pub fn backup(folder: &Path, destination: &Path, contents: Contents) -> Result<()> {
    // This brings the index up to date, which a read-only copy could not do for itself.
    Archive::open(folder)?;
    let is_free = !destination.exists()
        || fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists already; name a new or empty folder", destination.display());

    let write = || {
        let destination = std::path::absolute(destination)?;
        let parent = destination.parent().context("it is the root folder")?;
        fs::create_dir_all(parent)?;
        let draft = tempfile::Builder::new().prefix(".listlens-backup-").tempdir_in(parent)?;
        copy(folder, draft.path(), contents)?;
        fs::rename(draft.path(), &destination)?;
        anyhow::Ok(generation::sync_folder(parent)?)
    };
    write().with_context(|| format!("cannot write {}", destination.display()))
}

fn copy(from: &Path, to: &Path, contents: Contents) -> Result<()> {
    let _stillness = writer::hold_still(from)?;
    // Subscribers go first, so that they cannot have been sent mail that the copy lacks.
    if contents == Contents::Everything {
        if from.join(SUBSCRIBERS).exists() {
            copy_database(&from.join(SUBSCRIBERS), &to.join(SUBSCRIBERS))?;
        }
        if from.join(settings::FILE).exists() {
            copy_file(&from.join(settings::FILE), &to.join(settings::FILE))?;
        }
    }
    copy_database(&from.join(store::FILE), &to.join(store::FILE))?;

    let index = generation::start(to)?;
    for entry in fs::read_dir(generation::current(from)?)? {
        let entry = entry?;
        copy_file(&entry.path(), &index.join(entry.file_name()))?;
    }
    generation::sync_folder(&index)?;
    generation::make_current(&index)?;
    Ok(generation::sync_folder(to)?)
}

fn copy_database(from: &Path, to: &Path) -> Result<()> {
    let file = create_like(from, to)?;
    store::copy_database(from, to)?;
    Ok(file.sync_all()?)
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let mut file = create_like(from, to)?;
    io::copy(&mut File::open(from)?, &mut file)?;
    Ok(file.sync_all()?)
}

/// An empty file that its owner can write, and that only the readers of `original` can read.
#[cfg_attr(not(unix), allow(unused_variables))]
fn create_like(original: &Path, path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        options.mode(original.metadata()?.mode() & 0o777 | 0o200);
    }
    options.write(true).create_new(true).open(path)
}
