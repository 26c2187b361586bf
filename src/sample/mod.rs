//! The sample behind `listlens demo`: one invented week on the three lists.
//!
//! The stories are TOML files in `stories/`, and [`story`] says how to write one. [`generate`] turns
//! their events into mail in order of time, and [`templates`] has the text of each kind of mail.

mod generate;
mod patch;
mod story;
mod templates;

/// What to tell anyone who is shown the sample.
pub const NOTICE: &str =
    "This is a sample: its people, patches, reviews and test results are all invented.";

/// The settings of the sample's archive. No mail shows where its release branch was cut.
pub const SETTINGS: &str = "[branch_points]\n\"22.x\" = \"2026-03-02T09:00Z\"\n";

/// A page saved from GitHub Actions. A record of the kind `run` never comes by mail.
pub const WORKFLOW_PAGE: &str = include_str!("stories/workflow_page.txt");

/// The commands that `demo` suggests. The last three show a fix, a failure that was seen before,
/// and a suspect.
pub const TOUR: [&str; 10] = [
    "search is:relanded",
    "queue hlindqvist",
    "reviewers 900243",
    "similar 900242",
    "audit --release 22.x",
    "interdiff 900204",
    "patch 900225",
    "diagnose 900203",
    "diagnose 900236",
    "diagnose 900246",
];

/// The sample as an mboxrd stream, oldest mail first, and the same on every call.
pub fn mbox() -> String {
    let mails = story::Stories::bundled()
        .and_then(|stories| generate::mails(&stories))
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
