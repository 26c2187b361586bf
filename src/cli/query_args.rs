//! A query on the command line.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::note;
use crate::search::query::QUALIFIERS;
use crate::search::{Grouping, Query};

#[derive(clap::Args)]
pub struct QueryArgs {
    /// Words, "phrases" and qualifiers; put -- before a query that starts with a dash
    #[arg(value_name = "QUERY")]
    words: Vec<String>,
    /// Show how the query is read, and do not run it
    #[arg(long)]
    pub explain: bool,
}

impl QueryArgs {
    pub fn parse(&self) -> Result<Query> {
        let is_split = self.words.len() > 1;
        let text: Vec<String> = self
            .words
            .iter()
            .map(|word| if is_split { requoted(word) } else { word.clone() })
            .collect();
        let query =
            Query::parse(&text.join(" "), &Timestamp::now().to_zoned_datetime(TimeZone::UTC))?;
        query.notes.iter().for_each(|remark| note(format_args!("note: {remark}")));
        Ok(query)
    }
}

/// The shell takes the quotes off `author:"Ada Moss"`. Among other arguments, they are put back.
fn requoted(argument: &str) -> String {
    let is_qualified = |word: &str| {
        word.split_once(':')
            .is_some_and(|(name, _)| QUALIFIERS.contains(&name.trim_start_matches(['-', '('])))
    };
    let has_syntax = argument.contains('"')
        || argument.split(' ').skip(1).any(|word| word == "OR" || is_qualified(word));
    match argument.split_once(':') {
        Some((name, value)) if is_qualified(argument) && value.contains(' ') && !has_syntax => {
            format!("{name}:\"{value}\"")
        }
        _ => argument.to_owned(),
    }
}

pub fn grouping(records: bool) -> Grouping {
    if records { Grouping::Records } else { Grouping::Changes }
}
