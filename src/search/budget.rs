//! Lets a caller stop a search that takes too long or that nobody waits for any more.

/// A search calls [`Budget::check`] between small steps, from any thread.
pub trait Budget: Send + Sync {
    fn check(&self) -> Result<(), Refusal> {
        Ok(())
    }

    /// Called before work that is sure to take long, so that a busy server can refuse it at once.
    fn expect_long(&self) -> Result<(), Refusal> {
        Ok(())
    }

    /// Work on fewer documents than this is not worth waking other threads for.
    fn parallel_threshold(&self) -> usize {
        20_000
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("Nobody is waiting for the answer any more.")]
    Abandoned,
    #[error("This takes longer than the site allows. Narrow the query, or use the command line.")]
    OutOfTime,
    #[error("This request is costly, and the server has enough such in hand. Try again shortly.")]
    Busy,
}

pub struct Unlimited;

impl Budget for Unlimited {}
