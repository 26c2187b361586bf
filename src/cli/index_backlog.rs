//! The hidden command by which listlens has a second process write the index.

use std::io;

use super::{Outcome, note};
use crate::archive::worker::{self, Job};

pub fn run(job: &Job) -> Outcome {
    let Err(error) = job.run(&mut io::stdout()) else { return Outcome::Done };
    note(format_args!("error: {error:#}"));
    if worker::is_machine_fault(&error) { Outcome::TryAgain } else { Outcome::Incomplete }
}
