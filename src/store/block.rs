//! Compresses neighbouring mail into one zstd block, and decompresses it again.

use std::io;
use std::ops::Range;

use jiff::Timestamp;
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use crate::limits;
use crate::raw::{CopyHash, RawItem};

const LEVEL: i32 = 1;
/// Larger blocks pack better, but showing one mail unpacks its whole block.
const TARGET_BYTES: usize = 256 * 1024;

pub struct Block {
    pub(super) packed: Vec<u8>,
    pub(super) members: Vec<Entry>,
}

/// A copy's row in the table `copies`, without its arrival number and its block.
pub(super) struct Entry {
    pub hash: CopyHash,
    pub range: Range<usize>,
    pub list: Option<String>,
    pub delivered: Option<Timestamp>,
}

impl Block {
    /// Cuts a run of mail into the groups that become blocks.
    pub fn group(
        mails: impl Iterator<Item = (CopyHash, RawItem)>,
    ) -> Vec<Vec<(CopyHash, RawItem)>> {
        let (mut groups, mut group, mut size) = (Vec::new(), Vec::new(), 0);
        for mail in mails {
            size += mail.1.bytes.len();
            group.push(mail);
            if size >= TARGET_BYTES {
                groups.push(std::mem::take(&mut group));
                size = 0;
            }
        }
        groups.extend(Some(group).filter(|group| !group.is_empty()));
        groups
    }

    pub fn pack(mails: &[(CopyHash, RawItem)]) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(mails.iter().map(|(_, raw)| raw.bytes.len()).sum());
        let member = |(hash, raw): &(CopyHash, RawItem)| {
            let start = bytes.len();
            bytes.extend_from_slice(&raw.bytes);
            let range = start..bytes.len();
            Entry { hash: *hash, range, list: raw.list.clone(), delivered: raw.delivered }
        };
        let members = mails.iter().map(member).collect();
        Ok(Self { packed: compress(&bytes)?, members })
    }
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = Compressor::new(LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    let mut packed = compressor.compress(bytes)?;
    packed.shrink_to_fit();
    Ok(packed)
}

/// Holds the block that was last decompressed. The buffer is reused, since a short-lived process
/// spends more time on getting fresh pages than on filling them.
#[derive(Default)]
pub(super) struct Unpacker {
    decompressor: Decompressor<'static>,
    bytes: Vec<u8>,
}

impl Unpacker {
    /// Decompresses as much as possible even of a damaged block. Each copy in it has its own hash,
    /// so the intact ones can still be read.
    pub fn unpack(&mut self, packed: &[u8]) {
        let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten();
        let size = size.filter(|&size| size <= 2 * limits::MESSAGE_BYTES as u64).unwrap_or(0);
        let capacity = (size as usize).max(4 * TARGET_BYTES);
        self.bytes.clear();
        self.bytes.shrink_to(capacity);
        self.bytes.reserve_exact(capacity);
        if self.decompressor.decompress_to_buffer(packed, &mut self.bytes).is_err() {
            // Unlike a `Vec`, a slice keeps what was written before the error.
            self.bytes.resize(capacity, 0);
            _ = self.decompressor.decompress_to_buffer(packed, &mut self.bytes[..]);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
