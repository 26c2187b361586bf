//! What an audit finds.

use serde::Serialize;
use utoipa::ToSchema;

use crate::change::{Change, ChangeId, Link};
use crate::present::wording;
use crate::record::{CommitId, Relation};
use crate::text;
use crate::triage::Brief;

#[derive(Serialize, ToSchema)]
pub struct Audit {
    /// Every ref is known, and nothing is missing.
    pub clean: bool,
    /// How many refs were given.
    pub refs: usize,
    pub release: Option<String>,
    /// The commits that the set lacks, in the order to pick them.
    pub missing: Vec<Missing>,
    /// Reverts and repairs that are not known to have landed. For a release, none are sought.
    pub proposed: Vec<Missing>,
    /// The refs of which nothing can be said.
    pub unknown: Vec<Unknown>,
    /// What the archive does not know that the answer depends on.
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Missing {
    pub sha: Option<String>,
    pub revision: Option<String>,
    #[serde(flatten)]
    pub change: Brief,
    /// It brings back what the set has reverted, or builds on that. Nothing else needs it.
    pub optional: bool,
    pub reasons: Vec<Reason>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = AuditReason)]
pub struct Reason {
    /// reverts, relands, overturns, follows_up, or continues for a further commit of one review.
    pub relation: &'static str,
    /// The commit that it does that to, which is held or comes earlier in the list.
    pub of: String,
    pub title: Option<String>,
    #[serde(skip)]
    pub change: Option<ChangeId>,
    /// words, diff or both.
    pub basis: &'static str,
    pub evidence: String,
    /// Those two in a sentence.
    #[serde(skip)]
    pub proof: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = UnknownRef)]
pub struct Unknown {
    #[serde(rename = "ref")]
    pub name: String,
    pub why: &'static str,
}

impl Audit {
    pub fn missing_that(&self, are_optional: bool) -> Vec<&Missing> {
        self.missing.iter().filter(|missing| missing.optional == are_optional).collect()
    }

    /// The answer in one sentence.
    pub fn summary(&self) -> String {
        let refs = text::counted(self.refs, "ref");
        let what = match &self.release {
            Some(release) if self.refs > 0 => format!("Release {release} and {refs}"),
            Some(release) => format!("Release {release}"),
            None => refs,
        };
        let missing = match self.missing.len() {
            0 if self.clean => "nothing is missing".to_owned(),
            0 => "nothing is known to be missing".to_owned(),
            count => match self.missing_that(true).len() {
                0 => format!("{} missing", text::counted(count, "commit")),
                optional => {
                    format!(
                        "{} missing, {optional} of them optional",
                        text::counted(count, "commit")
                    )
                }
            },
        };
        match self.unknown.len() {
            0 => format!("{what}: {missing}."),
            count => format!("{what}: {missing}; {} not checked.", text::grouped(count)),
        }
    }
}

impl Missing {
    pub(super) fn new(change: Brief, commit: Option<&CommitId>) -> Self {
        let sha = commit.and_then(CommitId::sha).map(|sha| sha.as_str().to_owned());
        let revision = commit.filter(|_| sha.is_none()).map(ToString::to_string);
        Self { sha, revision, change, optional: true, reasons: Vec::new() }
    }

    /// What to give `git cherry-pick`, or else the change's own name.
    pub fn name(&self) -> String {
        let sha = self.sha.as_deref().map(|sha| text::head(sha, 12).to_owned());
        sha.or_else(|| self.revision.clone()).unwrap_or_else(|| self.change.id.short())
    }
}

impl Reason {
    pub(super) fn new(
        relation: Relation,
        of: String,
        change: Option<&Change>,
        link: &Link,
    ) -> Self {
        Self {
            relation: relation.name(),
            of,
            title: change.map(|change| text::masked(&change.title).into_owned()),
            change: change.map(|change| change.id.clone()),
            basis: link.basis.into(),
            evidence: text::masked(&link.evidence).into_owned(),
            proof: text::masked(&wording::proof(link)).into_owned(),
        }
    }

    pub(super) fn same_review(of: String, change: &Change) -> Self {
        Self {
            relation: "continues",
            of,
            title: None,
            change: Some(change.id.clone()),
            basis: "words",
            evidence: format!("both are commits of {}", change.id.short()),
            proof: format!("Both are commits of {}.", change.id.short()),
        }
    }

    pub fn verb(&self) -> &'static str {
        match self.relation {
            "follows_up" => "repairs",
            "overturns" => "undoes the revert",
            other => other,
        }
    }
}
