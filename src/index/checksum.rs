//! Checksums for every file of the index, so that nothing is read that was not verified.
//!
//! tantivy has one checksum for a whole file, which takes too long to check. Here a segment's file
//! ends with a CRC-32 for each KiB of it, and a block is verified when it is first read. A small
//! text file that is replaced whole, such as `meta.json`, ends with a line that has its CRC-32.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, iter};

use crc32fast::Hasher;
use tantivy::HasLen;
use tantivy::directory::{AntiCallToken, FileHandle, OwnedBytes, TerminatingWrite};

use super::damage::{DamageMarker, DamagedFile};

/// A search reads a few bytes in many places, and must verify a whole block for each.
const BLOCK_BYTES: usize = 1024;
const SUM_BYTES: usize = size_of::<u32>();
const SUM_LABEL: &[u8] = b"\ncrc32 ";

/// A hash of a file's name. With the block's number it seeds a checksum, so that a misplaced block fails.
#[derive(Clone, Copy)]
struct Seed(u32);

impl Seed {
    fn of(name: &str) -> Self {
        Self(crc32fast::hash(name.as_bytes()))
    }

    fn hasher(self, block: usize) -> Hasher {
        Hasher::new_with_initial(self.0.wrapping_add(block as u32))
    }
}

pub(super) struct ChecksumWriter<W> {
    out: W,
    seed: Seed,
    sums: Vec<[u8; SUM_BYTES]>,
    /// The checksum so far of the block that is being filled.
    hasher: Hasher,
    filled: usize,
}

impl<W> ChecksumWriter<W> {
    pub fn new(name: &str, out: W) -> Self {
        let seed = Seed::of(name);
        Self { out, seed, hasher: seed.hasher(0), sums: Vec::new(), filled: 0 }
    }

    fn end_block(&mut self) {
        let next = self.seed.hasher(self.sums.len() + 1);
        self.sums.push(std::mem::replace(&mut self.hasher, next).finalize().to_le_bytes());
        self.filled = 0;
    }
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        let mut rest = &bytes[..written];
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(rest.len().min(BLOCK_BYTES - self.filled));
            self.hasher.update(part);
            self.filled += part.len();
            if self.filled == BLOCK_BYTES {
                self.end_block();
            }
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: TerminatingWrite> TerminatingWrite for ChecksumWriter<W> {
    fn terminate_ref(&mut self, token: AntiCallToken) -> io::Result<()> {
        if self.filled > 0 {
            self.end_block();
        }
        self.out.write_all(self.sums.as_flattened())?;
        self.out.terminate_ref(token)
    }
}

/// A mapped file that a [`ChecksumWriter`] wrote.
pub(super) struct CheckedFile {
    name: String,
    seed: Seed,
    content: OwnedBytes,
    sums: OwnedBytes,
    /// A bit for each block that has been verified.
    verified: Box<[AtomicU64]>,
    marker: Arc<DamageMarker>,
}

impl CheckedFile {
    pub fn new(name: String, file: OwnedBytes, marker: Arc<DamageMarker>) -> Self {
        let blocks = file.len().div_ceil(BLOCK_BYTES + SUM_BYTES);
        let length = file.len().saturating_sub(blocks * SUM_BYTES);
        let (content, sums) = file.split(length);
        let verified = iter::repeat_with(AtomicU64::default).take(blocks / 64 + 1).collect();
        Self { seed: Seed::of(&name), name, content, sums, verified, marker }
    }

    /// The bytes in `range`. If they are damaged, this unwinds: see [`DamagedFile::unwind`].
    #[inline(always)]
    pub fn read(&self, range: Range<usize>) -> &[u8] {
        let block = range.start / BLOCK_BYTES;
        if range.end > (block + 1) * BLOCK_BYTES || !self.is_verified(block) {
            self.verify(range.clone()).unwrap_or_else(|damage| damage.unwind());
        }
        &self.content[range]
    }

    #[inline]
    fn is_verified(&self, block: usize) -> bool {
        self.verified[block / 64].load(Relaxed) >> (block % 64) & 1 == 1
    }

    #[inline(never)]
    pub fn verify(&self, range: Range<usize>) -> Result<(), DamagedFile> {
        let blocks = range.start / BLOCK_BYTES..range.end.div_ceil(BLOCK_BYTES);
        for block in blocks.filter(|&block| !self.is_verified(block)) {
            let mut hasher = self.seed.hasher(block);
            hasher.update(self.content.chunks(BLOCK_BYTES).nth(block).unwrap_or_default());
            if self.sums.as_chunks().0.get(block) != Some(&hasher.finalize().to_le_bytes()) {
                return Err(self.marker.set(&self.name));
            }
            self.verified[block / 64].fetch_or(1 << (block % 64), Relaxed);
        }
        Ok(())
    }
}

impl HasLen for CheckedFile {
    fn len(&self) -> usize {
        self.content.len()
    }
}

impl FileHandle for CheckedFile {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        self.verify(range.clone()).map_err(io::Error::other)?;
        Ok(self.content.slice(range))
    }
}

impl fmt::Debug for CheckedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The text of a small file, followed by a line with its checksum.
pub fn with_checksum(text: &[u8]) -> Vec<u8> {
    [text, SUM_LABEL, format!("{:08x}\n", crc32fast::hash(text)).as_bytes()].concat()
}

/// The text that [`with_checksum`] was given, or None if it has changed since.
pub fn without_checksum(file: &[u8]) -> Option<&[u8]> {
    let text = &file[..memchr::memmem::rfind(file, SUM_LABEL)?];
    (with_checksum(text) == file).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Memory<'a>(&'a mut Vec<u8>);

    impl Write for Memory<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl TerminatingWrite for Memory<'_> {
        fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
            Ok(())
        }
    }

    fn written(content: &[u8]) -> Vec<u8> {
        let mut file = Vec::new();
        let mut writer = ChecksumWriter::new("a", Memory(&mut file));
        content.chunks(1000).for_each(|piece| writer.write_all(piece).unwrap());
        writer.terminate().unwrap();
        file
    }

    fn opened(name: &str, file: Vec<u8>) -> CheckedFile {
        let marker = Arc::new(DamageMarker::new("/dev/null".as_ref()));
        CheckedFile::new(name.to_owned(), OwnedBytes::new(file), marker)
    }

    impl CheckedFile {
        pub fn of(content: &[u8]) -> Self {
            opened("a", written(content))
        }
    }

    #[test]
    fn a_file_of_any_length_reads_as_it_was_written() {
        for length in [0, 1, 1023, 1024, 1025, 2048, 64 * 1024, 64 * 1024 + 1] {
            let content = Vec::from_iter((0..length).map(|nth| (nth % 251) as u8));
            let file = CheckedFile::of(&content);
            assert_eq!(file.read(0..file.len()), content);
            assert!(file.read(length..length).is_empty());
        }
    }

    #[test]
    fn only_the_damaged_block_fails_and_so_does_a_file_under_another_name() {
        let mut bytes = written(&[7; 10_000]);
        assert!(opened("b", bytes.clone()).verify(0..1).is_err());
        bytes[5000] ^= 1;
        let file = opened("a", bytes);
        let is_sound = [0..4096, 4095..4097, 5120..10_000].map(|it| file.verify(it).is_ok());
        assert_eq!(is_sound, [true, false, true]);
    }
}
