//! `diagnose` on the command line, in the API and on the site, and what the demo shows of it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use regex::regex;
use serde_json::{Value, json};

use crate::repository::Repository;
use crate::support::mail::{Pr, commit, diff, sha};
use crate::support::{Archive, Output, Server};

const WARP: &str = "llvm/lib/Loom/Warp.cpp";
const WEFT_TEST: &str = "llvm/test/Loom/weft.ll";
const CRASH: &str = "[Loom] Crash when tightening a slack warp

define <4 x i16> @f(<4 x i16> %v, i1 %c) {
  %0 = call <4 x i16> @llvm.loom.tighten.v4i16(<4 x i16> %v, i1 %c)
  %1 = shufflevector <4 x i16> %0, <4 x i16> poison, <4 x i32> zeroinitializer
  ret <4 x i16> %1
}

opt: /home/bo/llvm/lib/Loom/Warp.cpp:7: void tighten(): Assertion `Tension > 0 && \"slack warp\"' failed.
 #0 0x01 llvm::sys::PrintStackTrace(int) (/b/opt+0x1)
 #1 0x02 llvm::Loom::tightenWarp(int) (/b/opt+0x2)
";
const WEFT_LOG: &str = "weft.ll:4:10: error: CHECK: expected string not found in input";

/// Lands a commit on main that replaces one line of `path`.
fn land(when: &str, seed: &str, log: &str, path: &str, hunk: &str) -> [String; 2] {
    commit(when, "main", seed, log, &diff(path, &format!("@@ -1 +1 @@\n{hunk}")))
}

/// `a1b` adds the test weft.ll, which then fails on two pull requests until `c2d` repairs it.
/// `e3f` fixes [`CRASH`], and the other commits have nothing to do with either.
fn loom() -> Archive {
    let added_test = format!(
        "diff --git a/{WEFT_TEST} b/{WEFT_TEST}\nnew file mode 100644\n--- /dev/null\n\
         +++ b/{WEFT_TEST}\n@@ -0,0 +1 @@\n+; CHECK: shuttle\n"
    );
    let list_as_added = |mail: String| {
        mail.replace(&format!("M {WEFT_TEST}"), &format!("A {WEFT_TEST}"))
            .replace(&format!("\n    {WEFT_TEST}\n"), "\n")
            .replace("Added: \n    ", &format!("Added: \n    {WEFT_TEST}"))
    };
    let shuttle = diff("llvm/lib/Loom/Weft.cpp", "@@ -1 +1 @@\n-rest();\n+throwShuttle();");
    let fix =
        diff(WARP, "@@ -7 +7 @@ void Loom::tightenWarp(int)\n-pull();\n+if (Tension) pull();")
            + &diff(
                "llvm/test/Loom/slack-warp.ll",
                "@@ -1,0 +1,4 @@\n+define <4 x i16> @slack(<4 x i16> %x, i1 %flag) {\n\
             +  %t = call <4 x i16> @llvm.loom.tighten.v4i16(<4 x i16> %x, i1 %flag)\n\
             +  %s = shufflevector <4 x i16> %t, <4 x i16> poison, <4 x i32> zeroinitializer\n\
             +  ret <4 x i16> %s",
            );
    let mut mails = Vec::from_iter(
        [
            commit("2 10", "main", "a1b", "[Loom] Throw the shuttle", &(shuttle + &added_test))
                .map(list_as_added),
            land("2 11", "b7c", "[lld] Oil the lever", "lld/Lever.cpp", "-dry();\n+oil();"),
            land("2 12", "d8e", "[Cog] Count the teeth", "llvm/lib/Cog.cpp", "-a();\n+teeth();"),
            land(
                "4 10",
                "c2d",
                "[Loom] Catch the shuttle\n\nThis fixes weft.ll.",
                "llvm/lib/Loom/Weft.cpp",
                "-drop();\n+catchShuttle();",
            ),
            commit("5 10", "main", "e3f", "[Loom] Fix a crash on a slack warp", &fix),
        ]
        .into_iter()
        .flatten(),
    );
    for (pr, when) in [(Pr(900001, "Paint the kettle"), "3 10"), (Pr(900002, "Mend a pot"), "3 12")]
    {
        mails.push(pr.opened("3 09", "bo", "", &diff(pr.1, "@@ -1 +1 @@\n-a\n+b")));
        mails.push(pr.failed_test(when, "Linux", "LLVM.Loom/weft.ll", WEFT_LOG));
    }
    Archive::of(&mails)
}

#[track_caller]
fn diagnose(archive: &Archive, args: &[&str], pasted: &str) -> Vec<Value> {
    let output = archive.feed(&[&["diagnose", "--format", "json"], args].concat(), pasted);
    assert!(output.code < 2, "{}", output.stderr);
    output.json_lines()
}

fn with_role<'a>(findings: &'a [Value], role: &str) -> Vec<&'a Value> {
    findings.iter().filter(|finding| finding["role"] == role).collect()
}

#[test]
fn a_crash_report_finds_its_fix_with_evidence() {
    let archive = loom();
    let fix = diagnose(&archive, &["-"], CRASH).remove(0);
    assert_eq!(
        [&fix["role"], &fix["sha"], &fix["revision"], &fix["likely"]],
        [&json!("fix"), &json!(sha("e3f")), &Value::Null, &json!(true)]
    );
    let ir = "its tests gain 4 of the report's 4 lines of IR, as in llvm/test/Loom/slack-warp.ll";
    assert!(fix["evidence"].as_array().unwrap().contains(&json!(ir)), "{fix:#}");

    let text = archive.run(&["diagnose", &archive.file("crash.txt", CRASH)]).ok().stdout;
    let start =
        "Read as: Assertion failed: Tension > 0 && \"slack warp\"\n\nMay fix it\nlikely e3fe3f";
    assert!(text.starts_with(start), "{text}");
    assert!(archive.run(&["search", CRASH]).stdout.starts_with(start));
}

#[test]
fn a_fix_that_landed_twice_is_given_by_its_later_commit() {
    let archive = loom();
    let (title, hunk) = ("[Loom] Fix a crash when tightening a slack warp (#7)", "-a();\n+b();");
    archive.add(
        &[land("6 10", "f1a", title, WARP, hunk), land("7 10", "f2b", title, WARP, hunk)].concat(),
    );
    archive.add(&[Pr(7, title).opened("6 09", "ada", "", "")]);
    let findings = diagnose(&archive, &["-"], CRASH);
    let fix = findings.iter().find(|it| it["change"] == "llvm/llvm-project#7").unwrap();
    assert_eq!((&fix["role"], &fix["sha"]), (&json!("fix"), &json!(sha("f2b"))));
}

#[test]
fn as_of_hides_later_mail() {
    let archive = loom();
    let findings = diagnose(&archive, &["-", "--as-of", "2026-03-04T12:00Z"], CRASH);
    assert!(findings.iter().all(|it| it["sha"] != sha("e3f") && it["likely"] == false));
    let findings = diagnose(&archive, &["900001", "--as-of", "2026-03-03T11:00Z"], "");
    assert!(with_role(&findings, "seen").is_empty());
    assert_eq!(archive.run(&["diagnose", "900002", "--as-of", "2026-03-03T11:00Z"]).code, 2);
}

#[test]
fn a_red_bot_leads_to_the_other_reports_the_cause_and_the_repair() {
    let findings = diagnose(&loom(), &["900002"], "");
    let [seen] = with_role(&findings, "seen")[..] else { panic!("{findings:#?}") };
    assert_eq!(
        (&seen["change"], &seen["likely"]),
        (&json!("llvm/llvm-project#900001"), &json!(true))
    );
    let suspect = with_role(&findings, "suspect")[0];
    assert_eq!(suspect["sha"], sha("a1b"));
    assert!(suspect["evidence"].to_string().contains("llvm/test/Loom/weft.ll, which failed"));
    assert_eq!(with_role(&findings, "fix")[0]["sha"], sha("c2d"));
}

#[test]
fn the_commit_that_added_the_failed_test_is_not_its_fix() {
    let log = format!("FAIL: LLVM :: Loom/weft.ll (5 of 100)\n{WEFT_LOG}\n; CHECK: shuttle");
    let findings = diagnose(&loom(), &["-", "--as-of", "2026-03-03T11:00Z"], &log);
    assert!(with_role(&findings, "fix").iter().all(|it| it["sha"] != sha("a1b")), "{findings:#?}");
}

#[test]
fn only_the_given_suspects_are_ranked() {
    let archive = loom();
    let log = "FAIL: LLVM :: Loom/heddle.ll (5 of 100)\nThe thread is not where it was.";
    let listed = ["a1b", "b7c", "d8e", "999"].map(sha).join("\n");
    let args = ["diagnose", "-", "--format", "json", "--suspects", &archive.file("list", listed)];
    let output = archive.feed(&args, log).ok();
    assert!(output.stderr.contains("no such commit: 1 suspect, such as 999"), "{}", output.stderr);
    let findings = output.json_lines();
    let suspects = with_role(&findings, "suspect");
    assert_eq!(suspects[0]["sha"], sha("a1b"));
    assert!(suspects.iter().all(|it| it["sha"] != sha("e3f")));
    let evidence = suspects[0]["evidence"].to_string();
    assert!(evidence.contains("weft.ll, in the folder of a test that failed"), "{evidence}");
    assert!(!regex!(r"shares? [\w, .]*\b(the|ll|llvm)\b").is_match(&evidence), "{evidence}");
}

#[test]
fn suspects_can_be_a_range_of_a_checkout() {
    let (repository, archive) = (Repository::new(), Archive::new());
    for (title, path) in [("Start", "README"), ("Pull harder", WARP), ("Oil", "lld/Lever.cpp")] {
        repository.commit(title, &[(path, "pull();\n")]);
    }
    repository.publish("main");
    repository.ingest(&archive, &[]).ok();
    let mut command =
        archive.command(&["diagnose", "-", "--format", "json", "--suspects", "HEAD~2..HEAD"]);
    command.current_dir(repository.path());
    let findings = Output::of(command, CRASH).ok().json_lines();
    assert_eq!(with_role(&findings, "suspect")[0]["title"], "Pull harder");
}

#[test]
fn a_missing_name_leads_to_its_deletion_and_shows_the_replacement() {
    let header = "llvm/include/llvm/Loom.h";
    let deprecated = "LLVM_DEPRECATED(int getWarpStart() const, \"old\");";
    let mails = [
        land(
            "2 10",
            "a1b",
            "Deprecate",
            header,
            &format!("-int getWarpStart() const;\n+{deprecated}"),
        ),
        land("3 10", "c2d", "Port", WARP, "-use(L.getWarpStart());\n+use(L.getWarpBegin());"),
        land("4 10", "e3f", "Remove deprecated API", header, &format!("-{deprecated}\n+")),
        land("5 10", "b7c", "Trim Kettle", "lld/Kettle.h", "-int size() const;\n+"),
    ];
    let archive = Archive::of(mails.as_flattened());
    let suspect = |name: &str| {
        let error = format!("a.cpp:1:2: error: no member named '{name}' in 'llvm::Loom'");
        with_role(&diagnose(&archive, &["-"], &error), "suspect")[0].clone()
    };
    let deletion = suspect("getWarpStart");
    assert_eq!((&deletion["sha"], &deletion["likely"]), (&json!(sha("e3f")), &json!(true)));
    assert_eq!(deletion["evidence"][1], "getWarpBegin takes its place in 1 line of c2dc2dc2d");
    assert_eq!(
        deletion["lines"],
        json!([format!("-{deprecated}"), "-use(L.getWarpStart());", "+use(L.getWarpBegin());"])
    );
    assert_eq!(suspect("size")["likely"], false, "Kettle's size is not Loom's");
}

#[test]
fn no_answer_and_a_faulty_request_are_told_apart() {
    let archive = loom();
    let nothing = archive.feed(&["diagnose", "-"], "Zeppelins hover");
    assert_eq!(nothing.code, 1);
    assert!(nothing.stdout.contains("Nothing in this archive is like it."));
    let guesses = archive.feed(&["diagnose", "-"], "The lever squeaks").ok().stdout;
    assert!(guesses.contains("Nothing stands out") && !guesses.contains("likely"), "{guesses}");
    for (args, pasted, fault) in [
        (&["-"][..], " \n", "there is nothing to diagnose"),
        (&["a1ba1ba1b"], "", "no bot has reported"),
        (&["absent.txt"], "", "absent.txt is no file"),
        (&["-", "--suspects", "absent.txt"], CRASH, "absent.txt is no file"),
    ] {
        let output = archive.feed(&[&["diagnose"], args].concat(), pasted);
        assert!(output.code == 2 && output.stderr.contains(fault), "{args:?}: {}", output.stderr);
    }
}

#[test]
fn the_api_answers_as_the_command_does() {
    let archive = loom();
    let site = archive.serve();
    let results = |body: String| serde_json::from_str::<Value>(&body).unwrap()["results"].take();
    let post =
        |query: &str, text| site.request("POST", &format!("/api/v1/diagnose{query}"), &[], text);
    assert_eq!(results(post("", CRASH).body), json!(diagnose(&archive, &["-"], CRASH)));
    assert_eq!(
        results(site.get("/api/v1/diagnose?ref=900002").body),
        json!(diagnose(&archive, &["900002"], ""))
    );
    let listed = archive.file("list", sha("a1b"));
    assert_eq!(
        results(post(&format!("?as_of=2026-03-04&suspect={}", sha("a1b")), CRASH).body),
        json!(diagnose(&archive, &["-", "--as-of", "2026-03-04", "--suspects", &listed], CRASH))
    );
    for (query, text, status) in [("", "", 400), ("?ref=900002", CRASH, 400), ("?ref=7", "", 404)] {
        assert_eq!(post(query, text).status, status, "{query}");
    }
}

#[test]
fn text_pasted_on_the_site_is_escaped_and_is_in_no_url_or_log() {
    let archive = loom();
    let log_path = archive.file("serve.log", "");
    let mut command = archive.command(&["serve", "--listen", "127.0.0.1:0"]);
    command.stdout(Stdio::piped()).stderr(File::create(&log_path).unwrap());
    let mut process = command.spawn().unwrap();
    let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = regex!(r"http://[\d.:]+").find(&line).unwrap().as_str().to_owned();
    let site = Server { url, process };

    assert!(site.get("/diagnose").body.contains(r#"<form method="post" action="/diagnose">"#));
    let pasted = format!("{CRASH}confidential</textarea><script>");
    let form =
        form_urlencoded::Serializer::new(String::new()).append_pair("text", &pasted).finish();
    let content_type = [("content-type", "application/x-www-form-urlencoded")];
    let reply = site.request("POST", "/diagnose", &content_type, &form);
    assert_eq!(reply.status, 200);
    for part in ["May fix it", "Likely.", "Fix a crash on a slack warp", "confidential"] {
        assert!(reply.body.contains(part), "{part}");
    }
    assert!(!reply.body.contains("confidential</textarea>"));
    assert!(!regex!(r#"(href|action|src)="[^"]*(confidential|Tension)"#).is_match(&reply.body));
    let log = fs::read_to_string(log_path).unwrap();
    assert!(
        log.contains("POST") && !log.contains("confidential") && !log.contains("warp"),
        "{log}"
    );
}

#[test]
fn a_failure_on_a_changes_page_links_to_its_diagnosis() {
    let archive = loom();
    let site = archive.serve();
    let [link] = &links(&site.get("/pr/900002").body, "/diagnose?")[..] else { panic!() };
    let page = site.get(link).body;
    for part in ["Seen before", "Paint the kettle", "May have caused it", "Throw the shuttle"] {
        assert!(page.contains(part), "{part}");
    }
}

/// The URLs in `page` that have `part`.
fn links(page: &str, part: &str) -> Vec<String> {
    let urls = regex!(r#"href="(/[^"]*)"#).captures_iter(page);
    let urls = urls.map(|found| found[1].replace("&amp;", "&").replace("&#38;", "&"));
    urls.filter(|url| url.contains(part)).collect()
}

fn demo() -> Server {
    Server::start(Archive::new().command(&["demo", "--listen", "127.0.0.1:0"]))
}

fn results(site: &Server, url: &str) -> Vec<Value> {
    let answer: Value = serde_json::from_str(&site.get(url).body).unwrap();
    answer["results"].as_array().unwrap_or_else(|| panic!("{url}: {answer}")).clone()
}

#[test]
fn the_demo_has_a_likely_answer_of_each_kind() {
    let site = demo();
    for (failed, role, answer) in
        [(900203, "fix", "#900213"), (900236, "seen", "#900233"), (900246, "suspect", "#900245")]
    {
        let findings = results(&site, &format!("/api/v1/diagnose?ref={failed}"));
        let first = with_role(&findings, role)[0];
        let is_answer = first["change"].as_str().unwrap().ends_with(answer);
        assert!(is_answer && first["likely"] == true, "{failed}: {first:#}");
    }
}

#[test]
fn every_example_on_the_demos_help_page_finds_something() {
    let site = demo();
    let mut examples = links(&site.get("/help").body, "?q=");
    assert!(examples.len() > 70, "{examples:?}");
    examples.retain(|url| {
        results(&site, &format!("/api/v1{}", url.replace("/?", "/search?"))).is_empty()
    });
    assert!(examples.is_empty(), "these find nothing: {examples:?}");
}
