//! Looks up the contents of files by their git hashes, in the user's checkout and among the files
//! that earlier commits of a series have produced.

use anyhow::Result;
use ring::digest::{Context as Hasher, SHA1_FOR_LEGACY_USE_ONLY};

use crate::git::Checkout;

pub(super) struct Blobs<'a> {
    checkout: Option<&'a Checkout>,
    produced: Vec<(String, Vec<u8>)>,
}

impl<'a> Blobs<'a> {
    pub fn new(checkout: Option<&'a Checkout>) -> Self {
        Self { checkout, produced: Vec::new() }
    }

    /// `hash` may be abbreviated. A hash of zeros, which means that there is no file, gives no
    /// bytes.
    pub fn get(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        if is_absent(hash) {
            return Ok(Some(Vec::new()));
        }
        if let Some((_, produced)) = self.produced.iter().find(|(own, _)| own.starts_with(hash)) {
            return Ok(Some(produced.clone()));
        }
        let Some(checkout) = self.checkout else { return Ok(None) };
        Ok(checkout.blob(&format!("{hash}^{{blob}}"))?.filter(|blob| has_hash(blob, hash)))
    }

    /// A file as it is at `HEAD`. In a mirror of one project, the path lacks its first directory.
    pub fn current(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let checkout = self.checkout.filter(|_| !path.contains('\0'));
        let Some(checkout) = checkout else { return Ok(None) };
        match (checkout.blob(&format!("HEAD:{path}"))?, path.split_once('/')) {
            (None, Some((_, inside))) => checkout.blob(&format!("HEAD:{inside}")),
            (found, _) => Ok(found),
        }
    }

    pub fn remember(&mut self, content: Vec<u8>) {
        self.produced.push((hash(&content), content));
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
