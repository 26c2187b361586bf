//! Keeps costly values for as long as the index stays at one commit.

use std::collections::VecDeque;
use std::sync::Mutex;

use anyhow::Result;

use crate::index::Progress;
use crate::once::lock;

/// Beyond this many values, the one that was made first is dropped. So are those of earlier commits.
const MOST: usize = 64;

pub(super) struct UntilCommit<K, T>(Mutex<VecDeque<(Progress, K, T)>>);

impl<K: PartialEq, T: Clone> UntilCommit<K, T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, commit: Progress, key: K, make: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some((.., value)) = lock(&self.0).iter().find(|it| it.0 == commit && it.1 == key) {
            return Ok(value.clone());
        }
        let value = make()?;
        let mut kept = lock(&self.0);
        kept.truncate(MOST - 1);
        kept.push_front((commit, key, value.clone()));
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_kept_until_a_commit_or_too_many_others() {
        let kept = UntilCommit::new();
        let get = |cursor, key, value| {
            kept.get(Progress { cursor, ..Progress::default() }, key, || Ok(value)).unwrap()
        };
        assert_eq!([get(1, 0, 'a'), get(1, 1, 'b'), get(1, 0, 'c')], ['a', 'b', 'a']);
        assert_eq!(get(2, 0, 'd'), 'd');
        (1..=MOST).for_each(|key| _ = get(2, key, 'e'));
        assert_eq!([get(2, 1, 'f'), get(2, 0, 'f')], ['e', 'f']);
    }
}
