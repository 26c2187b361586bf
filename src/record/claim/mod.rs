//! Finds what a title, description or commit message claims about other changes, such as "This
//! reverts commit 1234abc" or "Fix the build after #12".
//!
//! Only the words are read here. The `change` module checks each claim against the diffs.

mod cited;
mod model;
mod stated;

use foldhash::HashSet;

pub use self::model::{Claim, Relation, Target};
use super::{Body, Record, Reference};

/// Returns each claim once. A change that is said to be reverted, relanded or backported is not
/// also listed as mentioned.
pub(super) fn find(record: &Record, body: &Body) -> Vec<Claim> {
    let mut claims = stated::find(record, body);
    let mut seen = HashSet::default();
    claims.retain(|claim| seen.insert((claim.relation, claim.target.clone())));

    let mut cited = cited::find(record, &body.text);
    cited.sort_by_key(|claim| (claim.relation, !claim.may_move_code));
    let own = [record.pr.map(Reference::pr), record.differential.map(Reference::Differential)];
    let mut seen: HashSet<Target> = seen.into_iter().map(|(_, target)| target).collect();
    seen.extend(own.into_iter().flatten().map(Target::Named));
    claims.extend(cited.into_iter().filter(|claim| seen.insert(claim.target.clone())));
    claims
}

#[cfg(test)]
fn described(title: &str, text: &str) -> Vec<String> {
    let record = Record { kind: super::Kind::Pr, title: title.into(), ..Record::default() };
    let describe = |claim: Claim| match claim.target {
        Target::Named(reference) => format!("{} {reference}", claim.relation.name()),
        Target::Titled(title) => format!("{} {title:?}", claim.relation.name()),
    };
    let body = Body { text: text.into(), ..Body::default() };
    find(&record, &body).into_iter().map(describe).collect()
}
