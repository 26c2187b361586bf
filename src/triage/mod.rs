//! The work that follows a look-up. Each answer is a plain value that carries its evidence, and
//! the command line, the site and `mcp` only print it.

pub mod audit;
mod brief;
pub mod diagnose;
mod footprint;
pub mod local;
pub mod patch;
pub mod queue;
pub mod reviewers;
pub mod similar;
mod subject;
pub mod unreviewed;
pub mod why;

pub use self::brief::Brief;
pub use self::subject::Subject;
