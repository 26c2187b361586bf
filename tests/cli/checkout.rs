//! A checkout as the context of a command: its names, a fork's picks, and trial picks.

use serde_json::{Value, json};

use crate::repository::{Repository, code};
use crate::support::Archive;

const COG: &str = "llvm/lib/Cog.cpp";
const SPIN: (usize, &str) = (5, "  spinFaster(Cog, Teeth);");
const TIDY: (usize, &str) = (20, "  turnWheel(Hub, Rim, 20);");
const MEND: (usize, &str) = (21, "  checkSpeed(Cog, Teeth);");
const CLAMP: (usize, &str) = (35, "  clampSpeed(Cog, Limit);");

/// #1 has two fixes. #3 conflicts unless #2, which has nothing to do with it, is there too.
/// `HEAD` is left on a fork of the first commit.
fn history() -> (Repository, Archive, [String; 4]) {
    let repository = Repository::new();
    repository.commit("Start", &[(COG, &code(&[])), ("lld/Gear.cpp", "gear();\n")]);
    repository.git("tag base");
    let (titles, edits) = (
        ["Spin (#1)", "Tidy (#2)", "Fix a crash after #1 (#3)", "Fix a hang after #1 (#4)"],
        [SPIN, TIDY, MEND, CLAMP],
    );
    let shas = [0, 1, 2, 3].map(|at| repository.commit(titles[at], &[(COG, &code(&edits[..=at]))]));
    let archive = repository.archive();
    repository.git("checkout -q -b fork base");
    (repository, archive, shas)
}

fn audit(repository: &Repository, archive: &Archive) -> Value {
    let output = repository.run(archive, "", &["audit", "base..HEAD", "--format", "json"]);
    assert!(output.code < 2, "{}", output.stderr);
    output.json_lines().remove(0)
}

#[test]
fn gits_names_and_relative_paths_work_inside_a_checkout() {
    let (repository, archive, _) = history();
    repository.git("checkout -q main");
    let run = |folder, args: &[&str]| repository.run(&archive, folder, args).ok();
    let number = |name| run("", &["show", name, "--format", "json"]).json_lines()[0]["pr"].clone();
    assert_eq!([number("HEAD~3"), number("main")], [1, 4]);

    let absolute = format!("path:{}", repository.path().join("lld").display());
    for (folder, query, count) in [
        ("", "HEAD~2..HEAD", "2"),
        ("", "sha:base..main title:fix", "2"),
        ("llvm/lib", "path:.", "5"),
        ("llvm", "path:lib/Cog.cpp", "5"),
        ("llvm/lib", "path:../../lld", "1"),
        ("llvm", &absolute, "1"),
    ] {
        assert_eq!(run(folder, &["count", query]).stdout.trim(), count, "{query}");
    }
    assert!(run("", &["count", "path:Cog.cpp:12"]).stderr.contains("listlens why Cog.cpp:12"));
}

#[test]
fn a_checkout_of_another_project_is_ignored() {
    let (_, archive, _) = history();
    let other = Repository::new();
    other.git("remote set-url origin https://example.org/ada/diary.git");
    other.commit("Dear diary", &[("today.txt", "rain\n")]);
    assert!(other.run(&archive, "", &["audit", "HEAD..HEAD"]).stderr.contains("needs a checkout"));
}

#[test]
fn picks_are_known_by_their_content_and_the_forks_own_work_is_clean() {
    let (repository, archive, [spin, tidy, mend, clamp]) = history();
    repository.commit("Brand it", &[("llvm/lib/Vendor.cpp", "brandIt(Ours);\n")]);
    assert_eq!(audit(&repository, &archive)["clean"], true);

    repository.git(&format!("cherry-pick {spin}"));
    repository.git("commit -q --amend -m 'Take the faster cog'");
    let before = repository.git("count-objects");
    let found = audit(&repository, &archive);
    assert_eq!(repository.git("count-objects"), before);
    let [conflicting, applying] = &found["missing"].as_array().unwrap()[..] else {
        panic!("{found}")
    };
    assert_eq!((&conflicting["sha"], &conflicting["applies"]), (&json!(mend), &json!(false)));
    assert_eq!(conflicting["needs"], json!([{"sha": tidy, "title": "Tidy (#2)"}]));
    assert_eq!((&applying["sha"], &applying["applies"]), (&json!(clamp), &json!(true)));

    assert_eq!(repository.attempt(&format!("cherry-pick {mend}")).code, 1);
    repository.git("cherry-pick --abort");
    repository.git(&format!("cherry-pick {tidy} {mend} {clamp}"));
    let found = audit(&repository, &archive);
    assert_eq!((&found["clean"], &found["own"]), (&json!(true), &json!(1)), "{found}");

    repository.commit("Let it run free", &[(COG, &code(&[SPIN, TIDY, MEND]))]);
    assert_eq!(audit(&repository, &archive)["missing"][0]["sha"], clamp);
}

#[test]
fn an_upstream_commit_that_the_archive_lacks_is_not_the_forks_own() {
    let (repository, archive, _) = history();
    repository.git("checkout -q main");
    repository.commit("Polish (#5)", &[("llvm/lib/Polish.cpp", "polishIt(Cog);\n")]);
    repository.publish("main");
    let found = audit(&repository, &archive);
    assert_eq!(
        (&found["clean"], &found["unknown"][0]["ref"]),
        (&json!(false), &json!(repository.head()))
    );
}
