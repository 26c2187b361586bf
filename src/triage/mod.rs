//! Answers the questions that take more than a search: what a fork lacks, what caused a failure,
//! who should review a change, and so on. Each answer is a plain value with its evidence, which the
//! command line, the site and the MCP server only print.

pub mod audit;
mod change_line;
mod change_or_patch;
pub mod diagnose;
mod footprint;
pub mod local;
pub mod patch;
pub mod queue;
pub mod reviewers;
pub mod similar;
pub mod unreviewed;
pub mod why;

pub use self::change_line::ChangeLine;
pub use self::change_or_patch::ChangeOrPatch;
