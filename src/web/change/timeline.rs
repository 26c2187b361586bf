//! The timeline at the top of a change's page, with steps such as opened, landed and reverted.

use askama::Template;
use jiff::Timestamp;

use crate::change::{Change, Link, Status};
use crate::present::wording;
use crate::record::{Kind, Record, Relation};
use crate::web::link;
use crate::{project, text};

/// A longer timeline leaves out steps from its middle.
const MAX_STEPS: usize = 10;
const FIRST_STEPS: usize = 3;

#[derive(Template)]
#[template(path = "web/change/timeline.html")]
pub(super) struct Timeline {
    steps: Vec<Step>,
}

struct Step {
    label: String,
    /// The CSS class that colours the step's dot.
    class: &'static str,
    date: Option<Timestamp>,
    /// The person, commit or branches of the step, each with its URL.
    names: Vec<(String, Option<String>)>,
}

impl Timeline {
    /// Returns None if there would be only one step.
    pub fn of(change: &Change) -> Option<Self> {
        let linked = change.links.iter().filter_map(Step::of_link);
        let mut steps = Vec::from_iter(own_steps(change).into_iter().chain(linked));
        // A proposed revert or backport has not happened yet, so it goes last.
        steps.sort_by_key(|step| (step.class == "proposed", step.date));
        if steps.len() > MAX_STEPS {
            let middle = FIRST_STEPS..steps.len() - (MAX_STEPS - FIRST_STEPS - 1);
            let gap = Step::new(&text::counted(middle.len(), "more step"), "proposed", None);
            steps.splice(middle, [gap]);
        }
        (steps.len() > 1).then_some(Self { steps })
    }
}

/// The steps that come from the change's own records, and not from linked changes.
fn own_steps(change: &Change) -> Vec<Step> {
    let by = |label, class, record: &Record| {
        let person = record.actor.label();
        Step::new(label, class, record.date).with_name(person, Some(link::person(person)))
    };
    let mut records = change.records.iter();
    let opened = records.clone().find(|record| record.kind == Kind::Pr);
    let approved = records.clone().find(|record| record.approves());
    let closed = records.rfind(|record| record.did("closed") || record.did("abandoned"));
    let closed = closed.filter(|_| change.status == Some(Status::Closed));
    let landed = change.landings().into_iter().map(|(commit, branches, record)| {
        let step = Step::new("Landed", "landed", record.date);
        step.with_name(&commit.short(), Some(link::record(change, record))).in_releases(branches)
    });
    let ending = |record: &Record| if record.did("closed") { "Closed" } else { "Abandoned" };
    let reviewed = [
        opened.map(|record| by("Opened", "", record)),
        approved.map(|record| by("Approved", "good", record)),
        closed.map(|record| by(ending(record), "", record)),
    ];
    reviewed.into_iter().flatten().chain(landed).collect()
}

impl Step {
    fn new(label: &str, class: &'static str, date: Option<Timestamp>) -> Self {
        Self { label: label.to_owned(), class, date, names: Vec::new() }
    }

    fn of_link(link: &Link) -> Option<Self> {
        let (done, class, proposal) = match link.relation {
            Relation::RevertedBy => ("Reverted", "bad", "Revert"),
            Relation::RelandedBy => ("Relanded", "landed", "Reland"),
            Relation::OverturnedBy => ("Undone by a reland", "bad", "Reland"),
            Relation::FollowedUpBy => ("Followed up", "good", "Follow-up"),
            Relation::BackportedBy => ("Backported", "landed", "Backport"),
            _ => return None,
        };
        let step = match link.commit {
            _ if link.is_closed => return None,
            Some(_) => Self::new(done, class, link.date),
            None => Self::new(&format!("{proposal} proposed"), "proposed", None),
        };
        let step = step.with_name(&link.label(), link.change.as_ref().map(|id| id.route()));
        Some(match &link.branches[..] {
            // The commit's mail names no branch, or the commit was taken out of the release again.
            [] if link.commit.is_some() => step.with_name("(on no known branch now)", None),
            branches => step.in_releases(branches.iter().map(String::as_str)),
        })
    }

    fn with_name(mut self, name: &str, url: Option<String>) -> Self {
        self.names.extend((!name.is_empty()).then(|| (name.to_owned(), url)));
        self
    }

    fn in_releases<'a>(self, branches: impl IntoIterator<Item = &'a str>) -> Self {
        let releases = branches.into_iter().filter(|branch| project::is_release(branch));
        releases.fold(self, |step, branch| step.with_name(branch, Some(link::release(branch))))
    }
}
