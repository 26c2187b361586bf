//! tantivy's folder, with one difference: other users can read what is written to it.
//!
//! tantivy replaces `meta.json` through a temporary file that only its owner may read, so a server's
//! archive could not be searched by anyone else.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr,
};

#[derive(Clone, Debug)]
pub(super) struct SharedFolder {
    root: PathBuf,
    inner: MmapDirectory,
}

impl SharedFolder {
    pub fn open(root: &Path) -> tantivy::Result<Self> {
        Ok(Self { root: root.to_owned(), inner: MmapDirectory::open(root)? })
    }
}

impl Directory for SharedFolder {
    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut draft = tempfile::Builder::new().make_in(&self.root, create)?;
        draft.write_all(data)?;
        draft.as_file().sync_data()?;
        draft.persist(self.root.join(path))?;
        Ok(())
    }

    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.inner.get_file_handle(path)
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.inner.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.inner.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.inner.open_write(path)
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.inner.atomic_read(path)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.inner.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.inner.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.inner.watch(callback)
    }
}
