//! Lists the attributes of a record or a change: the exact values, such as its kind, author or
//! paths, that qualifiers filter by and facets count.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;

use crate::change::{Base, Change};
use crate::mail::Person;
use crate::query::Attribute;
use crate::record::bot::Failure;
use crate::record::{Body, Fork, Kind, Record, Sha, Start, title};
use crate::{project, text};

#[derive(Debug, Default, PartialEq)]
pub struct Attributes<'a>(pub(super) Vec<(Attribute, Cow<'a, str>)>);

impl<'a> Attributes<'a> {
    fn add(&mut self, attribute: Attribute, values: impl IntoIterator<Item: Into<Cow<'a, str>>>) {
        self.0.extend(values.into_iter().map(|value| (attribute, value.into())));
    }

    /// The address is indexed only if there is no login, since two people can share a name.
    fn add_person(&mut self, handle: Attribute, address: Attribute, person: &'a Person) {
        self.add(handle, person.handle());
        self.add(address, person.address.as_ref().filter(|_| person.login.is_none()));
    }

    pub(super) fn of_record(record: &'a Record) -> Self {
        use Attribute as A;
        let mut all = Self::default();
        all.add(A::Kind, [record.kind.name()]);
        all.add(A::List, &record.lists);
        all.add_person(A::By, A::ByAddress, &record.actor);
        all.add(A::RecordFlag, [if record.is_generated() { "generated" } else { "human" }]);
        all.add(A::RecordFlag, record.is_unrecognised.then_some("unrecognised"));
        all.add(A::RecordFlag, record.is_replaced.then_some("replaced"));
        all.add(A::RecordFlag, record.lacks_attachment.then_some("scrubbed"));
        all.add(A::Commit, record.commit_ids().map(|id| id.to_string()));
        all.add(A::File, record.touched());
        all.add(A::Directory, directories(record.touched()));
        if let Some(bot) = &record.bot {
            all.add(A::Bot, [bot.tool.name()]);
            all.add(A::Result, bot.outcome.map(|outcome| outcome.name()));
            all.add(A::Platform, &bot.platform);
            all.add(A::Builder, bot.build.as_ref().map(|build| &build.builder));
            all.add(A::Test, bot.failures.iter().map(|failure| &failure.key));
            all.add(A::Failure, bot.failures.iter().map(Failure::group));
        }
        all
    }

    /// Adds the commits of a pull request's series.
    pub(super) fn with_series(mut self, body: &'a Body) -> Self {
        let shas = body.patches.iter().filter_map(|patch| Some(patch.sha.as_ref()?.as_str()));
        self.add(Attribute::Commit, shas);
        self
    }

    pub fn of_change(change: &'a Change) -> Self {
        use Attribute as A;
        let mut all = Self::default();
        all.add(A::Is, change.flags().map(|it| -> &'a str { <&'static str>::from(it) }));
        all.add(A::Status, change.status.map(|status| status.name()));
        all.add_person(A::Author, A::AuthorAddress, &change.author);
        all.add(A::Reviewer, change.reviewers());
        all.add(A::Waiting, change.waits().into_iter().map(|wait| wait.person));
        all.add(A::Mentioned, change.unanswered_mentions().into_iter().map(|it| it.person));
        all.add(A::Repo, change.repo());
        all.add(A::Project, change.projects());
        all.add(A::Tag, title::tags(&change.title));
        all.add(A::Branch, change.branches());
        for there in change.branch_history.iter().filter(|there| project::is_release(&there.branch))
        {
            all.add(if there.is_in() { A::InRelease } else { A::OutOfRelease }, [&there.branch]);
        }
        let ended = TimeOnBranch::all_of(change).filter(|it| it.until.is_some());
        all.add(A::TimeOnBranch, ended.map(|it| it.to_string()));
        for record in &change.records {
            let forks = record.fork.as_deref().cloned().into_iter().chain(version_bump(record));
            all.add(A::Fork, forks.map(|fork| fork_value(record.repository(), &fork)));
        }
        all.add(A::Base, change.base.as_ref().map(|base| base.branch().unwrap_or(Base::UNNAMED)));
        let lacks_diff = !change.paths.is_empty() && change.latest_diff().is_none();
        all.add(A::Lacks, (lacks_diff && change.status.is_some()).then_some("diff"));
        all.add(A::Number, change.id.pr().map(|number| number.to_string()));
        let revisions = change.records.iter().filter_map(|record| record.differential);
        all.add(A::Number, revisions.map(|number| format!("D{number}")).collect::<BTreeSet<_>>());
        all
    }

    pub fn into_owned(self) -> Attributes<'static> {
        Attributes(self.0.into_iter().map(|(it, value)| (it, value.into_owned().into())).collect())
    }

    pub fn values(&self, wanted: Attribute) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(it, _)| *it == wanted).map(|(_, value)| &**value)
    }
}

/// Every directory above any of `paths`.
fn directories<'a>(paths: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut directories = BTreeSet::new();
    for path in paths {
        let upwards = path.rmatch_indices('/').map(|(at, _)| &path[..at]);
        for directory in upwards {
            if directory.is_empty() || !directories.insert(directory) {
                break;
            }
        }
    }
    directories
}

/// One period that a change spent on main, in seconds since 1970. A revert ends it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeOnBranch {
    pub from: i64,
    pub until: Option<i64>,
}

impl TimeOnBranch {
    pub fn all_of(change: &Change) -> impl Iterator<Item = Self> {
        let times_on_branch =
            change.history_on(project::MAIN).into_iter().flat_map(|main| main.times_on_branch());
        times_on_branch.map(|(from, until)| Self {
            from: from.as_second(),
            until: until.map(|until| until.as_second()),
        })
    }

    pub fn parse(value: &str) -> Option<Self> {
        let (from, until) = value.split_once(' ')?;
        Some(Self { from: from.parse().ok()?, until: until.parse().ok() })
    }

    pub fn spans(self, time: Timestamp) -> bool {
        self.from <= time.as_second() && self.until.is_none_or(|until| time.as_second() < until)
    }
}

impl fmt::Display for TimeOnBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.from)?;
        self.until.map_or(Ok(()), |until| write!(f, "{until}"))
    }
}

/// The release that left main just before `record`, if that commit raises main's version.
fn version_bump(record: &Record) -> Option<Fork> {
    (record.kind == Kind::Commit && record.is_on_main()).then_some(())?;
    let branch = project::release_ended_by(&record.title, record.touched())?;
    Some(Fork { branch, date: record.date, start: Some(Start::VersionBump) })
}

fn fork_value(repo: &str, Fork { branch, date, start }: &Fork) -> String {
    let start = match start {
        Some(Start::Head(head)) => head.clone(),
        Some(Start::Revision(revision)) => format!("r{revision}"),
        Some(Start::Commit(sha)) => sha.as_str().to_owned(),
        Some(Start::VersionBump) => "version".to_owned(),
        None => String::new(),
    };
    format!("{} {repo} {branch} {start}", date.map_or(0, |date| date.as_second()))
}

/// The repository and the fork in a value of [`Attribute::Fork`].
pub fn parse_fork(value: &str) -> Option<(&str, Fork)> {
    let [date, repo, branch, start] = value.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let start = match (start, start.strip_prefix('r').and_then(text::number), Sha::parse(start)) {
        ("", ..) => None,
        ("version", ..) => Some(Start::VersionBump),
        (_, Some(revision), _) => Some(Start::Revision(revision)),
        (.., Some(sha)) => Some(Start::Commit(sha)),
        (head, ..) => Some(Start::Head(head.to_owned())),
    };
    let date = date.parse().ok().filter(|&seconds| seconds > 0);
    let date = date.and_then(|seconds| Timestamp::from_second(seconds).ok());
    Some((repo, Fork { branch: branch.to_owned(), date, start }))
}
