//! The folder of an index, as tantivy sees it. Every file gets checksums, and every read is verified.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::HasLen;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr,
};
use tantivy::index::SegmentId;

use super::checksum::{CheckedFile, ChecksumWriter, with_checksum, without_checksum};
use super::damage::DamageMarker;

/// tantivy's list of the files that it may delete, which it would write to disk again for each new file.
/// The folder's own listing says the same, and is given in its place.
const MANAGED: &str = ".managed.json";

#[derive(Clone, Debug)]
pub(super) struct Folder {
    pub path: PathBuf,
    pub marker: Arc<DamageMarker>,
    files: MmapDirectory,
}

impl Folder {
    pub fn open(path: &Path) -> tantivy::Result<Self> {
        let marker = Arc::new(DamageMarker::new(path));
        Ok(Self { path: path.to_owned(), marker, files: MmapDirectory::open(path)? })
    }

    pub fn open_checked(&self, path: &Path) -> Result<Arc<CheckedFile>, OpenReadError> {
        let failed = |error| OpenReadError::wrap_io_error(error, path.to_owned());
        let name = path.display().to_string();
        // This also keeps tantivy from taking a missing file of positions for an empty one.
        let length = fs::metadata(self.path.join(path)).map_err(failed)?.len();
        let mapped = self.files.open_read(path)?.read_bytes().map_err(failed)?;
        // tantivy reuses a mapping that is still open, and reading past a file's end kills a process.
        if length != mapped.len() as u64 {
            return Err(failed(io::Error::other(self.marker.set(&name))));
        }
        let file = CheckedFile::new(name, mapped, Arc::clone(&self.marker));
        // Every file ends with a footer, and tantivy panics on one that is too short to hold it.
        let last_byte = file.len().saturating_sub(1);
        file.verify(last_byte..last_byte + 1).map_err(|damage| failed(io::Error::other(damage)))?;
        Ok(Arc::new(file))
    }

    /// The names of the files that belong to any segment, live or not, as JSON.
    fn segment_files(&self) -> io::Result<Vec<u8>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name().into_string().unwrap_or_default();
            let segment = name.split_once('.').map(|(stem, _)| SegmentId::from_uuid_string(stem));
            if matches!(segment, Some(Ok(_))) {
                names.push(name);
            }
        }
        Ok(serde_json::to_vec(&names)?)
    }
}

impl Directory for Folder {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(self.open_checked(path)?)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let writer = ChecksumWriter::new(&path.display().to_string(), self.files.open_write(path)?);
        Ok(BufWriter::new(Box::new(writer)))
    }

    /// tantivy's own temporary file may be read only by its owner, which would keep other users
    /// from searching a server's archive.
    fn atomic_write(&self, path: &Path, text: &[u8]) -> io::Result<()> {
        if path == MANAGED {
            return Ok(());
        }
        let create = |path: &Path| File::create_new(path);
        let mut draft = tempfile::Builder::new().make_in(&self.path, create)?;
        draft.write_all(&with_checksum(text))?;
        draft.as_file().sync_data()?;
        draft.persist(self.path.join(path))?;
        Ok(())
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        if path == MANAGED {
            let failed = |error| OpenReadError::wrap_io_error(error, self.path.clone());
            return self.segment_files().map_err(failed);
        }
        without_checksum(&self.files.atomic_read(path)?).map(<[u8]>::to_vec).ok_or_else(|| {
            let damage = self.marker.set(&path.display().to_string());
            OpenReadError::wrap_io_error(io::Error::other(damage), path.to_owned())
        })
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.files.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(path)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.files.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.files.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.files.watch(callback)
    }
}
