//! How much work a search may do.

use crate::text;

/// It is asked between small steps, from any thread.
pub trait Budget: Send + Sync {
    fn go_on(&self) -> Result<(), Refusal>;

    /// Told of work that will surely take long.
    fn expect_long(&self) -> Result<(), Refusal>;

    /// How many records a regex may be tried on.
    fn most_reads(&self) -> usize;
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("Nobody is waiting for the answer any more.")]
    Abandoned,
    #[error("This takes longer than the site allows. Narrow the query, or use the command line.")]
    OutOfTime,
    #[error("This request is costly, and the server has enough such in hand. Try again shortly.")]
    Crowded,
    #[error(
        "This regex would have to be tried on more than {} records. Give it a longer run of plain \
         letters, narrow the query with path:, date: or a word, or use the command line.",
        text::grouped(*.0)
    )]
    TooBroad(usize),
}

pub struct Unlimited;

impl Budget for Unlimited {
    fn go_on(&self) -> Result<(), Refusal> {
        Ok(())
    }

    fn expect_long(&self) -> Result<(), Refusal> {
        Ok(())
    }

    fn most_reads(&self) -> usize {
        usize::MAX
    }
}
