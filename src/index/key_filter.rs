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

/// With this many keys to a word, about one absent key in a hundred passes.
const KEYS_PER_WORD: usize = 5;

pub(super) struct KeyFilter<'a>(pub Column<'a, 8>);

impl KeyFilter<'_> {
    /// False only if no term of `field` starts with `prefix`.
    pub fn may_have(&self, field: Field, prefix: &[u8]) -> bool {
        key_of(field, prefix).is_none_or(|key| {
            let (word, bits) = place(hash(field, key), self.0.len);
            u64::from_le_bytes(self.0.get(word)) & bits == bits
        })
    }

    pub fn build(dictionaries: &[(Field, TermDictionary)]) -> io::Result<Vec<u64>> {
        let terms: usize = dictionaries.iter().map(|(_, terms)| terms.num_terms()).sum();
        let mut words = vec![0; terms / KEYS_PER_WORD + 1];
        for (field, terms) in dictionaries {
            let mut terms = terms.stream()?;
            while terms.advance() {
                if let Some(key) = key_of(*field, terms.key()) {
                    let (word, bits) = place(hash(*field, key), words.len());
                    words[word] |= bits;
                }
            }
        }
        Ok(words)
    }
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
