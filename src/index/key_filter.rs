//! A Bloom filter of a segment's terms, so that a look-up skips the dictionaries that lack its key.
//!
//! A look-up in a dictionary decodes a whole block of it, and most keys are in few segments. The
//! filter is an array of 64-bit words. A key sets four bits of one word, so a test is one read.

use std::io;

use crc32fast::Hasher;
use tantivy::schema::Field;
use tantivy::termdict::TermDictionary;

use super::column::Column;
use super::schema::FIELDS;
use crate::words::Section;

/// With this many keys to a word, about one absent key in two hundred passes.
const KEYS_PER_WORD: usize = 4;

pub(super) struct KeyFilter<'a> {
    /// One word is tried as dozens of parts of an identifier. Parts are few, so in a filter of their own
    /// they share a few pages.
    pub parts: Column<'a, 8>,
    pub others: Column<'a, 8>,
}

impl KeyFilter<'_> {
    /// False only if no term of `field` starts with `prefix`.
    pub fn may_have(&self, field: Field, prefix: &[u8]) -> bool {
        key_of(field, prefix).is_none_or(|key| {
            let filter = if is_part(field, key) { self.parts } else { self.others };
            let (word, bits) = place(hash(field, key), filter.len);
            u64::from_le_bytes(filter.get(word)) & bits == bits
        })
    }

    /// The filter of parts, and that of all others.
    pub fn build(dictionaries: &[(Field, TermDictionary)]) -> io::Result<[Vec<u64>; 2]> {
        let (mut parts, mut others) = (Vec::new(), Vec::new());
        for (field, terms) in dictionaries {
            let mut terms = terms.stream()?;
            while terms.advance() {
                let Some(key) = key_of(*field, terms.key()) else { continue };
                let hashes = if is_part(*field, key) { &mut parts } else { &mut others };
                let hash = hash(*field, key);
                // The terms of one key are neighbours.
                hashes.extend((hashes.last() != Some(&hash)).then_some(hash));
            }
        }
        Ok([parts, others].map(|hashes| {
            let mut words = vec![0; hashes.len() / KEYS_PER_WORD + 1];
            for hash in hashes {
                let (word, bits) = place(hash, words.len());
                words[word] |= bits;
            }
            words
        }))
    }
}

fn is_part(field: Field, key: &[u8]) -> bool {
    field == FIELDS.words && key.first() == Some(&(Section::Parts as u8))
}

/// The part of a term that is hashed: all of a number, or a word or attribute up to its NUL. A
/// prefix that stops before the NUL cannot be looked up, and gives None.
fn key_of(field: Field, term: &[u8]) -> Option<&[u8]> {
    if field != FIELDS.words && field != FIELDS.terms {
        return Some(term);
    }
    Some(&term[..1 + memchr::memchr(0, term.get(1..)?)?])
}

fn hash(field: Field, key: &[u8]) -> u32 {
    let mut hasher = Hasher::new_with_initial(field.field_id());
    hasher.update(key);
    hasher.finalize()
}

/// Which word of the filter a hash falls in, and which bits it sets there.
fn place(hash: u32, length: usize) -> (usize, u64) {
    // Fibonacci hashing, since like keys have like CRCs.
    let mixed = u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (0..4).fold(0, |bits, nth| bits | 1 << (mixed >> (8 + 6 * nth) & 63));
    ((((mixed >> 32) * length as u64) >> 32) as usize, bits)
}
