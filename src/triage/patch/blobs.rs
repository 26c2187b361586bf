//! The contents of files by git's hashes: from a checkout, and from what a series has made so far.

use anyhow::Result;
use ring::digest::{Context as Hasher, SHA1_FOR_LEGACY_USE_ONLY};

use crate::git::Checkout;

pub(super) struct Blobs<'a> {
    checkout: Option<&'a Checkout>,
    made: Vec<(String, Vec<u8>)>,
}

impl<'a> Blobs<'a> {
    pub fn new(checkout: Option<&'a Checkout>) -> Self {
        Self { checkout, made: Vec::new() }
    }

    /// `hash` may be the start of one. A file that does not exist is empty.
    pub fn get(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        if is_absent(hash) {
            return Ok(Some(Vec::new()));
        }
        if let Some((_, made)) = self.made.iter().find(|(own, _)| own.starts_with(hash)) {
            return Ok(Some(made.clone()));
        }
        let Some(checkout) = self.checkout else { return Ok(None) };
        Ok(checkout.blob(&format!("{hash}^{{blob}}"))?.filter(|blob| has_hash(blob, hash)))
    }

    /// A file as the checkout has it now. That may be a checkout of one project alone.
    pub fn current(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(checkout) = self.checkout.filter(|_| !path.contains('\0')) else {
            return Ok(None);
        };
        match (checkout.blob(&format!("HEAD:{path}"))?, path.split_once('/')) {
            (None, Some((_, inside))) => checkout.blob(&format!("HEAD:{inside}")),
            (found, _) => Ok(found),
        }
    }

    pub fn remember(&mut self, content: Vec<u8>) {
        self.made.push((hash(&content), content));
    }
}

pub(super) fn is_absent(hash: &str) -> bool {
    hash.bytes().all(|digit| digit == b'0')
}

pub(super) fn has_hash(content: &[u8], wanted: &str) -> bool {
    if is_absent(wanted) { content.is_empty() } else { hash(content).starts_with(wanted) }
}

pub(super) fn hash(content: &[u8]) -> String {
    let mut hasher = Hasher::new(&SHA1_FOR_LEGACY_USE_ONLY);
    hasher.update(format!("blob {}\0", content.len()).as_bytes());
    hasher.update(content);
    hasher.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
