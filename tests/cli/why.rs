//! From a line to the review in which it was decided.

use crate::repository::{Repository, code};
use crate::support::mail::Pr;

const COG: &str = "llvm/lib/Cog.cpp";
const LINE: &str = "  return spinFasterThanBefore(Cog, Teeth + MinimumClearance);";

#[test]
fn it_looks_through_formatting_a_move_and_a_reland() {
    let repository = Repository::new();
    repository.commit("Start", &[(COG, &code(&[])), ("llvm/lib/Gear.cpp", "gear();\n")]);
    let log = "Spin (#1)\n\nThe cog jams without clearance.";
    let spin = repository.commit(log, &[(COG, &code(&[(5, LINE)]))]);
    repository.git("revert --no-edit HEAD");
    repository.commit(&format!("Reland {spin} (#2)"), &[(COG, &code(&[(5, LINE)]))]);
    let moved = format!("gear();\n{LINE}\n");
    repository.commit("Split (#3)", &[(COG, &code(&[(5, "")])), ("llvm/lib/Gear.cpp", &moved)]);
    repository.commit("Format (#4)", &[("llvm/lib/Gear.cpp", &moved.replace(", ", ",\n    "))]);
    let (archive, pr) = (repository.archive(), Pr(1, "Spin"));
    archive.add(&[
        pr.inline("2 10", "bo", &format!("@@ -5 +5 @@\n+{LINE}"), "Leave room here."),
        pr.inline("2 11", "bo", "@@ -30 +30 @@\n+  unrelated(Axle);", "Not this line."),
    ]);

    let why = |place| repository.run(&archive, "llvm", &["why", place, "--format", "json"]);
    let steps = why("lib/Gear.cpp:2").ok().json_lines();
    let roles = steps.iter().map(|it| format!("{} {}", it["role"], it["change"]).replace('"', ""));
    assert_eq!(
        Vec::from_iter(roles).join(", ").replace("llvm/llvm-project", ""),
        "formatted #4, moved #3, relanded #2, wrote #1"
    );
    assert_eq!(steps[3]["description"], "The cog jams without clearance.");
    assert_eq!(steps[3]["status"], "relanded");
    let comments = steps[3]["comments"].as_array().unwrap();
    assert_eq!(Vec::from_iter(comments.iter().map(|it| &it["text"])), ["Leave room here."]);

    repository.write("llvm/lib/Gear.cpp", "edited();\n");
    let uncommitted = why("lib/Gear.cpp:1");
    assert!(uncommitted.code == 1 && uncommitted.stderr.contains("Not committed"));
    assert_eq!([why("lib/Gear.cpp:99").code, why("lib/None.cpp:1").code], [2, 2]);
}
