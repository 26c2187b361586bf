//! `listlens search` prints the matches of a query as text, JSON, an mbox or lines for an editor.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::context::{ChangeFormat, Context, Outcome, note};
use super::input::query_args::{self, LimitArgs, QueryArgs};
use super::output::terminal::{self, DIM, Line, PERSON, PLAIN, Terminal};
use super::output::vimgrep;
use crate::archive::{self, View};
use crate::present::{json, wording};
use crate::query::{self, Grouping, QUALIFIERS, Qualifier, Query, Sort, is_report};
use crate::record::Kind;
use crate::search::snippet::{self, Marked, Snippet};
use crate::search::{Hit, Matched, Matches};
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
  listlens search 'added:re:\"m_c_\\w+\"' --format vimgrep";

/// The examples, and a table of the qualifiers.
pub fn after_help() -> String {
    let row = |qualifier: &Qualifier| {
        let values = Some(qualifier.fixed_values().join(", ")).filter(|all| !all.is_empty());
        let help = Vec::from_iter([qualifier.help].into_iter().chain(values.as_deref())).join(": ");
        let (name, indent) = (format!("  {:11}", format!("{}:", qualifier.name)), " ".repeat(13));
        let options = textwrap::Options::new(78).initial_indent(&name).subsequent_indent(&indent);
        textwrap::fill(&help.replace('`', ""), options) + "\n"
    };
    format!(
        "{EXAMPLES}\n\nQualifiers:\n{}\nTerms are ANDed. OR, -term, (groups), \"phrases\" and prefix* work.",
        String::from_iter(QUALIFIERS.iter().map(row))
    )
}

/// Find changes, or single records
#[derive(clap::Args)]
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
    format: ChangeFormat,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let query = match args.query.parse(context) {
        Err(_) if is_report(&args.query.text()) && !args.query.explain => {
            return diagnose(&args, &context.archive()?.view()?, context);
        }
        query => query?,
    };
    if args.query.explain {
        let sort = args.sort.unwrap_or_else(|| query.natural_sort());
        query_args::explain(&query)?;
        writeln!(io::stdout(), "sorted by: {}", <&str>::from(sort))?;
        return Ok(Outcome::Done);
    }
    let archive = context.archive()?;
    let view = archive.view()?;
    query_args::warn(&view, &query)?;
    if print(&query, &args, &view, context)? {
        return Ok(Outcome::Done);
    }
    note(format_args!("No matches. {}", view.coverage()?));
    if is_report(&query.text) {
        return diagnose(&args, &view, context);
    }
    let hints = view.search().hints(&query)?;
    hints.iter().for_each(note);
    if let Some(looser) = view.search().looser(&query, &hints, &query::now())? {
        note(format_args!("A looser query finds something: {}", looser.text));
        // A program that reads another format would mistake these results for matches of its query.
        if args.format == ChangeFormat::Text {
            print(&looser, &args, &view, context)?;
        }
    }
    Ok(Outcome::NothingFound)
}

/// Handles a bug report or a log that was pasted in place of a query.
fn diagnose(args: &Args, view: &View<'_>, context: &Context) -> Result<Outcome> {
    note("This reads as a report or a log. `listlens diagnose` looks for its fix and its cause.");
    if args.format == ChangeFormat::Text {
        super::diagnose::instead_of_search(&args.query.text(), view, context)?;
    }
    Ok(Outcome::NothingFound)
}

/// Runs `query` and prints its results. Returns whether there were any.
fn print(query: &Query, args: &Args, view: &View<'_>, context: &Context) -> Result<bool> {
    let grouping = query_args::grouping(args.records);
    let matches = view.find(query, grouping)?;
    let page =
        matches.page(args.sort.unwrap_or_else(|| query.natural_sort()), None, args.limit.most())?;
    if page.len() == 0 {
        return Ok(false);
    }
    let printer = Printer { view, query, matches: &matches, grouping };
    let stdout = || BufWriter::new(io::stdout().lock());
    match args.format {
        ChangeFormat::Text => {
            let mut terminal = context.terminal();
            for hits in page.batches() {
                let hits = hits?;
                let mut results = hits.iter().zip(printer.snippets(&hits, ChangeFormat::Text)?);
                results.try_for_each(|(hit, snippet)| printer.text(hit, snippet, &mut terminal))?;
            }
            terminal.finish()?;
        }
        ChangeFormat::Json => {
            let mut out = stdout();
            for hits in page.batches() {
                let hits = hits?;
                let results = hits.par_iter().zip(printer.snippets(&hits, ChangeFormat::Json)?);
                let lines: Vec<_> = results.map(|(hit, it)| printer.json(hit, it)).collect();
                lines.into_iter().try_for_each(|line| anyhow::Ok(writeln!(out, "{}", line?)?))?;
            }
            out.flush()?;
        }
        ChangeFormat::Mbox => {
            let (mut out, mut written) = (stdout(), Default::default());
            for hits in page.batches() {
                let hits = hits?;
                let records = hits.iter().flat_map(|hit| hit.records(grouping));
                let copies = archive::copies_of(records, &mut written);
                copies.into_iter().try_for_each(|copy| view.write_copy(copy, &mut out))?;
            }
            out.flush()?;
        }
        ChangeFormat::Vimgrep => {
            let (mut out, mut without_lines) = (stdout(), 0);
            let matched = HashMap::from_iter(matches.by_change()?);
            for hits in page.batches() {
                let lines = |hit: &Hit| printer.vimgrep_lines(hit, &matched[&hit.number]);
                for lines in hits?.par_iter().map(lines).collect::<Vec<_>>() {
                    let lines = lines?;
                    without_lines += usize::from(lines.is_empty());
                    lines.iter().try_for_each(|line| writeln!(out, "{}", text::inert(line)))?;
                }
            }
            if without_lines > 0 {
                let results = text::counted(without_lines, "result");
                note(format_args!("Not shown: {results} with no match in a diff."));
            }
            out.flush()?;
        }
    }
    if page.next.is_some() {
        let noun = if args.records { "record" } else { "change" };
        query_args::note_limit(page.len(), matches.count()?, noun);
    }
    Ok(true)
}

struct Printer<'a> {
    view: &'a View<'a>,
    query: &'a Query,
    matches: &'a Matches<'a>,
    grouping: Grouping,
}

impl Printer<'_> {
    /// A change gets no snippet if its title already shows the match. Without words in the query, only
    /// a record gets one, and only in text, where it is all that is seen of the record's own.
    fn snippets(&self, hits: &[Hit], format: ChangeFormat) -> Result<Vec<Option<Snippet>>> {
        let (query, has_words) = (self.query, self.query.has_words());
        let needs_one = |hit: &Hit| match self.grouping {
            Grouping::Changes => has_words && !Marked::title(&hit.change.title, query).is_marked(),
            Grouping::Records => has_words || format == ChangeFormat::Text,
        };
        self.matches.snippets(hits, query, snippet::UNREDACTED, needs_one)
    }

    fn json(&self, hit: &Hit, snippet: Option<Snippet>) -> Result<String> {
        if self.grouping == Grouping::Changes {
            return Ok(json::line(&json::Change::new(&hit.change).with_snippet(snippet)));
        }
        let body = self.view.body(hit.record())?;
        let record = json::Record::new(hit.record(), &body, &hit.change.id);
        Ok(json::line(&record.with_snippet(snippet)))
    }

    /// The lines for `--format vimgrep`: the result's matching inline comments, if the query asks
    /// for those. Otherwise they are the matching lines of its landed diff, or else of its latest
    /// diff that has any.
    fn vimgrep_lines(&self, hit: &Hit, matched: &Matched) -> Result<Vec<String>> {
        let comments = hit.records(self.grouping).iter().filter(|record| matched.contains(record));
        let comments = comments.filter(|_| self.query.asks_for_inline_comments());
        let comments = comments.filter_map(|it| vimgrep::comment_line(self.view, it).transpose());
        let comments = comments.collect::<Result<Vec<_>>>()?;
        if !comments.is_empty() {
            return Ok(comments);
        }
        let records = hit.records(self.grouping).iter().rev();
        let mut records = Vec::from_iter(records.filter(|it| it.has_diff && matched.contains(it)));
        records.sort_by_key(|record| (record.kind != Kind::Commit, record.is_generated()));
        for record in records {
            let mut lines = Vec::new();
            for file in self.view.body(record)?.files() {
                let found = snippet::matching_lines(file, self.query).into_iter();
                lines.extend(
                    found.map(|it| format!("{}:{}:{}", file.change.path, it.number, it.written)),
                );
            }
            if !lines.is_empty() {
                return Ok(lines);
            }
        }
        Ok(Vec::new())
    }

    fn text(&self, hit: &Hit, snippet: Option<Snippet>, terminal: &mut Terminal) -> Result<()> {
        const INDENT: usize = 10;
        let (change, record) = (&hit.change, hit.record());
        let (state, person) = match self.grouping {
            Grouping::Changes => (wording::state(change), &change.author),
            Grouping::Records => (record.kind.name(), &record.actor),
        };
        let name = Line::new().change_name(&change.id).plain(" ").padded(INDENT);
        let line = name
            .styled(terminal::style_of_state(state), format!("{state:9}"))
            .styled(DIM, format!("{:11}", wording::day(record.date)));
        let person = Line::new().styled(PERSON, person.label());
        let person_width = terminal.width.map(|width| (width / 7).min(18));
        let person =
            person.cut(person_width.unwrap_or(usize::MAX)).padded(person_width.unwrap_or(16));
        let title = Marked::title(&change.title, self.query);
        terminal.print(line.append(person).plain(" ").marked(PLAIN, &title))?;

        let below = Line::new().padded(INDENT);
        match snippet {
            Some(snippet) => {
                let origin = snippet.origin(terminal.width.is_some());
                terminal.print(below.styled(DIM, origin + ": ").marked(PLAIN, &snippet.line))?;
            }
            None if self.grouping == Grouping::Records => {
                terminal.print(below.styled(DIM, wording::action(record)))?
            }
            None => {}
        }
        Ok(())
    }
}
