//! Lists the stored copies that an index leaves out, and why. The list is a file in the index's
//! folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs, io};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::index::{with_checksum, without_checksum};
use crate::mail::MessageId;
use crate::present::wording;
use crate::record::Item;
use crate::store::Store;
use crate::{files, text};

const FILE: &str = "omitted.json";

/// The omitted copies, by arrival number.
#[derive(Default, Serialize, Deserialize)]
pub struct Omitted(pub BTreeMap<u64, Omission>);

#[derive(Serialize, Deserialize)]
pub struct Omission {
    pub name: Description,
    pub reason: Reason,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Reason {
    /// The store's copy is damaged.
    Lost,
    /// Indexing the copy fails, with this error.
    SetAside(String),
}

/// What is known about the message of a copy, for naming it to the operator.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Description {
    pub id: Option<MessageId>,
    pub header_id: Option<String>,
    pub title: Option<String>,
    pub list: Option<String>,
    pub date: Option<Timestamp>,
}

impl Omitted {
    pub fn load(generation: &Path) -> Result<Self> {
        match fs::read(generation.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            read => without_checksum(&read?)
                .and_then(|text| serde_json::from_slice(text).ok())
                .context("its list of omitted mail is damaged"),
        }
    }

    pub fn save(&self, generation: &Path) -> Result<()> {
        let draft = generation.join("omitted.new");
        files::write_durably(&draft, &with_checksum(&serde_json::to_vec(self)?))?;
        Ok(files::replace(&generation.join(FILE), &draft)?)
    }

    pub fn contains(&self, arrival: u64) -> bool {
        self.0.contains_key(&arrival)
    }

    pub fn is_set_aside(&self, arrival: u64) -> bool {
        self.0.get(&arrival).is_some_and(|omission| omission.reason != Reason::Lost)
    }

    pub fn lost(&self) -> impl Iterator<Item = (u64, &Description)> {
        let lost = self.0.iter().filter(|(_, omission)| omission.reason == Reason::Lost);
        lost.map(|(&arrival, omission)| (arrival, &omission.name))
    }

    /// The messages that are set aside, each with the cause.
    pub fn set_aside(&self) -> impl Iterator<Item = (&Description, &str)> {
        self.0.values().filter_map(|Omission { name, reason }| match reason {
            Reason::SetAside(cause) => Some((name, &**cause)),
            Reason::Lost => None,
        })
    }

    /// The copies after `cursor` that still have to be indexed.
    pub fn pending(&self, store: &Store, cursor: u64) -> Result<Vec<u64>> {
        let mut arrivals = store.arrivals_after(cursor)?;
        arrivals.retain(|&arrival| !self.contains(arrival));
        Ok(arrivals)
    }
}

impl Description {
    pub fn of(item: &Item<'_>) -> Self {
        let message = match item {
            Item::Mail(message) => message,
            Item::Git(read) => {
                let title = Some(format!("commit {} from git", text::head(&read.sha, 12)));
                return Self { id: Some(item.id()), title, date: item.date(), ..Self::default() };
            }
        };
        Self {
            id: Some(message.id),
            header_id: message.header_id.clone(),
            title: Some(message.subject.clone()),
            list: message.list.clone(),
            date: message.date,
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = match (&self.header_id, self.id) {
            (Some(header_id), _) => format!("<{header_id}>"),
            (None, Some(id)) => id.to_string(),
            (None, None) => "a message whose id is not known".to_owned(),
        };
        let facts = [
            Some(id),
            self.title.as_ref().map(|title| format!("\"{}\"", text::shorten(title, 70))),
            self.list.clone(),
            self.date.map(|date| wording::minute(Some(date))),
        ];
        f.write_str(&text::inert(&Vec::from_iter(facts.into_iter().flatten()).join(", ")))
    }
}
