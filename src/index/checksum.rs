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
use crate::limits::MIB;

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

    fn sum(self, nth: usize, block: &[u8]) -> [u8; SUM_BYTES] {
        let mut hasher = Hasher::new_with_initial(self.0.wrapping_add(nth as u32));
        hasher.update(block);
        hasher.finalize().to_le_bytes()
    }
}

/// It keeps a buffer of its own, since tantivy throws away any that is put around it.
pub(super) struct ChecksumWriter<W> {
    out: W,
    seed: Seed,
    sums: Vec<[u8; SUM_BYTES]>,
    piece: Vec<u8>,
}

impl<W: Write> ChecksumWriter<W> {
    pub fn new(name: &str, out: W) -> Self {
        Self { out, seed: Seed::of(name), sums: Vec::new(), piece: Vec::new() }
    }

    /// Linux caches a file in pieces as large as its aligned writes, and maps a piece of 2 MiB in one
    /// step. A small file is not worth so large a buffer.
    fn piece_bytes(&self) -> usize {
        if self.sums.len() * BLOCK_BYTES < 4 * MIB { MIB / 4 } else { 2 * MIB }
    }

    fn write_piece(&mut self) -> io::Result<()> {
        self.out.write_all(&self.piece)?;
        let blocks = self.piece.chunks(BLOCK_BYTES).zip(self.sums.len()..);
        self.sums.extend(blocks.map(|(block, nth)| self.seed.sum(nth, block)));
        self.piece.clear();
        Ok(())
    }
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == self.piece_bytes() {
            self.write_piece()?;
        }
        let taken = bytes.len().min(self.piece_bytes() - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// A file cannot be read until it has its checksums, so nothing is written early.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: TerminatingWrite> TerminatingWrite for ChecksumWriter<W> {
    fn terminate_ref(&mut self, token: AntiCallToken) -> io::Result<()> {
        self.write_piece()?;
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
            let bytes = self.content.chunks(BLOCK_BYTES).nth(block).unwrap_or_default();
            if self.sums.as_chunks().0.get(block) != Some(&self.seed.sum(block, bytes)) {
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

    /// Keeps each write apart.
    struct Memory<'a>(&'a mut Vec<Vec<u8>>);

    impl Write for Memory<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.push(bytes.to_vec());
            Ok(bytes.len())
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

    fn writes(content: &[u8]) -> Vec<Vec<u8>> {
        let mut writes = Vec::new();
        let mut writer = ChecksumWriter::new("a", Memory(&mut writes));
        content.chunks(1000).for_each(|piece| writer.write_all(piece).unwrap());
        writer.terminate().unwrap();
        writes
    }

    fn written(content: &[u8]) -> Vec<u8> {
        writes(content).concat()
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
        for length in [0, 1, 1023, 1024, 1025, 2048, 64 * 1024, 64 * 1024 + 1, MIB, 6 * MIB + 1] {
            let content = Vec::from_iter((0..length).map(|nth| (nth % 251) as u8));
            let file = CheckedFile::of(&content);
            assert_eq!(file.read(0..file.len()), content);
            assert!(file.read(length..length).is_empty());
        }
    }

    #[test]
    fn a_large_file_is_written_in_large_aligned_pieces() {
        let lengths = Vec::from_iter(writes(&vec![7; 9 * MIB]).iter().map(Vec::len));
        let sums = 9 * MIB / BLOCK_BYTES * SUM_BYTES;
        assert_eq!(lengths, [&[MIB / 4; 16][..], &[2 * MIB, 2 * MIB, MIB, sums]].concat());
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
