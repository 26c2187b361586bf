//! `listlens search`

use std::borrow::Borrow;
use std::io::{self, BufWriter, Write};
use std::slice;

use anyhow::Result;
use rayon::prelude::*;

use super::query_args::{self, LimitArgs, QueryArgs};
use super::terminal::{self, DIM, Line, NAME, PERSON, PLAIN, Terminal};
use super::{Context, MailFormat, Outcome, note};
use crate::archive::View;
use crate::present::{json, wording};
use crate::record::Body;
use crate::search::snippet::{Marked, Snippet};
use crate::search::{Grouping, Hit, Page, Query, Sort};
use crate::text;

const EXAMPLES: &str = "\
Examples:
  listlens search KnownFPClass                      part of an identifier
  listlens search -- -Wc2y-extensions               a flag
  listlens search kind:commit path:llvm/lib/Analysis date:7d
  listlens search --records by:amoss kind:inline path:Verifier.cpp
  listlens search test:TestThreadLocal.py platform:linux
  listlens search added:maskGap OR removed:maskGap
  listlens search is:relanded --format json | jq .title

Qualifiers:
  kind: is: status: author: by: reviewer: path: list: repo: project: tag: branch: pr: sha:
  title: date: added: removed: function: bot: result: platform: builder: test: log:
  release: failure:
Terms are ANDed. OR, -term, (groups), \"phrases\" and prefix* work.";

/// Find changes, or single records
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    query: QueryArgs,
    /// List single records, not changes
    #[arg(long)]
    records: bool,
    #[command(flatten)]
    limit: LimitArgs,
    /// The order [default: relevance if the query has words, else newest]
    #[arg(long)]
    sort: Option<Sort>,
    #[arg(long, value_enum, default_value_t)]
    format: MailFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let query = args.query.parse()?;
    let sort = args.sort.unwrap_or_else(|| query.natural_sort());
    if args.query.explain {
        writeln!(
            io::stdout(),
            "{}sorted by: {}",
            text::inert(&query.to_string()),
            <&str>::from(sort)
        )?;
        return Ok(Outcome::Done);
    }
    let archive = context.archive()?;
    let view = archive.view()?;
    query_args::warn(&view, &query)?;
    let grouping = query_args::grouping(args.records);
    let matches = view.index.find(&query, grouping)?;
    let page = matches.page(sort, None, args.limit.most())?;
    if page.len() == 0 {
        note(format_args!("No matches. {}", view.coverage()?));
        view.index.hints(&query)?.iter().for_each(note);
        return Ok(Outcome::NothingFound);
    }

    let printer = Printer { view: &view, query: &query, grouping };
    let stdout = || BufWriter::new(io::stdout().lock());
    match args.format {
        MailFormat::Text => {
            let mut terminal = context.terminal();
            let snippet = |hit: &Hit| printer.snippet(hit, || view.body(hit.record()));
            each_prepared(&page, snippet, |hit, snippet| {
                printer.text(hit, snippet, &mut terminal)
            })?;
            terminal.finish()?;
        }
        MailFormat::Json => {
            let mut out = stdout();
            each_prepared(&page, |hit| printer.json(hit), |_, line| Ok(writeln!(out, "{line}")?))?;
            out.flush()?;
        }
        MailFormat::Mbox => {
            let (mut out, mut written) = (stdout(), Default::default());
            for hits in page.batches() {
                for hit in hits? {
                    let records = if args.records {
                        slice::from_ref(hit.record())
                    } else {
                        &hit.change.records
                    };
                    view.write_mbox(records, &mut written, &mut out)?;
                }
            }
            out.flush()?;
        }
    }
    if page.next.is_some() {
        let noun = if args.records { "record" } else { "change" };
        note(format_args!(
            "{} of {}; --all shows the rest",
            page.len(),
            text::counted(matches.count(), noun)
        ));
    }
    Ok(Outcome::Done)
}

/// Prints the results in order, with the slow part, reading their mail, done on all cores.
fn each_prepared<T: Send>(
    page: &Page<'_>,
    prepare: impl Fn(&Hit) -> Result<T> + Sync,
    mut print: impl FnMut(&Hit, T) -> Result<()>,
) -> Result<()> {
    for hits in page.batches() {
        let hits = hits?;
        let prepared: Vec<_> = hits.par_iter().map(&prepare).collect();
        hits.iter().zip(prepared).try_for_each(|(hit, prepared)| print(hit, prepared?))?;
    }
    Ok(())
}

struct Printer<'a> {
    view: &'a View<'a>,
    query: &'a Query,
    grouping: Grouping,
}

impl Printer<'_> {
    /// A change that only filters found needs none, nor does one whose title shows the match.
    fn snippet<B: Borrow<Body>>(
        &self,
        hit: &Hit,
        body: impl FnOnce() -> Result<B>,
    ) -> Result<Option<Snippet>> {
        let is_telling = self.grouping == Grouping::Records
            || self.query.has_words() && !Marked::title(&hit.change.title, self.query).is_marked();
        Ok(if is_telling { Snippet::new(hit.record(), body()?.borrow(), self.query) } else { None })
    }

    fn json(&self, hit: &Hit) -> Result<String> {
        if self.grouping == Grouping::Changes {
            let snippet = self.snippet(hit, || self.view.body(hit.record()))?;
            return Ok(json::line(&json::Change::new(&hit.change).with_snippet(snippet)));
        }
        let body = self.view.body(hit.record())?;
        let snippet = if self.query.has_words() { self.snippet(hit, || Ok(&body))? } else { None };
        Ok(json::line(
            &json::Record::new(hit.record(), &body, &hit.change.id).with_snippet(snippet),
        ))
    }

    fn text(&self, hit: &Hit, snippet: Option<Snippet>, terminal: &mut Terminal) -> Result<()> {
        const INDENT: usize = 10;
        let (change, record) = (&hit.change, hit.record());
        let (state, person) = match self.grouping {
            Grouping::Changes => (wording::state(change), &change.author),
            Grouping::Records => (record.kind.name(), &record.actor),
        };
        let name = Line::new()
            .link(NAME, change.id.short(), change.id.upstream_url())
            .plain(" ")
            .padded(INDENT);
        let line = name
            .styled(terminal::style_of_state(state), format!("{state:9}"))
            .styled(DIM, format!("{:11}", wording::day(record.date)));
        let person = Line::new().styled(PERSON, person.label());
        let person_width = terminal.width.map(|width| (width / 7).min(18));
        let person =
            person.cut(person_width.unwrap_or(usize::MAX)).padded(person_width.unwrap_or(16));
        terminal.print(
            line.append(person).plain(" ").marked(PLAIN, &Marked::title(&change.title, self.query)),
        )?;

        let below = Line::new().padded(INDENT);
        match snippet {
            Some(snippet) => {
                let origin = snippet.origin(terminal.width.is_some());
                terminal.print(below.styled(DIM, origin + ": ").marked(PLAIN, &snippet.line))?;
            }
            None if self.grouping == Grouping::Records => {
                terminal.print(below.styled(DIM, wording::deed(record)))?
            }
            None => {}
        }
        Ok(())
    }
}
