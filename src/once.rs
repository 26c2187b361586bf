//! Helpers for values that threads share: fallible lazy initialisation, and locking.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::Result;

/// `OnceLock::get_or_try_init`, which is not yet stable. Racing threads may each do the work.
pub fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// Locks `mutex` even if a thread panicked while it held it. Use it only for a value that a panic
/// cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
