//! A git checkout as a source: what is read, what never is, and how it joins the mail.

use std::fs;

use serde_json::{Value, json};

use crate::repository::{Repository, code};
use crate::support::Archive;
use crate::support::mail::{self, plain};
use crate::sync_site::Site;

const COG: &str = "llvm/lib/Cog.cpp";
const GEAR: &str = "llvm/lib/Gear.cpp";

/// #1 is in 22.1.0, and is reverted on main. #2 is backported for 22.1.1.
fn history() -> Repository {
    let repository = Repository::new();
    repository.commit("Start", &[(COG, &code(&[])), (GEAR, &code(&[]))]);
    let spin = repository.commit("Spin (#1)", &[(COG, &code(&[(5, "  spinFaster(Cog);")]))]);
    repository.git("branch release/22.x");
    repository.git(&format!("revert --no-edit {spin}"));
    let oil = repository.commit("Oil (#2)", &[(GEAR, &code(&[(9, "  applyGrease(Gear);")]))]);
    repository.publish("main");
    repository.git("checkout -q release/22.x");
    repository.commit("Set the version", &[("VERSION", "22.1.0")]);
    repository.git("tag -a -m Release llvmorg-22.1.0");
    repository.git(&format!("cherry-pick -x {oil}"));
    repository.git("tag llvmorg-22.1.1");
    repository.publish("release/22.x");
    repository.git("checkout -q main");
    repository
}

fn read(repository: &Repository) -> (Archive, String) {
    let archive = Archive::new();
    let said = repository.ingest(&archive, &[]).ok().stderr;
    (archive, said)
}

fn status(archive: &Archive) -> Value {
    archive.run(&["status", "--format", "json"]).ok().json_lines().remove(0)
}

#[test]
fn a_checkout_alone_gives_history_and_the_archive_outlives_it() {
    let (archive, _) = read(&history());
    assert_eq!(archive.find("added:spinFaster"), ["#1"]);
    let (spin, oil) = (archive.show("1"), archive.show("2"));
    assert_eq!(
        (&spin["status"], &spin["records"][0]["source"]),
        (&json!("reverted"), &json!("git"))
    );
    assert_eq!(spin["first_released_in"], "22.1.0");
    assert_eq!(
        (&oil["releases"], &oil["first_released_in"]),
        (&json!(["release/22.x"]), &json!("22.1.1"))
    );

    let audit =
        archive.run(&["audit", "--release", "22.x", "--format", "json"]).json_lines().remove(0);
    assert!(audit["missing"][0]["title"].as_str().unwrap().starts_with("Revert"), "{audit}");
    assert_eq!((&audit["missing"][1], &audit["warnings"]), (&Value::Null, &json!([])));
    assert!(archive.run(&["patch", "2"]).ok().stdout.contains("+  applyGrease(Gear);"));

    let before = archive.everything();
    archive.run(&["reindex"]).ok();
    archive.run(&["check"]).ok();
    assert_eq!(archive.everything(), before);
    assert_eq!((&status(&archive)["messages"], &status(&archive)["gaps"]), (&json!(0), &json!([])));
}

#[test]
fn nothing_private_is_read_and_nothing_is_written() {
    let repository = history();
    let public = repository.head();
    let secret = repository.commit("Secret plan", &[(COG, "secretSauce();\n")]);
    repository.git("remote add work https://git.example.org/llvm/llvm-project.git");
    for reference in [
        "remotes/work/main",
        "remotes/origin/users/ada/x",
        "heads/release/99.x",
        "tags/llvmorg-22.1.9",
    ] {
        repository.git(&format!("update-ref refs/{reference} HEAD"));
    }
    repository.git(&format!("replace --force {public} {secret}"));
    repository.write(GEAR, "secretDraft();\n");
    let files = || {
        let entries = walkdir::WalkDir::new(repository.path()).sort_by_file_name().into_iter();
        let modified =
            |it: walkdir::DirEntry| (it.metadata().unwrap().modified().unwrap(), it.into_path());
        Vec::from_iter(entries.flatten().map(modified))
    };
    let before = files();

    let (archive, _) = read(&repository);
    assert_eq!(files(), before);
    assert_eq!((archive.count("secret"), archive.count("added:applyGrease") > 0), (0, true));
    assert!(!archive.everything().contains("22.1.9") && !archive.everything().contains(&secret));

    repository.git("remote remove origin");
    let refused = repository.ingest(&Archive::new(), &[]);
    assert!(refused.code == 2 && refused.stderr.contains("--remote"), "{}", refused.stderr);
}

#[test]
fn a_mirrors_own_branches_are_upstreams() {
    let repository = history();
    assert_eq!(
        read(&repository.cloned("--mirror")).0.everything(),
        read(&repository).0.everything()
    );
}

#[test]
fn what_a_clone_lacks_is_said_and_a_full_one_makes_it_up() {
    let repository = history();
    let whole = read(&repository).0.everything();
    for (options, word) in [
        ("--depth 2 --no-single-branch", "shallow"),
        ("--filter=blob:none --no-checkout", "partial"),
        ("--filter=tree:0 --no-checkout", "partial"),
    ] {
        let (archive, said) = read(&repository.cloned(options));
        assert!(said.contains(word), "{options}: {said}");
        assert_eq!(archive.count("added:turnWheel"), 0, "{options}");
        repository.ingest(&archive, &[]).ok();
        assert_eq!(archive.everything(), whole, "{options}");
    }
}

#[test]
fn since_leaves_older_commits_for_a_later_reading() {
    let (repository, archive) = (history(), Archive::new());
    let since = repository.git("log -1 --format=%cI main");
    repository.ingest(&archive, &["--since", &since]).ok();
    assert_eq!(archive.find("branch:main"), ["#2"]);
    repository.ingest(&archive, &[]).ok();
    assert_eq!(archive.everything(), read(&repository).0.everything());
    assert!(repository.ingest(&archive, &[]).ok().stderr.contains(" 0 new"));
}

#[test]
fn a_commit_joins_its_mail_in_either_order_and_its_diff_wins() {
    let repository = Repository::new();
    repository.clock.set("2026-03-02T09:50Z".parse().unwrap());
    repository.commit("Start", &[(GEAR, "\n")]);
    let sha = repository.commit("Mark the test", &[("lldb/test/cog.py", "x@unittest.skip\n")]);
    repository.publish("main");
    let damaged = mail::diff("lldb/test/cog.py", "@@ -0,0 +1 @@\n+x at unittest.skip");
    let mails = mail::commit("2 10", "main", &sha, "Mark the test", &damaged);

    let (git_first, mail_first) = (read(&repository).0, Archive::of(&mails));
    git_first.add(&mails);
    repository.ingest(&mail_first, &[]).ok();
    assert_eq!(git_first.everything(), mail_first.everything());
    assert_eq!(git_first.count("Mark"), 1);
    assert!(mail_first.run(&["patch", &sha]).ok().stdout.contains("+x@unittest.skip"));
}

#[test]
fn a_converted_commit_joins_the_mail_of_its_revision() {
    let body = "Author: amoss\nDate: Mon Mar  2 02:00:00 2015\nNew Revision: 230001\n\nLog:\nSpin.\n\n\
                Modified:\n    cfe/trunk/lib/Cog.cpp\n";
    let mail = plain("cfe-commits", "Ada Moss", "2 10", "r230001 - Spin.", body);
    for (path, trailer) in [
        ("clang/lib/Cog.cpp", "llvm-svn: 230001"),
        (
            "lib/Cog.cpp",
            "git-svn-id: https://llvm.org/svn/llvm-project/cfe/trunk@230001 91177308-0d34",
        ),
    ] {
        let repository = Repository::new();
        repository.clock.set("2015-03-02T10:00Z".parse().unwrap());
        let sha = repository.commit(&format!("Spin.\n\n{trailer}"), &[(path, "spinFaster();\n")]);
        let archive = repository.archive();
        archive.add(&[mail.replace("Mar 2026", "Mar 2015")]);
        assert_eq!(archive.find(""), ["r230001"]);
        assert_eq!(archive.find("list:cfe-commits path:clang/lib added:spinFaster"), ["r230001"]);
        assert_eq!(archive.show(&sha)["id"], "r230001");
    }
}

#[test]
fn sync_reads_what_the_checkout_has_gained_and_goes_on_when_it_is_gone() {
    let (repository, site) = (history(), Site::start(&["2020-March.txt"]));
    site.put("2020-March.txt", crate::sync_site::volume(0..1));
    let (archive, _) = read(&repository);
    repository.commit("Polish (#3)", &[(COG, "polish();\n")]);
    repository.publish("main");
    site.sync(&archive, &[]).ok();
    assert_eq!(archive.find("Polish"), ["#3"]);
    let server = archive.serve();
    let folder = repository.path().to_str().unwrap();
    assert!(["/status", "/api/v1/status"].iter().all(|it| !server.get(it).body.contains(folder)));

    fs::remove_dir_all(repository.path()).unwrap();
    assert!(site.sync(&archive, &[]).ok().stderr.contains("is gone"));
}
