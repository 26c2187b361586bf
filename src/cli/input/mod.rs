//! Turns what the user typed or piped in into values, for the commands that share it.

pub mod here;
pub mod mail_files;
pub mod own_text;
pub mod query_args;
