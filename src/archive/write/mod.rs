//! Adds mail to an archive. [`intake`] stores it in batches, the [`writer::Writer`] holds the lock,
//! and [`indexer`] joins each batch into the index.
//!
//! # The incremental join
//!
//! `change::join` turns a set of records into changes, whatever order they came in. Joining the
//! whole archive again for each batch would be too slow, so only the changes that the batch can
//! affect are joined again. The result is the same as that of a full rebuild.
//!
//! The index finds each change by two kinds of keys, which `change::Keys` lists: its *names*, such
//! as its pull request number and its commits' hashes, and its *mentions*, the names of other
//! changes that it may belong with or act on.
//!
//! Suppose that the index has pull request #10, which landed as commit `aaa`, and #11, which
//! reverted `aaa` as commit `bbb`. A new mail brings commit `ccc`, whose message says "This reverts
//! commit bbb".
//!
//! 1. [`affected`] looks for changes that have a name that `ccc` mentions, that mention one of its
//!    names, or that have a similar diff. That finds #11. It repeats the search with the records of
//!    #11, which finds #10, and then with those of #10, which finds nothing new.
//! 2. A change that only cites #10 in passing is loaded as a neighbour. Its links are worked out
//!    again, but the search does not go on from it, or it would soon load the whole archive.
//! 3. If the batch has another copy of a known mail, or another mail about a known commit, that
//!    record is merged again from the stored mail. Here there is none.
//! 4. The old records of #10 and #11 and the new one are joined. Now #11 is reverted, and #10 is
//!    back on main.
//! 5. The result is compared with what was loaded. The three changes and the one new record are
//!    written. The records of #10 and #11 have not changed, so their text is not indexed again.
//! 6. The index commits, and the commit records the arrival number of the batch's last copy.

mod affected;
pub mod indexer;
pub mod intake;
pub mod parsing;
pub mod writer;
