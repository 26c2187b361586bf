//! One invented mail for each format and trap. `NAME.facts.txt` has its model-labelled values.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Archive, cases, fixtures};

/// What listlens made of one mail.
struct Seen {
    records: Vec<Value>,
    /// The change of its first record, in an archive of all the cases.
    change: Value,
    /// The diff that `show` prints.
    diff: String,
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

fn paths(paths: &Value) -> Vec<String> {
    let letter = |status| {
        if status == "removed" { "D".to_owned() } else { str::to_uppercase(status)[..1].to_owned() }
    };
    let kept = items(paths).filter(|path| path["status"] != "renamed");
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

    /// A path of today's tree, spelt as in Subversion.
    fn in_subversion(&self, path: &str) -> String {
        let branch = match &*self.first("branches")[0] {
            "main" => "/trunk/".to_owned(),
            branch => format!("/branches/{branch}/"),
        };
        path.replacen('/', &branch, 1)
    }

    /// What was seen for a fact that has to match exactly, in the notation of `facts`.
    fn values(&self, key: &str, facts: &[String]) -> Option<Vec<String>> {
        let record = &self.records[0];
        let map = |path, edit: &dyn Fn(&str) -> String| {
            self.first(path).iter().map(|value| edit(value)).collect()
        };
        let has = |part: &str| facts.iter().any(|fact| fact.contains(part));
        let app = text(&record["actor"]).strip_suffix("[bot]");
        Some(match key {
            // The subject was cut short, and the patch has the rest.
            "title" if facts[0].ends_with('…') => {
                let length = facts[0].trim_end_matches('…').len();
                map("title", &|title| format!("{}…", &title[..length]))
            }
            "actor" if record["bot"]["tool"] == "copilot" => vec!["Copilot".to_owned()],
            "actor_url" => Vec::from_iter(app.map(|app| format!("https://github.com/apps/{app}"))),
            "action" if self.kind() == "phabricator" => map("actions", &|it| it.replace('_', "-")),
            "path" if has("/trunk/") || has("/branches/") => {
                paths(&record["paths"]).iter().map(|path| self.in_subversion(path)).collect()
            }
            "directory" => {
                paths(&record["directories"]).iter().map(|path| self.in_subversion(path)).collect()
            }
            "from_name" | "compare" | "repo" | "actor_name" | "actor_address" | "new_text" => {
                self.first(key)
            }
            // Subversion wrote the server's own time, and named no zone.
            "commit_date" if record["revision"].is_string() => {
                map(key, &|date| format!("{date} (US Central)"))
            }
            "commit_date" | "commit_day" => self.first("commit_date"),
            "truncated" => map(key, &|is| if is == "true" { "yes" } else { "no" }.to_owned()),
            "pr_author_name" => self.first("author_name"),
            "patch_author" => {
                let author = |patch: &Value| {
                    format!("{} <{}>", text(&patch["author"]), text(&patch["author_address"]))
                };
                Vec::from_iter(BTreeSet::from_iter(items(&record["patches"]).map(author)))
            }
            "repaired_diff_line" => {
                self.diff.lines().filter(|line| *line == facts[0]).map(str::to_owned).collect()
            }
            "reverts_revision" => {
                self.linked("reverts", "revision").iter().map(|it| it[1..].to_owned()).collect()
            }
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
            "path" => paths(&record["paths"]),
            "commit_1_path" | "commit_2_path" | "commit_3_path" => {
                paths(&self.records[key[7..8].parse::<usize>().unwrap() - 1]["paths"])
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
                    let lines = [at(inline, "line"), at(inline, "last_line")].concat().join("-");
                    format!("{}:{lines}", text(&inline["paths"][0]["path"]))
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

/// The facts of a mail by key. One in brackets, such as `(none)`, says that there is no value.
fn facts(mail: &Path) -> BTreeMap<String, Vec<String>> {
    let mut facts = BTreeMap::<_, Vec<_>>::new();
    let lines = std::fs::read_to_string(mail.with_extension("facts.txt")).unwrap();
    for (key, fact) in lines.lines().map(|line| line.split_once(": ").unwrap()) {
        let values = facts.entry(key.to_owned()).or_default();
        values.extend((!fact.starts_with('(')).then(|| fact.to_owned()));
    }
    // These are remarks for the reader.
    facts.remove("note");
    facts
}

fn disagreements(mail: &Path, records: Vec<Value>, archive: &Archive) -> Vec<String> {
    let name = mail.file_name().unwrap().display();
    let id = records[0]["sha"].as_str().unwrap_or(text(&records[0]["change"]));
    let (change, diff) = (archive.show(id), archive.run(&["show", "--diff", id]).ok().stdout);
    let seen = Seen { records, change, diff };
    let mut wrong = Vec::new();
    for (key, mut facts) in facts(mail) {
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
                seen.values(&key, &facts).unwrap_or_else(|| panic!("{name}: {key} is not checked"));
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

fn check_each_mail(folder: &str, count: usize) {
    let files = fixtures(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_one_mail = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap();
        !name.ends_with(".facts.txt") && !name.starts_with("Week-of")
    };
    let mails: Vec<PathBuf> = files.filter(is_one_mail).collect();
    assert_eq!(mails.len(), count);
    let archive = Archive::new();
    archive.run(&["ingest", fixtures(folder).to_str().unwrap()]).ok();
    let check = |path: &PathBuf| {
        // An archive's text has no list headers, so its folder would name the list.
        let list =
            if path.extension().unwrap() == "txt" { &["--list", "llvm-commits"][..] } else { &[] };
        let records = archive.run(&[&["parse", path.to_str().unwrap()], list].concat());
        disagreements(path, records.ok().json_lines(), &archive)
    };
    let wrong: Vec<String> = mails.iter().flat_map(check).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_mail_gives_its_facts() {
    check_each_mail("cases", 51);
}

#[test]
fn every_old_or_odd_format_gives_its_facts() {
    check_each_mail("formats", 30);
}

#[test]
fn the_pipermail_volume_gives_its_eleven_messages() {
    let archive = all_cases();
    let volume = cases().join("Week-of-Mon-20260302.txt");
    let records = archive.run(&["parse", volume.to_str().unwrap()]).ok().json_lines();
    assert_eq!(records.len(), 11);
    let names = facts(&volume);
    let check = |(nth, record): (usize, Value)| {
        let name = &names[&format!("message_{}", nth + 1)][0];
        disagreements(&cases().join(format!("{name}.eml")), vec![record], &archive)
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
