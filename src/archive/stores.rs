//! Connections to the store, kept for the next reader.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use anyhow::Result;

use crate::once::lock;
use crate::store::{Damaged, Store};

/// On Windows an open connection would keep `forget` from replacing the file.
const KEEPS_IDLE: bool = !cfg!(windows);

pub(super) struct Stores {
    pub folder: PathBuf,
    idle: Mutex<Vec<Store>>,
    damage_warning: Once,
}

impl Stores {
    pub fn new(folder: &Path, first: Store) -> Self {
        Self {
            folder: folder.to_owned(),
            idle: Mutex::new(Vec::from_iter(KEEPS_IDLE.then_some(first))),
            damage_warning: Once::new(),
        }
    }

    pub fn warn_of_damage(&self) {
        self.damage_warning.call_once(|| tracing::warn!("{}", Damaged::Copy));
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle).pop();
        let mut store = match idle.filter(Store::is_current) {
            Some(store) => store,
            None => {
                // The others may keep a file that was replaced, with forgotten mail in it, alive.
                lock(&self.idle).clear();
                Store::open(&self.folder)?
            }
        };
        let result = work(&mut store);
        lock(&self.idle).extend(KEEPS_IDLE.then_some(store));
        result
    }
}
