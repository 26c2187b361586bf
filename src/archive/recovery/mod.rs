//! Gets an archive back into a working state after a crash or damage.
//!
//! Recovery rests on two rules. The store has all that was received, and the index can be rebuilt
//! from it. And a writer commits to the store first and to the index second, and each commit of the
//! index records its *cursor*, the last arrival number that it covers. So comparing the two tells
//! what happened. `Archive::open` and `Writer::lock` both make that comparison.
//!
//! Suppose that the store and the index both have copies 1 to 100, and 101 to 108 are ingested.
//!
//! - **The writer is killed between its two commits.** The store ends at 108 and the cursor is 100.
//!   The next command indexes the [`backlog`], 101 to 108. One of those mails may be what killed
//!   the writer, so a [`worker`] process does this. If 103 crashes it, it is started again with 4
//!   copies, which fails, then with 2, which succeeds, and so on until 103 has failed alone. That
//!   copy is *set aside*: it stays in the store, [`omitted`] lists it, and the rest is indexed.
//! - **The index is damaged,** missing, or of another layout. The writer builds a new one from the
//!   store in a new folder, and switches to it with one rename.
//! - **Copy 57 is damaged in the store,** so that it no longer has its hash. Only that copy is
//!   lost. [`loss`] names it from what the index knows, a rebuild omits it, and `sync` is made to
//!   read its volume again. Ingesting the same mail repairs it under the number 57.
//! - **The store is behind its index.** Someone has put back an old `mail.sqlite`, which ends at
//!   100 while the cursor is 108. No crash can cause this, so mail is missing, and a rebuild would
//!   destroy the only evidence of that. Commands fail until the operator restores a backup or runs
//!   `reindex --accept-loss`. New mail then starts at 109, since subscriptions have passed 108.

pub mod backlog;
pub mod errors;
pub mod loss;
pub mod omitted;
pub mod worker;
