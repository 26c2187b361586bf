//! Decides which of a change's diffs the user means: a numbered push, a named commit or mail, what
//! landed, or the latest push.

use anyhow::Result;
use regex::regex;

use super::best_copy;
use super::damage::may_hide_at_sign;
use super::doubt::Doubt;
use super::model::Series;
use crate::archive::View;
use crate::change::{Change, Status};
use crate::git::Checkout;
use crate::record::{CommitId, Kind, Record, Reference, Relation, Sha};
use crate::{project, text};

/// What was asked for is not in the archive.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub(super) String);

pub(super) const UPDATED_LATER: &str = "it was updated later, and that mail has no diff";

pub struct Choice<'a> {
    pub change: &'a Change,
    /// The name that the user gave, which may be that of one of the change's commits or mails.
    pub name: &'a str,
    pub push: Option<usize>,
}

impl Choice<'_> {
    /// Reads the numbered push, or else the commit or mail that `name` names, or else the commit
    /// that landed, or else the latest push.
    pub fn series(&self, view: &View<'_>, checkout: Option<&Checkout>) -> Result<Series> {
        let (change, pushes) = (self.change, self.change.pushes());
        let read = |record: &Record| {
            let found =
                best_copy::best(view, change, record, checkout)?.ok_or_else(|| self.no_diff())?;
            let mut series = Series {
                change: change.id.clone(),
                push: pushes.iter().find(|push| push.record.id == record.id).map(|it| it.number),
                pushes: pushes.len(),
                commits: found.commits,
                doubts: found.doubts,
                notes: Vec::new(),
            };
            add_notes(&mut series, change, found.is_archived);
            anyhow::Ok(series)
        };
        if let Some(number) = self.push {
            let push = pushes.iter().find(|push| push.number == number);
            return read(push.ok_or_else(|| self.no_push(number))?.record);
        }
        let commit = self.named_commit();
        let is_named =
            |id: Option<&CommitId>| id.zip(commit.as_ref()).is_some_and(|(a, b)| a.agrees_with(b));
        let has_named_commit =
            |record: &Record| commit.as_ref().is_some_and(|it| record.goes_by(it));
        let header_id = self.name.trim().trim_start_matches("id:").trim_matches(['<', '>']);
        let is_the_mail = |record: &Record| {
            record.sources.iter().any(|source| source.header_id.as_deref() == Some(header_id))
        };
        let named = change.records.iter().filter(|record| record.has_diff).rfind(|record| {
            record.kind == Kind::Commit && has_named_commit(record) || is_the_mail(record)
        });
        if let Some(record) = named {
            return read(record);
        }
        let has_landed = change.records.iter().any(has_named_commit);
        // A commit that has not landed belongs to a push, and only the text of the mail says which.
        for push in pushes.iter().rev().filter(|_| commit.is_some() && !has_landed) {
            let shas = view.body(push.record)?.patches.into_iter().filter_map(|patch| patch.sha);
            if shas.map(CommitId::Git).any(|id| is_named(Some(&id))) {
                let mut series = read(push.record)?;
                series.commits.retain(|commit| is_named(commit.id.as_ref()));
                return Ok(series);
            }
        }
        let (record, doubt) = self.latest()?;
        let mut series = read(record)?;
        let is_a_version = |it: &Record| matches!(it.kind, Kind::Pr | Kind::Update | Kind::Commit);
        let names_a_version =
            commit.is_some() || change.records.iter().any(|it| is_a_version(it) && is_the_mail(it));
        let unmailed = names_a_version
            .then(|| format!("no mail has the diff of {}, so this is another", self.name.trim()));
        series.doubts.extend(doubt.or(unmailed).map(Doubt::new));
        Ok(series)
    }

    fn named_commit(&self) -> Option<CommitId> {
        let name = self.name.trim();
        let is_its_number = text::number(name).is_some_and(|it| self.change.id.pr() == Some(it));
        match Reference::parse(name) {
            Some(Reference::Commit(commit)) => Some(commit),
            // `D156184` is a review, though it would also parse as a sha.
            Some(_) => None,
            None if is_its_number => None,
            None => (name.strip_prefix('r').and_then(text::number).map(CommitId::Svn))
                .or_else(|| Sha::parse(name).map(CommitId::Git)),
        }
    }

    /// The record whose diff best stands for the change, and a doubt if it may not be the final
    /// one.
    fn latest(&self) -> Result<(&Record, Option<String>), Unavailable> {
        let (change, mut landings) = (self.change, self.change.landings());
        if change.is_on_main() {
            landings.retain(|(_, branches, _)| branches.iter().any(|it| project::is_main(it)));
        }
        let names = Vec::from_iter(landings.iter().map(|(id, ..)| id.short())).join(", ");
        if let Some(&(_, _, record)) = landings.last().filter(|(.., record)| record.has_diff) {
            let reverts = change.links_of(Relation::RevertedBy).filter(|link| link.is_on_main());
            let dates = reverts.filter_map(|link| link.date);
            let reverted = dates.filter(|&it| Some(it) <= record.date).max();
            let since_revert = landings.iter().filter(|(.., it)| it.date >= reverted).count();
            let doubt = format!("it landed as {names}, and this is only the last; name each");
            return Ok((record, (since_revert > 1).then_some(doubt)));
        }
        let record = latest_with_diff(change).ok_or_else(|| self.no_diff())?;
        let doubt = if !landings.is_empty() {
            Some(format!("it landed as {names}, whose diff is not in the archive and may differ"))
        } else if has_later_update(change) {
            Some(UPDATED_LATER.to_owned())
        } else if record.kind == Kind::Message && change.id.repo().is_some() {
            Some("this diff is from a reply, and the change's own is not in the archive".to_owned())
        } else {
            None
        };
        Ok((record, doubt))
    }

    fn no_diff(&self) -> Unavailable {
        Unavailable(format!("no mail of {} has its diff", self.change.id.short()))
    }

    fn no_push(&self, number: usize) -> Unavailable {
        let has = match self.change.pushes().len() {
            0 => "no push with a diff".to_owned(),
            1 => "only push 1".to_owned(),
            count => format!("pushes 1 to {count}"),
        };
        Unavailable(format!("there is no push {number}: {} has {has}", self.change.id.short()))
    }
}

fn latest_with_diff(change: &Change) -> Option<&Record> {
    change.pushes().last().map(|push| push.record).or(change.latest_diff())
}

/// Whether the change was updated after its latest mail with a diff.
pub(super) fn has_later_update(change: &Change) -> bool {
    let latest = latest_with_diff(change);
    let is_later = |other: &Record| latest.is_some_and(|latest| other.order() > latest.order());
    change.records.iter().any(|other| other.kind == Kind::Update && is_later(other))
}

fn add_notes(series: &mut Series, change: &Change, is_archived: bool) {
    let lacks_address = series.commits.iter().any(|commit| commit.author.address.is_none());
    let mut texts = series.commits.iter().flat_map(|commit| [&commit.title, &commit.message]);
    let may_have_lost_at_sign = is_archived && texts.any(|text| may_hide_at_sign(text));
    let lacks_mode = series.files().any(|it| it.lacks_mode);
    let scissors = regex!(r"(?m)^.{0,20}(-\s*(>8|8<|>%|%<)|(>8|8<|>%|%<)\s*-)");
    let has_scissors = series.commits.iter().any(|commit| scissors.is_match(&commit.message));
    let scissors_note =
        "a commit message has a scissors line, so apply it with `git am --no-scissors`";
    let notes = [
        (has_scissors, scissors_note),
        (change.status == Some(Status::Reverted), "the change was reverted"),
        (lacks_address, "the mail does not give the author's address"),
        (may_have_lost_at_sign, "\" at \" in a commit message may have been \"@\""),
        (lacks_mode, "the mail gives no modes, so new files are taken not to be executable"),
    ];
    series.notes.extend(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, it)| it.to_owned()));
    let relands = change.links_of(Relation::RelandedBy).filter(|link| link.is_on_main());
    let others = relands.filter(|link| link.change.as_ref() != Some(&change.id));
    let notes = others.map(|link| format!("it was relanded by {}, which may differ", link.label()));
    series.notes.extend(notes);
}
