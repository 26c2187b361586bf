//! Tests of the web server as a whole: links, escaping, paging, errors, headers and shutdown.

use serde_json::Value;

use crate::support::mail::{self, Pr, diff, push, sha};
use crate::support::{Archive, Server, case, cases};

fn json(server: &Server, path: &str) -> Value {
    serde_json::from_str(&server.get(path).body).unwrap()
}

/// The pages of this site that `html` links to.
fn links(html: &str) -> Vec<String> {
    let targets = html.split("href=\"").skip(1).filter_map(|rest| rest.split(['"']).next());
    targets
        .filter(|url| url.starts_with('/'))
        .map(|url| url.replace("&#38;", "&").split('#').next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_demo_serves_its_sample_and_says_that_it_is_invented() {
    let server = Server::start(Archive::new().command(&["demo", "--listen", "127.0.0.1:0"]));
    assert!(server.get("/").body.contains("all invented"));
    assert_eq!(
        json(&server, "/api/v1/status")["unrecognised"],
        2,
        "only the start of the RFC thread, and the comment of an unknown bot"
    );
    for story in
        ["is:relanded", "is:reverted", "is:stacked", "is:backported", "bot:buildbot", "is:closed"]
    {
        assert_ne!(json(&server, &format!("/api/v1/search?q={story}"))["total"], 0, "{story}");
    }
    assert!(json(&server, "/api/v1/failures")["results"][0]["unrelated"].as_u64().unwrap() >= 3);
}

#[test]
fn no_link_is_dead_and_no_page_has_an_address() {
    let archive = Archive::new();
    archive.run(&["ingest", cases().to_str().unwrap()]).ok();
    let server = archive.serve();
    let starts =
        ["/", "/?records=1&q=kind:commit", "/pr/900101", "/D900302", "/r900150", "/failures"];
    let mut urls: Vec<String> =
        starts.iter().flat_map(|start| links(&server.get(start).body)).collect();
    urls.sort();
    urls.dedup();
    assert!(urls.len() > 100);
    // A number in a comment may be that of an issue, or of a pull request that was never mailed.
    for url in
        urls.iter().filter(|url| !url.starts_with("/pr/899") && !url.starts_with("/commit/ced9"))
    {
        let reply = server.get(url);
        assert!(matches!(reply.status, 200 | 303 | 307 | 409), "{url}: {}", reply.status);
        let is_raw = url.ends_with("/raw")
            || url.contains("mbox")
            || url.starts_with("/patch/") && reply.status == 200;
        assert!(
            is_raw
                || !reply.body.contains("@example.org") && !reply.body.contains(" at example.org"),
            "{url}"
        );
    }
    assert!(!server.get("/api/v1/change?ref=900101").body.contains("a@example.org"));
}

#[test]
fn a_revision_with_a_short_number_has_a_page() {
    let archive = Archive::of(&[case("commit-svn").replace("900201", "90")]);
    let server = archive.serve();
    for url in ["/r90", "/commit/r90", "/change/r90"] {
        assert_eq!(server.get(url).status, 200, "{url}");
    }
}

#[test]
fn markup_in_any_field_stays_text() {
    const BAIT: &str = "<script>bait()</script><img src=x onerror=bait()>\"'><b>]]>&lt;\u{1}";
    let word = BAIT.replace(' ', "/");
    let title = format!("[{BAIT}] {BAIT}");
    let pr = Pr(1, &title);
    let hunk = format!("@@ -1,1 +1,1 @@ {BAIT}\n+{BAIT}");
    let buildbot = format!(
        "LLVM Buildbot has detected a new failure on builder `{BAIT}` running on `{BAIT}`\nFAILED: a/{word}\n{BAIT}: error: {BAIT}"
    );
    let archive = Archive::of(&[
        pr.opened(
            "2 10",
            &word,
            &format!("{BAIT}\n\n[x](javascript:bait()) https://example.org/{word}"),
            &diff(&format!("{BAIT}/{BAIT}"), &hunk),
        ),
        pr.inline("2 11", &word, &hunk, &format!("> {BAIT}\n\n```{BAIT}\n{BAIT}\n```")),
        pr.failed_test("3 12", &word.replace('>', ""), BAIT, &format!("a.c:1:1: error: {BAIT}")),
        pr.comment("3 13", "llvm-ci", &buildbot),
        push("4 10", BAIT, "a1", &format!("Revert \"{BAIT}\"\n\nReverts #1 {BAIT}"), BAIT),
        mail::plain("llvm-commits", BAIT, "4 11", BAIT, BAIT),
    ]);
    let server = archive.serve();
    let query: String = form_urlencoded::byte_serialize(
        format!("bait OR \"{}\"", BAIT.replace('"', "")).as_bytes(),
    )
    .collect();
    let fault: String =
        form_urlencoded::byte_serialize(format!("kind:{word}").as_bytes()).collect();
    let mut urls = Vec::from(
        [
            "/pr/1",
            "/failures",
            "/api/v1/change?ref=1",
            "/api/v1/complete?term=tag:",
            "/digest/2026-03-03",
        ]
        .map(String::from),
    );
    for route in [
        "/?",
        "/?records=1&",
        "/feed.atom?",
        "/feed.atom?records=1&",
        "/api/v1/search?records=1&",
        "/failures?",
    ] {
        urls.extend([format!("{route}q={query}"), format!("{route}q={fault}")]);
    }
    let linked: Vec<String> = urls.iter().flat_map(|url| links(&server.get(url).body)).collect();
    let checked = |url: &String| {
        ["/mail/", "/failures/", "/commit/", "/change/"].iter().any(|route| url.starts_with(route))
    };
    urls.extend(linked.into_iter().filter(checked).collect::<std::collections::BTreeSet<_>>());

    for url in &urls {
        let reply = server.get(url);
        assert!(reply.header("content-security-policy").starts_with("default-src 'none'"));
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
        if url.ends_with("/raw") || url.contains("mbox") {
            assert!(
                ["text/plain; charset=utf-8", "application/mbox"]
                    .contains(&reply.header("content-type"))
            );
            continue;
        }
        assert!(reply.status < 500 && reply.body.contains("bait"), "{url} shows nothing");
        for live in ["<script>bait", "<img src=x", "<img/src", "\"javascript:", "><b>]]"] {
            assert!(!reply.body.contains(live), "{url} has {live}");
        }
        if url.starts_with("/feed") && reply.status == 200 {
            let feed = feed_rs::parser::parse(reply.body.as_bytes()).unwrap();
            assert!(
                feed.entries.iter().any(|entry| entry
                    .title
                    .as_ref()
                    .unwrap()
                    .content
                    .contains("<script>bait()"))
            );
        }
    }
}

#[test]
fn paging_stays_right_while_mail_arrives() {
    let opened = |number: u32| Pr(number, "Spin").opened(&format!("{number} 10"), "amoss", "", "");
    let archive = Archive::of(&[1, 2, 3, 4].map(opened));
    let server = archive.serve();
    let numbers = |page: &Value| {
        page["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| change["pr"].clone())
            .collect::<Vec<_>>()
    };
    let first = json(&server, "/api/v1/search?limit=2");
    archive.add(&[opened(5)]);
    let second =
        json(&server, &format!("/api/v1/search?limit=2&after={}", first["next"].as_str().unwrap()));
    assert_eq!([numbers(&first), numbers(&second)], [[4, 3], [2, 1]]);
    assert_eq!(
        (&second["total"], &second["next"], &second["facets"]["author"][0]["count"]),
        (&5.into(), &Value::Null, &5.into())
    );
}

#[test]
fn names_lead_straight_to_their_change() {
    let server_of = Archive::of(&[push("2 10", "main", "a1", "Spin (#900001)", "a.c")]);
    let server = server_of.serve();
    for url in ["/?q=%23900001", "/?q=900001", "/?q=a1a1a1a1a", &format!("/commit/{}", sha("a1"))] {
        assert_eq!(server.get(url).header("location"), "/pr/900001", "{url}");
    }
    assert_eq!(json(&server, "/api/v1/complete?term=au"), serde_json::json!(["author:"]));
    assert_eq!(
        json(&server, "/api/v1/complete?term=author:ad"),
        serde_json::json!(["author:\"Ada Moss\""])
    );
}

#[test]
fn errors_and_an_empty_archive_help() {
    let archive = Archive::new();
    let server = archive.serve();
    assert!(server.get("/").body.contains("listlens ingest"));
    for (url, status, words) in [
        ("/?q=kind:comit", 400, "href=\"/?q=kind%3Acommit\""),
        ("/?limit=999", 400, "limit of 200"),
        ("/pr/7", 404, "The archive is empty."),
        ("/no/such/page", 404, "no page"),
        ("/api/v1/search?q=kind:comit", 400, "\"suggestion\":\"kind:commit\""),
    ] {
        let reply = server.get(url);
        assert!(
            reply.status == status && reply.body.contains(words),
            "{url}: {} {}",
            reply.status,
            reply.body
        );
    }
}

#[test]
fn a_huge_change_is_cut_into_pages() {
    let pr = Pr(1, "Spin");
    let mut mails: Vec<String> =
        (0..400).map(|nth| pr.comment("3 10", "bo", &format!("Remark {nth}."))).collect();
    mails.push(pr.opened(
        "2 10",
        "amoss",
        "",
        &diff("a.ll", &format!("@@ -0,0 +1 @@\n{}", "+ret void\n".repeat(50_000))),
    ));
    let archive = Archive::of(&mails);
    let server = archive.serve();
    let first = server.get("/pr/1").body;
    assert!(first.len() < 400_000 && first.contains("49,001 more lines"));
    let last = archive.show("1")["records"][400]["id"].as_str().unwrap().to_owned();
    let anchor = format!("id=\"r-{last}\"");
    assert!(
        !first.contains(&anchor) && server.get(&format!("/pr/1?at={last}")).body.contains(&anchor)
    );
}

#[test]
fn it_behaves_as_a_public_server() {
    let archive = Archive::of(&[Pr(1, "Spin").opened("2 10", "amoss", "", "")]);
    let server = archive.serve();
    let page = server.get("/");
    assert_eq!(
        server.request("GET", "/", &[("if-none-match", page.header("etag"))], "").status,
        304
    );
    assert_eq!(
        server.request("GET", "/", &[("accept-encoding", "gzip")], "").header("content-encoding"),
        "gzip"
    );
    let stylesheet = links(&page.body).into_iter().find(|url| url.contains(".css")).unwrap();
    assert!(server.get(&stylesheet).header("cache-control").contains("immutable"));
    assert_eq!(server.get("/healthz").body, "ok\n");
    assert!(server.get("/robots.txt").body.contains("Disallow"));
    let metrics = server.get("/metrics").body;
    assert!(
        metrics.contains("listlens_messages 1\n")
            && metrics.contains("route=\"/\",status=\"304\"} 1"),
        "{metrics}"
    );
    let description = json(&server, "/api/v1/openapi.json");
    assert!(
        description["paths"]["/api/v1/search"].is_object()
            && description["components"]["schemas"]["Change"].is_object()
    );
}

#[cfg(unix)]
#[test]
fn a_termination_signal_ends_it_cleanly() {
    let archive = Archive::new();
    let mut server = archive.serve();
    let kill = format!("kill -TERM {}", server.process.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}
