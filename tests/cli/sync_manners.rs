//! Tests that `sync` obeys robots.txt and rate limits, and what it reports when it is blocked.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::support::Archive;
use crate::sync_site::{Fault, LIST, ROBOTS, Site, volume};

const BOT_CHECK: &str =
    "<html><body>Are you human? See <a href=\"robots.txt\">this</a></body></html>";

/// A site with `count` yearly volumes of one message each, and their names, newest first.
fn yearly_site(count: usize) -> (Site, Vec<String>) {
    let names: Vec<String> = (0..count).map(|age| format!("{}.txt", 2020 - age)).collect();
    let site = Site::start(&names.iter().map(String::as_str).collect::<Vec<_>>());
    names.iter().enumerate().for_each(|(number, name)| site.put(name, volume([number])));
    (site, names)
}

fn reply(status: u16, head: &str, body: &'static str) -> Fault {
    Fault::Reply(status, head.to_owned(), body)
}

#[test]
fn a_refusal_with_retry_after_is_treated_as_a_rate_limit() {
    let ((site, names), archive) = (yearly_site(2), Archive::new());
    site.fail(&names[0], [reply(403, "Retry-After: 3600\r\n", "")]);
    let output = site.sync(&archive, &["--since", "2000"]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("asks for a pause of 3600 s"), "{}", output.stderr);
    assert_eq!(site.take_log(), ["403 2020.txt"]);

    site.fail(&names[0], [reply(403, "Retry-After: 1\r\n", "")]);
    let stderr = site.sync(&archive, &["--since", "2000"]).ok().stderr;
    assert!(stderr.contains("403 Forbidden; trying again in 1s"), "{stderr}");
    assert_eq!(archive.count(""), 2);
}

#[test]
fn a_site_that_withholds_volume_after_volume_is_left_alone() {
    for (status, body) in [(403, ""), (202, ""), (304, ""), (200, ""), (200, BOT_CHECK)] {
        let ((site, names), archive) = (yearly_site(9), Archive::new());
        names[1..].iter().for_each(|name| site.fail(name, [reply(status, "", body)]));
        let output = site.sync(&archive, &["--since", "2000"]);
        assert_eq!(output.code, 2);
        assert!(output.stderr.contains("3 volumes in a row were withheld"), "{}", output.stderr);
        assert_eq!((site.take_log().len(), archive.count("")), (4, 1), "{status}");
    }
}

#[test]
fn a_bot_check_is_no_index() {
    let (site, _) = yearly_site(1);
    site.put("", BOT_CHECK);
    let output = site.sync(&Archive::new(), &[]);
    assert_eq!((output.code, site.take_log().len()), (2, 0));
    assert!(output.stderr.contains("it is a bot check"), "{}", output.stderr);
}

#[test]
fn robots_txt_is_read_once_and_obeyed() {
    let ((site, _), archive) = (yearly_site(3), Archive::new());
    site.put(ROBOTS, "User-agent: *\nDisallow: /*/2019.txt$\nCrawl-delay: 0.3\n");
    let output = site.sync(&archive, &["--since", "2000"]);
    assert_eq!(output.code, 2);
    for said in ["2019.txt: the site's robots.txt forbids it", "asks for 300ms between requests"] {
        assert!(output.stderr.contains(said), "{}", output.stderr);
    }
    let asked: Vec<String> = site.state().requests.drain(..).map(|request| request.file).collect();
    assert_eq!(asked, [ROBOTS, "", "2020.txt", "2018.txt"]);

    site.put(ROBOTS, "User-agent: listlens\nDisallow: /pipermail/\n");
    assert_eq!(site.sync(&archive, &[]).code, 2);
    assert_eq!(site.state().requests.len(), 1);
}

#[test]
fn a_robots_txt_is_followed_to_another_host() {
    let ((site, _), other) = (yearly_site(1), Site::start(&[]));
    other.put("rules", "User-agent: *\nDisallow: /\n");
    site.fail(ROBOTS, [reply(301, &format!("Location: {}{LIST}/rules\r\n", other.url), "")]);
    assert!(site.sync(&Archive::new(), &[]).stderr.contains("robots.txt forbids it"));
}

#[test]
fn a_site_too_busy_to_send_its_robots_txt_is_asked_for_nothing_else() {
    let (site, _) = yearly_site(1);
    site.fail(ROBOTS, [reply(503, "Retry-After: 3600\r\n", "")]);
    let output = site.sync(&Archive::new(), &[]);
    assert_eq!((output.code, site.state().requests.len()), (2, 1));
    assert!(output.stderr.contains("robots.txt: the server says 503"), "{}", output.stderr);
}

#[test]
fn falling_back_on_the_nightly_gzip_is_reported() {
    for (status, code) in [(404, 0), (403, 2)] {
        let (site, archive) = (Site::start(&["2020-March.txt.gz"]), Archive::new());
        site.put("2020-March.txt.gz", volume(0..2));
        site.fail("2020-March.txt", [reply(status, "", "")]);
        let output = site.sync(&archive, &[]);
        assert!(output.stderr.contains("may lack the latest mail"), "{}", output.stderr);
        assert_eq!((output.code, archive.count("")), (code, 2));
    }
}

#[test]
fn a_weak_etag_costs_no_second_download() {
    let (site, archive) = (Site::start(&["2020.txt", "2019.txt.gz"]), Archive::new());
    site.put("2020.txt", volume(0..3));
    site.put("2019.txt.gz", volume(3..5));
    site.state().has_weak_etags = true;
    site.sync(&archive, &["--since", "2019"]).ok();
    site.take_log();
    site.sync(&archive, &[]).ok();
    assert_eq!(site.take_log(), ["304 2020.txt", "304 2019.txt.gz"]);

    site.state().ignores_conditions = true;
    site.sync(&archive, &["--since", "2020"]).ok();
    site.put("2020.txt", volume([0, 1, 2, 9]));
    site.sync(&archive, &["--since", "2020"]).ok();
    assert_eq!(site.take_log(), ["206 2020.txt", "206 2020.txt"]);
    assert_eq!(archive.count(""), 6);
}

/// Starts a SOCKS 5 proxy for one connection, which goes to `site` whatever host is asked for.
fn socks_proxy(site: &Site) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("socks5://{}", listener.local_addr().unwrap());
    let target = site.url.split('/').nth(2).unwrap().to_owned();
    std::thread::spawn(move || -> std::io::Result<u64> {
        let (mut client, _) = listener.accept()?;
        for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            _ = client.read(&mut [0; 64])?;
            client.write_all(answer)?;
        }
        let mut server = TcpStream::connect(target)?;
        let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::io::copy(&mut client, &mut server)
    });
    url
}

#[test]
fn a_socks_proxy_is_used_and_one_that_cannot_be_is_refused() {
    let ((behind, _), named, archive) = (yearly_site(1), Site::start(&[]), Archive::new());
    let sync_through = |proxy: &str| {
        let mut command = archive.command(&["sync", LIST, "--from", &named.url]);
        String::from_utf8(command.env("ALL_PROXY", proxy).output().unwrap().stderr).unwrap()
    };
    assert_eq!(sync_through(&socks_proxy(&behind)), "llvm-commits: 1 new message in 1 volume\n");
    assert!(sync_through("gopher://127.0.0.1").contains("ALL_PROXY must be"));
    assert_eq!(named.state().connections, 0);
}
