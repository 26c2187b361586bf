//! The sample behind `listlens demo`: one invented week on the three lists.
//!
//! The stories are data, in `stories/`, and [`script`] says how to write one. [`stage`] plays
//! them in order of time, and [`templates`] gives each mail its shape.

mod patch;
mod script;
mod stage;
mod templates;

/// What to tell anyone who is shown the sample.
pub const NOTICE: &str =
    "This is a sample: its people, patches, reviews and test results are all invented.";

/// Its release was cut before its week.
pub const SETTINGS: &str = "[branch_points]\n\"22.x\" = \"2026-03-02T09:00Z\"\n";

/// Commands that have something to show on it.
pub const TOUR: [&str; 7] = [
    "search is:relanded",
    "queue hlindqvist",
    "reviewers 900243",
    "similar 900242",
    "audit --release 22.x",
    "interdiff 900204",
    "patch 900225",
];

/// The sample as an mboxrd stream, oldest mail first, and the same on every call.
pub fn mbox() -> String {
    let mails = script::Script::bundled()
        .and_then(|script| stage::play(&script))
        .expect("the bundled stories are valid, as the tests check");
    let mut mbox = String::new();
    for mail in &mails {
        mail.append_to(&mut mbox);
    }
    mbox
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::mbox;

    #[test]
    fn is_a_few_hundred_distinct_mails() {
        let mbox = mbox();
        let lines = |start| mbox.lines().filter(move |line| line.starts_with(start));
        let mails = lines("From ").count();
        assert!((350..=500).contains(&mails), "{mails} mails");
        assert_eq!(lines("Message-ID: ").collect::<HashSet<_>>().len(), mails);
    }

    #[test]
    fn names_every_commit_it_cites() {
        assert!(!mbox().contains("$sha("));
    }

    #[test]
    fn is_the_same_every_time() {
        assert!(mbox() == mbox());
    }
}
