//! Compresses and unpacks short pieces with zstd. Each thread keeps its contexts, since making one costs
//! more than using it.

use std::cell::RefCell;
use std::io;

use zstd::bulk::{Compressor, Decompressor};

const LEVEL: i32 = 1;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(super) fn pack(bytes: &[u8]) -> io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(LEVEL)?;
        compressor.compress(bytes)
    })
}

/// Replaces what `unpacked` holds.
pub(super) fn unpack(packed: &[u8], unpacked: &mut Vec<u8>) -> io::Result<()> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten();
    unpacked.clear();
    unpacked.reserve(size.unwrap_or_default() as usize);
    DECOMPRESSOR.with_borrow_mut(|it| it.decompress_to_buffer(packed, unpacked)).map(drop)
}
