//! What a message must pass to be indexed, and what it weighs once it is parsed.

use anyhow::{Result, ensure};

use crate::change::merge::Reading;
use crate::raw::CopyHash;
use crate::record::Item;
use crate::{limits, text, words};

/// Fails, naming the limit, if indexing the message would take too much memory.
/// What is kept of a commit from git has a limit of its own.
pub(super) fn admit(item: &Item<'_>) -> Result<()> {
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

pub(super) fn read(item: &Item<'_>, hash: CopyHash, arrival: u64) -> Result<Reading> {
    #[cfg(debug_assertions)]
    item.mail().map_or(Ok(()), fail_for_a_test)?;
    Ok(Reading::new(item, hash, arrival))
}

/// What a reading weighs beyond its raw mail. A push of 60 KB can give hundreds of records.
pub(super) fn extra_weight(reading: &Reading) -> usize {
    const RECORD_BYTES: usize = 2048;
    reading.records.len().saturating_sub(1) * RECORD_BYTES
}

/// No mail is known that breaks the parser, so tests name a subject that is to, and how.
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
