//! What a record is.
//!
//! A [`Record`] holds the facts that join and filter, and is small enough to keep in the index.
//! Its [`Body`] holds the text, and is read again from the raw mail when it is wanted.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::PathChange;
use super::bot::{Bot, Tool};
use super::diff::FileDiff;
use super::{Claim, CommitId, Fingerprint, Sha};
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
    /// The messages that carried it, the fullest first. Only a commit has several, or a mail and
    /// the text of its page.
    pub sources: Vec<Source>,
    pub lists: Vec<String>,
    pub date: Option<Timestamp>,
    /// Who caused it. For a commit, its author.
    pub actor: Person,
    pub title: String,
    pub repo: Option<String>,
    pub pr: Option<u32>,
    /// The number of a Phabricator revision.
    pub differential: Option<u32>,
    /// The commit that it is, or that it closes or answers.
    pub commit: Option<CommitId>,
    pub branches: Vec<String>,
    /// The project tags of the subject.
    pub projects: Vec<String>,
    pub paths: Vec<PathChange>,
    /// What was done, in the words of GitHub or Phabricator: `approved`, `closed`, and so on.
    pub actions: Vec<String>,
    /// Who wrote the change, where the record says so and is not theirs.
    pub author: Option<Person>,
    /// Those named by `Co-authored-by` or `Patch by`.
    pub credited: Vec<Person>,
    /// Those asked to review.
    pub reviewers: Vec<String>,
    /// Those whom a log names after `Reviewed By:`.
    pub reviewed_by: Vec<String>,
    pub remark: Remark,
    /// The line of the new file that an inline comment is about.
    pub line: Option<u32>,
    /// Where that is a range, its end.
    pub last_line: Option<u32>,
    /// Pull request numbers, top first.
    pub stack: Vec<u32>,
    pub claims: Vec<Claim>,
    /// Of a commit or a push. A change keeps it only for its latest push.
    pub fingerprint: Fingerprint,
    /// Its place among the commits of a push, which share a date.
    pub position: u32,
    /// The release branch or release tag that it created.
    pub fork: Option<Box<Fork>>,
    /// For plain mail, the ids of the thread above it, root first.
    pub ancestors: Vec<String>,
    /// It is a reply, and only its subject says to what.
    pub lacks_parent: bool,
    pub bot: Option<Box<Bot>>,
    pub run: Option<Box<Run>>,
    pub has_diff: bool,
    /// Pipermail took a patch out of its mail, and that has not been fetched.
    pub lacks_attachment: bool,
    /// It has a proposed diff, and a later push has taken its place.
    pub is_replaced: bool,
    /// No format fits, and it is not plainly a person's reply.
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
    Pr,
    Update,
    Review,
    Inline,
    Comment,
    Bot,
    Commit,
    Action,
    Ref,
    Run,
    #[default]
    Message,
}

/// What its words ask of others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// The logins that it asks for something.
    pub asks: Vec<String>,
    /// The other logins that it names, such as those that it thanks.
    pub mentions: Vec<String>,
    pub comment_kind: CommentKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum CommentKind {
    #[default]
    Other,
    /// It approves in words.
    Assent,
    /// It calls on others, and says nothing of the change.
    Referral,
    /// It asks that the change not be landed, or reports that it breaks something.
    Objection,
    /// Its writer says that they will not review.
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
    /// The first six digits of a sha.
    Head(String),
    Revision(u32),
    /// As git gives it.
    Commit(Sha),
    /// Just before the commit that raised main's version, whose date the fork has.
    VersionBump,
}

/// A message that carried a record, or the item from git that it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub message: MessageId,
    /// Other ids that links to the message may hold.
    pub former_ids: Vec<MessageId>,
    pub header_id: Option<String>,
    pub date: Option<Timestamp>,
    /// The branches that this message shows the record on.
    pub branches: Vec<String>,
    /// The arrival numbers of the message's copies, starting with the one that was parsed.
    pub copies: Vec<u64>,
    pub git: Option<Box<FromGit>>,
}

/// What only git tells of a commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FromGit {
    pub sha: Sha,
    /// The repository that it was read from, which for a mirror is not the record's.
    pub origin: String,
    /// The project that this repository mirrors, if it has only one of LLVM's.
    pub mirror_of: Option<String>,
    pub role: Role,
    pub parent: Option<Sha>,
    /// A fuller clone would give its diff.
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

/// What a mail says that nothing is found by.
#[derive(Clone, Debug, Default)]
pub struct Details {
    /// The name in `From`, who may be a committer or a bot's owner and not the actor.
    pub sender: Option<String>,
    /// A commit's own date, as written.
    pub commit_date: Option<String>,
    /// It is GitHub's push mail.
    pub is_push: bool,
    /// The range of a push of several commits, as `old...new`.
    pub compare: Option<String>,
    /// The directories that a Subversion commit added or removed.
    pub directories: Vec<PathChange>,
    /// The files that a Subversion commit copied, each with its source first.
    pub copies: Vec<(String, String)>,
    /// Whether a summary cut its diff short.
    pub is_truncated: Option<bool>,
}

/// One commit's worth of diff. Only a pull request's series fills in more than the files.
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
    /// The message that its text comes from.
    pub fn message(&self) -> MessageId {
        self.sources.first().map(|source| source.message).unwrap_or_default()
    }

    /// Whether its text and diff come from git and not from mail.
    pub fn is_from_git(&self) -> bool {
        self.sources.first().is_some_and(|source| source.git.is_some())
    }

    /// The mails that carried it.
    pub fn mails(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().filter(|source| source.git.is_none())
    }

    /// Its commit's names. A Subversion revision also has a sha in each repository it was read from.
    pub fn commit_ids(&self) -> impl Iterator<Item = CommitId> {
        let is_converted = matches!(self.commit, Some(CommitId::Svn(_)));
        let read = self.sources.iter().filter_map(|source| source.git.as_deref());
        let shas = read.filter(move |_| is_converted).map(|git| CommitId::Git(git.sha.clone()));
        self.commit.clone().into_iter().chain(shas)
    }

    pub fn goes_by(&self, name: &CommitId) -> bool {
        self.commit_ids().any(|id| id.agrees_with(name))
    }

    /// Its commit's name in git, if that is known.
    pub fn sha(&self) -> Option<Sha> {
        self.commit_ids().find_map(|id| id.sha().cloned())
    }

    /// The arrival number of the copy that its text comes from.
    pub fn parsed_copy(&self) -> Option<u64> {
        self.sources.first()?.copies.first().copied()
    }

    /// The arrival numbers at which it was news: when it first came, and when it was first seen on
    /// each branch that counts as a landing.
    pub fn news(&self) -> impl Iterator<Item = u64> {
        let landings = self
            .branches
            .iter()
            .filter(|branch| self.kind == Kind::Commit && project::is_landing(branch));
        let occasions = [None].into_iter().chain(landings.map(|branch| Some(&**branch)));
        occasions.filter_map(|branch| self.arrival(branch))
    }

    /// The arrival number of the first copy that showed it, on `branch` if one is given.
    pub fn arrival(&self, branch: Option<&str>) -> Option<u64> {
        let showing = self.sources.iter().filter(|source| {
            branch.is_none_or(|branch| source.branches.iter().any(|shown| shown == branch))
        });
        showing.flat_map(|source| &source.copies).min().copied()
    }

    pub fn is_generated(&self) -> bool {
        self.bot.is_some()
    }

    /// Whether it is generated text that only repeats what its change shows anyway, or greets.
    pub fn is_routine(&self) -> bool {
        self.bot
            .as_ref()
            .is_some_and(|bot| matches!(bot.tool, Tool::Summary | Tool::Stack | Tool::Greeting))
    }

    /// Its repository, which is LLVM's if the mail names none.
    pub fn repository(&self) -> &str {
        self.repo.as_deref().unwrap_or(project::REPO)
    }

    /// Whether it is a person's contribution to a discussion.
    pub fn is_talk(&self) -> bool {
        matches!(self.kind, Kind::Review | Kind::Inline | Kind::Comment | Kind::Message)
            && !self.is_generated()
    }

    /// Whether it opens or updates a pull request. Phabricator's paths are too unsure to compare.
    pub fn is_pr_push(&self) -> bool {
        matches!(self.kind, Kind::Pr | Kind::Update) && self.pr.is_some()
    }

    pub fn did(&self, action: &str) -> bool {
        self.actions.iter().any(|done| done == action)
    }

    pub fn approves(&self) -> bool {
        self.did("approved") || self.did("accepted")
    }

    /// Every path that it touches, with both names of a renamed file.
    pub fn touched(&self) -> impl Iterator<Item = &str> {
        self.paths
            .iter()
            .flat_map(|path| [&path.path].into_iter().chain(&path.renamed_from))
            .map(String::as_str)
    }

    /// Oldest first, undated last, ties broken by kind and then by id.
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

    /// Roughly the memory that it holds.
    pub fn size(&self) -> usize {
        let diffs: usize = self.files().map(|file| file.hunks.len()).sum();
        let attached: usize = self.attachments.iter().map(|attachment| attachment.text.len()).sum();
        self.text.len() + self.hunk.len() + diffs + attached
    }
}
