//! `listlens mcp`

use anyhow::Result;

use super::{Context, Outcome};

pub fn run(context: &Context) -> Result<Outcome> {
    let (archive, runtime) = (context.archive()?, tokio::runtime::Runtime::new()?);
    let served = runtime.block_on(crate::mcp::serve(archive));
    // A thread that reads standard input cannot be stopped.
    runtime.shutdown_background();
    served.map(|()| Outcome::Done)
}
