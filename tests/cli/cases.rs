//! Compares what listlens prints for one invented mail of each format with model-labelled facts.
//!
//! Each line of `NAME.facts.txt` is `PATH: VALUE`. The path leads into the first record that
//! `parse` prints for the mail. It may also start with `records` for all of those records, `show`
//! for the JSON that `show` prints for the mail's Message-ID, or `diff` for `show --diff`.
//!
//! | Line | Says |
//! |---|---|
//! | `bot.teams: mlir` | The values at the path are exactly those of all its lines, in any order. |
//! | `pr: (none)` | The path has no value. |
//! | `paths.status,path: added a.ll` | These fields, joined by spaces, have this value. |
//! | `records[2].line: 7` | The second item of the array has this value. |
//! | `show.links[relation=reverts].pr: 9` | The items whose `relation` is `reverts` have this value. |
//! | `text contains: PR89001` | The value has this text in it. |
//! | `note: …` | Nothing is checked. It is a remark for the reader. |

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::support::{Archive, cases, fixtures};

/// The expected values for each path.
type Facts = BTreeMap<String, Vec<String>>;

fn read_facts(mail: &Path) -> Facts {
    let mut facts = Facts::new();
    let lines = std::fs::read_to_string(mail.with_extension("facts.txt")).unwrap();
    for (path, value) in lines.lines().map(|line| line.split_once(": ").unwrap()) {
        let values = facts.entry(path.to_owned()).or_default();
        values.extend((value != "(none)").then(|| value.to_owned()));
    }
    facts.remove("note");
    facts
}

/// The items of an array, nothing for null, and any other value by itself.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Every value at a path of the form that the facts files use.
fn values_at(value: &Value, path: &str) -> Vec<String> {
    if path.is_empty() {
        return vec![as_text(value)];
    }
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    if step.contains(',') {
        let fields = step.split(',').flat_map(|field| values_at(value, field));
        return vec![Vec::from_iter(fields).join(" ")];
    }
    let (key, condition) = step.trim_end_matches(']').split_once('[').unwrap_or((step, ""));
    let is_selected = |&(number, item): &(usize, &Value)| match condition.split_once('=') {
        Some((field, wanted)) => item[field] == wanted,
        None => condition.is_empty() || number == condition.parse::<usize>().unwrap(),
    };
    let selected = (1..).zip(items(&value[key])).filter(is_selected);
    selected.flat_map(|(_, item)| values_at(item, rest)).collect()
}

/// Describes each fact that the output for one mail does not match. `records` are from `parse`.
fn mismatches(name: &str, facts: Facts, records: Vec<Value>, archive: &Archive) -> Vec<String> {
    let mut output = records[0].clone();
    let message_id = format!("<{}>", values_at(&output, "messages.message_id")[0]);
    output["records"] = records.into();
    let shown = archive.run(&["show", "--format", "json", &message_id]).ok();
    output["show"] = shown.json_lines().into();
    output["diff"] = archive.run(&["show", "--diff", &message_id]).ok().stdout.into();

    let mismatch = |(path, mut expected): (String, Vec<String>)| {
        let mut actual = values_at(&output, path.trim_end_matches(" contains"));
        actual.sort();
        expected.sort();
        let matches = match path.ends_with(" contains") {
            true => expected.iter().all(|text| actual.iter().any(|value| value.contains(text))),
            false => actual == expected,
        };
        (!matches).then(|| format!("{name}: {path}: expected {expected:?}, got {actual:?}"))
    };
    facts.into_iter().filter_map(mismatch).collect()
}

fn archive_of(folder: &Path) -> Archive {
    let archive = Archive::new();
    archive.run(&["ingest", folder.to_str().unwrap()]).ok();
    archive
}

fn check_each_mail(folder: &str, at_least: usize) {
    let archive = archive_of(&fixtures(folder));
    let (mut checked, mut wrong) = (0, Vec::new());
    for path in fixtures(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.ends_with(".facts.txt") || name.starts_with("Week-of") {
            continue;
        }
        let mut parse = vec!["parse", path.to_str().unwrap()];
        // Text from a list's web archive has no header that names the list.
        if name.ends_with(".txt") {
            parse.extend(["--list", "llvm-commits"]);
        }
        let records = archive.run(&parse).ok().json_lines();
        wrong.extend(mismatches(name, read_facts(&path), records, &archive));
        checked += 1;
    }
    assert!(checked >= at_least, "only {checked} mails were found");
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

/// In the volume's facts, `message_N` names the case that its Nth mail was made from, and
/// `message_N.PATH` replaces a fact of that case which the archiver changed.
#[test]
fn the_pipermail_volume_gives_its_eleven_messages() {
    let archive = archive_of(&cases());
    let volume = cases().join("Week-of-Mon-20260302.txt");
    let records = archive.run(&["parse", volume.to_str().unwrap()]).ok().json_lines();
    assert_eq!(records.len(), 11);
    let (volume_facts, mut wrong) = (read_facts(&volume), Vec::new());
    for (number, record) in (1..).zip(records) {
        let name = &volume_facts[&format!("message_{number}")][0];
        let mut facts = read_facts(&cases().join(name));
        facts.extend(volume_facts.iter().filter_map(|(path, values)| {
            Some((path.strip_prefix(&format!("message_{number}."))?.to_owned(), values.clone()))
        }));
        wrong.extend(mismatches(name, facts, vec![record], &archive));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_cases_are_joined_into_changes() {
    let archive = archive_of(&cases());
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
    assert_eq!(archive.find("base:release/22.x"), ["#900104"]);
    assert_eq!(archive.find("is:landed pr:D900302"), ["D900302"]);
    assert_eq!(
        archive.count("by:ines-varga (kind:bot OR is:approved is:generated) pr:900101"),
        0,
        "quoting a bot is human"
    );

    let change = archive.show("900101");
    let commits: Vec<_> =
        items(&change["records"]).iter().filter(|record| record["kind"] == "commit").collect();
    assert_eq!(commits.len(), 1);
    assert_eq!(values_at(commits[0], "branches"), ["main", "users/zbaer/lanterns"]);
    assert_eq!(values_at(commits[0], "lists"), ["all-commits", "llvm-commits"]);
    assert_eq!(commits[0]["date"], "2026-03-03T21:48:40Z", "the push to main dates it");
}
