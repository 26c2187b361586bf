//! Real public mail, which is not part of the repository. `CORPUS_DIR` names the folder that has
//! `corpus/` and `examples/`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Archive;

fn path(name: &str) -> String {
    PathBuf::from(std::env::var("CORPUS_DIR").expect("CORPUS_DIR"))
        .join(name)
        .to_str()
        .unwrap()
        .to_owned()
}

fn ingested(folder: &str) -> (Archive, String) {
    let archive = Archive::new();
    let said = archive.run(&["ingest", &path(folder)]).ok().stderr;
    (archive, said)
}

fn json_lines(input: impl std::io::Read) -> Vec<Value> {
    BufReader::new(input)
        .lines()
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

fn all(archive: &Archive, args: &[&str]) -> Vec<Value> {
    archive.run(&[&["search", "--all", "--format", "json"], args].concat()).ok().json_lines()
}

fn strings(array: &Value) -> BTreeSet<&str> {
    array.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn each_folder_gives_its_counts_once_and_in_any_order() {
    for (folder, counts) in [
        ("llvm-prs/pipermail", "2,378 messages read: 2,378 new"),
        ("github-push", "1,718 messages read: 1,716 new"),
        ("twisted-web", "5,375 messages read: 5,374 new"),
        ("human-mail", "26 messages read: 26 new"),
    ] {
        let folder = format!("corpus/{folder}");
        let (archive, said) = ingested(&folder);
        assert!(said.starts_with(counts), "{folder}: {said}");
        assert!(archive.run(&["ingest", &path(&folder)]).ok().stderr.contains(": 0 new"));

        let files = walkdir::WalkDir::new(path(&folder))
            .sort_by_file_name()
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        let mut files: Vec<String> = files
            .map(|file| file.to_str().unwrap().to_owned())
            .filter(|file| [".gz", ".txt", ".eml"].iter().any(|end| file.ends_with(end)))
            .collect();
        files.reverse();
        let reversed = Archive::new();
        for some in files.chunks(files.len().div_ceil(5)) {
            reversed
                .run(
                    &["ingest"]
                        .into_iter()
                        .chain(some.iter().map(String::as_str))
                        .collect::<Vec<_>>(),
                )
                .ok();
        }
        assert!(reversed.everything() == archive.everything(), "{folder} depends on order");
        if folder.ends_with("push") {
            let count = |query| archive.run(&["count", "--records", query]).stdout;
            assert_eq!(
                [count("kind:ref"), count("kind:commit repo:bluez/bluez")],
                ["517\n", "3969\n"]
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_pull_request_agrees_with_the_truth() {
    let (archive, _) = ingested("corpus/llvm-prs/pipermail");
    let changes = all(&archive, &[]);
    let truths = json_lines(std::fs::File::open(path("corpus/llvm-prs/truth.jsonl")).unwrap());
    assert_eq!((changes.len(), truths.len(), archive.count("kind:commit")), (318, 318, 242));
    let mut with_more_paths = 0;
    for truth in &truths {
        let change = changes.iter().find(|change| change["pr"] == truth["pr"]).unwrap();
        let title =
            truth["title"].as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            change["title"] == title || title.ends_with('…'),
            "{title} is not {}",
            change["title"]
        );
        assert_eq!(
            (&change["author"], &change["commits"][0]["sha"]),
            (&truth["author"], &truth["sha"])
        );
        assert!(strings(&change["paths"]).is_superset(&strings(&truth["paths"])), "{title}");
        with_more_paths += usize::from(strings(&change["paths"]) != strings(&truth["paths"]));
    }
    assert_eq!(with_more_paths, 10, "a real summary names test files too");

    let under = |truth: &&Value| {
        strings(&truth["paths"]).iter().any(|path| path.starts_with("llvm/lib/Analysis/"))
    };
    let expected = truths.iter().filter(under).count();
    assert_eq!(archive.count("path:llvm/lib/Analysis"), expected);
    assert!(
        archive
            .serve()
            .get("/?q=path:llvm/lib/Analysis")
            .body
            .contains(&format!("<h1>{expected} changes</h1>"))
    );
    assert_eq!([archive.count("KnownFPClass"), archive.count("KnownFPClass*")], [41, 45]);
    assert_eq!(archive.find("test:TestThreadLocal.py"), ["#179001", "#178958"]);
    assert!(archive.run(&["show", "178958"]).stdout.contains("also on #179001"));
}

#[test]
#[ignore = "needs the corpus"]
fn every_generated_comment_is_typed_and_every_report_is_counted() {
    let (archive, _) = ingested("corpus/llvm-prs/pipermail");
    assert_eq!(archive.count("is:unrecognised"), 0);
    assert_eq!(archive.count("is:human by:llvmbot,llvm-ci,*bot[]] kind:comment"), 0);
    let sources = json_lines(flate2::read::GzDecoder::new(
        std::fs::File::open(path("corpus/llvm-prs/records.jsonl.gz")).unwrap(),
    ));
    let reports = all(&archive, &["--records", "--sort", "oldest", "bot:premerge"]);
    assert_eq!(reports.len(), 150);
    for source in &sources {
        let texts = source["comments"]
            .as_array()
            .unwrap()
            .iter()
            .map(|comment| comment["body"].as_str().unwrap());
        let parsed = reports.iter().filter(|report| report["pr"] == source["pr"]);
        for (text, report) in texts.filter(|text| text.starts_with("<!--PREMERGE")).zip(parsed) {
            for outcome in ["passed", "skipped", "failed"] {
                let stated = regex::Regex::new(&format!(r"(?m)^\* (\d+) tests? {outcome}"))
                    .unwrap()
                    .captures(text)
                    .map(|found| found[1].parse().unwrap());
                assert_eq!(
                    report["bot"][outcome].as_u64().unwrap_or(0),
                    stated.unwrap_or(0),
                    "{}",
                    source["pr"]
                );
            }
            let names = text
                .lines()
                .filter_map(|line| line.strip_prefix("<summary>")?.strip_suffix("</summary>"));
            let names: Vec<_> =
                names.map(|name| name.trim_end_matches(" (Likely Already Failing)")).collect();
            let found: Vec<_> = report["bot"]["failures"]
                .as_array()
                .unwrap()
                .iter()
                .map(|failure| failure["name"].as_str().unwrap())
                .collect();
            assert_eq!(found, names);
            assert_eq!(report["bot"]["outcome"] == "passed", text.contains(":white_check_mark:"));
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_saved_pages_give_their_values() {
    let parse = |name: &str| {
        Archive::new().run(&["parse", &path(&format!("examples/{name}.txt"))]).ok().json_lines()
    };
    let pick = |record: &Value, pointers: &[&str]| {
        Value::from_iter(
            pointers.iter().map(|pointer| record.pointer(pointer).cloned().unwrap_or_default()),
        )
    };

    let push = &parse("push-to-main")[0];
    assert_eq!(
        pick(push, &["/branches/0", "/actor", "/differential"]),
        json!(["main", "Johannes Doerfert", "D156184"])
    );
    let paths = push["paths"].as_array().unwrap();
    assert_eq!(
        (paths.len(), paths.iter().filter(|path| path["status"] == "added").count()),
        (22, 2)
    );
    assert!(push["sha"].as_str().unwrap().starts_with("ef9ec4bb"));

    let inline = &parse("inline-review-comment")[0];
    assert_eq!(
        pick(inline, &["/kind", "/actor", "/pr", "/lists/0"]),
        json!(["inline", "arsenm", 220105, "llvm-branch-commits"])
    );
    assert!(inline["hunk"].as_str().unwrap().starts_with("@@ -44,6 +44,6 @@"));

    let report = pick(
        &parse("premerge-test-failure")[0],
        &["/pr", "/bot/platform", "/bot/passed", "/bot/skipped", "/bot/failures/0/name"],
    );
    assert_eq!(
        report,
        json!([
            217712,
            "Windows",
            140129,
            3722,
            "MLIR.Dialect/OpenACC/acc-compute-lowering-loop.mlir"
        ])
    );

    let page = Value::from(parse("stacked-pr-page"));
    let read = pick(
        &page,
        &[
            "/0/pr",
            "/0/actor",
            "/1/stack",
            "/2/bot/outcome",
            "/3/bot/outcome",
            "/3/bot/passed",
            "/3/bot/failures/0/flag",
        ],
    );
    let stack = [186568, 186564, 186562, 179084, 179082, 179073];
    assert_eq!(
        read,
        json!([186564, "RiverDave", stack, "passed", "failed", 84647, "-Wc2y-extensions"])
    );

    let run = &parse("workflow-run-page")[0];
    assert_eq!(
        pick(run, &["/pr", "/run/number", "/run/workflow", "/run/triggers"]),
        json!([134747, 3373, "LLVM Premerge Checks", ["pull_request", "push"]])
    );
    let jobs: Vec<Value> = run["run"]["jobs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|job| pick(job, &["/runner", "/advisory"]))
        .collect();
    assert_eq!(
        Value::from(jobs),
        json!([
            ["llvm-premerge-linux-runners", true],
            ["llvm-premerge-windows-runners", true],
            ["macos-14", false]
        ])
    );
}

#[test]
#[ignore = "needs the corpus"]
fn every_comments_page_has_all_that_its_mail_has() {
    let (archive, _) = ingested("corpus/llvm-prs/pipermail");
    let (server, mut lost, mut words) = (archive.serve(), Vec::new(), 0);
    let comments = all(&archive, &["--records", "is:human kind:pr,comment"]);
    for comment in &comments {
        let page = server.get(&format!("/pr/{}", comment["pr"])).body;
        let targets = regex::regex!(r#"href="([^"]*)""#).find_iter(&page).map(|it| it.as_str());
        let shown = regex::regex!("<[^>]*>").replace_all(&page, "").into_owned()
            + &String::from_iter(targets);
        let shown = html_escape::decode_html_entities(&shown).replace('`', "");
        // These are markup wherever they stand: they show as a fold, a block, a link or a rule.
        let markup = regex::regex!(
            r"(?sm)<!--.*?-->|</?(details|summary)( open)?>|```[\w+-]*|\]\((?<url>http[^\s)]*)\)|\[![A-Z]+\]|^[ >]*\d+[.)] |^[-=|: ]+$"
        );
        let written = markup.replace_all(comment["text"].as_str().unwrap_or_default(), " $url ");
        for word in written.replace('`', "").split_whitespace().filter(|it| !it.contains('@')) {
            let bare = word.trim_matches(|c| "*#>-|[]()!<.,:?\"".contains(c));
            let bare = bare.trim_start_matches("~~").trim_end_matches("~~");
            words += 1;
            if !bare.split('[').all(|part| shown.contains(part)) {
                lost.push(format!("#{} {word}", comment["pr"]));
            }
        }
    }
    assert!(words > 10_000 && lost.is_empty(), "{words} words, lost: {lost:#?}");
}

#[test]
#[ignore = "needs the corpus"]
fn whole_mail_has_no_gaps() {
    for folder in ["llvm-prs/pipermail", "twisted-web"] {
        let status = ingested(&format!("corpus/{folder}")).0.run(&["status", "--format", "json"]);
        assert_eq!(status.json_lines()[0]["gaps"], json!([]), "{folder}");
    }
}
