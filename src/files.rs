//! File operations that must survive a crash, or must keep a file private.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

/// Makes the names in a folder durable. Windows has no way to, and no need.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

pub fn write_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(content)?;
    file.sync_all()
}

/// Renames `draft` to `path` atomically and durably. This needs no free space on the disk.
pub fn replace(path: &Path, draft: &Path) -> io::Result<()> {
    // Windows refuses while a reader has the file open, which each does only for a moment.
    let mut tries = if cfg!(windows) { 200 } else { 0 };
    while let Err(error) = fs::rename(draft, path) {
        if tries == 0 || error.kind() != io::ErrorKind::PermissionDenied {
            return Err(error);
        }
        tries -= 1;
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    std::path::absolute(path)?.parent().map_or(Ok(()), sync_folder)
}

/// Creates an empty file that its owner can write, and that only the readers of `original` can
/// read.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn create_like(original: &Path, path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    if let Ok(original) = original.metadata() {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        options.mode(original.mode() & 0o777 | 0o200);
    }
    options.write(true).create_new(true).open(path)
}

/// Opens a file, or creates it so that only its owner can read it. The mode is write and not
/// append, since Windows can neither lock nor truncate a file that is open only for appending.
pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).truncate(false).write(true).open(path)
}

/// Gives `path` the permissions of `original`, and its owner if this user may give files away.
pub fn inherit_access(original: &Path, path: &Path) -> io::Result<()> {
    let Ok(original) = original.metadata() else { return Ok(()) };
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        _ = chown(path, Some(original.uid()), None);
        _ = chown(path, None, Some(original.gid()));
    }
    fs::set_permissions(path, original.permissions())
}

/// A file's identity, size and time. It changes when the file is written to or replaced.
#[derive(PartialEq)]
pub struct Stamp {
    inode: u64,
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&file);
        // Windows lets no file replace one that is open.
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self { inode, length: file.len(), modified: file.modified().ok() })
    }
}
