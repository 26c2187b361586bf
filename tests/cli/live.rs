//! Mail that arrives while the site is being served.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Archive, Server, mail};
use crate::sync_site::{self, LIST, Site};

fn note(word: &str) -> String {
    mail::plain("llvm-commits", "Ada Moss", "2 9", word, "Hello")
}

#[track_caller]
fn total(server: &Server) -> u64 {
    let reply = server.get("/api/v1/search?q=");
    assert_eq!(reply.status, 200, "{}", reply.body);
    serde_json::from_str::<Value>(&reply.body).unwrap()["total"].as_u64().unwrap()
}

/// The bound only keeps a failure from hanging.
#[track_caller]
pub fn await_total(server: &Server, expected: u64) {
    let mut polls = std::iter::repeat_n(Duration::from_millis(50), 1200).map(std::thread::sleep);
    assert!(polls.any(|()| total(server) == expected), "the site has {}", total(server));
}

#[test]
fn a_watched_maildir_is_followed_and_left_as_it_is() {
    let archive = Archive::new();
    let maildir = archive.dir().with_file_name("mail");
    archive.file("mail/cur/1:2,S", note("old"));
    archive.file("mail/tmp/2", note("unfinished"));
    archive.file("mail/new/3", "not mail");
    let serve = ["serve", "--listen", "127.0.0.1:0", "--watch", maildir.to_str().unwrap()];
    let server = Server::start(archive.command(&serve));
    await_total(&server, 1);

    fs::rename(archive.file("mail/tmp/4", note("fresh")), maildir.join("new/4")).unwrap();
    await_total(&server, 2);
    fs::rename(maildir.join("new/4"), maildir.join("cur/4:2,S")).unwrap();
    fs::create_dir_all(maildir.join(".sub/new")).unwrap();
    fs::rename(archive.file("mail/tmp/5", note("nested")), maildir.join(".sub/new/5")).unwrap();
    await_total(&server, 3);
    assert_eq!((archive.count("nested"), archive.count("unfinished")), (1, 0));
    assert!(maildir.join("new/3").exists() && maildir.join(".sub/new/5").exists());
}

/// Each has the word `zqsecret`. The last two are refused only where nobody has chosen them.
fn private_mail() -> [String; 8] {
    let own = |headers: &str| format!("{headers}\n{}", mail::note(headers.len(), "zqsecret"));
    [
        own("List-Id: <llvm-commits.lists.llvm.org>\nX-List-Administrivia: yes"),
        note("zqsecret").replace("commits@", "commits-request@"),
        own("List-Id: listlens <0a1b.example.org>"),
        own("List-Id: <llvm-commits.lists.llvm.org>\nX-Unsent: 1"),
        own("List-Id: <llvm-commits.lists.llvm.org>\nX-No-Archive: Yes"),
        own("To: llvm-commits@lists.llvm.org\nBcc: bo@example.org"),
        own("Cc: llvm-commits@lists.llvm.org").replace("Note", "Re: [llvm-commits] Note"),
        own("List-Id: <staff.example.org>"),
    ]
}

#[test]
fn live_mail_is_taken_only_if_it_is_a_followed_lists_posting() {
    let archive = Archive::new();
    for (nth, mail) in private_mail().into_iter().enumerate() {
        archive.file(&format!("mail/llvm-commits/new/{nth}"), &mail);
        let said = archive.feed(&["ingest", "--single", "-"], mail).ok().stderr;
        assert!(said.contains("1 skipped"), "{nth}: {said}");
    }
    archive.file("mail/llvm-commits/cur/8:2,DS", note("zqsecret"));
    let posting = format!("Bcc: hidden@example.org\n{}", note("public"));
    archive.file("mail/llvm-commits/new/9", posting);
    let maildir = archive.dir().with_file_name("mail");
    let serve = ["serve", "--listen", "127.0.0.1:0", "--watch", maildir.to_str().unwrap()];
    let server = Server::start(archive.command(&serve));
    await_total(&server, 1);
    assert_eq!(archive.count("zqsecret"), 0);
    let download = server.get("/search.mbox").body;
    assert!(download.contains("Subject: public") && !download.contains("hidden"));

    let chosen = Archive::new();
    let said = chosen.run(&["ingest", maildir.to_str().unwrap()]).ok().stderr;
    assert!(said.contains("7 skipped") && said.contains("2 unsent drafts"), "{said}");
}

#[test]
fn a_file_that_grows_after_it_was_read_is_read_again() {
    let (archive, whole) = (Archive::new(), note("long") + "and more\n");
    let maildir = archive.dir().with_file_name("mail");
    archive.file("mail/new/1", &whole);
    let serve = ["serve", "--listen", "127.0.0.1:0", "--watch", maildir.to_str().unwrap()];
    let server = Server::start(archive.command(&serve));
    await_total(&server, 1);
    archive.file("mail/new/1", whole + "treadles\n");
    archive.file("mail/new/2", note("next"));
    await_total(&server, 2);
    assert_eq!(archive.count("treadles"), 1);
}

#[test]
fn watching_a_missing_folder_is_an_error() {
    let archive = Archive::new();
    let output = archive.run(&["serve", "--listen", "127.0.0.1:0", "--watch", "no-such-maildir"]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("cannot watch no-such-maildir"));
}

#[test]
fn serve_sync_goes_from_nothing_to_a_filled_site() {
    let (site, archive) = (Site::start(&["2020-March.txt"]), Archive::new());
    site.put("2020-March.txt", sync_site::volume(0..3));
    let mut command = archive.command(&["serve", "--listen", "127.0.0.1:0", "--sync"]);
    command.env("LISTLENS_SYNC_URL", &site.url).env("LISTLENS_SYNC_LISTS", LIST);
    await_total(&Server::start(command), 3);
}

#[test]
fn simultaneous_deliveries_all_reach_the_site() {
    let archive = Archive::new();
    let server = archive.serve();
    std::thread::scope(|scope| {
        for word in ["one", "two", "three", "four", "five", "six"] {
            let archive = &archive;
            scope.spawn(move || archive.feed(&["ingest", "-"], note(word)).ok());
        }
    });
    assert_eq!(total(&server), 6);
}

#[test]
fn a_second_writer_waits_its_turn() {
    let archive = Archive::of(&[note("one")]);
    let lock = File::options().append(true).open(archive.dir().join("lock")).unwrap();
    lock.lock().unwrap();
    let mut ingest = archive.command(&["ingest", &archive.file("two.eml", note("two"))]);
    let mut second = ingest.stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(stderr.next().unwrap().unwrap().contains("waiting for another listlens"));
    assert_eq!(archive.count(""), 1);

    drop(lock);
    assert!(second.wait().unwrap().success());
    assert_eq!(archive.count(""), 2);
}

#[test]
fn the_site_keeps_answering_during_a_reindex() {
    let archive = Archive::of(&[note("one"), note("two")]);
    let server = archive.serve();
    std::thread::scope(|scope| {
        let reindexing = scope.spawn(|| (0..5).for_each(|_| _ = archive.run(&["reindex"]).ok()));
        while !reindexing.is_finished() {
            assert_eq!(total(&server), 2);
        }
    });
    archive.add(&[note("three")]);
    assert_eq!(total(&server), 3);
}

#[test]
fn a_delivery_is_deferred_if_the_archive_is_at_fault_and_refused_if_the_mail_is() {
    let archive = Archive::new();
    assert_eq!(archive.feed(&["ingest", "-"], "not mail").code, 2);
    let blocked = Archive::new();
    blocked.file("archive", "a file where the folder should be");
    assert_eq!(blocked.feed(&["ingest", "-"], note("one")).code, 75);
    assert_eq!(blocked.run(&["ingest", &blocked.file("one.eml", note("one"))]).code, 2);
}
