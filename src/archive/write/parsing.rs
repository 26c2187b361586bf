//! Parses one copy for the index, and guards against mail that would take too much memory.

use anyhow::{Result, ensure};

use crate::change::merge::Reading;
use crate::raw::CopyHash;
use crate::record::Item;
use crate::{limits, text, words};

/// Fails, naming the limit, if indexing the message would take too much memory. Items from git are
/// cut to size when they are read.
pub fn check_limits(item: &Item<'_>) -> Result<()> {
    let Some(message) = item.mail() else { return Ok(()) };
    let attached = message.attachments.iter().map(|attachment| &*attachment.text);
    let texts = Vec::from_iter(attached.chain([&*message.body]));
    ensure!(
        !words::has_more_words_than(limits::MESSAGE_WORDS, &texts),
        "it is over the limit of {} different words in one message",
        text::grouped(limits::MESSAGE_WORDS)
    );
    Ok(())
}

pub fn parse(item: &Item<'_>, hash: CopyHash, arrival: u64) -> Result<Reading> {
    #[cfg(debug_assertions)]
    item.mail().map_or(Ok(()), fail_for_a_test)?;
    Ok(Reading::new(item, hash, arrival))
}

/// The memory that parsed records take beyond their raw mail. A push of 60 KB can give hundreds of
/// records.
pub fn extra_weight(reading: &Reading) -> usize {
    const RECORD_BYTES: usize = 2048;
    reading.records.len().saturating_sub(1) * RECORD_BYTES
}

/// No known mail breaks the parser, so tests of recovery set `LISTLENS_TEST_FAULT=HOW:SUBJECT`.
/// Release builds do not have this.
#[cfg(debug_assertions)]
fn fail_for_a_test(message: &crate::mail::Message) -> Result<()> {
    let fault = std::env::var("LISTLENS_TEST_FAULT").unwrap_or_default();
    match fault.split_once(':').filter(|&(_, subject)| subject == message.subject) {
        Some(("abort", _)) => std::process::abort(),
        Some(("panic", _)) => panic!("a test asked for it"),
        Some(_) => anyhow::bail!("a test asked for it"),
        None => Ok(()),
    }
}
