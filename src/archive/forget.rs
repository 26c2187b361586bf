//! Removes a message from the store and the index, for good.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Archive, Writer, generation};
use crate::change::Key;
use crate::mail::MessageId;
use crate::record::Source;
use crate::search::Snapshot;
use crate::search::index::Reader;

/// Forgets the message with this `Message-ID` or public id, and returns how many copies it had.
pub fn forget(folder: &Path, name: &str) -> Result<usize> {
    Archive::require(folder)?;
    let mut writer = Writer::lock(folder)?;
    let found = find(&*Reader::open(&generation::current(folder)?)?.snapshot()?, name)?;
    let source = match &found[..] {
        [source] => source,
        [] => bail!("the archive has no message {name}; it may have been forgotten already"),
        several => {
            let described: Vec<String> = several.iter().map(describe).collect();
            bail!("several messages use that Message-ID; name one of {}", described.join(", "))
        }
    };
    writer.store.forget(source.message, &source.copies)?;
    if let Some(header_id) = &source.header_id {
        writer.store.forget(MessageId::of_any_date(header_id), &[])?;
    }
    // Deleting its documents would leave its words in the index's files.
    let writer = writer.rebuilt()?;
    writer.store.scrub()?;
    writer.close()?;
    Ok(source.copies.len())
}

fn find(index: &Snapshot, name: &str) -> Result<Vec<Source>> {
    let name = name.trim().trim_start_matches("id:").trim_matches(['<', '>']);
    let public_id = name.parse::<MessageId>().ok();
    let keys: Vec<Key> =
        public_id.map(Key::from).into_iter().chain([Key::header_id(name)]).collect();
    let mut found = Vec::new();
    for address in index.named(&keys)? {
        let records = index.change_at(address)?.records;
        found.extend(records.into_iter().flat_map(|record| record.sources).filter(|source| {
            source.ids().any(|id| Some(id) == public_id)
                || source.header_id.as_deref() == Some(name)
        }));
    }
    found.sort_by_key(|source| source.message);
    found.dedup_by_key(|source| source.message);
    Ok(found)
}

fn describe(source: &Source) -> String {
    let date = source.date.map_or("undated".to_owned(), |date| date.to_string());
    format!("{} ({date})", source.message)
}
