//! Parses a saved web page of a GitHub Actions run, which shows the run's workflow file.
//!
//! The page has lost the file's indentation, so no YAML parser can read it.

use crate::mail::Message;
use crate::record::model::{Job, Run};
use crate::record::{Kind, Parsed, Record, title};
use crate::{project, text};

const EVENTS: [&str; 11] = [
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review",
    "pull_request_target",
    "push",
    "schedule",
    "workflow_call",
    "workflow_dispatch",
    "workflow_run",
];

/// The keys that a job can start with.
const JOB_KEYS: [&str; 6] = ["name", "if", "runs-on", "needs", "permissions", "strategy"];

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let (title, number) = message.subject.rsplit_once(" #").filter(|_| message.is_saved_page)?;
    let lines = message.body.lines().map(str::trim_end);
    let rows =
        Vec::from_iter(lines.filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" | |")));
    let entries = rows.iter().filter_map(|row| row.split_once(':'));
    let entries = Vec::from_iter(entries.map(|(key, value)| (key, value.trim())));
    let (head, jobs) = entries.split_at(entries.iter().position(|&entry| entry == ("jobs", ""))?);
    let on = head.iter().skip_while(|(key, _)| *key != "on");
    let triggers = on.filter(|(key, value)| EVENTS.contains(key) && value.is_empty());
    let run = Run {
        number: text::number(number)?,
        workflow: text::field(head.iter().find(|(key, _)| *key == "name")?.1),
        triggers: triggers.map(|(key, _)| (*key).to_owned()).collect(),
        jobs: read_jobs(&jobs[1..]),
    };
    let pr = title::split_number(title);
    let record = Record {
        kind: Kind::Run,
        title: pr.map_or(title, |(title, _)| title).to_owned(),
        repo: Some(project::REPO.to_owned()),
        pr: pr.map(|(_, number)| number),
        run: Some(Box::new(run)),
        ..Record::default()
    };
    Some(vec![Parsed::new(record, &rows.join("\n"))])
}

fn read_jobs(entries: &[(&str, &str)]) -> Vec<Job> {
    let mut jobs: Vec<Job> = Vec::new();
    for (at, &(key, value)) in entries.iter().enumerate() {
        if let Some(&(next_key, next_value)) = entries.get(at + 1)
            && value.is_empty()
            && !matches!(key, "with" | "env" | "environment")
            && JOB_KEYS.contains(&next_key)
        {
            let name = if next_key == "name" { next_value } else { key };
            jobs.push(Job { name: text::field(name), ..Job::default() });
        }
        match (jobs.last_mut(), key, value) {
            (Some(job), "runs-on", _) => job.runner = text::field(value),
            (Some(job), "continue-on-error", "true") => job.advisory = true,
            _ => {}
        }
    }
    jobs
}
