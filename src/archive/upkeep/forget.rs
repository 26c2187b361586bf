//! Removes a message from the store and the index, for good.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::archive::folder;
use crate::archive::recovery::loss::Loss;
use crate::archive::recovery::omitted::{Description, Omitted};
use crate::archive::write::writer::Writer;
use crate::change::Key;
use crate::index::Reader;
use crate::mail::MessageId;
use crate::record::Source;
use crate::store::{Draft, Store};

/// Forgets the message with this `Message-ID` or public id, and returns how many copies it had.
pub fn forget(folder: &Path, name: &str) -> Result<usize> {
    folder::require(folder)?;
    let mut writer = Writer::lock(folder)?;
    let found = find(&writer.generation, name)?;
    let source = match &found[..] {
        [source] => source,
        [] => bail!("the archive has no message {name}; it may have been forgotten already"),
        several => {
            let described: Vec<String> = several.iter().map(describe).collect();
            bail!("several messages use that Message-ID; name one of {}", described.join(", "))
        }
    };
    // The store and the index are written anew, since deleting would leave bytes in their unused
    // space.
    let mut leave_out = || {
        let mut draft = Draft::start(folder, folder)?;
        let damaged = draft.copy_all_except(&mut Store::open(folder)?, &source.copies)?;
        draft.forget(source.message)?;
        if let Some(header_id) = &source.header_id {
            draft.forget(MessageId::of_any_date(header_id))?;
        }
        writer.replace_store(draft, &Loss::of(&damaged, folder))
    };
    leave_out().context("the message is not forgotten")?;
    writer.close()?;
    Ok(source.copies.len())
}

/// The messages that have `name` as an id, each with all its copies, whether indexed or omitted.
fn find(index_folder: &Path, name: &str) -> Result<Vec<Source>> {
    let index = Reader::open(index_folder)?.snapshot()?;
    let name = name.trim().trim_start_matches("id:").trim_matches(['<', '>']);
    let public_id = name.parse::<MessageId>().ok();
    let keys = Vec::from_iter(public_id.map(Key::from).into_iter().chain([Key::header_id(name)]));
    let is_named = |source: &Source| {
        source.ids().any(|id| Some(id) == public_id) || source.header_id.as_deref() == Some(name)
    };
    let mut found = Vec::new();
    for address in index.named(&keys)? {
        let records = index.change_at(address)?.records;
        found.extend(records.into_iter().flat_map(|record| record.sources).filter(is_named));
    }
    for (arrival, omission) in Omitted::load(index_folder)?.0 {
        let Description { id, header_id, date, .. } = omission.name;
        let Some(message) = id else { continue };
        let source =
            Source { message, header_id, date, copies: vec![arrival], ..Source::default() };
        found.extend(Some(source).filter(is_named));
    }
    found.sort_by_key(|source| source.message);
    found.dedup_by(|later, first| {
        let is_same = later.message == first.message;
        later.copies.retain(|copy| !first.copies.contains(copy));
        if is_same {
            first.copies.append(&mut later.copies);
        }
        is_same
    });
    Ok(found)
}

fn describe(source: &Source) -> String {
    let date = source.date.map_or("undated".to_owned(), |date| date.to_string());
    format!("{} ({date})", source.message)
}
