//! The result of an audit. The comments on serialized fields are also the API's documentation.

use serde::Serialize;
use utoipa::ToSchema;

use crate::change::{Change, ChangeId, Link};
use crate::coverage::Gap;
use crate::present::wording;
use crate::record::Relation;
use crate::text;
use crate::triage::ChangeLine;

#[derive(Serialize, ToSchema)]
pub struct Audit {
    /// Every ref is known, nothing is missing, and the archive covers the whole time since.
    pub clean: bool,
    /// How many refs were given.
    pub refs: usize,
    /// How many of the refs a checkout shows to be the fork's own work.
    pub own: usize,
    pub release: Option<String>,
    /// The commit or branch of the checkout that the missing commits were tried on.
    pub onto: Option<String>,
    /// The commits that the set lacks, in the order to pick them.
    pub missing: Vec<Missing>,
    /// Reverts and repairs that are not known to have landed. For a release, none are sought.
    pub proposed: Vec<Missing>,
    /// The refs of which nothing can be said.
    pub unknown: Vec<Unknown>,
    /// The gaps that could hide something missing.
    pub gaps: Vec<Gap>,
    /// What the archive lacks that the answer depends on. An audit with a warning is not clean.
    pub warnings: Vec<String>,
    /// Remarks that do not keep the audit from being clean.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    /// Only tests, comments, documents or build files change, or the commit only builds on another.
    Minor,
    Fix,
    Revert,
}

/// A commit that has to be picked before another.
#[derive(Serialize, ToSchema)]
pub struct Need {
    pub sha: String,
    pub revision: Option<String>,
    pub title: String,
}

#[derive(Serialize, ToSchema)]
pub struct Missing {
    pub sha: Option<String>,
    pub revision: Option<String>,
    #[serde(flatten)]
    pub change: ChangeLine,
    /// The commit brings back a change that the set has reverted, or builds on one. Nothing else
    /// needs it.
    pub optional: bool,
    pub weight: Weight,
    pub reasons: Vec<Reason>,
    /// With a checkout: whether `git cherry-pick` takes it, after those before it that apply.
    pub applies: Option<bool>,
    /// The commit applies, and changes nothing.
    pub empty: Option<bool>,
    /// The files in which it conflicts.
    pub conflicts: Option<Vec<String>>,
    /// For a conflict: the upstream commits that changed the same lines, in the order to pick them.
    pub needs: Option<Vec<Need>>,
    /// Whether the commit applied once those in `needs` were picked.
    pub needs_suffice: Option<bool>,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = AuditReason)]
pub struct Reason {
    /// reverts, relands, overturns, follows_up, or continues for a further commit of one review.
    pub relation: &'static str,
    /// The commit that is reverted, relanded or repaired. It is in the set, or earlier in the list
    /// of missing commits.
    pub of: String,
    pub title: Option<String>,
    #[serde(skip)]
    pub change: Option<ChangeId>,
    /// What shows the relation: words, diff or both.
    pub basis: &'static str,
    pub evidence: String,
    /// The basis and the evidence as one sentence.
    #[serde(skip)]
    pub proof: String,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = UnknownRef)]
pub struct Unknown {
    #[serde(rename = "ref")]
    pub name: String,
    pub why: &'static str,
}

impl Audit {
    /// The missing commits grouped under headings, each with its number in the order to pick them.
    pub fn sections(&self) -> Vec<(&'static str, Vec<(usize, &Missing)>)> {
        let section = |heading, belongs: fn(&Missing) -> bool| {
            (heading, Vec::from_iter((1..).zip(&self.missing).filter(|(_, it)| belongs(it))))
        };
        let minor = "Minor: tests, comments, build files, and work that builds on a change";
        let mut sections = vec![
            section("Reverts and fixes", |it| !it.optional && it.weight > Weight::Minor),
            section(minor, |it| !it.optional && it.weight == Weight::Minor),
            section("Optional: reverted here, and brought back on main", |it| it.optional),
        ];
        sections.retain(|(_, entries)| !entries.is_empty());
        sections
    }

    /// The answer in one sentence.
    pub fn summary(&self) -> String {
        let mut refs = text::counted(self.refs, "ref");
        if self.own > 0 {
            refs += &format!(" ({} the fork's own)", self.own);
        }
        let what = match (&self.release, self.refs) {
            (Some(release), 0) => format!("Release {release}"),
            (Some(release), _) => format!("Release {release} and {refs}"),
            (None, 0) => return "The list is empty, so there is nothing to audit.".to_owned(),
            (None, _) => refs,
        };
        let mut parts = vec![match self.missing.len() {
            0 if self.clean => "nothing is missing".to_owned(),
            0 => "nothing is known to be missing".to_owned(),
            count => format!("{} missing", text::counted(count, "commit")),
        }];
        let count =
            |holds: fn(&Missing) -> bool| self.missing.iter().filter(|it| holds(it)).count();
        let counts = [
            (count(|it| it.optional), "of them optional"),
            (count(|it| !it.optional && it.weight == Weight::Minor), "minor"),
            (count(|it| it.applies == Some(false)), "in conflict"),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        parts.extend(counts.map(|(count, what)| format!("{count} {what}")));
        let missing = parts.join(", ");
        match self.unknown.len() {
            0 => format!("{what}: {missing}."),
            count => format!("{what}: {missing}; {} not checked.", text::grouped(count)),
        }
    }
}

impl Missing {
    /// The commit's revision or short sha, or the change's name if it has no commit.
    pub fn name(&self) -> String {
        let sha = self.sha.as_deref().map(|sha| text::head(sha, 12).to_owned());
        self.revision.clone().or(sha).unwrap_or_else(|| self.change.id.short())
    }
}

impl Reason {
    pub(super) fn new(
        relation: Relation,
        of: String,
        change: Option<ChangeLine>,
        link: &Link,
    ) -> Self {
        Self {
            relation: relation.name(),
            of,
            title: change.as_ref().map(|change| change.title.clone()),
            change: change.map(|change| change.id),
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
