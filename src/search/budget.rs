//! How much work a search may do.

/// It is asked between small steps, from any thread.
pub trait Budget: Send + Sync {
    fn go_on(&self) -> Result<(), Refusal>;

    /// Told of work that will surely take long.
    fn expect_long(&self) -> Result<(), Refusal>;
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("Nobody is waiting for the answer any more.")]
    Abandoned,
    #[error("This takes longer than the site allows. Narrow the query, or use the command line.")]
    OutOfTime,
    #[error("This request is costly, and the server has enough such in hand. Try again shortly.")]
    Crowded,
}

pub struct Unlimited;

impl Budget for Unlimited {
    fn go_on(&self) -> Result<(), Refusal> {
        Ok(())
    }

    fn expect_long(&self) -> Result<(), Refusal> {
        Ok(())
    }
}
