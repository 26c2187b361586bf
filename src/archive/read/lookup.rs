//! Finds a change or a message from what a user types: a number, a hash, a URL or an id.

use anyhow::Result;

use super::View;
use crate::change::{Change, ChangeId, Key};
use crate::mail::MessageId;
use crate::query::{Filter, Grouping, Query};
use crate::record::{CommitId, Kind, Record, Reference, Sha, Source};
use crate::{project, text};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unresolved(String);

impl View<'_> {
    /// The changes that `name` can mean. It may be a number, a commit hash, a URL, a public id or a
    /// `Message-ID`.
    ///
    /// A short hash or a push can mean several changes. The id of a change that was later joined
    /// into another means that other change.
    pub fn resolve(&self, name: &str) -> Result<Vec<Change>> {
        let name = name.trim();
        let revision = name.strip_prefix('r').and_then(text::number).map(CommitId::Svn);
        let references = [
            text::number(name.trim_start_matches("PR")).map(Reference::pr),
            Reference::parse(name),
            name.strip_prefix('D').and_then(text::number).map(Reference::Differential),
            revision.map(Reference::Commit),
            Sha::parse(name).map(|sha| Reference::Commit(CommitId::Git(sha))),
        ];
        let repo = name.split_once('@').map(|(repo, _)| repo).filter(|repo| !repo.contains("://"));
        for reference in references.iter().flatten() {
            let found = self.named(reference, repo)?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let hash = name.strip_prefix("thread-").or(name.strip_prefix("ref-"));
        let hash = hash.unwrap_or_else(|| text::head(name, 16));
        let header_id = name.trim_start_matches("id:").trim_matches(['<', '>']);
        let mut keys = vec![Key::header_id(header_id)];
        keys.extend(hash.parse::<MessageId>().map(Key::from));
        self.changes_named(&keys)
    }

    /// The one change that `name` means. If there are none or several, the error is [`Unresolved`].
    pub fn resolve_one(&self, name: &str) -> Result<Change> {
        let why = match <[Change; 1]>::try_from(self.resolve(name)?) {
            Ok([change]) => return Ok(change),
            Err(none) if none.is_empty() => format!("nothing goes by {name}. {}", self.coverage()?),
            Err(several) => format!("{} go by {name}", text::counted(several.len(), "change")),
        };
        Err(Unresolved(why).into())
    }

    /// The changes that `reference` means. `repo` narrows a reference that names no repository.
    pub fn named(&self, reference: &Reference, repo: Option<&str>) -> Result<Vec<Change>> {
        let mut found = self.changes_named(&[Key::of(reference, repo.unwrap_or(project::REPO))])?;
        match reference {
            Reference::Pr { number, repo: named } => {
                found.retain(|change| change.id.pr() == Some(*number));
                if found.is_empty() && named.is_none() && repo.is_none() {
                    found = self.changes_matching(Filter::number(*number))?;
                }
            }
            Reference::Differential(number) => {
                let own =
                    found.iter().position(|change| change.id == ChangeId::Differential(*number));
                found = own.map(|at| vec![found.swap_remove(at)]).unwrap_or(found);
            }
            Reference::Commit(wanted) => {
                let holds = |change: &Change| {
                    let mut own = change.records.iter().filter(|it| it.kind != Kind::Message);
                    own.any(|record| record.goes_by(wanted))
                };
                found.retain(holds);
                // The hash may belong to a commit inside a pull request, or appear only in a
                // reply's subject.
                if found.is_empty() {
                    found = self.changes_matching(Filter::Commit(wanted.clone()))?;
                }
                if let Some(repo) = repo {
                    found.retain(|it| it.repo().is_some_and(|own| own.eq_ignore_ascii_case(repo)));
                }
            }
        }
        Ok(found)
    }

    /// The message with a public id or a `Message-ID`, and the changes that have records from it.
    pub fn message(&self, id: &str) -> Result<Option<(Source, Vec<Change>)>> {
        let (public, header) = (id.parse::<MessageId>().ok(), id.trim_matches(['<', '>']));
        let changes =
            self.changes_named(&[public.map_or_else(|| Key::header_id(header), Key::from)])?;

        let is_wanted = |source: &&Source| {
            source.ids().any(|id| Some(id) == public) || source.header_id.as_deref() == Some(header)
        };
        let records = changes.iter().flat_map(|change| &change.records);
        let source = records.flat_map(Record::mails).find(is_wanted).cloned();
        Ok(source.map(|source| (source, changes)))
    }

    fn changes_named(&self, keys: &[Key]) -> Result<Vec<Change>> {
        let changes = self.index.named(keys)?.into_iter().map(|at| self.index.change_at(at));
        let mut changes = changes.collect::<Result<Vec<_>>>()?;
        changes.sort_by(|a, b| a.id.cmp(&b.id));
        changes.dedup_by(|a, b| a.id == b.id);
        Ok(changes)
    }

    fn changes_matching(&self, filter: Filter) -> Result<Vec<Change>> {
        let matches = self.find(&Query::of(filter), Grouping::Changes)?;
        matches.nearest(None, 20)?.into_iter().map(|number| self.index.change(number)).collect()
    }
}
