//! Copies an archive that may be in use, verifying all that it copies.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::check;
use crate::archive::generation::{self, NewGeneration};
use crate::archive::recovery::loss::{self, Loss};
use crate::archive::write::writer::Writer;
use crate::archive::{Archive, folder, lock};
use crate::index::Reader;
use crate::store::{self, Draft};
use crate::{files, settings};

const DRAFT_PREFIX: &str = ".listlens-backup-";

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Everything,
    /// Leaves out subscribers, marks, the paths of checkouts, and the settings, which may hold a
    /// password.
    MailOnly,
}

/// Makes `destination` a complete archive, which appears all at once or not at all. Returns the
/// damaged mail, which the copy lacks.
pub fn backup(folder: &Path, destination: &Path, contents: Contents) -> Result<Loss> {
    // This brings the index up to date, which a read-only copy could not do for itself.
    Archive::open(folder)?;
    let is_free = !destination.exists()
        || fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists already; name a new or empty folder", destination.display());
    if contents == Contents::Everything {
        check::check_private_databases(folder)?;
    }

    let write = || {
        let destination = std::path::absolute(destination)?;
        let (draft, _draft_lock) =
            start_draft(destination.parent().context("it is the root folder")?)?;
        let loss = copy(folder, draft.path(), contents)?;
        files::replace(&destination, draft.path())?;
        anyhow::Ok(loss)
    };
    write().with_context(|| format!("cannot write {}", destination.display()))
}

/// Creates a temporary folder in `parent` and locks it. An unlocked one was left by a killed
/// backup, and is removed first. Such folders stay on systems that cannot lock a folder.
fn start_draft(parent: &Path) -> io::Result<(TempDir, Option<File>)> {
    fs::create_dir_all(parent)?;
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)
            && let Ok(draft) = File::open(entry.path())
            && draft.try_lock().is_ok()
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
    loop {
        let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(parent)?;
        let draft_lock = File::open(draft.path()).ok().filter(|draft| draft.lock().is_ok());
        // Another backup may have removed the folder before it was locked.
        if draft.path().exists() {
            return Ok((draft, draft_lock));
        }
    }
}

fn copy(from: &Path, to: &Path, contents: Contents) -> Result<Loss> {
    let _shared_lock = lock::take_shared(from)?;
    // Subscribers go first, so that they cannot have been sent mail that the copy lacks.
    if contents == Contents::Everything {
        for name in folder::PRIVATE_DATABASES.into_iter().filter(|name| from.join(name).exists()) {
            copy_database(&from.join(name), &to.join(name))?;
        }
        if from.join(settings::FILE).exists() {
            copy_file(&from.join(settings::FILE), &to.join(settings::FILE))?;
        }
    }
    let mut draft = Draft::start(to, from)?;
    let lost = draft.copy_all_except(&mut loss::open_store(from)?, &[])?;
    if contents == Contents::MailOnly {
        draft.leave_out_checkouts()?;
    }
    draft.finish()?;

    let index = generation::current(from)?;
    if Reader::open(&index)?.check_files().is_ok() {
        copy_index(&index, to)?;
    } else {
        tracing::warn!("the index is damaged, so the copy gets a new one; run `listlens check`");
        Writer::reindex(to)?.close()?;
        fs::remove_file(to.join(lock::FILE))?;
    }
    files::sync_folder(to)?;
    Ok(Loss::of(&lost, from))
}

fn copy_index(index: &Path, to: &Path) -> Result<()> {
    let new = NewGeneration::start(to)?;
    for entry in fs::read_dir(index)? {
        let entry = entry?;
        copy_file(&entry.path(), &new.path.join(entry.file_name()))?;
    }
    new.make_current().map(drop)
}

fn copy_database(from: &Path, to: &Path) -> Result<()> {
    let file = files::create_like(from, to)?;
    store::copy_database(from, to)?;
    Ok(file.sync_all()?)
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let mut file = files::create_like(from, to)?;
    io::copy(&mut File::open(from)?, &mut file)?;
    Ok(file.sync_all()?)
}
