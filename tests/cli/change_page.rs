//! Tests of a change's page. The expected values are model-labelled.

use regex::Regex;

use crate::reading::{fixture, ingested};
use crate::support::mail::{Pr, commit, diff, push, sha};
use crate::support::{Archive, case};

const COG: &str = "llvm/lib/Cog/Cog.cpp";
const SPIN: Pr = Pr(9001, "[Cog] Spin twice");

/// The mail of a pull request with two pushes, inline comments, failures and a long timeline.
pub fn long_story() -> Vec<String> {
    let once = "@@ -10,1 +10,3 @@\n checkBearings();\n+spinTwice(Left);\n+skipTheOil();";
    let again = "@@ -50,1 +50,3 @@\n checkBearings();\n+spinTwice(Left);\n+oilTheAxle();";
    let noise = "Checking the next bearing.\n".repeat(1000);
    let crash = format!("{noise}opt: Cog.cpp:51: spin(): Assertion `Turns < 2' failed.\n{noise}");
    let remark = format!(
        "{}\nIt *is*.\n\n> [!NOTE]\n> See #9002.\n\n| | Time |\n|---|---|\n| 2 | 3 s |",
        "> Is it safe?\n".repeat(6)
    );
    let landed = |when, branch, seed, log: &str| push(when, branch, seed, log, COG);
    let original = sha("a1");
    let mut mails = vec![
        SPIN.opened("2 9", "amoss", "Fixes #8000, and see #9002.", &diff(COG, once)),
        SPIN.inline("2 10", "bo", &once.replace("\n+skipTheOil();", ""), "Why twice?"),
        SPIN.inline("2 11", "bo", once, "It needs oil."),
        SPIN.inline("2 12", "amoss", &once.replace("\n+skipTheOil();", ""), "Once slips."),
        SPIN.updated("3 9", "amoss", &diff(COG, again))
            .replace("[PATCH] wip\n\n", "[PATCH] Oil the axle\n\nIt squeaked.\n"),
        SPIN.failed_test("3 10", "Linux", "LLVM.Cog/left.ll", &crash),
        SPIN.failed_test("3 11", "Windows", "LLVM.Cog/left.ll", &crash),
        SPIN.failed_test("3 12", "Darwin", "LLVM.Cog/right.ll", &crash),
        SPIN.comment("3 13", "amoss", &remark),
        SPIN.event("3 14", "https://github.com/bo approved this pull request.\n\n{url}"),
        landed(
            "5 9",
            "main",
            "b2",
            &format!("Revert \"Spin\" (#9002)\n\n  This reverts commit {original}."),
        ),
        landed("6 9", "main", "c3", "Reland \"[Cog] Spin twice (#9001)\" (#9003)"),
        landed("7 9", "main", "d4", "Grease the cog (#9004)\n\n  Follow-up to #9001."),
        landed(
            "8 9",
            "release/22.x",
            "e5",
            &format!("Spin\n\n  (cherry picked from commit {original})"),
        ),
    ];
    let log = "[Cog] Spin twice (#9001)\n\nAs squashed.";
    mails.extend(commit("4 9", "main", "a1", log, &diff(COG, again)));
    mails
}

fn page(archive: &Archive, path: &str) -> String {
    let reply = archive.serve().get(path);
    assert_eq!(reply.status, 200, "{path}");
    reply.body.replace("&#38;", "&")
}

#[track_caller]
fn between<'a>(html: &'a str, start: &str, end: &str) -> &'a str {
    html.split_once(start).expect(start).1.split_once(end).expect(end).0
}

/// The text that a reader sees of `html`, on one line.
fn words(html: &str) -> String {
    let text = Regex::new("<[^>]*>").unwrap().replace_all(html, " ").into_owned();
    Vec::from_iter(html_escape::decode_html_entities(&text).split_whitespace()).join(" ")
}

#[test]
fn the_timeline_has_every_step() {
    let html = page(&Archive::of(&long_story()), "/pr/9001");
    assert_eq!(
        words(between(&html, "aria-label=\"Timeline\">", "</ol>")),
        "Opened amoss 2026-03-02 Approved bo 2026-03-03 Landed a1a1a1a1a 2026-03-04 \
         Reverted #9002 2026-03-05 Relanded #9003 2026-03-06 Followed up #9004 2026-03-07 \
         Backported e5e5e5e5e release/22.x 2026-03-08"
    );
    for url in ["/people/amoss", "/people/bo", "/release/22.x", &format!("/tree/{COG}")] {
        assert!(html.contains(&format!("href=\"{url}\"")), "{url}");
    }
    assert!(html.find("id=\"discussion\"").unwrap() < html.find("id=\"diff\"").unwrap());
}

#[test]
fn any_push_can_be_read_with_its_commit_messages() {
    let archive = Archive::of(&long_story());
    let diff_of = |path| words(between(&page(&archive, path), "id=\"diff\">", "</article>"));
    let [landed, first, second] = ["/pr/9001", "/pr/9001?push=1", "/pr/9001?push=2"].map(diff_of);
    assert!(landed.contains("As squashed.") && landed.contains("+oilTheAxle();"), "{landed}");
    assert!(first.starts_with("Push 1 of 2") && first.contains("+skipTheOil();"), "{first}");
    assert!(second.contains("Oil the axle") && second.contains("It squeaked."), "{second}");

    let html = page(&archive, "/pr/9001?push=2");
    assert!(html.contains("href=\"/patch/llvm/llvm-project%239001?push=2\""));
    assert!(html.contains("<form action=\"/interdiff/llvm/llvm-project%239001\">"));
    let server = archive.serve();
    let [absent, unreadable] = ["3", "x"].map(|it| server.get(&format!("/pr/9001?push={it}")));
    assert_eq!((absent.status, unreadable.status), (404, 400));
    assert!(absent.body.contains("has no push 3. Its last is 2."));
}

#[test]
fn inline_comments_stand_at_their_lines_and_under_their_files() {
    let archive = Archive::of(&long_story());
    let html = page(&archive, "/pr/9001?push=2");
    let section = between(&html, "id=\"diff\">", "</article>");
    assert_eq!(
        words(between(section, "<ul class=\"threads\">", "</ul>")),
        "line 51 bo Why twice? +1 in reply \
         line 12 bo It needs oil. (not in the diff shown; written after push 1 )"
    );
    assert_eq!(
        words(between(section, "+spinTwice(Left);", "+oilTheAxle();")),
        "bo 2026-03-02 10:00 Why twice? amoss 2026-03-02 12:00 Once slips. 52"
    );
    let first = page(&archive, "/pr/9001?push=1");
    assert!(first.rsplit_once("+skipTheOil();").unwrap().1.contains("It needs oil."));
    for anchor in Regex::new("href=\"#([^\"]+)").unwrap().captures_iter(&html) {
        assert_eq!(html.matches(&format!(" id=\"{}\"", &anchor[1])).count(), 1, "{}", &anchor[1]);
    }
}

#[test]
fn failures_are_grouped_by_cause_and_show_the_error_deep_in_a_log() {
    let archive = Archive::of(&long_story());
    let html = page(&archive, "/pr/9001");
    let bots = between(&html, "id=\"bots\"", "</section>");
    assert_eq!(words(between(bots, "<h3>", "</h3>")), "Assertion failed: Turns < 2 2 tests");
    assert_eq!(bots.matches("<h3>").count(), 1);
    assert!(
        words(bots).contains("LLVM.Cog/left.ll Linux, Windows diagnose Log 998 lines above"),
        "{bots}"
    );
    let log = between(bots, "<pre class=\"log\">", "</pre>");
    assert!(words(between(log, "<mark>", "</mark>")).ends_with("`Turns < 2' failed."));
    let whole = page(&archive, between(log, "href=\"", "\""));
    assert_eq!(whole.matches("Checking the next bearing.").count(), 2000);
}

#[test]
fn a_buildbots_log_shows_its_error_too() {
    let log = format!("{}/w/llvm-project/llvm/a.ll:7:2: error: no spin", "Turning.\n".repeat(2000));
    let mail = case("bot-buildbot-failure").replace("Exit Code: 1", &log);
    let html = page(&ingested(&mail), "/pr/900101");
    assert_eq!(
        between(&html, "<mark>", "</mark>"),
        "/w/llvm-project/llvm/a.ll:7:2: error: no spin"
    );
    assert!(html.contains("<span>at llvm/a.ll:7</span>"));
}

/// An open pull request that nobody has reviewed, and another that changes the same function.
pub fn rivals() -> [String; 2] {
    let edit =
        |line| diff(COG, &format!("@@ -50,1 +50,1 @@ void Cog::spin() {{\n-turnOnce();\n+{line}"));
    [
        Pr(9010, "[Cog] Turn slowly").opened("9 9", "cy", "", &edit("turnSlowly();")),
        Pr(9011, "[Cog] Never stop").opened("9 10", "di", "", &edit("turnForever();")),
    ]
}

#[test]
fn an_open_change_shows_similar_changes_and_suggests_reviewers_until_reviewed() {
    let archive = Archive::of(&[&long_story()[..], &rivals()].concat());
    let html = page(&archive, "/pr/9010");
    let part = |heading| words(between(&html, &format!("{heading}</h2>"), "</section>"));
    assert!(part("Who could review").starts_with("bo reviewed 1, such as #9001"), "{html}");
    assert!(part("Similar open changes").starts_with("#9011 [Cog] Never stop both edit"), "{html}");
    archive.add(&[Pr(9010, "[Cog] Turn slowly").comment("9 11", "bo", "How slowly?")]);
    assert!(!page(&archive, "/pr/9010").contains("Who could review"));
}

#[test]
fn a_number_leads_here_only_if_it_has_a_page() {
    let html = page(&Archive::of(&long_story()), "/pr/9001");
    let description = between(&html, "Description</h2>", "</section>");
    assert!(description.contains("href=\"https://github.com/llvm/llvm-project/issues/8000\""));
    assert!(description.contains("href=\"/pr/9002\""));
}

#[test]
fn a_closed_proposal_does_not_read_as_pending() {
    let backport = Pr(2, "release/22.x: Spin (#1)");
    let archive = Archive::of(&[
        push("2 10", "main", "a1", "Spin (#1)", COG),
        backport.opened("3 10", "llvmbot", &format!("Backport {}", sha("a1")), ""),
    ]);
    assert!(words(&page(&archive, "/pr/1")).contains("Backport proposed #2"));
    archive.add(&[backport.event("4 10", "https://github.com/bo closed {url}")]);
    for told in
        [words(&page(&archive, "/pr/1")).replace(" ,", ","), archive.run(&["show", "1"]).stdout]
    {
        assert!(!told.contains("backport proposed in"), "{told}");
        assert!(told.contains("backport proposed, then closed, in #2"), "{told}");
        assert!(!told.contains("Backport proposed"), "{told}");
    }
}

#[test]
fn code_is_not_masked_on_a_page_in_a_feed_or_in_the_api() {
    let mail = fixture("mask-code.eml").replace("first.", "first, and tell mara@example.org.");
    let archive = ingested(&mail);
    for path in ["/pr/900320", "/feed.atom", "/api/v1/change?ref=900320"] {
        let told = page(&archive, path);
        assert!(
            told.contains("git@github.com:example/kettle.git first, and tell mara@…."),
            "{path}"
        );
    }
    let html = page(&archive, "/pr/900320");
    assert!(
        html.contains("movq foo@GOTPCREL.lo(%rip), %rax") && html.contains("boil@KETTLE.PRIVATE")
    );
}

#[test]
fn a_saved_stack_keeps_its_titles() {
    let archive = ingested(
        "Spin the cog\n\n[amoss]\n\nIt turns.\n\n[amoss]\n\n• Oil the cog (#7) #9003\n\
         • Spin the cog #9002 👈 (View in Graphite)\n• Cut the cog #9001\n• main\n\n\
         This stack of pull requests is managed by Graphite.\n",
    );
    for told in [words(&page(&archive, "/pr/9002")), archive.run(&["show", "9002"]).stdout] {
        assert!(told.contains("Oil the cog (#7)") && told.contains("Cut the cog"), "{told}");
        assert!(told.contains("Open as of mail that has no date."), "{told}");
    }
}

#[test]
fn a_saved_push_keeps_its_commits_day() {
    let mail = push("2 10", "main", "a1", "Spin (#1)", COG);
    let (_, body) = mail.split_once("\n\n").unwrap();
    let archive = ingested(&format!(
        "[all-commits] [llvm/llvm-project] a1a1a1: Spin\n\n[Ada Moss via All-commits]\n\n{body}"
    ));
    for told in [page(&archive, "/pr/1"), archive.run(&["show", "1"]).stdout] {
        assert!(told.contains("written 2026-03-01"), "{told}");
    }
}

#[test]
fn a_workflow_run_does_not_make_a_change_open() {
    let archive = ingested(
        "Spin the cog (#9001) #33\n| name: Checks | |\n| on: | |\n| push: | |\n| jobs: | |\n\
         | build: | |\n| runs-on: linux | |\n",
    );
    assert_eq!((archive.count("kind:run"), archive.count("is:open")), (1, 0));
    let html = page(&archive, "/pr/9001");
    assert!(
        words(between(&html, "class=\"verdict\">", "</p>")).starts_with("run Only a workflow run")
    );
}
