//! Decodes a stored item, which is a mail or something read from git, and makes its records.

use foldhash::HashSet;
use jiff::Timestamp;

use super::formats::{self, from_git};
use super::{CommitId, Fingerprint, Kind, Parsed, Remark, Source, claim};
use crate::git::GitItem;
use crate::mail::{Message, MessageId, Person};
use crate::project;
use crate::raw::RawItem;

pub enum Item<'a> {
    Mail(Box<Message>),
    Git(GitItem<'a>),
}

impl<'a> Item<'a> {
    /// What cannot be decoded is left empty.
    pub fn decode(raw: &'a RawItem) -> Self {
        GitItem::from_raw(raw).map_or_else(|| Self::Mail(Message::decode(raw).into()), Self::Git)
    }

    /// All copies of a mail have the same id.
    pub fn id(&self) -> MessageId {
        match self {
            Self::Mail(message) => message.id,
            Self::Git(item) => item.id(),
        }
    }

    pub fn date(&self) -> Option<Timestamp> {
        match self {
            Self::Mail(message) => message.date,
            Self::Git(item) => Some(item.landed),
        }
    }

    pub fn mail(&self) -> Option<&Message> {
        match self {
            Self::Mail(message) => Some(message),
            Self::Git(_) => None,
        }
    }

    /// Whether `ids` has the id of this item or of another copy of it.
    pub fn is_among(&self, ids: &HashSet<MessageId>) -> bool {
        self.mail().map_or_else(|| ids.contains(&self.id()), |message| message.is_among(ids))
    }

    /// Returns at least one record.
    pub fn records(&self) -> Vec<Parsed> {
        let mut records = self.records_for_text();
        records.iter_mut().for_each(Parsed::prepare_for_linking);
        records
    }

    /// Like [`Self::records`], but skips [`Parsed::prepare_for_linking`], which would double the
    /// time of a search.
    pub fn records_for_text(&self) -> Vec<Parsed> {
        let id = self.id();
        let mut source = Source { message: id, date: self.date(), ..Source::default() };
        let mut records = match self {
            Self::Mail(message) => {
                source.header_id.clone_from(&message.header_id);
                formats::parse(message)
            }
            Self::Git(item) => {
                let (parsed, from_git) = from_git::parse(item);
                source.git = Some(from_git.into());
                vec![parsed]
            }
        };
        for (index, Parsed { record, body }) in records.iter_mut().enumerate() {
            let authors = body.patches.iter_mut().map(|patch| &mut patch.author);
            let people = authors.chain(&mut record.author).chain(&mut record.credited);
            people.chain([&mut record.actor]).for_each(Person::take_address_out_of_name);
            let commit = record.commit.as_ref().filter(|_| record.kind == Kind::Commit);
            record.id = match (commit, record.repo.as_deref()) {
                _ if matches!(record.commit, Some(CommitId::Cvs(_))) => id.to_string(),
                (Some(commit), Some(project::REPO)) => commit.to_string(),
                (Some(commit), Some(repo)) => format!("{repo}@{commit}"),
                _ if index == 0 => id.to_string(),
                _ => format!("{id}-{index:03}"),
            };
            record.date = source.date;
            record.paths.sort_by(|a, b| a.path.cmp(&b.path));
            record.paths.dedup_by(|a, b| a.path == b.path);
            record.sources = vec![Source { branches: record.branches.clone(), ..source.clone() }];
        }
        records
    }
}

impl Parsed {
    /// Fills in what links a record to others: its claims, the people it names and its fingerprint.
    pub fn prepare_for_linking(&mut self) {
        let Self { record, body } = self;
        if matches!(record.kind, Kind::Pr | Kind::Commit) {
            record.claims = claim::find(record, body);
        }
        record.remark = Remark::of(record, body);
        if record.is_pr_push() || record.kind == Kind::Commit {
            record.fingerprint = Fingerprint::of(body.files());
        }
    }
}
