//! Feeds as a feed reader sees them, and mboxes as a mail program does.

use feed_rs::model::{Entry, Feed};
use mail_parser::MessageParser;

use crate::support::mail::{Pr, note};
use crate::support::{Archive, Server};

fn feed(server: &Server, path: &str) -> Feed {
    let reply = server.get(path);
    assert_eq!(reply.status, 200, "{}", reply.body);
    feed_rs::parser::parse(reply.body.as_bytes()).unwrap()
}

/// The entries of each page, by way of `rel="next"`.
fn pages(server: &Server, path: &str) -> Vec<Vec<Entry>> {
    let Feed { links, entries, .. } = feed(server, path);
    let next = links.iter().find(|link| link.rel.as_deref() == Some("next"));
    let rest = next.map(|next| pages(server, next.href.strip_prefix(&server.url).unwrap()));
    [entries].into_iter().chain(rest.into_iter().flatten()).collect()
}

fn title(entry: &Entry) -> &str {
    &entry.title.as_ref().unwrap().content
}

fn summary(entry: &Entry) -> &str {
    &entry.summary.as_ref().unwrap().content
}

fn content(entry: &Entry) -> &str {
    entry.content.as_ref().unwrap().body.as_ref().unwrap()
}

fn opened(number: u32, when: &str) -> String {
    Pr(number, &format!("Cog {number}")).opened(when, "amoss", "It spins.", "")
}

#[test]
fn the_pages_hold_every_result_once_and_the_undated_last() {
    let mut mails = Vec::from_iter((1..=5).map(|number| opened(number, &format!("{number} 9"))));
    let undated = note(1, "Hello.").replace("Date: 2 Mar 2026 09:00:00 +0000\n", "");
    mails.push(undated);
    let archive = Archive::of(&mails);
    let server = archive.serve();
    for path in ["/feed.atom?limit=4", "/feed.atom?limit=4&records=1"] {
        let pages = pages(&server, path);
        let titles =
            Vec::from_iter(pages.iter().map(|page| Vec::from_iter(page.iter().map(title))));
        assert_eq!(titles, [&["Cog 5", "Cog 4", "Cog 3", "Cog 2"][..], &["Cog 1", "Note 1"]]);
        assert_eq!(summary(&pages[1][1]), "Ada Moss wrote (undated). Hello.");
    }
    assert_eq!(server.get("/feed.atom?until=soon").status, 400);
}

#[test]
fn a_comment_is_a_new_entry_that_has_its_words() {
    let (pr, archive) = (Pr(1, "Cog 1"), Archive::of(&[opened(1, "3 9")]));
    let entry = || feed(&archive.serve(), "/feed.atom").entries.remove(0);
    let opening = entry();
    assert!(content(&opening).contains("It spins."));

    archive.add(&[
        pr.comment("3 10", "bfenwick", "Why a vector<int>?"),
        pr.comment("3 11", "oyilmaz", "It leaks. Ask bo@example.org."),
    ]);
    let comment = entry();
    assert_ne!(comment.id, opening.id);
    assert_eq!(summary(&comment), "oyilmaz commented (2026-03-03 11:00 UTC). It leaks. Ask bo@….");
    let places = ["It leaks.", "Why a vector&#60;int&#62;?", "It spins."]
        .map(|words| content(&comment).find(words).unwrap());
    assert!(places.is_sorted() && !content(&comment).contains("example.org"));

    let passed = "<!--LLVM CODE FORMAT COMMENT: {clang-format}-->\n\n\
                  :white_check_mark: With the latest revision this PR passed the C/C++ code formatter.";
    archive.add(&[pr.comment("3 12", "github-actions[bot]", passed)]);
    assert_eq!(archive.count("result:passed"), 1);
    assert_eq!(entry().id, comment.id);
}

#[test]
fn links_are_absolute() {
    let archive = Archive::of(&[opened(1, "3 9")]);
    let server = archive.serve();
    let link = |server| feed(server, "/feed.atom").entries[0].links[0].href.clone();
    assert_eq!(link(&server), format!("{}/pr/1", server.url));
    archive.file("archive/listlens.toml", "base_url = 'https://lists.example.org'");
    let public = archive.serve();
    assert_eq!(link(&public), "https://lists.example.org/pr/1");
    let own = feed(&public, "/feed.atom").links;
    assert!(own.iter().all(|link| link.href.starts_with("https://lists.example.org/")));
}

#[test]
fn a_change_is_a_new_entry_at_the_moment_that_it_goes_idle() {
    let mut mails = Vec::from_iter((1..=9).map(|number| opened(number, &format!("{number} 9"))));
    mails.push(Pr(1, "Cog 1").comment("10 9", "bfenwick", "Ping."));
    mails.push(Pr(2, "Cog 2").failed_test("11 9", "Linux", "LLVM.MC/a.s", "error: late"));
    let archive = Archive::of(&mails);
    let read =
        |query: &str| pages(&archive.serve(), &format!("/feed.atom?limit=2&q={query}")).concat();
    let told = |entries: &[Entry]| {
        let day = |entry: &Entry| entry.updated.unwrap().to_rfc3339()[8..13].to_owned();
        Vec::from_iter(entries.iter().map(|entry| format!("{} {}", title(entry), day(entry))))
    };
    let idle = read("kind:pr+idle:14d");
    let by_last_act = (2..=9).rev().map(|number| format!("Cog {number} {}T09", number + 14));
    assert_eq!(
        told(&idle),
        Vec::from_iter(["Cog 1 24T09".to_owned()].into_iter().chain(by_last_act))
    );
    assert_eq!(summary(&idle[0]), "Gone idle: nobody has acted since 2026-03-10.");

    let mut mixed = told(&read("pr:3,4,5+OR+(pr:6+idle:1d)+OR+(pr:7+idle:2d)"));
    mixed.sort();
    assert_eq!(mixed, ["Cog 3 03T09", "Cog 4 04T09", "Cog 5 05T09", "Cog 6 07T09", "Cog 7 09T09"]);
    assert!(read("idle:9999w").is_empty() && read("-idle:1d").is_empty());

    archive.add(&[Pr(1, "Cog 1").comment("12 9", "bfenwick", "Ping again.")]);
    let again = read("kind:pr+idle:14d");
    assert!(again[0].id != idle[0].id && again[1].id == idle[1].id);
}

#[test]
fn a_saved_page_has_the_headers_of_a_mail_and_stays_the_same_message() {
    let archive = Archive::new();
    let page = "[llvm] Größere Räder (PR #7)\n[Åda Moss via llvm-commits]\n\nIt spins.\n";
    archive.run(&["ingest", &archive.file("page.txt", page)]).ok();
    let mbox = archive.serve().get("/search.mbox").body;
    let mail = MessageParser::new().parse(mbox.split_once('\n').unwrap().1).unwrap();
    assert_eq!(mail.subject(), Some("[llvm] Größere Räder (PR #7)"));
    assert_eq!(mail.from().unwrap().first().unwrap().name(), Some("Åda Moss"));
    assert!(mail.message_id().is_some() && mail.date().is_none());

    let copy = Archive::new();
    copy.feed(&["ingest", "-"], &*mbox).ok();
    assert_eq!(copy.everything(), archive.everything());
    assert_eq!(copy.run(&["export"]).ok().stdout, mbox);
}
