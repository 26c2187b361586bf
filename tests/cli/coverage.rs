//! What an archive says of the mail that it lacks, and how that is got.

use serde_json::json;

use crate::audit::{audit, lacks};
use crate::repository::Repository;
use crate::support::mail::{chained, push};
use crate::support::{Archive, Output, mbox};
use crate::sync_site::{LIST, Site, volume};

const COG: &str = "llvm/lib/Cog.cpp";

/// One push on each of the 2nd, the 10th, the 18th and the 26th, to these heads.
fn pushes(heads: [&str; 4]) -> [String; 4] {
    [0, 1, 2, 3].map(|at| {
        let mail = push(&format!("{} 10", 2 + 8 * at), "main", heads[at], "Turn it", COG);
        chained(&mail, "main", if at == 0 { "99" } else { heads[at - 1] }, heads[at])
    })
}

fn has_gaps(archive: &Archive) -> bool {
    archive.run(&["status", "--format", "json"]).json_lines()[0]["gaps"] != json!([])
}

#[test]
fn one_lost_push_is_proved_and_named_by_every_answer_that_it_could_change() {
    let [first, lost, third, fourth] = pushes(["a1", "b2", "c3", "d4"]);
    let archive = Archive::of(&[first, third, fourth]);
    assert_eq!(
        archive.run(&["status", "--format", "json"]).json_lines()[0]["gaps"],
        json!([{"branch": "main", "list": "all-commits", "proved": true,
                "after": "2026-03-02T10:00:00Z", "before": "2026-03-18T10:00:00Z"}])
    );
    let tells = |args: &[&str]| {
        let Output { stdout, stderr, .. } = archive.run(args);
        (stdout + &stderr).contains("has a gap")
    };
    assert!(tells(&["search", "turn"]) && tells(&["count", "date:2026-03-10"]));
    assert!(tells(&["digest", "--date", "2026-03-10"]) && tells(&["show", "a1a1a1a"]));
    assert!(!tells(&["search", "date:2026-03-26"]) && !tells(&["show", "d4d4d4d"]));
    assert!(archive.serve().get("/status").body.contains("commits to main are missing between"));
    assert_eq!(audit(&archive, &["a1a1a1a"], ""), (1, vec![]));
    assert_eq!(audit(&archive, &["c3c3c3c"], ""), lacks(""));

    archive.add(&[lost]);
    assert!(!has_gaps(&archive));
    assert_eq!(audit(&archive, &["a1a1a1a"], ""), lacks(""));
}

#[test]
fn an_audit_is_not_clean_over_two_days_after_the_archive_ends() {
    let archive = Archive::of(&pushes(["a1", "b2", "c3", "d4"]));
    let code = |moment| archive.run(&["audit", "a1a1a1a", "--as-of", moment]).code;
    assert_eq!([code("2026-03-28T09:00Z"), code("2026-03-28T12:00Z")], [0, 1]);
}

#[test]
fn git_fills_a_gap() {
    let repository = Repository::new();
    let shas = [2, 10, 18, 26].map(|day| {
        repository.clock.set(format!("2026-03-{day:02}T09:50Z").parse().unwrap());
        repository.commit("Turn it", &[(COG, &day.to_string())])
    });
    repository.publish("main");
    let [first, _, third, fourth] = pushes(shas.each_ref().map(String::as_str));
    let archive = Archive::of(&[first, third, fourth]);
    assert!(has_gaps(&archive));
    repository.ingest(&archive, &[]).ok();
    assert!(!has_gaps(&archive));
}

#[test]
fn sync_fetches_the_volume_of_a_gap_and_no_older_one() {
    let weeks =
        ["0202", "0309", "0601", "0608", "0615"].map(|it| format!("Week-of-Mon-2026{it}.txt.gz"));
    let site = Site::start(&weeks.each_ref().map(String::as_str));
    weeks.iter().for_each(|week| site.put(week, volume(0..1)));
    let mails = pushes(["a1", "b2", "c3", "d4"]).map(|mail| mail.replace("all-commits", LIST));
    site.put(&weeks[1], mbox(&mails[1..2]));
    let archive = Archive::of(&[&mails[0], &mails[2], &mails[3]]);
    site.sync(&archive, &[]).ok();
    assert_eq!(archive.count("kind:commit"), 4);
    assert!(!site.take_log().concat().contains("0202"));
}

#[test]
fn sync_takes_every_projects_list_unless_the_setting_narrows_that() {
    let asked = |projects: &str| {
        let (site, archive) = (Site::start(&[]), Archive::new());
        archive.file("archive/listlens.toml", format!("projects = [{projects}]"));
        archive.run(&["sync", "--from", &site.url]);
        let requests = std::mem::take(&mut site.state().requests);
        let lists = requests.iter().filter_map(|it| it.file.strip_prefix("/pipermail/"));
        String::from_iter(lists).replace("-commits/", " ")
    };
    assert_eq!(asked(""), "cfe flang libc libcxx lldb mlir openmp all llvm-branch ");
    assert_eq!(asked("'Clang', 'libc++'"), "cfe libcxx all llvm-branch ");
}

#[test]
fn a_question_about_a_list_or_diffs_that_are_lacking_says_how_to_get_them() {
    let archive = Archive::of(&[push("2 10", "main", "a1", "Check it", "clang/lib/Sema/Cog.cpp")]);
    let said = |query| archive.run(&["search", query]).stderr;
    assert!(said("path:clang is:open").contains("`listlens sync cfe-commits`"));
    assert!(said("added:spin").contains("no diff for 1 change"));
    assert_eq!(said("check"), "");
}

#[test]
fn sync_fetches_a_scrubbed_patch_from_the_lists_own_site() {
    const PATCH: &str = "attachments/20200302/0a1b2c3d/attachment.bin";
    let stub = format!(
        "-------------- next part --------------\nA non-text attachment was scrubbed...\n\
         Name: spin.patch\nType: text/x-patch\nSize: 99 bytes\nDesc: not available\n\
         URL: <http://elsewhere.example.org/pipermail/{LIST}/{PATCH}>\n\n"
    );
    let (site, archive) = (Site::start(&["2020-March.txt.gz"]), Archive::new());
    site.put("2020-March.txt.gz", volume(0..1) + &stub);
    site.put(PATCH, crate::support::mail::diff(COG, "@@ -1 +1 @@\n-spin();\n+spinFaster();"));
    assert!(site.sync(&archive, &[]).ok().stderr.contains("1 patch file fetched"));
    assert_eq!((archive.count("added:spinFaster path:Cog.cpp"), archive.count("")), (1, 1));
    site.take_log();
    site.sync(&archive, &[]).ok();
    assert!(!site.take_log().concat().contains(PATCH));
}
