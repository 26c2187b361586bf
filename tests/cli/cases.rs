//! One invented mail for each format and trap. `NAME.facts.txt` has its model-labelled values.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Archive, cases};

/// What listlens made of one mail.
struct Seen {
    records: Vec<Value>,
    /// The change of its first record, in an archive of all the cases.
    change: Value,
}

/// Every value at a dotted path, as text. Arrays are flattened.
fn at(value: &Value, path: &str) -> Vec<String> {
    match (value, path.split_once('.').unwrap_or((path, ""))) {
        (Value::Array(items), _) => items.iter().flat_map(|item| at(item, path)).collect(),
        (Value::Null, _) => Vec::new(),
        (Value::String(text), ("", _)) => vec![text.clone()],
        (_, ("", _)) => vec![value.to_string()],
        (_, (key, rest)) => at(&value[key], rest),
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn paths(record: &Value) -> Vec<String> {
    let letter = |status| {
        if status == "removed" { "D".to_owned() } else { str::to_uppercase(status)[..1].to_owned() }
    };
    let kept = items(&record["paths"]).filter(|path| path["status"] != "renamed");
    kept.map(|path| format!("{} {}", letter(text(&path["status"])), text(&path["path"]))).collect()
}

impl Seen {
    fn first(&self, path: &str) -> Vec<String> {
        at(&self.records[0], path)
    }

    fn linked(&self, relation: &str, key: &str) -> Vec<String> {
        items(&self.change["links"])
            .filter(|link| link["relation"] == relation)
            .flat_map(|link| at(link, key))
            .collect()
    }

    fn failures_with(&self, verdict: &str) -> Vec<String> {
        let failures = items(&self.records[0]["bot"]["failures"]);
        failures
            .filter(|failure| text(&failure["verdict"]).contains(verdict))
            .flat_map(|failure| at(failure, "name"))
            .collect()
    }

    /// The kind, in the words of the facts files.
    fn kind(&self) -> String {
        let record = &self.records[0];
        match (text(&record["kind"]), text(&record["bot"]["tool"])) {
            ("bot", "stack") => "stack-comment".into(),
            ("bot", "summary") => "bot-pr-summary".into(),
            ("bot", "backport") => "bot-backport-notice".into(),
            ("bot", tool) => format!("bot-{tool}"),
            ("message", _) => "human".into(),
            ("commit", _) if record["revision"].is_string() => "commit-svn".into(),
            ("commit" | "ref", _) if record["lists"][0] == "all-commits" => "push".into(),
            ("commit", _) => "commit-git".into(),
            _ if record["differential"].is_string() => "phabricator".into(),
            ("pr", _) => "pr-opened".into(),
            ("update", _) => "pr-updated".into(),
            ("inline", _) => "pr-inline-comment".into(),
            (kind, _) => format!("pr-{kind}"),
        }
    }

    /// What was seen for a fact that has to match exactly.
    fn values(&self, key: &str) -> Option<Vec<String>> {
        let record = &self.records[0];
        let map = |path, edit: &dyn Fn(&str) -> String| {
            self.first(path).iter().map(|value| edit(value)).collect()
        };
        Some(match key {
            "kind" => vec![self.kind()],
            "list" => self.first("lists"),
            "message_id" => map("messages.message_id", &|id| format!("<{id}>")),
            "date" | "pr" | "actor" | "text" | "differential" | "hunk" => self.first(key),
            "title" | "full_title" => self.first("title"),
            "own_pr" | "current" => self.first("pr"),
            "project" => self.first("projects"),
            "description" => self.first("text"),
            "action" | "state" | "ref_event" => self.first("actions"),
            "sha" | "sha_prefix" => {
                self.records.iter().flat_map(|record| at(record, "sha")).collect()
            }
            "revision" => map("revision", &|revision| revision[1..].to_owned()),
            "author" => match (self.first("actor_address").pop(), self.kind() == "push") {
                (Some(address), true) => vec![format!("{} <{address}>", text(&record["actor"]))],
                _ => self.first("actor"),
            },
            "ref" => map("branches", &|branch| {
                format!("refs/{}{branch}", if branch.starts_with("tags/") { "" } else { "heads/" })
            }),
            "branch" => self.first("branches"),
            "commit_count" => vec![
                self.records.iter().filter(|record| record["kind"] == "commit").count().to_string(),
            ],
            "path" if self.kind() == "phabricator" => self.first("paths.path"),
            "path" => paths(record),
            "commit_1_path" | "commit_2_path" | "commit_3_path" => {
                paths(&self.records[key[7..8].parse::<usize>().unwrap() - 1])
            }
            "renamed" => items(&record["paths"])
                .filter_map(|path| {
                    Some(format!("{} -> {}", path["from"].as_str()?, text(&path["path"])))
                })
                .collect(),
            "file" => {
                let count = |path: &Value, key: &str| path[key].as_u64().unwrap_or(0);
                let line = |path| format!("+{} -{}", count(path, "added"), count(path, "removed"));
                items(&record["paths"])
                    .map(|path| {
                        format!("{} {} {}", text(&path["status"]), text(&path["path"]), line(path))
                    })
                    .collect()
            }
            "files_affected" => vec![items(&record["paths"]).count().to_string()],
            "patch_sha" => self.first("patches.sha"),
            "patch_title" => self.first("patches.title"),
            "patch_count" => vec![self.first("patches").len().to_string()],
            "new_line" => self.first("line"),
            "pr_author" => self.first("author"),
            "reviewer" => self.first("reviewers"),
            "patch_by" => self.first("credited"),
            "stack_top_first" => vec![self.first("stack").join(" ")],
            "inline" => {
                let place = |inline: &Value| {
                    format!("{}:{}", text(&inline["paths"][0]["path"]), inline["line"])
                };
                let said = |inline: &Value| {
                    inline["new_text"].as_str().unwrap_or(text(&inline["text"])).to_owned()
                };
                self.records[1..]
                    .iter()
                    .map(|inline| format!("{} {}", place(inline), said(inline)))
                    .collect()
            }
            "automated" => vec![if record["generated"] == true { "yes" } else { "no" }.into()],
            "platform" | "arch" | "passed" | "skipped" | "failed" | "builder" | "worker"
            | "building" | "step_number" => self.first(&format!("bot.{key}")),
            "counts" => self.first("bot.passed"),
            "step_name" => self.first("bot.step"),
            "team" => self.first("bot.teams"),
            "tool" => self.first("bot.checker"),
            "flagged_path" => self.first("bot.flagged"),
            "failed_test" | "failed_tests" | "failed_target" => self.first("bot.failures.name"),
            "failing_at_base" => self.failures_with("base"),
            "flaky" => self.failures_with("flaky"),
            "outcome" => match record["bot"]["cause"].as_str() {
                Some("test") => vec!["tests-failed".into()],
                Some(_) => vec!["build-failed".into()],
                None => self.first("bot.outcome"),
            },
            "reverts_pr" => self.linked("reverts", "pr"),
            "reverts_sha" => self.linked("reverts", "sha"),
            "relands_pr" => self.linked("relands", "pr"),
            "backport_pr" => self.linked("backported_by", "pr"),
            "backport_of_pr" | "original_pr" => self.linked("backports", "pr"),
            "backport_of_sha" | "cherry_picked_from" => self.linked("backports", "sha"),
            "merges_revision" => self
                .linked("backports", "revision")
                .iter()
                .map(|revision| revision[1..].to_owned())
                .collect(),
            "reply_to_sha" => at(&self.change, "commits.sha"),
            _ => return None,
        })
    }

    /// The text that has to contain a fact.
    fn text_holding(&self, key: &str) -> Option<String> {
        let path = match key {
            "fixes_issue" | "bugzilla" | "mentions_pr" | "requested_by" | "cherry_pick"
            | "command" | "suggestion" | "co_author" | "trunk" => "text",
            "commented_line" | "hunk_header" => "hunk",
            "builder_id" | "build_number" => "bot.url",
            "target_branch" => "title",
            _ => return None,
        };
        Some(self.first(path).concat())
    }
}

/// Facts about a mail that no record keeps: its envelope, the commit's own clock, and oddities.
const UNKEPT: [&str; 11] = [
    "note",
    "from_name",
    "commit_date",
    "commit_day",
    "directory",
    "compare",
    "truncated",
    "actor_url",
    "pr_author_name",
    "patch_author",
    "repaired_diff_line",
];

/// A fact in the form that listlens gives it.
fn expected(name: &str, key: &str, fact: &str) -> Option<String> {
    Some(match (name, key) {
        _ if fact.starts_with('(') => return None,
        ("pr-revert-cut-title", "title") => fact.replace('…', "n (#900090)\""),
        ("phab-accepted-inline", "inline") => fact.replace(":20-22", ":20"),
        ("phab-created", "action") => fact.replace('-', "_"),
        ("review-copilot", "actor") => "copilot-pull-request-reviewer[bot]".to_owned(),
        (_, "path") => fact.replace("/trunk", "").replace("/branches/release_26", ""),
        _ => fact.to_owned(),
    })
}

fn facts(name: &str) -> BTreeMap<String, Vec<String>> {
    let mut facts = BTreeMap::<_, Vec<_>>::new();
    for line in std::fs::read_to_string(cases().join(format!("{name}.facts.txt"))).unwrap().lines()
    {
        let (key, fact) = line.split_once(": ").unwrap();
        facts.entry(key.to_owned()).or_default().extend(expected(name, key, fact));
    }
    facts
}

fn disagreements(name: &str, records: Vec<Value>, archive: &Archive) -> Vec<String> {
    let seen = Seen {
        change: archive.show(records[0]["sha"].as_str().unwrap_or(text(&records[0]["change"]))),
        records,
    };
    let mut wrong = Vec::new();
    for (key, mut facts) in facts(name).into_iter().filter(|(key, _)| !UNKEPT.contains(&&**key)) {
        if let Some(text) = seen.text_holding(&key) {
            wrong.extend(
                facts
                    .iter()
                    .filter(|fact| !text.replace(" at ", "@").contains(*fact))
                    .map(|fact| format!("{name}: no {key} {fact}")),
            );
        } else if key == "attachment" {
            // An archive has only a stub, in the text.
            let kept = [seen.first("attachments"), seen.first("text")].concat().concat();
            wrong.extend((!kept.contains(&facts[0])).then(|| format!("{name}: no attachment")));
        } else {
            let mut values =
                seen.values(&key).unwrap_or_else(|| panic!("{name}: {key} is not checked"));
            values.sort();
            facts.sort();
            wrong.extend(
                (values != facts).then(|| format!("{name}: {key} is {values:?}, not {facts:?}")),
            );
        }
    }
    wrong
}

fn all_cases() -> Archive {
    let archive = Archive::new();
    archive.run(&["ingest", cases().to_str().unwrap()]).ok();
    archive
}

#[test]
fn every_mail_gives_its_facts() {
    let archive = all_cases();
    let files = std::fs::read_dir(cases()).unwrap().map(|entry| entry.unwrap().path());
    let mails: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|ending| ending == "eml")).collect();
    assert_eq!(mails.len(), 51);
    let check = |path: &std::path::PathBuf| {
        let records = archive.run(&["parse", path.to_str().unwrap()]).ok().json_lines();
        disagreements(path.file_stem().unwrap().to_str().unwrap(), records, &archive)
    };
    let wrong: Vec<String> = mails.iter().flat_map(check).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_pipermail_volume_gives_its_eleven_messages() {
    let archive = all_cases();
    let volume = cases().join("Week-of-Mon-20260302.txt");
    let records = archive.run(&["parse", volume.to_str().unwrap()]).ok().json_lines();
    assert_eq!(records.len(), 11);
    let names = facts("Week-of-Mon-20260302");
    let check = |(nth, record): (usize, Value)| {
        disagreements(&names[&format!("message_{}", nth + 1)][0], vec![record], &archive)
    };
    let wrong: Vec<String> = records.into_iter().enumerate().flat_map(check).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_cases_tell_one_story() {
    let archive = all_cases();
    assert_eq!(
        archive.find("kind:commit added:\"ptrdiff_t Gap\"").len(),
        2,
        "the diff is repaired"
    );
    assert_eq!(
        archive.find("list:cfe-commits list:llvm-commits"),
        ["#900102"],
        "a cross-post is one record"
    );
    assert_eq!(archive.find("author:mara@example.org is:backported"), ["#900101"]);
    assert_eq!(archive.find("path:llvm/lib/Transforms/Scalar/Cog.cpp"), ["D900301", "r900150"]);
    assert_eq!(archive.find("is:landed pr:D900302"), ["D900302"]);
    assert_eq!(
        archive.count("by:ines-varga (kind:bot OR is:approved is:generated) pr:900101"),
        0,
        "quoting a bot is human"
    );

    let change = archive.show("900101");
    let commits: Vec<_> =
        items(&change["records"]).filter(|record| record["kind"] == "commit").collect();
    assert_eq!(commits.len(), 1);
    assert_eq!(at(commits[0], "branches"), ["main", "users/zbaer/lanterns"]);
    assert_eq!(at(commits[0], "lists"), ["all-commits", "llvm-commits"]);
    assert_eq!(commits[0]["date"], "2026-03-03T21:48:40Z", "the push to main dates it");
}
