//! Reads what a digest needs beyond the changes themselves, such as quotes from their mail.

use anyhow::Result;
use regex::regex;

use super::fault_report::FaultReport;
use super::memo::Memo;
use crate::archive::View;
use crate::change::Change;
use crate::change::failure::Trace;
use crate::present::{quotation, verdict};
use crate::record::Record;
use crate::record::bot::Failure;

/// Each answer is remembered by the id of its record, since many subscribers' digests need it.
pub struct Lookups<'a> {
    view: &'a View<'a>,
    openings: Memo<String, Option<String>>,
    reasons: Memo<String, Option<String>>,
    first_sentences: Memo<String, Option<String>>,
    evidence: Memo<String, String>,
    words: Memo<String, usize>,
    fault_reports: Memo<String, Option<FaultReport>>,
}

impl<'a> Lookups<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self {
            view,
            openings: Memo::new(),
            reasons: Memo::new(),
            first_sentences: Memo::new(),
            evidence: Memo::new(),
            words: Memo::new(),
            fault_reports: Memo::new(),
        }
    }

    pub fn opening(&self, record: &Record) -> Result<Option<String>> {
        let read = || Ok(quotation::opening(&self.view.body(record)?.text));
        self.openings.get(record.id.clone(), read)
    }

    pub fn reason(&self, record: &Record) -> Result<Option<String>> {
        // No title is passed, since the entry shows that already.
        let reason = || Ok(quotation::reason("", &self.view.body(record)?.text));
        self.reasons.get(record.id.clone(), reason)
    }

    pub fn first_sentence(&self, change: &Change) -> Result<Option<String>> {
        let Some(record) = change.description() else { return Ok(None) };
        let read = || Ok(quotation::first_sentence(&change.title, &self.view.body(record)?.text));
        self.first_sentences.get(record.id.clone(), read)
    }

    /// How long a log is, less trailers such as `Reviewed By:`.
    pub fn words(&self, record: &Record) -> Result<usize> {
        self.words.get(record.id.clone(), || {
            let (log, trailer) = (self.view.body(record)?.text, regex!(r"^[A-Z][\w-]*( \w+)?: "));
            let prose = log.lines().filter(|line| !trailer.is_match(line));
            Ok(prose.flat_map(str::split_whitespace).count())
        })
    }

    pub fn fault_report(&self, record: &Record) -> Result<Option<FaultReport>> {
        let read = || Ok(FaultReport::read(&self.view.body(record)?.text));
        self.fault_reports.get(record.id.clone(), read)
    }

    pub fn later_changes(&self, backport: &Change) -> Result<Option<String>> {
        Ok(verdict::later_changes(&self.view.later_changes(backport)?))
    }

    /// Says on which other changes `first`, the first failure that `report` names, was reported.
    pub fn evidence(&self, change: &Change, report: &Record, first: &Failure) -> Result<String> {
        self.evidence.get(report.id.clone(), || {
            // The nearest hit is the change itself.
            Ok(self.view.spread(Trace::of(first), report.date, 2)?.evidence(change, 1))
        })
    }
}
