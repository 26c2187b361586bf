//! How `sync` copes with a site that misbehaves.

use std::net::TcpListener;

use crate::support::Archive;
use crate::sync_site::{Fault, LIST, Site, volume};

const OPEN: &str = "2020-March.txt";

fn site_with(text: impl Into<Vec<u8>>) -> (Site, Archive) {
    let site = Site::start(&[OPEN]);
    site.put(OPEN, text);
    (site, Archive::new())
}

#[track_caller]
fn assert_holds(archive: &Archive, text: &str) {
    let clean = Archive::new();
    clean.feed(&["ingest", "--list", LIST, "-"], text).ok();
    assert_eq!(archive.everything(), clean.everything());
}

#[test]
fn a_server_that_ignores_range_gives_the_same_mail() {
    let (site, archive) = site_with(volume(0..3));
    site.state().ignores_range = true;
    site.sync(&archive, &[]).ok();
    site.put(OPEN, volume(0..5));
    assert!(site.sync(&archive, &[]).ok().stderr.contains("2 new messages"));
    assert_holds(&archive, &volume(0..5));
}

#[test]
fn a_rebuilt_volume_is_read_from_the_start() {
    let shifted = volume([9, 0, 1, 2]).replace("Topic 0009", "Topic 0009, longer");
    for rebuilt in [volume([9]), volume([9, 1, 2]), volume([9, 0, 1, 2]), shifted] {
        let (site, archive) = site_with(volume(0..3));
        site.sync(&archive, &[]).ok();
        site.put(OPEN, rebuilt);
        site.sync(&archive, &[]).ok();
        assert_eq!((archive.count(""), archive.count("0009")), (4, 1));
    }
}

#[test]
fn a_volume_that_ends_inside_a_message_is_completed_later() {
    let (whole, first) = (volume(0..3), volume(0..1).len());
    let after = |words: &str| first + whole[first..].find(words).unwrap() + words.len();
    for words in ["From a", "2020\n", "From: ada", "Topic 0001\n", "The fir", "paragraph.\n\n"] {
        let (site, archive) = site_with(&whole[..after(words)]);
        site.sync(&archive, &[]).ok();
        site.put(OPEN, &*whole);
        site.sync(&archive, &[]).ok();
        assert_holds(&archive, &whole);
    }
}

#[test]
fn a_download_that_breaks_off_is_resumed() {
    let (site, archive) = site_with(volume(0..20));
    site.fail(OPEN, [Fault::Cut(volume(0..10).len() + 200)]);
    site.sync(&archive, &[]).ok();
    assert_eq!(site.take_log(), ["200 2020-March.txt", "206 2020-March.txt"]);
    assert_holds(&archive, &volume(0..20));
}

#[test]
fn a_run_that_gives_up_keeps_what_it_got_and_the_next_goes_on() {
    let (site, archive) = (Site::start(&[OPEN, "2020-January.txt"]), Archive::new());
    site.put(OPEN, volume(0..20));
    site.put("2020-January.txt", volume(20..22));
    let busy = Fault::Reply(503, "Retry-After: 3600\r\n".to_owned(), "");
    site.fail(OPEN, [Fault::Cut(volume(0..10).len() + 200), busy]);
    let output = site.sync(&archive, &["--since", "2020"]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("asks for a pause of 3600 s"), "{}", output.stderr);
    assert_eq!(site.take_log(), ["200 2020-March.txt", "503 2020-March.txt"]);
    assert_eq!(archive.count(""), 10);

    site.sync(&archive, &[]).ok();
    assert_eq!(site.take_log(), ["206 2020-March.txt", "200 2020-January.txt"]);
    assert_holds(&archive, &volume(0..22));
}

#[test]
fn a_cut_that_http_cannot_show_is_not_taken_for_the_whole_volume() {
    let (site, archive) = site_with(volume(0..4));
    site.fail(OPEN, [Fault::CutUnframed(volume(0..2).len())]);
    site.sync(&archive, &[]).ok();
    site.sync(&archive, &[]).ok();
    assert_holds(&archive, &volume(0..4));
}

#[test]
fn a_gzip_file_that_is_half_written_is_an_error_and_is_read_again() {
    let (site, archive) = (Site::start(&["2020-March.txt.gz"]), Archive::new());
    site.put("2020-March.txt.gz", volume(0..200));
    site.state().files.get_mut("2020-March.txt.gz").unwrap().truncate(900);
    let output = site.sync(&archive, &[]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("truncated"), "{}", output.stderr);
    site.put("2020-March.txt.gz", volume(0..200));
    site.sync(&archive, &[]).ok();
    assert_holds(&archive, &volume(0..200));
}

#[test]
fn a_busy_server_is_given_the_pause_that_it_asks_for() {
    let (site, archive) = site_with(volume(0..2));
    let too_many = Fault::Reply(429, "Retry-After: 1\r\n".to_owned(), "");
    site.fail("", [too_many]);
    site.fail(OPEN, [Fault::Reply(502, String::new(), "")]);
    let stderr = site.sync(&archive, &[]).ok().stderr;
    assert!(stderr.contains("429 Too Many Requests; trying again in 1s"), "{stderr}");
    assert!(stderr.contains("502 Bad Gateway; trying again in 500ms"), "{stderr}");
    assert_eq!(archive.count(""), 2);
}

#[test]
fn an_error_page_is_named_and_changes_nothing() {
    const PAGE: &str = "<html>\n<body>Down for maintenance</body></html>";
    let (site, archive) = site_with(volume(0..2));
    for (file, message) in [("", "names no volumes"), (OPEN, "2020-March.txt is not mail")] {
        site.fail(file, [Fault::Reply(200, String::new(), PAGE)]);
        let output = site.sync(&archive, &[]);
        assert_eq!(output.code, 2);
        assert!(output.stderr.contains(message), "{}", output.stderr);
        assert!(!archive.dir().exists());
    }

    site.sync(&archive, &[]).ok();
    let store = || std::fs::read(archive.dir().join("mail.sqlite")).unwrap();
    let before = store();
    site.put(OPEN, PAGE);
    assert_eq!(site.sync(&archive, &[]).code, 2);
    assert!(store() == before);
}

#[test]
fn a_dead_network_is_named_and_changes_nothing() {
    // The port of a connection's client end is held, so no other test can come to listen on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (url, archive) = (format!("http://{}/", held.local_addr().unwrap()), Archive::new());
    let output = archive.run(&["sync", "--from", &url]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.starts_with(&format!("error: cannot get {url}llvm-commits/: ")));
    assert_eq!(output.stderr.lines().count(), 1);
    assert!(!archive.dir().exists());
}

#[test]
fn no_link_or_redirect_leads_off_the_site() {
    let elsewhere = Site::start(&[]);
    let foreign = format!("{}{LIST}/2020-February.txt", elsewhere.url);
    let site = Site::start(&[OPEN, &foreign, "../other/2020-February.txt", "2020-January.txt"]);
    site.put("moved.txt", volume(0..2));
    site.fail(OPEN, [Fault::Reply(301, "Location: moved.txt\r\n".to_owned(), "")]);
    site.fail("2020-January.txt", [Fault::Reply(302, format!("Location: {foreign}\r\n"), "")]);

    let archive = Archive::new();
    let output = site.sync(&archive, &["--since", "2020"]);
    assert!(output.stderr.contains("redirects off the site"), "{}", output.stderr);
    assert_eq!(site.take_log(), ["301 2020-March.txt", "200 moved.txt", "302 2020-January.txt"]);
    assert_eq!((elsewhere.state().connections, archive.count("")), (0, 2));
}
