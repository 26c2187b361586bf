//! Values that threads share.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::Result;

/// `OnceLock::get_or_try_init`, which is not yet stable. Racing threads may each do the work.
pub fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// For what is whole between any two steps, even if a thread panicked while it held it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
