//! The types for a record: one event, such as a commit, a comment or a bot's report.
//!
//! A [`Record`] holds the facts that join and filter, and is small enough to keep in the index. Its
//! [`Body`] holds the text, and is parsed again from the stored mail when it is needed.

use jiff::Timestamp;
use jiff::fmt::serde::timestamp;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::bot::{Bot, Tool};
use super::diff::FileDiff;
use super::{Claim, CommitId, Fingerprint, PathChange, Sha};
use crate::git::Role;
use crate::mail::{Attachment, MessageId, Person};
use crate::project;

/// A record with its text.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub record: Record,
    pub body: Body,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub kind: Kind,
    /// The messages that carried the record, the most complete first. There are several only for a
    /// commit, or for a mail that was also saved as a web page.
    pub sources: Vec<Source>,
    pub lists: Vec<String>,
    // A number is quicker to load than text, and an ISO date in mail may have a fraction of a second.
    #[serde(with = "timestamp::nanosecond::optional")]
    pub date: Option<Timestamp>,
    /// Who caused the event. For a commit, this is the author.
    pub actor: Person,
    pub title: String,
    pub repo: Option<String>,
    pub pr: Option<u32>,
    /// The number of a Phabricator revision.
    pub differential: Option<u32>,
    /// The commit that this record is, closes or replies to.
    pub commit: Option<CommitId>,
    pub branches: Vec<String>,
    /// The project tags of the subject.
    pub projects: Vec<String>,
    pub paths: Vec<PathChange>,
    /// What was done, in the words of GitHub or Phabricator: `approved`, `closed`, and so on.
    pub actions: Vec<String>,
    /// The author of the change, if the record names one besides its actor.
    pub author: Option<Person>,
    /// The people after `Co-authored-by` or `Patch by`.
    pub credited: Vec<Person>,
    /// The people who were asked to review.
    pub reviewers: Vec<String>,
    /// The people after `Reviewed By:` in a commit message.
    pub reviewed_by: Vec<String>,
    pub remark: Remark,
    /// The line of the new file that an inline comment is about.
    pub line: Option<u32>,
    /// The last line, if the inline comment is about several.
    pub last_line: Option<u32>,
    /// The numbers of the pull requests that are stacked with this one, top first.
    pub stack: Vec<u32>,
    pub claims: Vec<Claim>,
    /// Only commits and pushes have one, and a change keeps that of its latest push alone.
    pub fingerprint: Fingerprint,
    /// The position among the commits of one push, which all have the same date.
    pub position: u32,
    /// The release branch or release tag that this record created.
    pub fork: Option<Box<Fork>>,
    /// For plain mail, the ids of the thread above it, root first.
    pub ancestors: Vec<String>,
    /// The mail is a reply, but has no `In-Reply-To` or `References`.
    pub lacks_parent: bool,
    pub bot: Option<Box<Bot>>,
    pub run: Option<Box<Run>>,
    pub has_diff: bool,
    /// Pipermail replaced an attached patch with a link, which has not been fetched.
    pub lacks_attachment: bool,
    /// A later push has replaced this record's diff.
    pub is_replaced: bool,
    /// No format fits the mail, and it is not clearly a person's reply.
    pub is_unrecognised: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// A pull request or a Phabricator revision was opened.
    Pr,
    /// A new diff was pushed to a pull request or a revision.
    Update,
    Review,
    Inline,
    Comment,
    Bot,
    Commit,
    /// A change was closed, edited, labelled or the like.
    Action,
    /// A branch or a tag was created, deleted or moved.
    Ref,
    /// A GitHub Actions workflow ran.
    Run,
    #[default]
    Message,
}

/// Whom a comment names, and what kind of comment it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// The logins that the comment asks for something.
    pub asks: Vec<String>,
    /// The other logins that the comment names, for instance to thank them.
    pub mentions: Vec<String>,
    pub comment_kind: CommentKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum CommentKind {
    #[default]
    Other,
    /// The comment approves, as "LGTM" does.
    Assent,
    /// The comment only pings or copies in other people.
    Referral,
    /// The comment asks that the change not be landed, or reports that it breaks something.
    Objection,
    /// The writer says that they will not review.
    Resignation,
}

/// The creation of a release branch, or of a release tag as `tags/NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub branch: String,
    pub date: Option<Timestamp>,
    pub start: Option<Start>,
}

/// Where a branch starts, or what a tag names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Start {
    /// The first six digits of a sha, which is all that a push mail gives.
    Head(String),
    Revision(u32),
    Commit(Sha),
    /// The branch starts just before the commit that raised main's version. The [`Fork`] has that
    /// commit's date.
    VersionBump,
}

/// A message that carried a record, or the item from git that it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub message: MessageId,
    /// Other ids that links to the message may hold.
    pub former_ids: Vec<MessageId>,
    pub header_id: Option<String>,
    #[serde(with = "timestamp::nanosecond::optional")]
    pub date: Option<Timestamp>,
    /// The branches that this message shows the record on.
    pub branches: Vec<String>,
    /// The positions in the store of the message's copies, starting with the one that was parsed.
    pub copies: Vec<u64>,
    pub git: Option<Box<FromGit>>,
}

/// The facts about a commit that come from git and not from mail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FromGit {
    pub sha: Sha,
    /// The repository that the commit was read from. For a mirror, this is not the record's.
    pub origin: String,
    /// The project, such as `clang`, if the repository is a mirror of that alone.
    pub mirror_of: Option<String>,
    pub role: Role,
    pub parent: Option<Sha>,
    /// The clone was partial or shallow, and a full one would give the diff.
    pub lacks_diff: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Run {
    pub number: u32,
    pub workflow: String,
    pub triggers: Vec<String>,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Job {
    pub name: String,
    pub runner: String,
    /// Its failure does not fail the run.
    pub advisory: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// A description, a comment, a report, or a commit message below its title.
    pub text: String,
    /// The code that an inline comment is about.
    pub hunk: String,
    pub patches: Vec<Patch>,
    pub attachments: Vec<Attachment>,
    pub details: Details,
}

/// Facts from the mail that are shown, but cannot be searched for.
#[derive(Clone, Debug, Default)]
pub struct Details {
    /// The name in `From`, who may be a committer or a bot's owner and not the actor.
    pub sender: Option<String>,
    /// A commit's own date, as written.
    pub commit_date: Option<String>,
    /// The record comes from GitHub's push mail.
    pub is_push: bool,
    /// The range of a push of several commits, as `old...new`.
    pub compare: Option<String>,
    /// The directories that a Subversion commit added or removed.
    pub directories: Vec<PathChange>,
    /// The source and the destination of each file that a Subversion commit copied.
    pub copies: Vec<(String, String)>,
    /// Whether the bot's summary of a pull request has only the start of the diff.
    pub is_truncated: Option<bool>,
}

/// The diff of one commit. Only `git format-patch` output fills in more than `files`.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub sha: Option<Sha>,
    pub author: Person,
    pub title: String,
    pub message: String,
    pub files: Vec<FileDiff>,
}

impl Parsed {
    pub(super) fn new(record: Record, text: &str) -> Self {
        let text = crate::text::trim_blank_lines(text).to_owned();
        Self { record, body: Body { text, ..Body::default() } }
    }

    pub(super) fn add_diff(&mut self, files: Vec<FileDiff>) {
        self.add_patch(Patch { files, ..Patch::default() });
    }

    pub(super) fn add_patch(&mut self, patch: Patch) {
        self.record.has_diff |= !patch.files.is_empty();
        if !patch.files.is_empty() || patch.sha.is_some() {
            self.body.patches.push(patch);
        }
    }
}

impl Record {
    /// The message that the record's text comes from.
    pub fn message(&self) -> MessageId {
        self.sources.first().map(|source| source.message).unwrap_or_default()
    }

    /// Whether the text and the diff come from git and not from mail.
    pub fn is_from_git(&self) -> bool {
        self.sources.first().is_some_and(|source| source.git.is_some())
    }

    pub fn is_svn(&self) -> bool {
        matches!(self.commit, Some(CommitId::Svn(_)))
    }

    pub fn header_ids(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().filter_map(|source| source.header_id.as_deref())
    }

    pub fn mails(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().filter(|source| source.git.is_none())
    }

    /// Every id of the commit. A Subversion revision also has a sha in each git repository that it
    /// was read from.
    pub fn commit_ids(&self) -> impl Iterator<Item = CommitId> {
        let read = self.sources.iter().filter_map(|source| source.git.as_deref());
        let shas = read.filter(|_| self.is_svn()).map(|git| CommitId::Git(git.sha.clone()));
        self.commit.clone().into_iter().chain(shas)
    }

    pub fn goes_by(&self, name: &CommitId) -> bool {
        self.commit_ids().any(|id| id.agrees_with(name))
    }

    pub fn sha(&self) -> Option<Sha> {
        self.commit_ids().find_map(|id| id.sha().cloned())
    }

    /// The position in the store of the copy that the record's text comes from.
    pub fn parsed_copy(&self) -> Option<u64> {
        self.sources.first()?.copies.first().copied()
    }

    /// The positions in the store at which the record was new: when it first arrived, and when it
    /// was first seen on main or on each release branch.
    pub fn news(&self) -> impl Iterator<Item = u64> {
        let branches = self.branches.iter().filter(|_| self.kind == Kind::Commit);
        let landings = branches.filter(|branch| project::is_landing(branch));
        let occasions = [None].into_iter().chain(landings.map(|branch| Some(&**branch)));
        occasions.filter_map(|branch| self.arrival(branch))
    }

    /// The position in the store of the record's first copy, or of the first that shows it on
    /// `branch`.
    pub fn arrival(&self, branch: Option<&str>) -> Option<u64> {
        let showing = self.sources.iter().filter(|source| {
            branch.is_none_or(|branch| source.branches.iter().any(|shown| shown == branch))
        });
        showing.flat_map(|source| &source.copies).min().copied()
    }

    pub fn is_on_main(&self) -> bool {
        self.branches.iter().any(|branch| project::is_main(branch))
    }

    pub fn is_generated(&self) -> bool {
        self.bot.is_some()
    }

    /// Whether this is a bot's greeting, or a bot's comment that only repeats what the change
    /// shows.
    pub fn is_routine(&self) -> bool {
        let tool = self.bot.as_ref().map(|bot| bot.tool);
        matches!(tool, Some(Tool::Summary | Tool::Stack | Tool::Greeting))
    }

    /// The repository is LLVM's if the mail names none.
    pub fn repository(&self) -> &str {
        self.repo.as_deref().unwrap_or(project::REPO)
    }

    /// Whether this is a person's comment, review or mail.
    pub fn is_discussion(&self) -> bool {
        matches!(self.kind, Kind::Review | Kind::Inline | Kind::Comment | Kind::Message)
            && !self.is_generated()
    }

    /// Whether this opens or updates a pull request. Phabricator's revisions are left out, since
    /// their paths are too uncertain to compare.
    pub fn is_pr_push(&self) -> bool {
        matches!(self.kind, Kind::Pr | Kind::Update) && self.pr.is_some()
    }

    pub fn did(&self, action: &str) -> bool {
        self.actions.iter().any(|done| done == action)
    }

    pub fn approves(&self) -> bool {
        self.did("approved") || self.did("accepted")
    }

    /// Every changed path, with both names of a renamed file.
    pub fn touched(&self) -> impl Iterator<Item = &str> {
        let names = self.paths.iter().map(|it| [Some(&*it.path), it.renamed_from.as_deref()]);
        names.flatten().flatten()
    }

    /// A sort key: oldest first, undated last, and ties broken by kind and then by id.
    pub fn order(&self) -> (bool, Option<Timestamp>, Kind, &str) {
        (self.date.is_none(), self.date, self.kind, &self.id)
    }
}

impl Source {
    /// The public ids that lead to the message.
    pub fn ids(&self) -> impl Iterator<Item = MessageId> {
        [self.message].into_iter().chain(self.former_ids.iter().copied())
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Body {
    pub fn files(&self) -> impl Iterator<Item = &FileDiff> + Clone {
        self.patches.iter().flat_map(|patch| &patch.files)
    }

    /// Roughly how many bytes of memory the body takes.
    pub fn size(&self) -> usize {
        let diffs: usize = self.files().map(|file| file.hunks.len()).sum();
        let attached: usize = self.attachments.iter().map(|attachment| attachment.text.len()).sum();
        self.text.len() + self.hunk.len() + diffs + attached
    }
}
