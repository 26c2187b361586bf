//! A finished digest. Text, Markdown and HTML all render these types, and the JSON is their
//! serialization.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::links::Links;
use crate::text;

#[derive(Clone, Debug, Serialize)]
pub struct Digest {
    /// The period, in words.
    pub title: String,
    pub zone: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub query: String,
    /// The same digest on the site, with no entry left out.
    pub url: Option<String>,
    /// Signs that mail is missing.
    pub warnings: Vec<String>,
    pub totals: Totals,
    /// Empty sections are left out.
    pub sections: Vec<Section>,
    /// Counts of the records that no entry tells of, by kind.
    pub folded: Vec<Folded>,
    /// Whether this is a draft of release notes, which tells only of what landed and stayed.
    #[serde(rename = "release_notes", skip_serializing_if = "std::ops::Not::not")]
    pub is_release_notes: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Totals {
    pub changes: usize,
    pub landed: usize,
    pub opened: usize,
    pub reverts: usize,
    pub records: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    Attention,
    Highlights,
    Releases,
    Landed,
    Discussed,
    Opened,
    Idle,
    Other,
}

#[derive(Clone, Debug, Serialize)]
pub struct Section {
    pub topic: Topic,
    /// The most important first.
    pub entries: Vec<Entry>,
    /// How many more changes belong here.
    pub more: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<SharedFailure>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub change: String,
    pub label: String,
    pub url: Option<String>,
    pub title: String,
    pub author: String,
    pub area: String,
    /// What happened, each in a few words.
    pub facts: Vec<String>,
    pub notes: Vec<Note>,
    #[serde(skip)]
    pub links: Links,
}

#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub text: String,
    /// Somebody's own words, which `text` introduces.
    pub quote: Option<String>,
}

/// A failure that hit several unrelated changes.
#[derive(Clone, Debug, Serialize)]
pub struct SharedFailure {
    pub key: String,
    pub url: Option<String>,
    pub evidence: String,
    #[serde(skip)]
    pub links: Links,
}

#[derive(Clone, Debug, Serialize)]
pub struct Folded {
    pub what: &'static str,
    pub count: usize,
}

impl Digest {
    pub fn is_empty(&self) -> bool {
        self.sections.is_empty()
    }

    /// `9 changes, 6 landed, 1 revert`
    pub fn headline(&self) -> String {
        let Totals { changes, landed, opened, reverts, .. } = self.totals;
        let parts = [
            Some(text::counted(changes, "change")),
            (landed > 0).then(|| format!("{} landed", text::grouped(landed))),
            (opened > 0).then(|| format!("{} opened", text::grouped(opened))),
            (reverts > 0).then(|| text::counted(reverts, "revert")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub(super) fn summary(&self) -> String {
        match self.totals.records {
            0 if !self.warnings.is_empty() => "No activity is known.".to_owned(),
            0 => "No activity.".to_owned(),
            _ if self.is_release_notes => {
                let landed = text::counted(self.totals.landed, "change");
                format!("A draft of release notes: {landed} landed and stayed.")
            }
            records => format!("{} | from {}", self.headline(), text::counted(records, "record")),
        }
    }

    pub(super) fn what_was_folded(&self) -> Option<String> {
        let counts = self.folded.iter().map(|folded| text::counted(folded.count, folded.what));
        let counts: Vec<String> = counts.collect();
        let label = match self.is_release_notes {
            true => "Left out, or told of with their originals",
            false => "Folded",
        };
        (!counts.is_empty()).then(|| format!("{label}: {}.", counts.join(", ")))
    }

    /// Drops the last fifth of each section's entries, so that a mail fits its size limit. Returns
    /// false if there were none to drop.
    pub fn shorten(&mut self) -> bool {
        let had_entries = self.sections.iter().any(|section| !section.entries.is_empty());
        for section in &mut self.sections {
            let kept = section.entries.len() * 4 / 5;
            section.more += section.entries.drain(kept..).count();
        }
        had_entries
    }
}

impl Section {
    pub(super) fn heading(&self) -> &'static str {
        match self.topic {
            Topic::Attention => "Needs a look",
            Topic::Highlights => "Highlights",
            Topic::Releases => "Release branches",
            Topic::Landed => "Landed",
            Topic::Discussed => "Most discussed",
            Topic::Opened => "Newly opened",
            Topic::Idle => "Gone idle",
            Topic::Other => "Other activity",
        }
    }

    pub(super) fn anchor(&self) -> &'static str {
        self.topic.into()
    }

    /// The entries as they are shown: landings by area, and all else in one group with no name.
    pub(super) fn groups(&self) -> BTreeMap<Option<&str>, Vec<&Entry>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in &self.entries {
            let area = (self.topic == Topic::Landed).then_some(&*entry.area);
            groups.entry(area).or_default().push(entry);
        }
        groups
    }

    /// `12 more`, if there are any.
    pub(super) fn rest(&self) -> Option<String> {
        (self.more > 0).then(|| format!("{} more", text::grouped(self.more)))
    }
}

impl Entry {
    /// The author and the facts, as one line.
    pub(super) fn byline(&self) -> String {
        let parts = std::iter::once(&self.author).chain(&self.facts).map(String::as_str);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }
}
