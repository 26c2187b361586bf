//! Whose move it is: `queue`, `waiting:` and `idle:`.

use crate::support::mail::{Pr, diff, push};
use crate::support::{Archive, in_any_order};

const SPIN: Pr = Pr(1, "Spin");

fn patch() -> String {
    diff("llvm/lib/Cog.cpp", "@@ -1 +1 @@\n-a\n+b")
}

fn review(when: &str, login: &str, verdict: &str) -> String {
    SPIN.event(when, &format!("https://github.com/{login} {verdict} this pull request.\n\n{{url}}"))
}

/// Each entry as `topic why`.
fn queue(archive: &Archive, person: &str) -> Vec<String> {
    let queue = archive.run(&["queue", person, "--format", "json"]).ok().json_lines().remove(0);
    let mut lines = Vec::new();
    for section in queue["sections"].as_array().unwrap() {
        for event in section["entries"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| it["evidence"].as_array().unwrap())
        {
            lines.push(format!(
                "{} {}",
                section["topic"].as_str().unwrap(),
                event["why"].as_str().unwrap()
            ));
        }
    }
    lines
}

#[test]
fn the_move_passes_between_author_and_reviewers() {
    let archive = Archive::new();
    archive.add(&[
        Pr(9, "Other").comment("1 09", "bo", "Hello."),
        Pr(9, "Other").comment("1 10", "cy", "Hi."),
    ]);
    let steps = [
        (
            SPIN.opened("2 09", "ada", "Reported by @cy.", &patch()),
            "",
            "with_others unreviewed",
            "",
        ),
        (
            SPIN.comment("2 10", "cy", "@bo, any thoughts?"),
            "bo",
            "with_others asked",
            "to_review asked",
        ),
        (SPIN.comment("2 11", "bo", "This overflows."), "ada", "to_answer reviewed", ""),
        (
            SPIN.comment("2 12", "ada", "How so?"),
            "bo",
            "with_others answered",
            "to_review answered",
        ),
        (review("2 13", "bo", "requested changes to"), "ada", "to_answer changes_requested", ""),
        (SPIN.updated("2 14", "ada", &patch()), "bo", "with_others pushed", "to_review pushed"),
        (review("2 15", "bo", "approved"), "ada", "approved approved", "approved approved"),
        (
            SPIN.comment("2 16", "ada", "Thanks @bo!"),
            "ada",
            "approved approved",
            "mentioned mentioned",
        ),
        (push("2 17", "main", "a1", "Spin (#1)", "llvm/lib/Cog.cpp"), "", "", ""),
        (SPIN.comment("2 18", "cy", "This broke us."), "", "after_landing said", ""),
    ];
    for (mail, waiting, of_ada, of_bo) in &steps {
        archive.add(&[mail]);
        let waits = ["ada", "bo", "cy"]
            .into_iter()
            .filter(|it| archive.count(&format!("waiting:{it}")) > 0);
        assert_eq!(Vec::from_iter(waits).join(" "), *waiting, "{mail}");
        assert_eq!(
            [queue(&archive, "ada").join(","), queue(&archive, "bo").join(",")],
            [*of_ada, *of_bo],
            "{mail}"
        );
    }
    archive.add(&[
        SPIN.failed_test("2 19", "Linux", "LLVM.cog.ll", "boom"),
        push(
            "2 20",
            "main",
            "b2",
            "Revert \"Spin\"\n\nThis reverts commit a1a1a1a1.",
            "llvm/lib/Cog.cpp",
        ),
    ]);
    assert_eq!(
        queue(&archive, "Ada Moss"),
        ["reverted_by", "failed", "said"].map(|why| format!("after_landing {why}"))
    );
    let backwards = in_any_order(&Vec::from_iter(steps[..6].iter().map(|step| step.0.clone())));
    assert_eq!(backwards.find("waiting:bo"), ["#1"]);
}

#[test]
fn a_queue_quotes_the_request_and_says_what_it_cannot_know() {
    let archive = Archive::of(&[
        SPIN.opened("2 09", "ada", "", &patch()),
        SPIN.comment("2 10", "ada", "I rebased.\n\n@bo could you take a look?"),
    ]);
    let text = archive.run(&["queue", "@BO"]).ok().stdout;
    assert!(text.contains("ada asked bo: \"@bo could you take a look?\""), "{text}");
    assert!(text.contains("GitHub's button are never mailed"));
    assert_eq!(archive.run(&["queue", "nobody"]).code, 1);
    let server = archive.serve();
    assert!(
        server
            .get("/api/v1/queue?person=bo")
            .body
            .contains(r#""query":"waiting:bo OR mentioned:bo OR author:bo""#)
    );
    assert_eq!(server.get("/api/v1/queue?person=ada@example.org").status, 404);
}

#[test]
fn every_mention_is_in_the_queue_until_it_is_answered() {
    for (comment, section) in [
        ("Hi @bo, can you review this", "to_review asked"),
        ("PTAL @bo", "to_review asked"),
        ("This follows the idea that @bo had last year.", "mentioned mentioned"),
    ] {
        let archive = Archive::of(&[
            Pr(9, "Other").comment("1 09", "bo", "Hello."),
            SPIN.opened("2 09", "ada", "", &patch()),
            SPIN.comment("2 10", "ada", comment),
        ]);
        assert_eq!(queue(&archive, "bo"), [section], "{comment}");
        archive.add(&[SPIN.comment("2 11", "bo", "This overflows.")]);
        assert_eq!(queue(&archive, "bo"), [""; 0], "{comment}");
    }
}

#[test]
fn an_objection_after_an_approval_stops_the_landing() {
    let archive =
        Archive::of(&[SPIN.opened("2 09", "ada", "", &patch()), review("2 10", "bo", "approved")]);
    assert_eq!(queue(&archive, "ada"), ["approved approved"]);
    archive.add(&[SPIN.comment("2 11", "cy", "Please don't merge this, it miscompiles loops.")]);
    assert_eq!(queue(&archive, "ada"), ["to_answer objected"]);
    assert_eq!(queue(&archive, "bo"), [""; 0]);
}

#[test]
fn only_people_end_idleness() {
    let today = |mail: String| {
        let now = jiff::fmt::rfc2822::to_string(&jiff::ZonedDateTime::now()).unwrap();
        mail.replace("9 Mar 2026 09:00:00 +0000", &now)
    };
    let long_ago = |mail: String| mail.replace("Mar 2026", "Mar 2020");
    let archive = Archive::of(&[
        long_ago(SPIN.opened("2 09", "ada", "", &patch())),
        today(SPIN.failed_test("9 09", "Linux", "LLVM.cog.ll", "boom")),
        long_ago(Pr(2, "Turn").opened("2 09", "ada", "", &patch())),
        today(Pr(2, "Turn").comment("9 09", "bo", "Any news?")),
    ]);
    assert_eq!([archive.find("idle:14d"), archive.find("-idle:2w")], [["#1"], ["#2"]]);
    assert!(archive.run(&["search", "idle:14"]).stderr.contains("idle:14d"));
}
