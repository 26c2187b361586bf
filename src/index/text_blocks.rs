//! Stores the text of a segment's documents, so that snippets and regexes never parse mail.
//!
//! Neighbouring documents are compressed together. Unpacked, a block has each document's length in
//! four bytes, and then its encoded [`Text`]. A table says where each block ends.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::Result;
use tantivy::DocId;

use super::column::Column;
use super::packing;
use super::text::Text;

/// Larger blocks pack better, but one snippet unpacks a whole block.
const BLOCK_BYTES: usize = 16 * 1024;

/// How many documents, and how many compressed bytes, there are up to the end of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockEnd {
    docs: DocId,
    bytes: usize,
}

impl BlockEnd {
    pub fn encode(self) -> [u8; 16] {
        ((self.bytes as u128) << 32 | u128::from(self.docs)).to_le_bytes()
    }

    fn decode(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        Self { docs: bits as u32, bytes: (bits >> 32) as usize }
    }
}

#[derive(Clone, Copy)]
pub(super) struct TextBlocks<'a> {
    pub packed: Column<'a, 1>,
    pub ends: Column<'a, 16>,
}

impl<'a> TextBlocks<'a> {
    /// The documents of a block, and its compressed bytes.
    fn block(self, nth: usize) -> (Range<DocId>, &'a [u8]) {
        let end_of = |nth| BlockEnd::decode(self.ends.get(nth));
        let (start, end) = (nth.checked_sub(1).map(end_of).unwrap_or_default(), end_of(nth));
        (start.docs..end.docs, self.packed.part(start.bytes..end.bytes).bytes())
    }
}

/// Reads the text of one segment. It keeps the last block, so documents are best read in order.
pub struct TextReader<'a> {
    blocks: TextBlocks<'a>,
    docs: Range<DocId>,
    unpacked: Vec<u8>,
    /// Where in `unpacked` each of `docs` is.
    places: Vec<Range<usize>>,
}

impl<'a> TextReader<'a> {
    pub(super) fn new(blocks: TextBlocks<'a>) -> Self {
        Self { blocks, docs: 0..0, unpacked: Vec::new(), places: Vec::new() }
    }

    pub fn text(&mut self, doc: DocId) -> Result<Text<'_>> {
        Ok(postcard::from_bytes(self.encoded(doc)?)?)
    }

    fn encoded(&mut self, doc: DocId) -> io::Result<&[u8]> {
        if !self.docs.contains(&doc) {
            self.unpack(self.blocks.ends.partition_point(|end| BlockEnd::decode(end).docs <= doc))?;
        }
        Ok(&self.unpacked[self.places[(doc - self.docs.start) as usize].clone()])
    }

    fn unpack(&mut self, block: usize) -> io::Result<()> {
        let (docs, packed) = self.blocks.block(block);
        packing::unpack(packed, &mut self.unpacked)?;
        self.places.clear();
        let mut end = 0;
        while let Some(&length) = self.unpacked[end..].first_chunk() {
            let start = end + size_of::<u32>();
            end = start + u32::from_le_bytes(length) as usize;
            self.places.push(start..end);
        }
        self.docs = docs;
        Ok(())
    }
}

pub(super) struct TextWriter<W> {
    pub out: W,
    ends: Vec<BlockEnd>,
    /// The block that is being filled, and how many documents it has.
    open: Vec<u8>,
    open_docs: u32,
}

impl<W: Write> TextWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, ends: Vec::new(), open: Vec::new(), open_docs: 0 }
    }

    /// Adds the encoded [`Text`] of the next document.
    pub fn add(&mut self, text: &[u8]) -> io::Result<()> {
        // A long text gets a block to itself, so that reading its neighbours stays cheap.
        if text.len() > BLOCK_BYTES {
            self.close_block()?;
        }
        self.open.extend(u32::try_from(text.len()).map_err(io::Error::other)?.to_le_bytes());
        self.open.extend(text);
        self.open_docs += 1;
        if self.open.len() >= BLOCK_BYTES { self.close_block() } else { Ok(()) }
    }

    /// Adds the live documents of another segment. A block that loses none is copied as it is,
    /// unless it is small, as those of live mail are.
    pub fn add_all(
        &mut self,
        from: TextBlocks<'_>,
        is_live: impl Fn(DocId) -> bool,
    ) -> io::Result<()> {
        let mut reader = TextReader::new(from);
        for (docs, packed) in (0..from.ends.len).map(|nth| from.block(nth)) {
            if packed.len() >= BLOCK_BYTES / 8 && docs.clone().all(&is_live) {
                self.close_block()?;
                self.write_block(docs.len() as u32, packed)?;
            } else {
                docs.filter(|&doc| is_live(doc))
                    .try_for_each(|doc| self.add(reader.encoded(doc)?))?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<(W, Vec<BlockEnd>)> {
        self.close_block()?;
        Ok((self.out, self.ends))
    }

    fn close_block(&mut self) -> io::Result<()> {
        if self.open_docs > 0 {
            let packed = packing::pack(&self.open)?;
            self.write_block(self.open_docs, &packed)?;
            self.open.clear();
            self.open.shrink_to(2 * BLOCK_BYTES);
            self.open_docs = 0;
        }
        Ok(())
    }

    fn write_block(&mut self, docs: u32, packed: &[u8]) -> io::Result<()> {
        let start = self.ends.last().copied().unwrap_or_default();
        self.ends.push(BlockEnd { docs: start.docs + docs, bytes: start.bytes + packed.len() });
        self.out.write_all(packed)
    }
}
