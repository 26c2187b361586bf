//! A change's life, as one small line of steps.

use askama::Template;
use jiff::Timestamp;

use crate::change::{Change, Link, Status};
use crate::present::wording;
use crate::project;
use crate::record::{Kind, Record, Relation};
use crate::text;
use crate::web::link;

/// Of more steps, those in the middle are left out.
const MOST_STEPS: usize = 10;
const FIRST_STEPS: usize = 3;

#[derive(Template)]
#[template(path = "web/change/life.html")]
pub(super) struct Life {
    steps: Vec<Step>,
}

struct Step {
    word: String,
    /// The class that colours its mark.
    tone: &'static str,
    date: Option<Timestamp>,
    /// Who did it, or what did, with a URL each.
    names: Vec<(String, Option<String>)>,
}

impl Life {
    /// None if one step is all that there is to tell.
    pub fn of(change: &Change) -> Option<Self> {
        let linked = change.links.iter().filter_map(Step::of_link);
        let mut steps = Vec::from_iter(own_steps(change).into_iter().chain(linked));
        // A proposal has no date here, and is what may come next.
        steps.sort_by_key(|step| (step.tone == "proposed", step.date));
        if steps.len() > MOST_STEPS {
            let middle = FIRST_STEPS..steps.len() - (MOST_STEPS - FIRST_STEPS - 1);
            let gap = Step::new(&text::counted(middle.len(), "more step"), "proposed", None);
            steps.splice(middle, [gap]);
        }
        (steps.len() > 1).then_some(Self { steps })
    }
}

/// What the change's own records tell.
fn own_steps(change: &Change) -> Vec<Step> {
    let by = |word, tone, record: &Record| {
        let person = record.actor.label();
        Step::new(word, tone, record.date).naming(person, Some(link::person(person)))
    };
    let mut records = change.records.iter();
    let opened = records.clone().find(|record| record.kind == Kind::Pr);
    let approved = records.clone().find(|record| record.approves());
    let closed = records.rfind(|record| record.did("closed") || record.did("abandoned"));
    let closed = closed.filter(|_| change.status == Some(Status::Closed));
    let landed = change.landings().into_iter().map(|(commit, branches, record)| {
        let step = Step::new("Landed", "landed", record.date);
        step.naming(&commit.short(), Some(link::record(change, record))).in_releases(branches)
    });
    let reviewed = [
        opened.map(|record| by("Opened", "", record)),
        approved.map(|record| by("Approved", "good", record)),
        closed.map(|record| {
            by(if record.did("closed") { "Closed" } else { "Abandoned" }, "", record)
        }),
    ];
    reviewed.into_iter().flatten().chain(landed).collect()
}

impl Step {
    fn new(word: &str, tone: &'static str, date: Option<Timestamp>) -> Self {
        Self { word: word.to_owned(), tone, date, names: Vec::new() }
    }

    fn of_link(link: &Link) -> Option<Self> {
        let (done, tone, proposal) = match link.relation {
            Relation::RevertedBy => ("Reverted", "bad", "Revert"),
            Relation::RelandedBy => ("Relanded", "landed", "Reland"),
            Relation::OverturnedBy => ("Undone by a reland", "bad", "Reland"),
            Relation::FollowedUpBy => ("Followed up", "good", "Follow-up"),
            Relation::BackportedBy => ("Backported", "landed", "Backport"),
            _ => return None,
        };
        let step = match link.commit {
            _ if link.is_closed => return None,
            Some(_) => Self::new(done, tone, link.date),
            None => Self::new(&format!("{proposal} proposed"), "proposed", None),
        };
        let step = step.naming(&link.label(), link.change.as_ref().map(|id| id.route()));
        Some(match &link.branches[..] {
            // Its mail names no branch, or else it was taken out of the release again.
            [] if link.commit.is_some() => step.naming("(on no known branch now)", None),
            branches => step.in_releases(branches.iter().map(String::as_str)),
        })
    }

    fn naming(mut self, name: &str, url: Option<String>) -> Self {
        self.names.extend((!name.is_empty()).then(|| (name.to_owned(), url)));
        self
    }

    fn in_releases<'a>(self, branches: impl IntoIterator<Item = &'a str>) -> Self {
        let releases = branches.into_iter().filter(|branch| project::is_release(branch));
        releases.fold(self, |step, branch| step.naming(branch, Some(link::release(branch))))
    }
}
