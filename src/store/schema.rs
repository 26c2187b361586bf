//! The store's tables, and how a database of listlens is opened.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

/// Step `n` makes format `n` from the one before. A released step is never edited.
const STEPS: &[&str] = &["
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
"];

pub const FORMAT: usize = STEPS.len();

const PATIENCE: Duration = Duration::from_secs(120);

/// Opens or creates a database, and takes it through the `steps` that it has not had.
///
/// It keeps SQLite's rollback journal, because a database in WAL mode does not open in a read-only
/// folder. Readers wait for the moment that a commit takes.
pub fn open_database(path: &Path, steps: &[&str]) -> Result<Connection> {
    let mut db =
        Connection::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    db.busy_timeout(PATIENCE)?;
    if format_of(&db, path, steps.len())? < steps.len() {
        let migrations = Migrations::from_iter(steps.iter().map(|step| M::up(step)));
        migrations
            .to_latest(&mut db)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    // The journal's removal is the commit, so that too must reach the disk.
    db.pragma_update(None, "synchronous", "EXTRA")?;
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

pub(super) fn open_for_reading(path: &Path) -> Result<Connection> {
    let db = connect(path)?;
    if format_of(&db, path, FORMAT)? < FORMAT { open_database(path, STEPS) } else { Ok(db) }
}

/// Copies a database as it is at one moment, into a file that is empty or absent.
pub fn copy_database(from: &Path, to: &Path) -> Result<()> {
    let db = connect(from)?;
    // SQLite takes the name as text, but never decodes it.
    db.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_encoded_bytes()])?;
    Ok(())
}

fn connect(path: &Path) -> Result<Connection> {
    // Writing is allowed where the file allows it, so that a killed writer's journal is rolled back.
    let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
    let db = Connection::open_with_flags(path, flags)
        .with_context(|| format!("cannot open {}", path.display()))?;
    db.busy_timeout(PATIENCE)?;
    Ok(db)
}

fn format_of(db: &Connection, path: &Path, newest: usize) -> Result<usize> {
    let format = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    let format = format.with_context(|| format!("cannot read {}", path.display()))? as usize;
    ensure!(
        format <= newest,
        "{} has format {format}, but this listlens knows formats up to {newest}; upgrade listlens",
        path.display()
    );
    Ok(format)
}
