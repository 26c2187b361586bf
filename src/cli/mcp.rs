//! `listlens mcp` runs the Model Context Protocol server on standard input and output.

use anyhow::Result;

use super::context::{Context, Outcome};
use crate::archive::Archive;

pub fn run(context: &Context) -> Result<Outcome> {
    let (archive, runtime) = (Archive::open(&context.folder()?)?, tokio::runtime::Runtime::new()?);
    let served = runtime.block_on(crate::mcp::serve(archive));
    // Dropping the runtime would wait for its threads, which may be blocked in a read.
    runtime.shutdown_background();
    served.map(|()| Outcome::Done)
}
