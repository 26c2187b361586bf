//! A cache, shared between threads, for values that many digests need.

use std::hash::Hash;
use std::sync::Mutex;

use anyhow::Result;
use foldhash::HashMap;

use crate::once::lock;

/// Two threads may both make the same value, which is cheaper than making either wait.
pub struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(value) = lock(&self.0).get(&key) {
            return Ok(value.clone());
        }
        let value = make()?;
        lock(&self.0).insert(key, value.clone());
        Ok(value)
    }
}
