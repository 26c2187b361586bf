//! The work that follows a look-up. Each answer is a plain value that carries its evidence, and
//! the command line, the site and `mcp` only print it.

pub mod audit;
mod change_line;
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

pub use self::change_line::ChangeLine;
pub use self::subject::ChangeOrPatch;
