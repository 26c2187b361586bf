//! The hash behind every id and key that is derived from text.

/// The first 64 bits of the parts' BLAKE3 hash. Links, feeds and the store hold ids that were made
/// with it, so it must never change.
pub fn hash64(parts: &[&str]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(b"\0");
    }
    let mut hash = [0; 8];
    hasher.finalize_xof().fill(&mut hash);
    u64::from_be_bytes(hash)
}
