//! Tests that a change is in a digest whenever it starts to match the query, whatever the cause.

use crate::subscriptions::{collect, entries, landing, revert, subscribe, text_of};
use crate::subscriptions_web::post;
use crate::support::Archive;
use crate::support::mail::{Pr, diff, push, sha};

const PATH: &str = "lld/A.cpp";

/// Subscribes, takes in each day's mail from 3 March on, and returns each next morning's digest.
fn mornings(archive: &Archive, query: &str, days: &[Vec<String>]) -> Vec<String> {
    subscribe(archive, "ada@example.org", &["--", query]);
    let morning = |(day, mails): (u32, &Vec<String>)| {
        if !mails.is_empty() {
            archive.add(mails);
        }
        archive.run(&["send", "--as-of", &format!("2026-03-{:02}T08:00Z", day + 1)]).ok();
        collect(archive).concat()
    };
    (3..).zip(days).map(morning).collect()
}

/// #101 is opened, lands, is reverted, is relanded, and its reland is reverted.
fn story() -> Vec<Vec<String>> {
    let pr = Pr(101, "Change 101");
    let reland = "Reapply \"Change 101 (#101)\" (#103)\n\n  This reverts commit ";
    vec![
        vec![pr.opened("3 9", "amoss", "Why not.", &diff(PATH, "@@ -1 +1 @@\n-old\n+new"))],
        vec![landing("4 9", 101, PATH)],
        vec![revert("5 9", 102, 101, PATH)],
        vec![Pr(102, "Revert").comment("6 9", "bfenwick", "Thanks.")],
        vec![push("7 9", "main", "103a", &format!("{reland}{}.", sha("102a")), PATH)],
        vec![revert("8 9", 104, 103, PATH)],
    ]
}

#[test]
fn a_change_is_sent_on_each_day_that_it_comes_to_match() {
    for (query, expected) in [
        ("is:reverted", [false, false, true, false, false, true]),
        ("is:relanded", [false, false, false, false, true, false]),
        ("kind:pr is:landed", [false, true, false, false, false, false]),
        ("kind:commit -is:reverted", [false, true, false, false, true, false]),
        // The change matched all along, so only its own mail is news.
        ("path:lld OR is:reverted", [true, true, false, false, false, false]),
        ("is:landed", [false, true, false, false, false, false]),
    ] {
        let mails = mornings(&Archive::new(), query, &story());
        let has_it: Vec<bool> = mails.iter().map(|mail| entries(mail).contains(&101)).collect();
        assert_eq!(has_it, expected, "{query}");
    }
}

#[test]
fn a_change_of_long_ago_is_news_when_it_is_reverted_and_not_when_that_is_found_out() {
    let old = |mail: String| mail.replace("Mar 2026", "Mar 2020");
    let archive = Archive::of(&[101, 102].map(|number| old(landing("1 9", number, PATH))));
    let days = [vec![revert("3 9", 103, 101, PATH)], vec![old(revert("2 9", 104, 102, PATH))]];
    let mails = mornings(&archive, "is:reverted", &days);
    assert_eq!((entries(&mails[0]), &*mails[1]), (vec![101], ""));
    let text = text_of(&mails[0]);
    for words in ["NEEDS A LOOK", "reverted by #103", "has come to match the query"] {
        assert!(text.contains(words), "{text}");
    }
}

/// #101 is left alone from 3 March, but for a comment on the 7th. #102 lands on the 4th.
fn neglect() -> Vec<Vec<String>> {
    let (left, landed) = (Pr(101, "Change 101"), Pr(102, "Change 102"));
    let opened = |pr: &Pr| pr.opened("3 9", "amoss", "", &diff(PATH, "@@ -1 +1 @@\n-old\n+new"));
    let mut days = vec![Vec::new(); 9];
    days[0] = vec![opened(&left), opened(&landed)];
    days[1] = vec![landing("4 9", 102, PATH)];
    days[4] = vec![left.comment("7 9", "bfenwick", "Why so?")];
    days
}

/// For each query, the day of March and the number of each change that is listed.
const GONE_IDLE: [(&str, &[(u32, u32)]); 5] = [
    ("is:open idle:2d", &[(5, 101), (9, 101)]),
    ("idle:2d", &[(5, 101), (6, 102), (9, 101)]),
    ("kind:pr idle:3d -is:landed", &[(6, 101), (10, 101)]),
    ("waiting:amoss idle:1d", &[(8, 101)]),
    ("(is:landed idle:1d) OR (is:open idle:4d)", &[(5, 102), (11, 101)]),
];

#[test]
fn a_change_is_sent_once_each_time_that_it_goes_idle() {
    for (query, expected) in GONE_IDLE {
        let mails = (3..).zip(mornings(&Archive::new(), query, &neglect()));
        let sent =
            mails.flat_map(|(day, mail)| entries(&mail).into_iter().map(move |pr| (day, pr)));
        assert_eq!(Vec::from_iter(sent), expected, "{query}");
    }
}

#[test]
fn the_digest_of_a_past_day_has_what_went_idle_then() {
    let archive = Archive::of(&neglect().concat());
    let digest = |query, day: u32| {
        archive.run(&["digest", "-q", query, "--date", &format!("2026-03-{day:02}")]).ok().stdout
    };
    for (query, expected) in GONE_IDLE {
        let listed = (3..12).flat_map(|day| {
            let text = digest(query, day);
            [101, 102]
                .into_iter()
                .filter(move |pr| text.contains(&format!(" #{pr} ")))
                .map(move |pr| (day, pr))
        });
        assert_eq!(Vec::from_iter(listed), expected, "{query}");
    }
    let text = digest("idle:2d", 9);
    let why = "waits for amoss; idle since bfenwick commented on 2026-03-07: \"Why so?\"";
    assert!(text.contains("GONE IDLE") && text.contains(why), "{text}");
}

#[test]
fn a_change_is_sent_when_it_starts_waiting_for_the_subscriber() {
    let pr = Pr(101, "Change 101");
    let mut days = neglect();
    days[6] = vec![pr.updated("9 9", "amoss", &diff(PATH, "@@ -1 +1 @@\n-old\n+newer"))];
    for (query, day) in
        [("waiting:amoss", 7), ("waiting:bfenwick", 9), ("kind:pr waiting:amoss", 7)]
    {
        let mails = (3..).zip(mornings(&Archive::new(), query, &days));
        let sent = mails.filter(|(_, mail)| !mail.is_empty()).map(|(day, _)| day);
        assert_eq!(Vec::from_iter(sent), [day], "{query}");
    }
}

#[test]
fn a_moving_date_loses_nothing() {
    let days = [vec![landing("3 9", 101, PATH), landing("4 7", 102, PATH)]];
    for query in ["date:yesterday", "date:today", "date:1h"] {
        assert_eq!(entries(&mornings(&Archive::new(), query, &days)[0]), [101, 102], "{query}");
    }
}

#[test]
fn the_preview_has_the_days_that_would_have_had_a_mail() {
    let archive = Archive::of(&story().concat());
    let server = archive.serve();
    let links = regex::Regex::new(r#"<li><a href="(/digest/2026-03-0(\d)[^"]*)""#).unwrap();
    for (query, expected) in
        [("is:reverted", "875"), ("is:open", "3"), ("date:yesterday", "876543")]
    {
        let page = server.get(&format!("/subscribe?q={query}")).body;
        let days: String = links.captures_iter(&page).map(|link| link[2].to_owned()).collect();
        assert_eq!(days, expected, "{query}");
        let latest = links.captures(&page).unwrap()[1].replace("&#38;", "&");
        assert!(server.get(&latest).body.contains("digest-entry"), "{latest}");
    }
}

#[test]
fn a_query_that_can_never_deliver_is_refused() {
    let archive = Archive::new();
    let added = archive.run(&["subscriptions", "add", "ada@example.org", "date:2025"]);
    assert!(added.code == 2 && added.stderr.contains("its dates are over"), "{}", added.stderr);
    subscribe(&archive, "bo@example.org", &[]);
    let form = "email=ada%40example.org&q=is:open+is:landed";
    let reply = post(&archive.serve(), "/subscribe", form);
    assert!(reply.status == 400 && reply.body.contains("would never send anything"));
}
