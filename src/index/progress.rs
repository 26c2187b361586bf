//! The payload of each index commit: the index's layout, and how much of the store it covers.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tantivy::IndexMeta;

/// Raise it whenever parsing, joining or indexing changes. An index of another layout is rebuilt.
pub(super) const LAYOUT: u32 = 11;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub layout: u32,
    /// The last arrival number that it covers.
    pub cursor: u64,
    /// How many messages the store had forgotten when it was started.
    pub forgotten: u64,
    /// This includes `git_items`.
    pub messages: u64,
    pub git_items: u64,
    /// A message that was received by several routes has one copy for each.
    pub copies: u64,
    /// How many change, diff and value numbers have been given out.
    pub change_numbers: u32,
    pub diff_numbers: u32,
    pub value_numbers: u32,
}

impl Progress {
    pub fn mails(self) -> u64 {
        self.messages - self.git_items
    }

    pub(super) fn of(metas: &IndexMeta) -> Result<Self> {
        let payload = metas.payload.as_ref().context("it was never committed")?;
        Ok(serde_json::from_str(payload)?)
    }
}

/// Reads only the layout from the text of `meta.json`, since all else may differ between layouts.
pub(super) fn ensure_same_layout(commit: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct Commit {
        payload: String,
    }
    let commit =
        serde_json::Deserializer::from_slice(commit).into_iter::<Commit>().flatten().next();
    let payload = commit.context("its meta.json is damaged")?.payload;
    let layout = serde_json::from_str::<serde_json::Value>(&payload).unwrap_or_default();
    ensure!(layout["layout"] == LAYOUT, "another version of listlens wrote it");
    Ok(())
}
