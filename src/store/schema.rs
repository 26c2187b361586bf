//! Defines the store's tables, and opens SQLite databases: the store, and those of subscribers and
//! marks.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use super::damage::{Damaged, is_corruption, unless_damaged};

/// Step `n` makes format `n` from the one before. A released step is never edited. `migration.rs`
/// does what SQL alone cannot.
pub(super) const STEPS: &[&str] = &[
    "
    CREATE TABLE blocks (id INTEGER PRIMARY KEY AUTOINCREMENT, zstd BLOB NOT NULL) STRICT;
    CREATE TABLE copies (
        arrival INTEGER PRIMARY KEY AUTOINCREMENT,
        hash BLOB NOT NULL UNIQUE,
        block INTEGER NOT NULL,
        start INTEGER NOT NULL,
        length INTEGER NOT NULL,
        list TEXT,
        delivered INTEGER
    ) STRICT;
    CREATE TABLE forgotten (
        message BLOB PRIMARY KEY,
        is_scrubbed INTEGER NOT NULL DEFAULT FALSE
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE bookmarks (
        list_url TEXT NOT NULL,
        volume TEXT NOT NULL,
        start INTEGER NOT NULL,
        headers BLOB,
        length INTEGER NOT NULL,
        is_plain INTEGER NOT NULL,
        etag TEXT,
        modified TEXT,
        PRIMARY KEY (list_url, volume)
    ) STRICT, WITHOUT ROWID;
",
    "
    CREATE TABLE checkouts (
        folder TEXT PRIMARY KEY,
        remote TEXT,
        since INTEGER
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE former_ids (hash BLOB PRIMARY KEY, message BLOB) STRICT, WITHOUT ROWID;
    ALTER TABLE forgotten RENAME COLUMN is_scrubbed TO may_be_former_id;
",
];

pub(super) const FORMAT: usize = STEPS.len();

const BUSY_TIMEOUT: Duration = Duration::from_secs(120);

/// Opens or creates a database, and applies the `steps` that it has not had yet.
///
/// The database keeps SQLite's rollback journal, because one in WAL mode does not open in a
/// read-only folder.
pub fn open_database(path: &Path, steps: &[&str]) -> Result<Connection> {
    let mut db =
        Connection::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    if format_of(&db, path, steps.len())? < steps.len() {
        let migrations = Migrations::from_iter(steps.iter().map(|step| M::up(step)));
        let migrated = migrations.to_latest(&mut db);
        migrated.with_context(|| format!("cannot write {}", path.display()))?;
    }
    // The journal's removal is the commit, so that too must reach the disk.
    db.pragma_update(None, "synchronous", "EXTRA")?;
    // On macOS a plain fsync leaves the data in the drive's cache.
    db.pragma_update(None, "fullfsync", true)?;
    Ok(db)
}

pub(super) fn open_for_writing(path: &Path) -> Result<Connection> {
    let mut db = open_database(path, STEPS)?;
    // A transaction that read first would fail at once on meeting another writer, and not wait.
    db.set_transaction_behavior(TransactionBehavior::Immediate);
    // Spilling a transaction to the file early would lock readers out until its end.
    db.pragma_update(None, "cache_size", -48 * 1024)?;
    Ok(db)
}

/// Opens a read-only connection. It may outlive its file, which a [`super::Draft`] replaces, and a
/// writable one would then roll back the new file's journal.
pub(super) fn open_for_reading(path: &Path) -> Result<Connection> {
    ensure!(path.try_exists()?, Damaged::File("is missing"));
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // This makes SQLite read what is left of a file that was cut short.
    db.pragma_update(None, "writable_schema", true)?;
    let format = format_of(&db, path, FORMAT).or_else(|error| {
        if !is_hot_journal(&error) {
            return Err(error);
        }
        format_of(&connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?, path, FORMAT)
    });
    match format {
        Err(error) if is_corruption(&error) => bail!(Damaged::File("is damaged at its start")),
        Err(error) => return Err(error),
        // A new store is given its name only once it has its tables.
        Ok(0) => bail!(Damaged::File("has been emptied")),
        Ok(_) => {}
    }
    let tables = db.prepare("SELECT 1 FROM blocks, copies, forgotten, bookmarks").map(drop);
    ensure!(unless_damaged(tables)?.is_some(), Damaged::File("has lost its tables"));
    Ok(db)
}

/// SQLite's `immutable` makes a connection take no lock, and ignore any journal.
pub(super) fn open_without_lock(path: &Path) -> Result<Connection> {
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let db = connect(Path::new(&format!("file:{name}?immutable=1")), flags)?;
    // In mid-commit, the file can be shorter than its header says.
    db.pragma_update(None, "writable_schema", true)?;
    ensure!(format_of(&db, path, FORMAT)? > 0, Damaged::File("has been emptied"));
    Ok(db)
}

/// Whether a read failed on a killed writer's journal. Opening the store again rolls that back.
pub(super) fn is_hot_journal(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error);
    code.is_some_and(|code| code.extended_code == rusqlite::ffi::SQLITE_READONLY_ROLLBACK)
}

/// Copies a database as it is at one moment, into a file that is empty or absent.
pub fn copy_database(from: &Path, to: &Path) -> Result<()> {
    let db = connect(from, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // SQLite takes the name as text, but never decodes it.
    db.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_encoded_bytes()])?;
    Ok(())
}

pub fn passes_integrity_check(path: &Path) -> Result<bool> {
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let verdict = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0));
    Ok(unless_damaged(verdict)?.is_some_and(|verdict| verdict == "ok"))
}

/// Where the file cannot be written, SQLite opens it for reading.
fn connect(path: &Path, access: OpenFlags) -> Result<Connection> {
    let db = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)
        .with_context(|| format!("cannot open {}", path.display()))?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(db)
}

pub(super) fn format_of(db: &Connection, path: &Path, newest: usize) -> Result<usize> {
    let format = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    let format = format.with_context(|| format!("cannot read {}", path.display()))? as usize;
    ensure!(
        format <= newest,
        "{} has format {format}, but this listlens knows formats up to {newest}; upgrade listlens, or if no newer one has been used here, restore the file from a backup",
        path.display()
    );
    Ok(format)
}
