//! The hidden command that `archive::worker` runs as a child process, to write the index.

use std::io;

use super::context::{Outcome, note};
use crate::archive::worker::{self, Job};

pub fn run(job: &Job) -> Outcome {
    let Err(error) = job.run(&mut io::stdout()) else { return Outcome::Done };
    note(format_args!("error: {error:#}"));
    if worker::is_machine_fault(&error) { Outcome::TryAgain } else { Outcome::Incomplete }
}
