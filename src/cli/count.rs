//! `listlens count` prints the number of matches of a query, in all or for each value of a facet.

use std::io::{self, BufWriter, Write};

use anyhow::Result;

use super::context::{Context, Outcome, note};
use super::input::query_args::{self, QueryArgs};
use crate::query::Facet;
use crate::text;

const EXAMPLES: &str = "\
Examples:
  listlens count is:landed date:2026-02
  listlens count kind:commit --by author
  listlens count path:llvm/lib --by directory       the level below llvm/lib
  listlens count test:TestThreadLocal.py --by platform";

/// Count changes or records, in all or by a facet
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    query: QueryArgs,
    /// Count single records, not changes
    #[arg(long)]
    records: bool,
    /// Print "count<TAB>value" for each value of a facet
    #[arg(long, value_name = "FACET", ignore_case = true)]
    by: Option<Facet>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let query = args.query.parse(context)?;
    if args.query.explain {
        return query_args::explain(&query);
    }
    let archive = context.archive()?;
    let view = archive.view()?;
    query_args::warn(&view, &query)?;
    let matches = view.find(&query, query_args::grouping(args.records))?;
    let total = matches.count()?;
    let mut out = BufWriter::new(io::stdout().lock());
    if let Some(facet) = args.by {
        for found in matches.facets(&[facet], query.directory(), usize::MAX)?.of(facet) {
            let value = text::inert(&found.value).replace('\t', " ");
            writeln!(out, "{}\t{value}", found.count)?;
        }
    } else {
        writeln!(out, "{total}")?;
    }
    if total == 0 {
        view.search().hints(&query)?.iter().for_each(note);
    }
    out.flush()?;
    Ok(Outcome::Done)
}
