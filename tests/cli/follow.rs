//! Code through time: `follow:` across renames, and `function:`.

use crate::support::mail::{Pr, commit, diff, plain};
use crate::support::{Archive, in_any_order};

/// A Subversion commit. Each file is a heading, a path, and the stem of its lines.
fn svn(day: u32, files: &[(&str, &str, &str)]) -> String {
    let mut body = format!("Author: ada\nDate: x\nNew Revision: 90000{day}\n\nLog:\nWork.\n\n");
    for (heading, path, _) in files {
        body += &format!("{heading}:\n    llvm/trunk/{path}\n");
    }
    for (heading, path, stem) in files.iter().filter(|(.., stem)| !stem.is_empty()) {
        let sign = if *heading == "Removed" { '-' } else { '+' };
        let lines = String::from_iter((0..6).map(|nth| format!("{sign}  {stem}({nth});\n")));
        body += &format!("\n{heading}: llvm/trunk/{path}\n=====\n@@ -1 +1 @@\n{lines}");
    }
    plain("llvm-commits", "Ada Moss", &format!("{day} 10"), &format!("r90000{day} - Work."), &body)
}

fn days(archive: &Archive, query: &str) -> String {
    archive.find(query).iter().rev().map(|id| &id[6..]).collect()
}

#[test]
fn a_file_is_followed_both_ways_and_not_into_another_that_takes_its_name() {
    let archive = in_any_order(&[
        svn(1, &[("Added", "lib/Old.cpp", "spin")]),
        svn(
            2,
            &[
                ("Removed", "lib/Old.cpp", "spin"),
                ("Added", "lib/Mid.cpp", "spin"),
                ("Added", "lib/Gear.cpp", "mesh"),
            ],
        ),
        svn(3, &[("Modified", "lib/Mid.cpp", "oil")]),
        svn(4, &[("Removed", "lib/Mid.cpp", ""), ("Added", "cog/Mid.cpp", "")]),
        svn(5, &[("Added", "lib/Old.cpp", "other")]),
        svn(6, &[("Modified", "cog/Mid.cpp", "oil")]),
        svn(7, &[("Removed", "lib/Gear.cpp", "mesh"), ("Added", "lib/Belt.cpp", "pull")]),
    ]);
    assert_eq!(days(&archive, "follow:llvm/cog/Mid.cpp"), "12346");
    assert_eq!(days(&archive, "follow:Old.cpp"), "123456");
    assert_eq!([days(&archive, "follow:Gear.cpp"), days(&archive, "follow:Belt.cpp")], ["27", "7"]);
    let warning = archive.run(&["search", "path:llvm/cog/Mid.cpp"]).stderr;
    assert!(warning.contains("was llvm/lib/Mid.cpp until 2026-03-04. follow:"), "{warning}");
}

#[test]
fn subversions_word_for_a_move_is_taken() {
    let moved = svn(2, &[("Added", "lib/New.cpp", ""), ("Removed", "lib/Old.cpp", "")]);
    let note = "New.cpp\n      - copied, changed from r900001, llvm/trunk/lib/Old.cpp\n";
    let archive = Archive::of(&[
        svn(1, &[("Added", "lib/Old.cpp", "spin")]),
        moved.replace("New.cpp\n", note),
    ]);
    assert_eq!(days(&archive, "follow:New.cpp"), "12");
}

#[test]
fn a_directory_is_followed_only_if_all_of_it_moved() {
    let mut mails = vec![
        svn(1, &[("Added", "old/A.cpp", "spin")]),
        svn(2, &[("Removed", "old/A.cpp", "spin"), ("Added", "new/A.cpp", "spin")]),
    ];
    assert_eq!(days(&Archive::of(&mails), "follow:llvm/new"), "12");
    mails.push(svn(3, &[("Modified", "old/B.cpp", "oil")]));
    assert_eq!(days(&Archive::of(&mails), "follow:llvm/new"), "2");
    // A commit that is dated in the future may as well have come before the move.
    mails[2] = mails[2].replace(" 2026 ", " 2096 ");
    assert_eq!(days(&Archive::of(&mails), "follow:llvm/new"), "312");
}

#[test]
fn a_function_is_the_one_that_was_changed_in_the_latest_push() {
    let adding = |name: &str| {
        let hunk = format!(
            "@@ -1,2 +1,5 @@ void Cog::turn(Gear g) {{\n   spin();\n }}\n+void {name}() {{\n+  oil();\n+}}"
        );
        diff("llvm/lib/Cog.cpp", &hunk)
    };
    let archive = in_any_order(&[
        Pr(1, "Add").opened("2 09", "ada", "", &adding("halt")),
        Pr(1, "Add").updated("2 10", "ada", &adding("brake")),
        commit(
            "3 09",
            "main",
            "a1",
            "Oil",
            &diff(
                "llvm/lib/Cog.cpp",
                "@@ -1 +1,2 @@ void Cog::turn(Gear g) {\n   spin();\n+  oil();",
            ),
        )[1]
        .clone(),
    ]);
    let counts = ["turn", "halt", "brake", "Gear", "re:\"^br\""]
        .map(|it| archive.count(&format!("function:{it}")));
    assert_eq!(counts, [1, 0, 1, 0, 1]);
    assert_eq!([archive.count("Gear"), archive.count("added:halt")], [2, 1]);
    let lines = archive.run(&["search", "--format", "vimgrep", "function:brake"]).stdout;
    assert!(lines.starts_with("llvm/lib/Cog.cpp:3:") && lines.lines().count() == 1, "{lines}");
}
