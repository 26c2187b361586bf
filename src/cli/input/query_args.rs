//! The arguments of the commands that take a query, and the messages that those commands share.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use anyhow::Result;

use super::here::Here;
use crate::archive::View;
use crate::cli::context::{Context, Outcome, note, note_each};
use crate::query::{self, Grouping, Qualifier, Query};
use crate::text;

#[derive(clap::Args)]
pub struct QueryArgs {
    /// Words, "phrases" and qualifiers; put -- before a query that starts with a dash
    #[arg(value_name = "QUERY")]
    words: Vec<String>,
    /// Show how the query is read, and do not run it
    #[arg(long)]
    pub explain: bool,
}

#[derive(clap::Args)]
pub struct LimitArgs {
    /// The most results to show
    #[arg(long, short = 'n', value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// Show every result
    #[arg(long, conflicts_with = "limit")]
    pub all: bool,
}

impl LimitArgs {
    pub fn most(&self) -> usize {
        if self.all { usize::MAX } else { self.limit.get() }
    }
}

impl QueryArgs {
    pub fn text(&self) -> String {
        match &self.words[..] {
            [whole] => whole.clone(),
            words => Vec::from_iter(words.iter().map(|word| requoted(word))).join(" "),
        }
    }

    pub fn parse(&self, context: &Context) -> Result<Query> {
        let query = Query::parse_in(&self.text(), &query::now(), &Here::new(context))?;
        note_each("note", &query.notes);
        Ok(query)
    }
}

/// Puts back the quotes that the shell took off an argument such as `author:"Ada Moss"`.
fn requoted(argument: &str) -> String {
    let is_qualified = |word: &str| {
        let name = word.split_once(':').map(|(name, _)| name.trim_start_matches(['-', '(']));
        name.and_then(Qualifier::named).is_some()
    };
    let has_syntax = argument.contains('"')
        || argument.split(' ').skip(1).any(|word| word == "OR" || is_qualified(word));
    match argument.split_once(':') {
        // A regex is always quoted, so that its `(` and `|` are not read as query syntax.
        _ if let Some(start) = regex_start(argument)
            && !argument[start..].starts_with('"') =>
        {
            format!("{}\"{}\"", &argument[..start], argument[start..].replace('"', "\\\""))
        }
        Some((name, value)) if is_qualified(argument) && value.contains(' ') && !has_syntax => {
            format!("{name}:\"{value}\"")
        }
        _ => argument.to_owned(),
    }
}

/// Where the pattern begins in `re:PATTERN` or `added:re:PATTERN`.
fn regex_start(argument: &str) -> Option<usize> {
    let (before, pattern) = argument.split_once("re:")?;
    let before = before.trim_start_matches('-');
    let is_term =
        before.is_empty() || before.strip_suffix(':').and_then(Qualifier::named).is_some();
    (is_term && !pattern.is_empty()).then(|| argument.len() - pattern.len())
}

pub fn grouping(records: bool) -> Grouping {
    if records { Grouping::Records } else { Grouping::Changes }
}

/// Warns about anything that `query` depends on and the archive lacks.
pub fn warn(view: &View<'_>, query: &Query) -> Result<()> {
    note_each("warning", view.search().caveats(query)?);
    Ok(())
}

/// Prints how `query` was parsed, for `--explain`.
pub fn explain(query: &Query) -> Result<Outcome> {
    write!(io::stdout(), "{}", text::inert(&query.to_string()))?;
    Ok(Outcome::Done)
}

/// Says that `--limit` has cut the results short.
pub fn note_limit(shown: usize, total: usize, noun: &str) {
    note(format_args!("{shown} of {}; --all shows the rest", text::counted(total, noun)));
}
